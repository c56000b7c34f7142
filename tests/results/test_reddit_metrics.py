import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, comment, post, sample_records, write_records
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

from mesa_gabm import RedditModel, Text
from mesa_gabm.calibration.scoring import js_divergence
from mesa_gabm.reddit.evaluation import metrics
from mesa_gabm.reddit.evaluation.windows import Window
from mesa_gabm.reddit.times import DAY, HOUR, WEEK

CUTOFF = pd.Timestamp("2024-05-30T00:00Z").timestamp()


def window(*rows, end=3 * HOUR):
    """Rows of author, hour and depth."""
    table = [{"author": a, "time": h * HOUR, "depth": d, "parent_id": None if d == 0 else "x"} for a, h, d in rows]
    return Window(
        pd.DataFrame(table, columns=["author", "time", "depth", "parent_id"]).astype({"depth": "Int64"}), 0, end
    )


def summary(data=None, **arguments):
    model = RedditModel(data, **{"llm": "none", "rng": 1, "cutoff": CUTOFF} | arguments)
    model.run_model()
    return model.metrics()


def test_every_measure_of_a_real_window_worked_by_hand(tmp_path):
    said = "one two three four five six"
    day = [
        post("p", CUTOFF + 60, "new", selftext=said),
        comment("a", "t3_p", CUTOFF + 660, "gardener0", body=f"{said} seven eight"),
        comment("b", "t1_a", CUTOFF + 780, "new", body="ha ha ha ha ha ha"),
        comment("c", "t1_b", CUTOFF + 960, "[deleted]"),
        comment("d", "t1_c", CUTOFF + 2 * HOUR + 960, "new"),
        comment("e", "t3_p", CUTOFF + 1260, "AutoModerator"),
        comment("f", "t1_gone", CUTOFF + 1500, sample_records()[5]["author"], "t3_gone"),
    ]
    rest = [r for r in sample_records() if not CUTOFF <= r["created_utc"] < CUTOFF + 3 * HOUR]
    found = summary(write_records(tmp_path / "a", rest + day), hours=3)
    assert {name: values["real"] for name, values in found["measures"].items()} == pytest.approx(
        {
            "actions": 5,
            "users": 3,
            "post_share": 1 / 5,
            "answer_share": 2 / 3,
            "newcomer_share": 3 / 5,
            "weekly_retention": None,
            "newcomer_retention": None,
            "replied_newcomer_retention": None,
            "unreplied_newcomer_retention": None,
            "fano_factor": 1,
            "mean_depth": 7 / 3,
            "deep_share": 1 / 3,
            "thread_size": 2,
            "older_thread_share": 0,
            "busiest_threads_share": 0.1 * 3 / 4,
            "thread_gini": 1 / 4,
            "daily_spread": None,
            "reply_delay_minutes": 10,
            "reciprocity": 1,
            "activity_gini": 4 / 15,
            **dict.fromkeys(["log_score_posts", "log_score_depth_1", "log_score_depth_2", "log_score_deeper"]),
            "comment_words": 3.5,
            "post_words": 6,
            "repeated_text": 0.5 / 3,
            "copied_text": 0.5 / 3,
        }
    )
    assert found["distributions"]["depth"]["real"] == [1, 1, 0, 1]
    assert found["distributions"]["hour"]["real"][:4] == [4, 0, 1, 0]


def test_the_fano_factor_uses_whole_hours():
    # Posts by hour are 3, 0, 0: mean 1 and sample variance 3.
    day = window(("a", 0.1, 0), ("a", 0.2, 0), ("b", 0.3, 0), ("b", 2.5, 1), ("b", 3.2, 0), end=3.5 * HOUR)
    assert metrics.fano_factor(day) == 3


def test_retention_and_distances_worked_by_hand():
    weeks = window(("a", 1, 1), ("b", 2, 1), ("a", 24 * 8, 4), ("c", 24 * 9 + 1, 2), end=2 * WEEK)
    assert metrics.weekly_retention(weeks) == 0.5
    assert metrics.depth_distance(weeks, window(("a", 1, 1))) == 1
    assert metrics.hourly_distance(weeks, window(("a", 1, 1))) == 0.5


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8))
def test_gini_equals_its_definition(counts):
    actions = window(*[(str(user), 0, 1) for user, count in enumerate(counts) for _ in range(count)])
    assert metrics.MEASURES["activity_gini"](actions) == pytest.approx(
        np.abs(np.subtract.outer(counts, counts)).mean() / 2 / np.mean(counts)
    )


def test_per_user_errors_cover_the_users_on_both_sides():
    simulated = window(("a", 0, 0), ("b", 0, 1), ("only here", 0, 0))
    real = window(("b", 0, 2), ("a", 0, 0), ("a", 0, 1), ("only there", 0, 0))
    expected = {"users": 2, "js_divergence": (1.5 - 0.75 * np.log2(3)) / 2, "post_rate_mae": 0.25}
    assert metrics.per_user_errors(simulated, real) == pytest.approx(expected)
    assert metrics.per_user_errors(window(), real) == {"users": 0, "js_divergence": None, "post_rate_mae": None}


@given(st.integers(0, 20), st.integers(0, 20))
def test_the_divergence_is_the_square_of_scipys_distance(first, second):
    p, q = np.array([first, 20 - first]) / 20, np.array([second, 20 - second]) / 20
    assert js_divergence(p, q) == pytest.approx(jensenshannon(p, q, base=2) ** 2)


def test_the_training_range_covers_the_same_hours_of_earlier_days():
    times = np.array([record["created_utc"] for record in sample_records()])
    start = CUTOFF + 18 * HOUR
    counts = [((times >= begin) & (times < begin + 2 * HOUR)).sum() for begin in start - DAY * np.arange(1, 25)]
    found = summary(cutoff=start, hours=2)["measures"]["actions"]["training"]
    assert found == {"low": min(counts), "median": np.median(counts), "high": max(counts)}


def test_the_paper_preset_is_compared_with_its_core_alone():
    everybody, core = (summary(preset=preset)["measures"] for preset in ("default", "paper"))
    assert core["actions"]["real"] < everybody["actions"]["real"]
    assert core["newcomer_share"]["real"] < 0.05 < everybody["newcomer_share"]["real"]


def test_only_hours_that_the_data_covers_are_compared():
    found = summary(cutoff="2024-06-02", hours=72)
    assert found["window"]["hours"] == 24
    assert found["measures"]["actions"]["simulated"] == found["by_day"][0]["simulated"]["actions"]
    assert [day["real"] is not None for day in found["by_day"]] == [True, False, False]


def test_a_gap_in_the_data_is_not_taken_for_a_silent_real_window(tmp_path):
    kept = [r for r in sample_records() if "title" in r or not CUTOFF - HOUR < r["created_utc"] < CUTOFF + 2 * DAY]
    assert not summary(write_records(tmp_path / "a", kept))["window"]["real"]


def test_text_copied_from_the_prompt_is_noticed():
    class Parrot(FakeBackend):
        def write(self, requests):
            return [Text(" ".join(request.prompt.split()[:6])) for request in requests]

    assert (
        summary(llm=Parrot(), hours=12, preset="paper", selector="puppeteered")["measures"]["copied_text"]["simulated"]
        == 1
    )
