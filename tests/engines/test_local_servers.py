"""The backends for llama.cpp and Ollama, on the real servers."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from helpers import SMALL_LLM, command
from serving import KEY, free_port, running
from test_engines import failures

from mesa_gabm import InputError, Score, Write, load_backend, load_run
from mesa_gabm.backends.servers.connection import Connection

pytestmark = pytest.mark.local_server


class Server:
    """A server that can be killed and started again at the same address."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.options = ["--llm", self.llm, "--backend", self.backend, "--server", self.url]

    def connect(self, **engine):
        return load_backend(self.llm, self.backend, engine, server=self.url)

    @contextmanager
    def process(self, words, health, **options):
        with (
            (self.folder / "server.log").open("a") as log,
            running(words, self.url + health, stdout=log, stderr=log, start_new_session=True, **options) as server,
        ):
            self.group = server.pid
            try:
                yield self
            finally:
                self.kill()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.group, signal.SIGKILL)


class LlamaCpp(Server):
    llm, backend = SMALL_LLM, "llama.cpp"

    def started(self):
        # Full precision throughout, so that the scores can be held to those of float32.
        options = f"--port {self.port} -t 1 -np 2 -c 8192 -ctk f32 -ctv f32 -fa off".split()
        return self.process(["llama-server", "-m", os.environ["SMALL_GGUF"], *options], "/health")


class Ollama(Server):
    llm, backend = "small", "openai"

    @contextmanager
    def started(self):
        own = {"OLLAMA_HOST": self.url, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "2048", "HOME": self.folder}
        with self.process(["ollama", "serve"], "/", env=os.environ | own):
            (self.folder / "Modelfile").write_text(f"FROM {os.environ['SMALL_GGUF']}\nPARAMETER num_thread 1\n")
            subprocess.run(["ollama", "create", self.llm], cwd=self.folder, env=os.environ | own, check=True)
            yield self


@pytest.fixture(autouse=True)
def no_loaded_engines(monkeypatch):
    monkeypatch.setattr("mesa_gabm.backends.loading._loaded", {})


def test_the_whole_contract_holds_on_llama_server_with_its_key(tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", KEY)
    with LlamaCpp(tmp_path).started() as server:
        assert failures(server.connect(), tolerance=0.01) == {}
        with pytest.raises(InputError, match="was not made from"):
            load_backend("HuggingFaceTB/SmolLM2-360M-Instruct", "llama.cpp", server=server.url)
        monkeypatch.setenv("LLAMA_API_KEY", "another")
        with pytest.raises(ConnectionError, match="refused the key"):
            server.connect(retries=0)


def test_llama_server_scores_rare_options_and_penalises_repeats_as_transformers_does(tmp_path):
    rare = [Score("Say yes.", ("Yes", "zygote", "\N{HERB}", "\u8349"))]
    greedy = Write("the cat and the dog and the bird. " * 6, 0, 16, 4, temperature=0, frequency_penalty=0.8, plain=True)
    writes = [greedy, replace(greedy, prompt="Comment: Thanks!\n\nReply:", max_tokens=60, frequency_penalty=0.1)]
    reference = load_backend(SMALL_LLM, "transformers")
    with LlamaCpp(tmp_path).started() as server:
        assert server.connect().score(rare)[0].logprobs == pytest.approx(reference.score(rare)[0].logprobs, abs=0.01)
        assert server.connect().write(writes) == reference.write(writes)


def test_check_engine_runs_the_writing_half_on_ollama(tmp_path, monkeypatch, capsys):
    with Ollama(tmp_path).started() as server:
        assert command(monkeypatch, "check-engine", *server.options) == 0
        assert capsys.readouterr().out.count("\nok ") == 4
        with pytest.raises(InputError, match="read only 2048 tokens"):
            server.connect().write([Write("word " * 2100, 0, 1)])


@pytest.mark.parametrize("kind", [LlamaCpp, Ollama])
def test_a_reddit_hour_resumes_after_its_server_is_killed(kind, tmp_path, monkeypatch):
    server, carry_out, batches = kind(tmp_path), Connection.carry_out, []
    small = ["--set", "max_probes=2", "--set", "feed_length=3", "--set", "max_tokens=24", "--engine", "backoff=0"]
    # The paper's selector, where the engine can serve it, so that scores are resumed too.
    small += ["--beta", 1] if kind is LlamaCpp else []
    words = ["reddit", *server.options, *small, "--cutoff", "2024-06-01T16:00", "--hours", 1, "--out", tmp_path / "run"]

    def killing_after_the_first_texts(connection, jobs):
        if getattr(jobs[0], "func", jobs[0]).__name__ in ("write", "_continue_one"):
            batches.append(jobs)
            if len(batches) == 2:
                server.kill()
        return carry_out(connection, jobs)

    monkeypatch.setattr(Connection, "carry_out", killing_after_the_first_texts)
    with server.started():
        assert "Repeat the command once it is up" in command(monkeypatch, *words)
    monkeypatch.setattr("mesa_gabm.backends.loading._loaded", {})
    with server.started():
        assert command(monkeypatch, *words) == 0
    run = load_run(tmp_path / "run")
    assert len(run.items) > 1 and run.items.text.str.len().min() > 0
    assert run.info["usage"]["stored_responses_used"] >= len(batches[0])
