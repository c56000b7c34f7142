"""Visitors who comment beyond the newest posts."""

import pickle
from bisect import bisect_right

import numpy as np
import pandas as pd
import pytest
from helpers import comment, post, write_records
from hypothesis import given
from hypothesis import strategies as st

from mesa_gabm import RedditModel
from mesa_gabm.reddit.data import read_trace
from mesa_gabm.reddit.evaluation import metrics
from mesa_gabm.reddit.evaluation.windows import Window
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits.appeal import appeal_of, fit_spread
from mesa_gabm.reddit.habits.older_threads import matching_weights
from mesa_gabm.reddit.habits.peers import joinable
from mesa_gabm.reddit.times import DAY, HOUR
from mesa_gabm.reddit.training import Training, split
from mesa_gabm.turns import KeyedRandom

START, DAYS, FEED = 1_700_006_400, 8, 5
CUTOFF = START + DAYS * DAY


def community(folder, share, spread):
    """A post an hour. That share of comments go to the 20 posts below the feed, by a log-normal appeal."""
    rng = np.random.default_rng(0)
    records = [post(f"p{hour}", START + hour * HOUR, f"user{rng.integers(60)}") for hour in range(24 * DAYS)]
    appeal = rng.lognormal(0, spread, len(records))
    for index, hour in enumerate(np.sort(rng.uniform(FEED + 1, 24 * DAYS, 1200))):
        newest = int(hour)
        older = np.arange(max(0, newest - FEED - 19), newest - FEED + 1)
        is_older = rng.random() < share
        chosen = rng.choice(older, p=appeal[older] / appeal[older].sum()) if is_older else newest - rng.integers(FEED)
        thread, time = f"t3_p{chosen}", int(START + hour * HOUR) + 1
        records.append(comment(f"c{index}", thread, time, f"user{rng.integers(60)}", thread))
    return read_trace(write_records(folder / "data.jsonl", records))


@pytest.fixture(scope="module")
def viral(tmp_path_factory):
    return community(tmp_path_factory.mktemp("viral"), 0.5, 2.0)


def model_of(trace, selector="puppeteered", hours=96, **arguments):
    return RedditModel(trace, selector, "none", rng=1, cutoff=CUTOFF, hours=hours, feed_length=FEED, **arguments)


def ranks(model):
    """For each simulated comment, its post's place among the newest."""
    times = np.array([item.time for item in model.forum.items.values() if item.is_post])
    comments = [item for item in model.simulated if not item.is_post]
    return np.array([((model.forum.items[one.thread_id].time <= times) & (times < one.time)).sum() for one in comments])


def test_older_threads_get_their_real_share_and_fade_as_real_ones_do(viral):
    model = model_of(viral)
    model.run_model()
    assert (ranks(model) > FEED).mean() == pytest.approx(0.5, abs=0.08)
    assert (ranks(model) > 2 * (FEED + 20)).mean() < 0.03


def test_threads_go_viral_only_where_real_ones_did(viral, tmp_path):
    def concentration(trace):
        model = model_of(trace, hours=24 * DAYS)
        model.run_model()
        real = metrics.busiest_threads_share(Window(trace.items, START, CUTOFF))
        assert model.outcomes()["busiest_threads_share"] == pytest.approx(real, abs=0.07)
        return real

    assert concentration(community(tmp_path, 0.5, 0)) + 0.14 < concentration(viral)


@pytest.mark.parametrize("planted", [0, 1])
def test_a_replay_finds_the_spread_of_appeal_that_was_planted(planted, tmp_path):
    def by_appeal_alone(forum, comment, spread):
        posts = forum.newest_posts(comment.time, FEED + 20)[FEED:]
        weights = [np.exp(spread * appeal_of(one, KeyedRandom.of(1))) for one in posts]
        return posts[KeyedRandom.of(comment.id).choose([one.id for one in posts], weights)] if posts else None

    forum = Forum.of(split(community(tmp_path, 1, planted), None, CUTOFF))
    comments = [item for item in forum.items.values() if item.depth]
    assert fit_spread(forum, comments, by_appeal_alone) == pytest.approx(planted, abs=0.3)


