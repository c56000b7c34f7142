"""The default community, on made-up subreddits whose true rates are known."""

import copy
import heapq
from random import Random

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, comment, post, sample_records, write_records

from mesa_gabm import InputError, RedditModel, Text, Write
from mesa_gabm.reddit.habits.attention import fit_weights
from mesa_gabm.reddit.habits.propensity import Propensity
from mesa_gabm.reddit.times import DAY, HOUR, WEEK
from mesa_gabm.studies.merged import run_merged
from mesa_gabm.turns import KeyedRandom

# A Thursday, on which Unix weeks begin.
START = 2700 * WEEK
CUTOFF = START + 28 * DAY


def subreddit(answer_rate, days=28, visits=60, newcomers=0.3):
    """Visits come three times as often on Thursdays. Half of the answers take a minute, and half 20 hours."""
    random, records, posts, visitors = Random(1), [], [], []
    times = [
        START + (day + random.random()) * DAY for day in range(days) for _ in range(visits * (3 if day % 7 == 0 else 1))
    ]
    queue = [(time, None, None) for time in sorted(times)]
    while queue and queue[0][0] < START + days * DAY:
        time, author, parent = heapq.heappop(queue)
        if author is None:
            author = random.choice(visitors[-300:]) if visitors and random.random() > newcomers else f"u{len(visitors)}"
            visitors.append(author)
            if not posts or random.random() < 0.1:
                posts.append(post(f"t3_{len(records)}", time, author))
                records += [
                    posts[-1],
                    comment(f"t1_m{len(records)}", posts[-1]["id"], time + 1, "AutoModerator", posts[-1]["id"]),
                ]
                continue
            parent = random.choice(posts[-5:])
        records.append(comment(f"t1_{len(records)}", parent["id"], time, author, parent.get("link_id", parent["id"])))
        if author != parent["author"] and random.random() < answer_rate:
            heapq.heappush(queue, (time + random.choice([60, 20 * HOUR]), parent["author"], records[-1]))
    return records


@pytest.fixture(scope="module")
def shallow(tmp_path_factory):
    return write_records(tmp_path_factory.mktemp("data") / "a", subreddit(0.5))


def simulate(data, **arguments):
    model = RedditModel(data, **{"llm": "none", "rng": 1, "cutoff": CUTOFF, "keep_usernames": True} | arguments)
    model.run_model()
    return model


@pytest.mark.parametrize("rate", [0, 0.5, 0.8])
def test_a_long_run_keeps_the_volume_and_depth_of_the_true_branching_process(rate, tmp_path):
    found = simulate(write_records(tmp_path / "a", subreddit(rate)), hours=14 * 24).metrics()
    measures = {name: values["simulated"] for name, values in found["measures"].items()}
    # Each comment of a visit starts a chain of geometric length, whose mean depth is 1 / (1 - rate).
    assert measures["actions"] == pytest.approx(18 * 60 * (0.1 + 0.9 / (1 - rate)), rel=0.15)
    assert measures["mean_depth"] == pytest.approx(1 / (1 - rate), rel=0.15)
    assert measures["answer_share"] == pytest.approx(rate, abs=0.04)
    users = [day["simulated"]["users"] for day in found["by_day"]]
    assert sum(users[7:]) == pytest.approx(sum(users[:7]), rel=0.2)


def test_weekdays_and_newcomers_follow_the_data(shallow):
    items = simulate(shallow, hours=14 * 24).items().query("simulated and depth <= 1")
    thursdays = (items["time"].dt.day_name() == "Thursday").mean()
    assert thursdays == pytest.approx(3 / 9, abs=0.06)
    assert items["author"][items["author"].str.startswith("newcomer")].nunique() == pytest.approx(
        0.3 * 18 * 60, rel=0.2
    )


def test_replies_pending_at_the_cutoff_are_answered_as_often_as_they_would_be(shallow):
    expected, answered = [], []
    for seed in range(12):
        model = simulate(shallow, hours=20, rng=seed)
        real = model.forum.items
        answered.append(sum(model.forum.is_answer(i) and not real[i.parent_id].simulated for i in model.simulated))
        # Of replies younger than 20 hours, a quarter were answered at once, and a quarter still will be.
        expected.append(
            sum(n.reply.time > CUTOFF - 20 * HOUR for n in model.community.habits.conversations.waiting) / 3
        )
    assert np.mean(answered) == pytest.approx(np.mean(expected), rel=0.15)


