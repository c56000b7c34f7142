"""The same users and feed in mesa-gabm, camel-oasis and mesa-llm, on one server on this machine."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
from parts.crowd import OUTPUT_CAP, Scenario
from parts.timing import LLM, empty_stores

HERE = Path(__file__).resolve().parents[1]
PEERS = {"camel-oasis": (".venv-oasis", "oasis_forum.py"), "mesa-llm": (".venv-mesa-llm", "mesa_llm_forum.py")}
VLLM = {
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    # Gigabytes, enough for the whole context of each of camel-oasis's users.
    "VLLM_CPU_KVCACHE_SPACE": "8",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS": "3600",
    # For the call that empties the prefix cache.
    "VLLM_SERVER_DEV_MODE": "1",
}


def run_peer(name: str, scenario: dict[str, Any], folder: str) -> dict[str, float]:
    environment, script = PEERS[name]
    (file := Path(folder) / "scenario.json").write_text(json.dumps(scenario))
    offline = {"OPENAI_API_KEY": "unused", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1"}
    command = [HERE.parent / environment / "bin" / "python", HERE / "peers" / script, file]
    ended = subprocess.run(command, cwd=folder, env=os.environ | offline, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise RuntimeError(f"{name} failed:\n{ended.stderr[-3000:]}")
    return json.loads((Path(folder) / "result.json").read_bytes())


@contextmanager
def serving(command: Sequence[Any], environment: dict[str, str]) -> Iterator[str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    words = [str(word).replace("PORT", port) for word in command]
    with subprocess.Popen(words, env=os.environ | environment, stdout=sys.stderr) as server:
        try:
            while server.poll() is None:
                try:
                    httpx.get(f"http://127.0.0.1:{port}/version")
                    break
                except httpx.TransportError:
                    time.sleep(1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def counters(server: str) -> pd.Series:
    """What the server itself has counted."""
    page = httpx.get(f"{server}/metrics").text
    names = ("prompt_tokens", "prompt_tokens_cached", "generation_tokens")
    return pd.Series({name: sum(map(float, re.findall(rf"(?m)^vllm:{name}_total\S* (\S+)", page))) for name in names})


def on_vllm(data: Path, cutoff: str, users: int = 20, steps: int = 3) -> pd.DataFrame:
    options = "--host 127.0.0.1 --port PORT --dtype float32 --max-model-len 8192 --block-size 32 --enforce-eager"
    options += " --enable-prompt-tokens-details --enable-auto-tool-choice --tool-call-parser hermes"
    # On a CPU, vLLM 0.32 dies when it splits the prompt of a request that has a seed.
    options += " --no-enable-chunked-prefill --max-num-batched-tokens 8192 --disable-uvicorn-access-log"
    start = [HERE.parent / ".venv-vllm/bin/python", "-m", "vllm.entrypoints.openai.api_server", "--model", LLM]
    cap = ["--override-generation-config", json.dumps({"max_new_tokens": OUTPUT_CAP})]
    found = {}
    with serving([*start, *options.split(), *cap], VLLM) as server, empty_stores() as scratch:
        scenario = Scenario(data, cutoff, users, steps, server)
        given = scenario.for_peers()
        for name in ("mesa-gabm", *reversed(PEERS)):
            httpx.post(f"{server}/reset_prefix_cache", timeout=60).raise_for_status()
            before = counters(server)
            found[name] = own = run_peer(name, given, scratch) if name in PEERS else scenario.run()
            spent = (counters(server) - before) / own["attempts"]
            own["seconds an attempt"] = own["seconds"] / own["attempts"]
            own["computed prompt tokens an attempt"] = spent["prompt_tokens"] - spent["prompt_tokens_cached"]
            own["written tokens an attempt"] = spent["generation_tokens"]
            if name not in PEERS:
                own["computed tokens an attempt, by our own count"] = (
                    scenario.model.usage.computed_prompt_tokens / own["attempts"]
                )
            print(name, own, flush=True)
    return pd.DataFrame(found)


def on_mock(data: Path, cutoff: str, users: int = 1000) -> pd.DataFrame:
    with (
        serving([sys.executable, HERE / "parts" / "mock_server.py", "PORT", LLM], {}) as server,
        empty_stores() as scratch,
    ):
        scenario = Scenario(data, cutoff, users, 1, server)
        found = {"mesa-gabm": scenario.run()}
        # After our run, which would otherwise find these histories tokenised.
        given = scenario.for_peers()
        found |= {name: run_peer(name, given, scratch) for name in PEERS}
    table = pd.DataFrame(found)
    table.loc["actions a second"] = table.loc["completed"] / table.loc["seconds"]
    return table
