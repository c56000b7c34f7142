"""The cap on tokens, the totals and the cost."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import mesa
import pandas as pd
import pytest
from helpers import FakeBackend, command
from test_core import Election
from test_studies import contents, design, faked, logged, without_reports  # noqa: F401

from mesa_gabm import InputError, RedditModel, RunFolder, load_run, load_study, run_study
from mesa_gabm.backends import ResponseStore, StoredBackend, answer_wave
from mesa_gabm.backends.pairing import Pair
from mesa_gabm.errors import ServerUnavailable, TokenCapReached
from mesa_gabm.turns import Write

SMALL = {"cutoff": "2024-06-01T16:00", "hours": 2, "max_probes": 3, "feed_length": 4, "beta": 1}


def charged(*backends):
    """What the fakes were paid, in prompts and for writing, from their own logs."""
    requests = [request for backend in backends for request in backend.requests]
    return sum(len(one.prompt.split()) for one in requests), 3 * sum(isinstance(one, Write) for one in requests)


def reddit(path, backend, **settings):
    folder, model = RunFolder(path), RedditModel(llm=backend, rng=1, **SMALL, **settings)
    try:
        folder.attach(model)
        model.run_model()
        return folder.save(model)
    finally:
        folder.release()


def elections(llm, **changes):
    parameters = {"llm": llm, "names": [f"voter {number}" for number in range(40)]}
    conditions = {"control": {}, "keen": {"beta": 2}}
    return {"model": Election, "steps": 3, "seeds": 3, "parameters": parameters, "conditions": conditions} | changes


def tokens_of(spent):
    return spent["prompt_tokens"], spent["generated_tokens"]


def test_a_run_stops_short_of_each_cap_and_ends_as_an_uncapped_one(tmp_path):
    free, capped = FakeBackend(), FakeBackend()
    whole = reddit(tmp_path / "free", free)
    total = sum(charged(free))
    for cap in (0, total // 3, total // 3, 2 * total // 3):
        with pytest.raises(TokenCapReached, match="higher --token-cap") as stop:
            reddit(tmp_path / "capped", capped, token_cap=cap)
        assert cap - 1500 < sum(charged(capped)) <= cap and f"{sum(charged(capped)):,} are spent" in str(stop.value)
    run = reddit(tmp_path / "capped", capped, token_cap=10 * total, prompt_price=2, written_price=500)
    assert total > 6000 and Counter(capped.requests) == Counter(free.requests)
    for name in whole.tables:
        pd.testing.assert_frame_equal(run.tables[name], whole.tables[name])
    read, written = charged(free)
    spent = load_run(tmp_path / "capped").info["spent"]
    assert tokens_of(spent) == (read, written) and run.info["usage"]["prompt_tokens"] < read
    assert spent["cost"] == pytest.approx(read * 2e-6 + written * 5e-4) and spent["complete"]

    reddit(tmp_path / "capped", capped, token_cap=0)
    assert load_run(tmp_path / "capped").info["spent"] == spent and charged(capped) == (read, written)


def test_a_run_from_before_tokens_were_counted_does_not_claim_a_whole_count(tmp_path):
    record = reddit(tmp_path, FakeBackend()).info
    del record["spent"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    with closing(sqlite3.connect(tmp_path / "responses.sqlite")) as database:
        database.execute("DROP TABLE spent")
    for _ in range(2):
        assert not reddit(tmp_path, FakeBackend(), prompt_price=1, written_price=1).info["spent"]["complete"]


class Wordy(Election):
    def tick(self):
        yield [Write(f"{number} " * 2000, number, 8) for number in range(100)]


@pytest.mark.parametrize("cap", [5000, 33_333, 100_000])
def test_a_batch_is_served_as_far_as_it_fits_though_the_engine_counts_half_of_what_it_charges(cap):
    class Guessing(FakeBackend):
        def count_tokens(self, texts):
            return [count // 2 for count in super().count_tokens(texts)]

    backend = Guessing()
    with pytest.raises(TokenCapReached, match="RunFolder"):
        Wordy(llm=backend, token_cap=cap).step()
    assert cap - 2400 < sum(charged(backend)) <= cap


def test_a_cap_bounds_each_run_of_a_batch_run():
    def sweep(cap):
        return mesa.batch_run(Election, {"llm": [FakeBackend()], "token_cap": cap}, max_steps=1, display_progress=False)

    sweep(10_000)
    with pytest.raises(TokenCapReached):
        sweep(100)


@pytest.mark.parametrize("bad", [{"token_cap": -1}, {"prompt_price": 1}, {"prompt_price": -1, "written_price": 1}])
def test_a_budget_that_makes_no_sense_is_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Election(llm="none", **bad)


class Failing(FakeBackend):
    """Goes down during its third batch of texts."""

    requests_a_commit = 2
    writes = 0

    def write(self, requests):
        self.writes += 1
        if self.writes == 3:
            raise ServerUnavailable("down")
        return super().write(requests)


def test_a_failure_loses_only_the_commit_in_progress(tmp_path):
    engine, wave = Failing(), [Write(f"prompt {number}", number, 8) for number in range(9)]
    inner = Pair(StoredBackend(engine, ResponseStore(tmp_path / "probes"), probes_only=True), FakeBackend())
    backend = StoredBackend(inner, store := ResponseStore(tmp_path / "own"))
    with pytest.raises(ServerUnavailable):
        answer_wave(backend, wave)
    assert store.spent().tokens == 4 * (2 + 3)
    answer_wave(backend, wave)
    assert engine.requests == wave and max(map(len, engine.batches)) == 2


def test_a_study_loses_no_answer_when_its_server_goes_down(tmp_path):
    engine = Failing()
    with pytest.raises(ServerUnavailable):
        run_study(elections(engine), tmp_path)
    spent = run_study(elections(engine), tmp_path).info["spent"]
    assert len(set(engine.requests)) == len(engine.requests) and tokens_of(spent) == charged(engine)


@pytest.mark.parametrize("at_once", [1, 32])
def test_one_cap_bounds_a_whole_study(tmp_path, at_once):
    free, capped = FakeBackend(), FakeBackend()
    run_study(elections(free), tmp_path / "free")
    total = sum(charged(free))
    for cap in (total // 2, 3 * total // 4):
        with pytest.raises(TokenCapReached):
            run_study(elections(capped, token_cap=cap), tmp_path / "capped", at_once)
        assert cap - 700 < sum(charged(capped)) <= cap
    run_study(elections(capped, token_cap=2 * total, prompt_price=1e6, written_price=0), tmp_path / "capped", at_once)
    assert contents(tmp_path / "capped") == contents(tmp_path / "free")
    assert Counter(capped.requests) == Counter(free.requests)
    spent = load_study(tmp_path / "capped").info["spent"]
    assert tokens_of(spent) == charged(free) and spent["cost"] == charged(free)[0]


def test_the_workers_of_a_cluster_keep_to_the_cap_together(tmp_path):
    pytest.importorskip("ray")
    study = faked(tmp_path / "log", by_seed=True, tokens=100)
    with pytest.raises(TokenCapReached, match="cap of 4,000 tokens") as stop:
        run_study(study | {"token_cap": 4000}, tmp_path / "out", at_once=3, ray="local")
    paid = 100 * len(logged(*tmp_path.glob("log-*")))
    assert 0 < paid <= 4000 and f"of which {paid:,} are spent" in str(stop.value)


def test_a_cap_among_a_studys_parameters_is_refused(tmp_path):
    with pytest.raises(InputError, match="for the whole study"):
        run_study(design(None, parameters={"token_cap": 5}), tmp_path)


@pytest.mark.parametrize(
    "words",
    [
        ["reddit", "--cutoff", "2024-06-01T16:00", "--hours", 2],
        ["games", "public-goods", "--agents", 4, "--beta", 1, "--set", "max_probes=3", "--set", "scored_decisions=4"],
        ["calibration", "--users", 1, "--feeds", 3, "--cases", 0, "--set", "max_probes=3"],
        ["study", "study.toml"],
    ],
    ids=lambda words: words[0],
)
def test_commands_stop_at_the_cap_go_on_and_give_the_cost(words, tmp_path, monkeypatch, capsys):
    backend = FakeBackend()
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: backend)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(
        'model = "reddit"\nseeds = 1\n[parameters]\nhours = 1\ncutoff = "2024-06-01T16:00"'
    )
    assert "higher --token-cap" in command(monkeypatch, *words, "--out", "out", "--token-cap", 1200)
    assert 0 < sum(charged(backend)) <= 1200
    prices = ["--prompt-price", 1000, "--written-price", 2000]
    assert command(monkeypatch, *words, "--out", "out", "--token-cap", 10**9, *prices) == 0
    read, written = charged(backend)
    printed = " ".join(capsys.readouterr().out.split())
    assert f"{read:,} tokens in prompts and {written:,} written" in printed
    assert f"cost {read / 1000 + written / 500:,.4f}" in printed
