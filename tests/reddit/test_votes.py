import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, post, sample_records, write_records
from scipy.integrate import solve_ivp
from scipy.stats import ks_2samp, spearmanr

from mesa_gabm import InputError, RedditModel, RunFolder, SwitchFeed, read_trace, run_study
from mesa_gabm.reddit.evaluation.held_out import HeldOut
from mesa_gabm.reddit.evaluation.scores import mean_log_score, score_counts, score_distance
from mesa_gabm.reddit.evaluation.windows import Window
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.scores import Peers, final_scores
from mesa_gabm.reddit.platform.feeds import hot, top
from mesa_gabm.reddit.platform.votes import Voting, on_the_way
from mesa_gabm.reddit.report.importing import imported_table
from mesa_gabm.reddit.times import DAY, HOUR

CUTOFF = pd.Timestamp("2024-05-30T00:00Z").timestamp()


def build(data=None, **arguments):
    defaults = {"selector": "puppeteered", "llm": "none", "rng": 1, "cutoff": CUTOFF, "hours": 8}
    return RedditModel(data, **defaults | arguments)


def run(data=None, **arguments):
    model = build(data, **arguments)
    model.run_model()
    return model


def rescored(score):
    return pd.DataFrame([record | {"score": score(record)} for record in sample_records()])


@pytest.fixture(scope="module")
def unscored():
    return read_trace(rescored(lambda record: None))


def test_no_score_of_an_item_that_was_young_at_the_cutoff_changes_a_run():
    young = rescored(lambda record: 9999 if record["created_utc"] > CUTOFF - 3 * DAY else record["score"])
    usual, *others = (run(data, feed="hot") for data in (None, young, young[young["created_utc"] < CUTOFF]))
    assert usual.items()["score"].nunique() > 3 and not usual.items()["simulated"].all()
    for other in others:
        pd.testing.assert_frame_equal(other.items(), usual.items())
        assert other.description()["score_hash"] == usual.description()["score_hash"]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_scores_change_nothing_else_in_a_run_that_never_looks_at_them(unscored, preset):
    usual, bare = run(preset=preset), run(unscored, preset=preset)
    pd.testing.assert_frame_equal(usual.items().drop(columns="score"), bare.items().drop(columns="score"))
    assert usual.items()["score"].notna().all() and bare.items()["score"].isna().all()
    assert bare.metrics()["votes"] is None and not usual.metrics()["votes"]["seen"]


@pytest.mark.parametrize("feed", ["hot", "top"])
def test_data_without_scores_refuses_ranked_feeds_before_the_run(unscored, feed):
    for arguments in ({"feed": feed}, {"interventions": [SwitchFeed(at=4, feed=feed)]}):
        with pytest.raises(InputError, match=f"'{feed}' ranks by votes"):
            build(unscored, **arguments)
    with pytest.raises(InputError, match="whose scores differ"):
        build(rescored(lambda record: 1), feed=feed)


def test_a_score_does_not_depend_on_who_asked_before_and_survives_pickling():
    watched, quiet = build(feed="top"), run(feed="top")
    for _ in range(40):
        watched.step()
        for item in watched.simulated:
            watched.forum.score(item, watched.now + DAY)
    watched = pickle.loads(pickle.dumps(watched))
    watched.run_model()
    pd.testing.assert_frame_equal(watched.items(), quiet.items())


def test_texts_that_wait_are_written_before_they_are_scored():
    waiting, stepped = run(llm=FakeBackend(), feed="hot", hours=6), build(llm=FakeBackend(), feed="hot", hours=6)
    while stepped.running:
        stepped.step()
    assert waiting.simulated
    pd.testing.assert_frame_equal(waiting.items(), stepped.items())


@pytest.mark.parametrize("herding", [0, 0.5, 0.9])
def test_the_way_to_a_final_score_solves_its_differential_equation(herding):
    voting, final = Voting(vote_herding=herding, vote_half_life_hours=2), 5001
    rate = (final ** (1 - herding) - 1) / (1 - herding) * math.log(2) / 2
    hours = [0, 1, 2, 9, 72]
    path = solve_ivp(lambda t, s: rate * 2 ** (-t / 2) * s**herding, (0, 72), [1], t_eval=hours, rtol=1e-9).y[0]
    assert [on_the_way(final, hour * HOUR, voting) for hour in hours] == pytest.approx(path, abs=0.51)
    assert on_the_way(-7, 9 * DAY, voting) == -7


@pytest.mark.parametrize("feedback", [0, 1])
def test_peers_keep_the_spread_and_as_much_of_a_planted_association_as_is_asked(feedback):
    generator = np.random.default_rng(0)
    trait, audience, luck = generator.normal(size=(3, 4000))
    scores = np.exp(1 + 0.6 * trait + 0.8 * audience + 0.7 * luck).astype(int)
    peers = Peers.of(trait[:, None], audience, scores, feedback)
    drawn = [generator.choice(peers.like([one], other)) for one, other in zip(trait, audience, strict=True)]
    assert ks_2samp(drawn, scores, method="asymp").statistic < 0.03
    for cause, kept in [(trait, 1), (audience, feedback)]:
        assert spearmanr(cause, drawn)[0] == pytest.approx(kept * spearmanr(cause, scores)[0], abs=0.05)


