"""Data that lacks comments, singly or by whole accounts, teaches what the whole data would."""

import json

import numpy as np
import pytest
from helpers import command, comment, write_records
from test_reddit_living import CUTOFF, START, simulate, subreddit

from mesa_gabm import RedditModel
from mesa_gabm.reddit.habits.missing import Missing
from mesa_gabm.reddit.times import DAY
from mesa_gabm.turns import KeyedRandom

LOSSES = {
    "singly": lambda record: "body" in record and KeyedRandom.of(record["id"]).uniform() < 1 / 3,
    "accounts": lambda record: "body" in record and KeyedRandom.of(record["author"]).uniform() < 1 / 3,
    "accounts with their posts": lambda record: KeyedRandom.of(record["author"]).uniform() < 1 / 3,
}


@pytest.fixture(scope="module")
def records():
    return [record for record in subreddit(0.5, days=35, visits=120) if record["author"] != "AutoModerator"]


@pytest.fixture(scope="module")
def whole(records, tmp_path_factory):
    return simulate(write_records(tmp_path_factory.mktemp("data") / "a", records), hours=168).metrics()


def less(records, loss, folder):
    return write_records(folder / "less.jsonl", [record for record in records if not LOSSES[loss](record)])


def habits(data):
    return RedditModel(data, llm="none", cutoff=CUTOFF, keep_usernames=True).community.habits


@pytest.mark.parametrize("loss", LOSSES)
def test_a_third_missing_is_found_and_biases_neither_side(records, whole, loss, tmp_path):
    found = simulate(less(records, loss, tmp_path), selector="puppeteered", hours=168).metrics()
    assert found["missing_comments"]["share"] == pytest.approx(1 / 3, abs=0.05)
    assert found["missing_comments"]["with_accounts"] == pytest.approx(0 if loss == "singly" else 1 / 3, abs=0.06)
    # The real depth rests on the few long chains that one week has left, so it is the less certain.
    for side, in_depth in [("simulated", 0.1), ("real", 0.15)]:
        for name, error in {"actions": 0.12, "mean_depth": in_depth, "answer_share": 0.15, "post_share": 0.3}.items():
            assert found["measures"][name][side] == pytest.approx(whole["measures"][name][side], rel=error), name
    assert found["missing_comments"]["thinned"]["users"] < found["measures"]["users"]["simulated"]


def test_the_rate_of_answering_is_the_true_one(records, tmp_path):
    conversations = habits(less(records, "singly", tmp_path)).conversations
    assert np.mean([conversations.rate(case) for case in conversations.settled]) == pytest.approx(0.5, abs=0.04)
    case = conversations.settled[0]
    shown = conversations.shown_rate(case)
    assert shown * conversations.weight(case, True) == pytest.approx(conversations.rate(case))
    assert (1 - shown) * conversations.weight(case, False) == pytest.approx(1 - conversations.rate(case))


def test_old_threads_deleted_authors_gaps_and_the_future_are_not_missing_comments(records, whole, tmp_path):
    def changed(record):
        return record | {"author": "[deleted]"} if LOSSES["accounts"](record) else record

    def kept(record):
        time = record["created_utc"]
        in_gap = "body" in record and START + 10 * DAY < time < START + 12 * DAY
        return time > START + 2.5 * DAY and not in_gap and not (time >= CUTOFF and LOSSES["singly"](record))

    late = comment("late", "t1_long_ago", START + 20 * DAY, thread="t3_ancient")
    found = habits(write_records(tmp_path / "a", [*map(changed, filter(kept, records)), late]))
    assert (found.missing, found.visits_per_comment) == (Missing(), 1)
    assert "missing_comments" not in whole


def test_the_paper_preset_says_that_it_does_not_correct(records, tmp_path):
    found = simulate(less(records, "singly", tmp_path), preset="paper", hours=1).metrics()["missing_comments"]
    assert not found["corrected"] and found["share"] > 0.25


def test_the_command_and_the_report_say_what_is_missing(records, tmp_path, monkeypatch, capsys):
    data, out = less([*records, records[0]], "singly", tmp_path), tmp_path / "run"
    assert not command(monkeypatch, "reddit", data, "--llm", "none", "--hours", 2, "--out", out)
    said = " ".join(capsys.readouterr().out.split())
    share = f"About {json.loads((out / 'metrics.json').read_text())['missing_comments']['share']:.1%} of the comments"
    for words in ("Dropped: copies", "Comments of unknown depth", "to calibrate on", share, "are corrected"):
        assert words in said
    assert share in (out / "report.html").read_text(encoding="utf-8")
    assert not command(monkeypatch, "import", data)
    assert "of the comments are missing" in " ".join(capsys.readouterr().out.split())
