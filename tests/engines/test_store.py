import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from helpers import FakeBackend

from mesa_gabm import InputError, Score, Write
from mesa_gabm.backends import ResponseStore, StoredBackend, answer_wave

WAVE = [Score("one", ("a", "b")), Write("one", 1, 9), Write("one", 2, 9), Score("two", ("a", "b"), probe=True)]


def test_stored_answers_are_exact_and_cost_nothing(tmp_path):
    first = answer_wave(StoredBackend(FakeBackend(), ResponseStore(tmp_path / "s")), WAVE)
    engine = FakeBackend()
    again = answer_wave(StoredBackend(engine, ResponseStore(tmp_path / "s")), WAVE)
    assert again == first == answer_wave(FakeBackend(), WAVE)
    assert not engine.requests
    assert {(answer.usage.prompt_tokens, answer.usage.stored_responses_used) for answer in again} == {(0, 1)}


def test_a_whole_text_answers_a_request_for_less_and_never_the_reverse(tmp_path):
    engine = FakeBackend()
    stored = StoredBackend(engine, ResponseStore(tmp_path / "s"))
    assert stored.write([Write("one", 1, 9)]) == stored.write([Write("one", 1, 9, enough="x")])
    for enough in ("x", "x", "y", None):
        stored.write([Write("one", 2, 9, enough=enough)])
    assert [(one.seed, one.enough) for one in engine.requests] == [(1, None), (2, "x"), (2, "y"), (2, None)]


def test_token_counts_are_stored_too(tmp_path):
    StoredBackend(FakeBackend(), ResponseStore(tmp_path / "s")).count_tokens(["a b", ""])
    engine = FakeBackend()
    engine.count_tokens = None
    assert StoredBackend(engine, ResponseStore(tmp_path / "s")).count_tokens(["", "a b", ""]) == [0, 2, 0]


def test_another_model_gets_none_of_the_answers(tmp_path):
    answer_wave(StoredBackend(FakeBackend(), ResponseStore(tmp_path / "s")), WAVE)
    other = FakeBackend(name="other")
    answer_wave(StoredBackend(other, ResponseStore(tmp_path / "s")), WAVE)
    assert len(other.requests) == len(WAVE)


def test_the_shared_store_keeps_only_probes(tmp_path):
    for _ in range(2):
        engine = FakeBackend(fingerprint="same")
        answer_wave(StoredBackend(engine, ResponseStore(tmp_path / "s"), probes_only=True), WAVE)
    assert set(engine.requests) == set(WAVE[:3])


def fill(path, worker):
    for number in range(20):
        ResponseStore(path).add({f"{worker}-{number}": number, "contested": worker})


def test_processes_can_share_a_store(tmp_path):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(fill, [tmp_path / "s"] * 4, range(4)))
    keys = [f"{worker}-{number}" for worker in range(4) for number in range(20)]
    assert len(ResponseStore(tmp_path / "s").get([*keys, "contested"])) == 81


def probe(path, start):
    engine = FakeBackend(lambda prompt, option: time.sleep(0.1) or 0, fingerprint="same")
    stored = StoredBackend(engine, ResponseStore(path), probes_only=True)
    start.wait()
    stored.score([Score("one", ("a", "b"), probe=True)])
    return len(engine.requests)


def test_processes_that_start_together_compute_a_probe_once(tmp_path):
    spawn = get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(2, spawn) as pool:
        assert sorted(pool.map(probe, [tmp_path / "s"] * 2, [manager.Barrier(2, timeout=120)] * 2)) == [0, 1]


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    (tmp_path / "s").write_text("not a database, but somebody's notes")
    with pytest.raises(InputError, match="response store"):
        ResponseStore(tmp_path / "s")
    assert "notes" in (tmp_path / "s").read_text()