def test_answers_keep_the_real_delays_even_within_a_step(shallow):
    model = simulate(shallow, hours=48)
    answers = [item for item in model.simulated if model.forum.is_answer(item)]
    assert {round(item.time - model.forum.parent(item).time) for item in answers} == {60, 20 * HOUR}
    assert len({item.parent_id for item in answers}) == len(answers)


def test_bots_and_deleted_accounts_are_no_agents_but_stay_in_the_trees(tmp_path):
    records = subreddit(0.5)
    for index, record in enumerate(records):
        if "title" in record and index % 2:
            record["author"] = "[deleted]"
        elif "body" in record and index % 9 == 0:
            record |= {"author": "helper", "body": "Beep. I am a bot."}
    model = simulate(write_records(tmp_path / "a", records))
    assert not {agent.name for agent in model.agents} & {"AutoModerator", "helper", "[deleted]", None}
    assert model.items().query("depth == 0")["author"].isna().any()


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("flaw", ["pinned post", "missing week", "missing comments"])
def test_gaps_and_an_old_pinned_post_do_not_deflate_the_rates(shallow, tmp_path, preset, flaw):
    def in_gap(record):
        return START + 15 * DAY < record["created_utc"] < START + 22 * DAY

    records = {
        "pinned post": [
            post("t3_old", START - 900 * DAY),
            comment("x", "t3_old", START - 800 * DAY, thread="t3_old"),
            *subreddit(0.5),
        ],
        "missing week": [record for record in subreddit(0.5) if not in_gap(record)],
        "missing comments": [record for record in subreddit(0.5) if "title" in record or not in_gap(record)],
    }[flaw]
    flawed, whole = (
        simulate(data, preset=preset, hours=7 * 24) for data in (write_records(tmp_path / "a", records), shallow)
    )
    assert len(flawed.simulated) == pytest.approx(len(whole.simulated), rel=0.15)


def test_a_closed_community_gets_no_newcomers_and_goes_on(tmp_path):
    records = subreddit(0)
    for index, record in enumerate(records):
        record["author"] = (
            record["author"] if record["author"] == "AutoModerator" else f"u{KeyedRandom.of(index).pick(range(20))}"
        )
    model = simulate(write_records(tmp_path / "a", records), hours=7 * 24)
    assert len(model.agents) == 20 and len(model.simulated) == pytest.approx(9 * 60, rel=0.15)


def test_a_taste_for_the_first_option_does_not_shape_the_forum():
    def keen_on_the_first(prompt, option):
        return 5 * (option in ("01", "A", "post", "ignore")) + KeyedRandom.of(prompt, option).uniform()

    def gaps(selector):
        model = RedditModel(llm=FakeBackend(keen_on_the_first), selector=selector, rng=1, cutoff="2024-05-28", hours=72)
        model.run_model()
        rows = model.tables()["decisions"]
        return (rows["probabilities"].str[0] - rows["target"].str[0]).groupby(rows["decision"]).mean().abs()

    assert set(gaps("bayesian").index) >= {"action", "thread", "target", "answer"}
    assert gaps("bayesian").max() < 0.03 < 0.1 < gaps("autonomous").min()


def test_a_taste_for_long_conversations_does_not_deepen_them(shallow):
    backend = FakeBackend(
        lambda prompt, option: (
            2 * (option == "answer" and prompt.count("\nYou: ") > 0 and prompt.count("\nSomeone: ") > 1)
        )
    )
    rows = simulate(shallow, llm=backend, hours=48, max_probes=24).tables()["decisions"].query("decision == 'answer'")
    assert (rows["probabilities"].str[0] - rows["target"].str[0]).abs().mean() < 0.07


def test_a_community_that_meets_once_a_week_keeps_its_quiet_days(tmp_path):
    records = [r for r in subreddit(0, days=56) if (r["created_utc"] - START) % WEEK < DAY]
    model = simulate(write_records(tmp_path / "a", records), cutoff=START + 7 * WEEK + DAY, hours=7 * 24)
    assert len(model.simulated) == pytest.approx(180, rel=0.3)


