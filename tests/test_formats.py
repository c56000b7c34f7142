"""What users stored must open in every later release. The files under formats/ are never written again."""

import shutil
from pathlib import Path

from helpers import FakeBackend

from mesa_gabm import Score, Write, load_run, load_study, read_trace
from mesa_gabm.backends import ResponseStore, StoredBackend, answer_wave

VERSION_1 = Path(__file__).parent / "formats" / "1"


def test_a_reddit_run_of_version_1_opens():
    run = load_run(VERSION_1 / "reddit")
    assert (len(run.thread_graph()), len(run.actions), len(run.decisions)) == (15, 9, 29)
    assert run.metrics["measures"]["actions"]["simulated"] == run.items["simulated"].sum() == 9


def test_a_games_run_of_version_1_opens():
    run = load_run(VERSION_1 / "games")
    assert len(run.plays) == len(run.baseline) == 4
    assert run.plays["action"].tolist() == [8, 1, 6, 1]
    assert run.decisions["choice"].tolist() == ["8", "accept", "6", "accept"]


def test_an_imported_file_of_version_1_opens():
    trace = read_trace(VERSION_1 / "imported.parquet")
    assert trace.subreddit == "cats" and trace.items["depth"].tolist() == [0, 1]
    assert trace.items["text"].tolist() == ["&lt;", "Hi."] and trace.items["score"].tolist() == [3, 4]


def test_a_study_of_version_1_opens():
    study = load_study(VERSION_1 / "study")
    assert study.effects.query("outcome == 'ultimatum human-like payoff'")["pairs"].tolist() == [1]
    assert [len(load_run(VERSION_1 / "study" / run["folder"]).plays) for run in study.info["runs"]] == [2, 2]


def test_a_response_store_of_version_1_answers_without_the_engine(tmp_path):
    engine, wave = FakeBackend(), [Score("Pick.", ("a", "b")), Write("Say.", 1, 9)]
    engine.count_tokens = None
    stored = StoredBackend(engine, ResponseStore(shutil.copy(VERSION_1 / "responses.sqlite", tmp_path)))
    assert answer_wave(stored, wave) == answer_wave(FakeBackend(), wave)
    assert stored.count_tokens(["two words"]) == [2] and not engine.requests
