"""The server backend: against a real vLLM server, and against a mock for the ways in which servers fail."""

import asyncio
import json
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from helpers import SMALL_LLM, command
from serving import KEY, JsonHandler, MockServer, free_port, running
from test_engines import failures

from mesa_gabm import InputError, Score, Write, load_backend, load_run
from mesa_gabm.turns import KeyedRandom


class Mock(MockServer):
    """Deterministic. `before` may return a status to fail a completion with, and `edit` may spoil an answer."""

    def __init__(self):
        super().__init__(Handler)
        self.answered, self.keys = [], set()
        self.before, self.edit, self.precision = lambda: None, lambda choice: None, ""


class Handler(JsonHandler):
    def do_GET(self):
        self.reply({"version": "0.32.0", "data": [{"id": "alias", "root": SMALL_LLM, "max_model_len": 4096}]})

    def do_CONNECT(self):
        self.server.keys.add(self.headers["Authorization"])
        self.reply({}, 502)

    def do_POST(self):
        body = self.body()
        self.server.keys.add(self.headers["Authorization"])
        if status := self.server.before():
            return status == "drop" or self.reply({"error": self.headers["Authorization"]}, status)
        self.server.answered.append(json.dumps(body))
        choices = [self.choice(index, prompt, body) for index, prompt in enumerate(body["prompt"])]
        return self.reply({"choices": choices[::-1], "usage": {}})

    def choice(self, index, prompt, body):
        noise = KeyedRandom.of(self.server.precision, prompt)
        logprobs = {f"token_id:{token}": -3 * noise.at(token).uniform() for token in body.get("logprob_token_ids", [])}
        logprobs = logprobs or {"token_id:1": -0.5, "token_id:2": -2}
        written = [1000 + noise.at(body.get("seed"), place).seed() % 1000 for place in range(5)]
        choice = {
            "index": index,
            "logprobs": {"top_logprobs": [logprobs]},
            "token_ids": written,
            "finish_reason": "stop",
        }
        self.server.edit(choice)
        return choice


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", KEY)
    monkeypatch.setattr("mesa_gabm.backends.loading._loaded", {})
    with Mock() as server:
        yield server


def connect(mock, **engine):
    return load_backend(SMALL_LLM, engine={"backoff": 0} | engine, server=mock.url + "/v1/")


@pytest.mark.vllm
def test_the_contract_holds_on_a_real_server(monkeypatch):
    port = free_port()
    monkeypatch.setenv("VLLM_API_KEY", KEY)
    options = f"--host 127.0.0.1 --port {port} --dtype float32 --max-model-len 2048 --block-size 32 --enforce-eager"
    start = [sys.executable, "-m", "vllm.entrypoints.openai.api_server", "--model", SMALL_LLM, *options.split()]
    environment = {name: value for name, value in os.environ.items() if name != "VLLM_ENABLE_V1_MULTIPROCESSING"}
    url = f"http://127.0.0.1:{port}"
    with running([*start, "--enable-prompt-tokens-details"], f"{url}/health", env=environment):
        assert failures(load_backend(SMALL_LLM, server=url)) == {}
        monkeypatch.setenv("VLLM_API_KEY", "another")
        with pytest.raises(ConnectionError, match="refused the key"):
            load_backend(SMALL_LLM, engine={"retries": 0}, server=url)


@pytest.mark.engine
def test_a_run_outlasts_a_restart_continues_after_an_outage_and_replays_with_no_server(mock, tmp_path, monkeypatch):
    def simulate(name):
        monkeypatch.setenv("MESA_GABM_CACHE", str(tmp_path / f"cache-{name}"))
        words = ["--llm", SMALL_LLM, "--server", mock.url, "--engine", "backoff=0", "--engine", "concurrency=1"]
        small = ["--cutoff", "2024-06-01T16:00", "--hours", 1, "--set", "max_probes=2", "--set", "feed_length=3"]
        return command(monkeypatch, "reddit", *words, *small, "--out", tmp_path / name)

    assert simulate("calm") == 0
    calm, mock.answered = mock.answered[3:], []
    # A short restart, and then an outage as the first text is to be written.
    first_text = next(index for index, call in enumerate(calm) if "seed" in call)
    faults = {5: ["drop", "drop", 503], first_text: ["drop"] * 9}
    mock.before = lambda: (waiting := faults.get(len(mock.answered))) and waiting.pop()
    assert "no answer in 9 attempts" in simulate("rough")
    faults[len(mock.answered) + 1] = [502]
    assert simulate("rough") == 0
    assert mock.answered == calm
    rough = load_run(tmp_path / "rough")
    pd.testing.assert_frame_equal(rough.items, load_run(tmp_path / "calm").items)
    assert rough.info["usage"]["retries"] == 1
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", None)
    assert simulate("rough") == 0
    assert mock.keys == {f"Bearer {KEY}"}
    assert not [file for file in tmp_path.rglob("*.*") if KEY.encode() in file.read_bytes()]