def test_a_decision_with_no_real_context_keeps_its_rates_and_is_counted(tmp_path):
    records = [post(f"p{n}", START + n * 8 * HOUR, f"a{n}") for n in range(84)]
    records += [comment(f"c{n}", f"t3_p{n}", START + n * 8 * HOUR + 60, f"b{n}", f"t3_p{n}") for n in range(84)]
    assert (
        simulate(write_records(tmp_path / "a", records), llm=FakeBackend(), hours=96, max_probes=4, beta=1).counts[
            "decisions_without_probes"
        ]
        > 0
    )


def test_an_answer_is_decided_with_its_chain_of_parents_in_view(tmp_path):
    chain = [post("deep", CUTOFF - DAY, "ann")]
    for depth in range(1, 3001):
        parent = f"t1_d{depth - 1}" if depth > 1 else "t3_deep"
        chain.append(
            comment(
                f"d{depth}", parent, CUTOFF - DAY + depth, ["ann", "bob"][depth % 2], "t3_deep", body=f"Point {depth}."
            )
        )
    backend = FakeBackend()
    model = simulate(write_records(tmp_path / "a", subreddit(0.5) + chain), llm=backend, hours=1, token_budget=512)
    page = model.community.scene.thread_pages.conversation([], "ann", model.forum.items["t1_d2999"]).asking("").rstrip()
    assert page.endswith('You: "Point 2998."\nSomeone: "Point 2999."') and 'your own post "Title deep"' in page
    assert f"({2999 - page.count('Point')} earlier comments not shown)" in page
    assert backend.count_tokens([page])[0] < 512


def test_newcomers_start_with_an_earlier_newcomers_words(shallow):
    model = simulate(shallow)
    newcomer, persona = next(iter(model.community.schedule.personas.items()))
    history = model.community.scene.history(newcomer, model.now)
    assert history[0].author == persona and history[0].time < CUTOFF and history[-1].author == newcomer