def test_nobody_leaves_the_feed_where_nobody_did(tmp_path):
    model = model_of(community(tmp_path, 0, 0), hours=24)
    model.run_model()
    # A post of the same five minutes may not be in the feed yet.
    assert ranks(model).max() <= FEED + 1
    assert not {"reach", "older_thread"} & set(model.tables()["decisions"]["decision"])


def test_removed_threads_are_out_of_reach(viral):
    model = model_of(viral, hours=24)
    removed = [item for item in model.forum.items.values() if item.is_post][::2]
    for item in removed:
        model.forum.remove(item, CUTOFF)
    model.run_model()
    assert (ranks(model) > 2 * FEED).sum() > 10
    assert not {item.id for item in removed} & {item.thread_id for item in model.simulated}


def test_a_feed_still_moves_attention(viral):
    model = model_of(viral, hours=24, feed=lambda forum, user, time, length: [forum.items["t3_p0"]])
    model.run_model()
    assert np.mean([item.thread_id == "t3_p0" for item in model.simulated if not item.is_post]) > 0.4


def test_each_real_comment_is_a_case_of_one_way_to_a_thread(viral):
    model = model_of(viral, hours=6)
    choices = [case.choice for case in model.cases("reach")]
    assert len(model.cases("thread")) == choices.count("these")
    assert len(model.cases("older_thread")) == pytest.approx(choices.count("older"), abs=5)


def test_a_copy_of_a_model_goes_on_alike(viral):
    model = model_of(viral, hours=6)
    copy = pickle.loads(pickle.dumps(model))
    model.run_model()
    copy.run_model()
    assert copy.simulated == model.simulated != []


def test_matching_weights_are_the_log_odds_of_two_options():
    offers, picked = [np.array([[0.0], [1.0]])] * 2, np.array([[0.0], [1.0]])
    assert matching_weights(offers, picked, np.array([1000, 3000])) == pytest.approx([np.log(3)], abs=0.01)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from("abc"), st.integers(0, 9)), max_size=30), st.booleans())
def test_joinable_comments_are_those_that_reading_the_whole_thread_finds(replies, moderated):
    items = [Item("p", None, "p", "a", 0, "", "", 0)]
    for back, author, time in replies:
        parent = items[max(0, len(items) - 1 - back)]
        items.append(Item(f"c{len(items)}", parent.id, "p", author, time, None, "", parent.depth + 1))
    forum = Forum(items, Training(None, pd.DataFrame({"author": ["a"], "text": [""]}), 0, 10))
    if moderated:
        forum.remove(items[-len(items) // 3], 5)
    for user in "abd":
        expected = {}
        for item in forum.comments("p", 7):
            if user not in (item.author, forum.parent(item).author):
                expected.setdefault(bisect_right((1, 2, 3, 5, 9), item.depth), []).append(item)
        found = joinable(forum, "p", user, 7)
        assert {level: list(peers) for level, peers in found.items()} == expected
        assert {level: [own[index] for index in range(-len(own), 0)] for level, own in found.items()} == expected


def test_concentration_and_the_daily_spread_worked_by_hand():
    # Of 30 threads, the busiest one and a half count. The days have 10 and 30 comments.
    threads = ["a"] * 8 + ["b"] * 4 + [str(number) for number in range(28)]
    actions = pd.DataFrame({"thread_id": threads, "parent_id": "x", "time": [0] * 10 + [DAY] * 30})
    window = Window(actions, 0, 2.5 * DAY)
    assert metrics.busiest_threads_share(window) == pytest.approx((8 + 4 / 2) / 40)
    assert metrics.daily_spread(window) == pytest.approx(200**0.5 / 20)