def test_a_planted_effect_of_text_shows_only_where_agents_write():
    data = rescored(lambda record: 50 if "?" in record.get("title", "") else 2)
    posts = [
        Item(f"t3_{n}", None, f"t3_{n}", "ann", CUTOFF, "Too late to start peas" + "?" * (n % 2), "", 0, True)
        for n in range(200)
    ]
    for llm, least, most in [(FakeBackend(), 20, 48), ("none", -10, 10)]:
        forum = build(data, llm=llm).forum
        scores = [forum.score(one, CUTOFF + 3 * DAY) for one in posts]
        assert least <= np.mean(scores[1::2]) - np.mean(scores[::2]) <= most


def test_real_cases_see_real_scores_on_their_way_and_the_same_past_under_any_seed():
    model, real = build(vote_herding=0), read_trace().items.set_index("id")["score"]
    forum, other = model.community.scene.forum, build(rng=2, vote_herding=0).forum
    for item in forum.items.values():
        if item.time + 3 * DAY <= CUTOFF:
            assert forum.score(item, item.time + 4 * HOUR) == pytest.approx((1 + real[item.id]) / 2, abs=0.51)
        assert forum.score(item, CUTOFF - 1) == other.score(item, CUTOFF - 1)
    later = HeldOut(model).scene.forum
    assert all(later.score(item, math.inf) == real[item.id] for item in later.items.values())
    assert not model.votes.were_seen


@pytest.mark.parametrize("feed", [hot, top])
def test_ranked_feeds_equal_a_sort_of_all_posts_with_places_kept_for_new_ones(feed):
    model = run(hours=24)
    forum, at = model.forum, model.now - 300
    posts = sorted((item for item in forum.items.values() if item.is_post), key=lambda one: -one.time)

    def merit(one):
        score = forum.score(one, at)
        if feed is top:
            return score if at - DAY <= one.time < at else -math.inf
        return np.sign(score) * math.log10(max(abs(score), 1)) + (one.time - 1134028003) / 45000

    expected = []
    for place in range(1, 11):
        left = [one for one in posts if one not in expected]
        expected.append(left[0] if place in (3, 8) else max(left, key=merit))
    assert feed(forum, "ann", model.now, 10) == expected != posts[:10]
    forum.remove(expected[0], model.now - 1)
    assert expected[0] not in feed(forum, "ann", model.now, 10)


def test_a_score_that_was_retrieved_too_soon_is_not_final(tmp_path):
    time = int(CUTOFF)
    records = [
        post("soon", time, score=1, retrieved_on=time + 20),
        post("late", time, score=2, retrieved_utc=time + 2 * DAY),
        post("again", time, score=3, retrieved_on=time + 20, _meta={"retrieved_2nd_on": time + 36 * HOUR}),
        post("unknown", time, score=4, retrieved_on=-1),
        post("twice", time, score=1, retrieved_on=time + 20),
        post("twice", time, score=5, retrieved_on=time + 9 * DAY),
    ]
    for name, hours in [("a", 1), ("b", 30)]:
        reply = {"id": name, "link_id": "t3_late", "parent_id": "t3_late", "body": "Hi.", "author": "bob"}
        records.append(reply | {"created_utc": time + hours * HOUR, "score": 6})
    trace = read_trace(write_records(tmp_path / "dump.jsonl", records))
    expected = {"t3_late": 2, "t3_again": 3, "t3_unknown": 4, "t3_twice": 5, "t1_a": 6}
    assert final_scores(trace.items) == final_scores(read_trace(imported_table(trace)).items) == expected


def test_a_folder_notices_other_training_scores_unless_it_recorded_none(tmp_path):
    folder, other = RunFolder(tmp_path), build(rescored(lambda record: record["score"] + 1))
    folder.attach(build())
    folder.release()
    with pytest.raises(InputError, match="score_hash was"):
        folder.check(other)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["score_hash"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert folder.check(other)["data_hash"] == record["data_hash"]


def test_measures_of_scores_worked_by_hand():
    one = Window(pd.DataFrame({"depth": [0, 0, 3, 7, None], "score": [9, 999, -9, None, 5]}), 0, 1)
    other = Window(pd.DataFrame({"depth": [0], "score": [0]}), 0, 1)
    assert [mean_log_score(level, one) for level in ("posts", "deeper", "depth_1")] == [2, -1, None]
    assert score_distance("posts", one, other) == 2
    assert score_counts("posts", one).tolist() == [0, 0, 0, 0, 1, 0, 0, 1]


def test_a_study_says_which_effects_rest_on_assumptions_about_votes(tmp_path):
    (tmp_path / "study.toml").write_text(
        'model = "reddit"\nseeds = 1\ncontrol = "newest"\n'
        '[parameters]\nllm = "none"\nselector = "puppeteered"\nhours = 6\n'
        '[conditions.newest]\n[conditions.hot]\nfeed = "hot"\n[conditions.active]\nfeed = "most-active"\n'
    )
    effects = run_study(tmp_path / "study.toml", tmp_path / "out").effects
    rests_on = effects.query("pairs > 0").set_index(["condition", "outcome"])["rests_on"]
    assert set(rests_on["hot"]) == {"assumed: vote_feedback, vote_half_life_hours, vote_herding"}
    assert rests_on["active", "actions"] == "none" and rests_on["active", "log_score_posts"] == "assumed: vote_feedback"