@pytest.mark.engine
def test_calls_in_flight_are_bounded(mock):
    backend, flying, most = connect(mock, concurrency=3), [], []

    def slowly():
        flying.append(1)
        time.sleep(0.05)
        most.append(len(flying))
        flying.pop()

    mock.before = slowly
    with ThreadPoolExecutor(2) as sessions:
        list(sessions.map(backend.write, [[Write("Say.", seed, 8) for seed in range(6)]] * 2))
    assert max(most) <= 3 and len(most) == 12


@pytest.mark.engine
def test_it_works_inside_a_notebooks_event_loop(mock):
    requests = [Score("Pick.", ("7", "70", "a"))]

    async def cell():
        return connect(mock).score(requests)

    assert asyncio.run(cell()) == connect(mock).score(requests)


@pytest.mark.engine
def test_an_interrupt_ends_the_calls_in_flight(mock):
    backend, woken, calls = connect(mock, concurrency=1), threading.Event(), []

    def interrupt():
        calls.append(signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
        woken.wait(60)

    mock.before, answered = interrupt, len(mock.answered)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            backend.write([Write("Say.", seed, 8) for seed in range(3)])
        assert len(calls) == 1 and len(mock.answered) == answered
    finally:
        signal.signal(signal.SIGINT, previous)
        woken.set()


@pytest.mark.engine
def test_a_proxy_is_used_for_a_remote_server_and_never_for_a_local_one(mock, monkeypatch):
    with Mock() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        connect(mock)
        assert mock.answered and not proxy.answered
        load_backend(SMALL_LLM, engine={"allow_remote": True}, server="http://models.invalid")
        assert proxy.answered == mock.answered


@pytest.mark.engine
def test_a_proxy_for_https_is_not_shown_the_key_and_its_password_stays_out_of_errors(mock, monkeypatch):
    monkeypatch.setenv("https_proxy", mock.url.replace("http://", "me:secret@"))
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(ConnectionError, match="502") as caught:
        load_backend(SMALL_LLM, engine={"allow_remote": True}, server="https://models.invalid")
    assert mock.keys == {None} and "secret" not in str(caught.value)


@pytest.mark.engine
def test_pauses_double_and_a_silent_server_times_out(mock, monkeypatch):
    backend, pauses, woken = connect(mock, timeout=2, retries=0), [], threading.Event()
    patient = connect(mock, backoff=4, retries=5)
    mock.before = lambda: woken.wait() and 503
    with pytest.raises(ConnectionError, match="Timeout"):
        backend.score([Score("Pick.", ("a",))])
    woken.set()
    monkeypatch.setattr("anyio.sleep", lambda seconds: asyncio.sleep(0, pauses.append(seconds)))
    with pytest.raises(ConnectionError, match="status 503") as caught:
        patient.score([Score("Pick.", ("a",))])
    assert pauses == [4, 8, 16, 30, 30] and KEY not in str(caught.value)


@pytest.mark.engine
@pytest.mark.parametrize(
    "edit",
    [
        lambda choice: choice.update(logprobs=None),
        lambda choice: choice["logprobs"]["top_logprobs"][0].popitem(),
        lambda choice: (given := choice["logprobs"]["top_logprobs"][0]).update(dict.fromkeys(given, 12.5)),
    ],
    ids=["none", "some", "logits"],
)
def test_a_server_without_the_log_probabilities_is_refused_by_name(mock, edit):
    mock.edit = edit
    with pytest.raises(InputError, match=f"{mock.url} did not return the log-probabilities asked for"):
        connect(mock)


@pytest.mark.engine
@pytest.mark.parametrize("logits", [(-0.1, -0.2), (-90, -95)])
def test_a_server_in_a_mode_for_logits_is_refused_even_if_they_are_negative(mock, logits):
    mock.edit = lambda choice: (given := choice["logprobs"]["top_logprobs"][0]).update(zip(given, logits, strict=False))
    with pytest.raises(InputError, match="default --logprobs-mode"):
        connect(mock)


@pytest.mark.engine
def test_another_model_is_refused_and_another_precision_gets_its_own_probes(mock):
    with pytest.raises(InputError, match="runs 'alias', and not 'some/other'"):
        load_backend("some/other", server=mock.url)
    first = connect(mock).fingerprint
    assert connect(mock, retries=1).fingerprint == first
    mock.precision = "int4"
    assert connect(mock, retries=2).fingerprint != first


@pytest.mark.parametrize("url", ["localhost:8000", "http://me:secret@127.0.0.1", "http://127.0.0.1/?key=secret"])
def test_a_url_that_is_not_plain_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="plain URL") as caught:
        load_backend(server=url)
    assert "secret" not in str(caught.value)