def test_lengths_follow_the_real_ones_and_texts_end_with_a_sentence():
    class Rambler(FakeBackend):
        def write(self, requests):
            return [Text("It goes on. " * (request.max_tokens // 3) + "and brea", cut_off=True) for request in requests]

    model = RedditModel(llm=Rambler(), selector="puppeteered", rng=1, cutoff="2024-05-28", hours=72)
    model.run_model()
    lengths = [
        np.mean([len(item.text) for item in model.forum.items.values() if item.depth and item.simulated == side])
        for side in (0, 1)
    ]
    assert lengths[1] == pytest.approx(lengths[0], rel=0.15)
    assert all(item.text.endswith("on.") for item in model.simulated)


def test_a_feed_of_ones_own_decides_what_is_commented_on_but_not_who_visits(shallow):
    def oldest(forum, user, time, length):
        return forum.newest_posts(START + 3 * DAY, 2)

    def visits(model):
        return [(item.author, item.time) for item in model.simulated if not model.forum.is_answer(item)]

    model, usual, active = (simulate(shallow, feed=feed, hours=6) for feed in (oldest, "newest", "most-active"))
    threads = {item.thread_id for item in model.simulated if item.depth == 1}
    assert threads <= {item.id for item in oldest(model.forum, "", 0, 0)}
    assert visits(model) == visits(usual) == visits(active)
    assert active.description()["parameters"]["feed"] == "most-active"


def test_the_most_active_feed_ranks_by_recent_comments(shallow):
    model = simulate(shallow, feed="most-active", hours=6)
    recent = [item.thread_id for item in model.forum.items.values() if item.depth and item.time >= model.now - 6 * HOUR]
    feed, newest = model.feed_for("anyone", model.now), model.forum.newest_posts(model.now, 25)
    assert feed != newest
    for first in range(0, 25, 5):
        counts = [recent.count(item.id) for item in feed[first : first + 5]]
        assert counts == sorted(counts, reverse=True) and set(feed[first : first + 5]) == set(newest[first : first + 5])


def test_the_most_active_feed_lets_new_posts_be_seen(real_reddit):
    shares = []
    for day in (6, 7, 8):
        model = simulate(real_reddit / "gradschool", feed="most-active", cutoff=f"2021-12-0{day}", rng=day)
        simulated = model.comparison().simulated
        threads = simulated.comments["thread_id"]
        shares.append((threads.isin(simulated.posts["id"]).mean(), threads.value_counts(normalize=True).max()))
    new, busiest = np.mean(shares, axis=0)
    assert 0.35 < new < 0.8 and busiest < 0.35


def test_an_empty_feed_is_counted_and_a_bad_one_refused(shallow):
    assert simulate(shallow, feed=lambda *_: [], hours=6).counts["comments_without_a_feed"] > 0
    with pytest.raises(InputError, match="distinct posts"):
        simulate(shallow, feed=lambda *_: ["t3_0"])
    with pytest.raises(InputError, match="newest, most-active"):
        simulate(shallow, feed="rising")


def test_agent_reporters_give_each_users_outcomes(shallow):
    model = simulate(shallow, hours=5.5)
    last = model.datacollector.get_agent_vars_dataframe().xs(66).set_index("name")
    written = model.items().query("simulated").groupby("author").size()
    assert (last["posts"] + last["comments"]).loc[lambda counts: counts > 0].to_dict() == written.to_dict()


def test_two_days_of_data_are_enough_to_run():
    first = min(record["created_utc"] for record in sample_records())
    model = simulate(None, cutoff=first + 2 * DAY, llm=FakeBackend(), max_probes=4)
    assert 30 < len(model.simulated) < 150


def test_choice_weights_are_recovered_when_options_are_sometimes_missing():
    rng = np.random.default_rng(0)
    by_column, by_class = np.array([4, 2, 1.0]), np.array([1, 3.0])
    offered = np.eye(2)[rng.integers(2, size=(100_000, 3))] * (rng.random((100_000, 3, 1)) < [[1], [0.7], [0.3]])
    chosen = (by_column * (offered @ by_class) / rng.exponential(size=(100_000, 3))).argmax(axis=1)
    columns, classes = fit_weights(offered, chosen)
    assert columns / columns[2] == pytest.approx(by_column, rel=0.05)
    assert classes / classes[0] == pytest.approx(by_class, rel=0.05)


@pytest.mark.parametrize("users_differ", [True, False])
def test_a_users_record_counts_only_as_far_as_it_has_predicted(users_differ):
    rng = np.random.default_rng(0)
    rates = np.tile([0.1, 0.5] if users_differ else [0.3, 0.3], 50)
    users = rng.integers(100, size=6000)
    cases = pd.DataFrame(
        {"user": users.astype(str), "time": np.arange(6000) * 600.0, "yes": rng.random(6000) < rates[users]}
    )
    once = pd.DataFrame({"user": ["once"], "time": [0.0], "yes": [True]})
    fitted = Propensity(pd.concat([once, cases]).assign(situation=0, fit=True), situations=1)
    assert np.abs([fitted.rate(str(user), 0) - rates[user] for user in range(100)]).mean() < (
        0.05 if users_differ else 0.02
    )
    assert fitted.rate("unknown", 0) <= fitted.rate("once", 0) < 0.6


def test_texts_that_no_signal_reads_are_written_in_a_few_large_batches():
    engines = FakeBackend(), FakeBackend()
    later, at_once = (RedditModel(llm=engine, hours=12, signals="features", rng=1) for engine in engines)
    later.run_model()
    assert [error for _, error in run_merged([at_once])] == [None]
    pd.testing.assert_frame_equal(later.items(), at_once.items())
    fewer, more = (sum(isinstance(batch[0], Write) for batch in engine.batches) for engine in engines)
    assert 3 * fewer < more and later.usage.generated_tokens == at_once.usage.generated_tokens


@pytest.mark.parametrize("deciding", [{"selector": "puppeteered"}, {"beta": 1}, {"preset": "paper"}])
def test_a_text_waits_until_it_is_read_and_is_the_same_whenever_it_is_written(deciding):
    engines = FakeBackend(), FakeBackend()
    later, at_once = (RedditModel(llm=engine, hours=12, max_probes=2, rng=2, **deciding) for engine in engines)
    later.run_model()
    while at_once.running:
        at_once.step()
    pd.testing.assert_frame_equal(later.items(), at_once.items())
    assert later.simulated and later.usage.generated_tokens == at_once.usage.generated_tokens


def test_a_copy_taken_while_texts_wait_ends_like_the_model():
    model, copies = RedditModel(llm=FakeBackend(), selector="puppeteered", hours=6, rng=1), []
    model.run_model(lambda: len(model.backlog) > 2 and not copies and copies.append(copy.deepcopy(model)))
    copies[0].run_model()
    pd.testing.assert_frame_equal(copies[0].items(), model.items())
