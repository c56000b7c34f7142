"""What users stored must open in every later release. The files under formats/ are never written again."""

import shutil
from pathlib import Path

from helpers import FakeBackend

from mesa_gabm import Score, Write, load_run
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


def test_a_response_store_of_version_1_answers_without_the_engine(tmp_path):
    engine, wave = FakeBackend(), [Score("Pick.", ("a", "b")), Write("Say.", 1, 9)]
    engine.count_tokens = None
    stored = StoredBackend(engine, ResponseStore(shutil.copy(VERSION_1 / "responses.sqlite", tmp_path)))
    assert answer_wave(stored, wave) == answer_wave(FakeBackend(), wave)
    assert stored.count_tokens(["two words"]) == [2] and not engine.requests
