"""The same users and feed in mesa-gabm, camel-oasis and mesa-llm, on one server on this machine."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx
import pandas as pd
import psutil
from parts.crowd import OUTPUT_CAP, Scenario
from parts.timing import LLM, empty_stores

HERE = Path(__file__).resolve().parents[1]
LARGER_LLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
PEERS = {"camel-oasis": (".venv-oasis", "oasis_forum.py"), "mesa-llm": (".venv-mesa-llm", "mesa_llm_forum.py")}
VLLM = {
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    # Gigabytes, enough for the whole context of each of camel-oasis's users.
    "VLLM_CPU_KVCACHE_SPACE": "5",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS": "3600",
    # For the call that empties the prefix cache.
    "VLLM_SERVER_DEV_MODE": "1",
}


class Server(NamedTuple):
    url: str
    process: psutil.Process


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
def serving(command: Sequence[Any], environment: dict[str, str]) -> Iterator[Server]:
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
            yield Server(f"http://127.0.0.1:{port}", psutil.Process(server.pid))
        finally:
            server.terminate()


def counters(server: Server) -> pd.Series:
    """What the server itself has counted, and the time that its processes have used."""
    page = httpx.get(f"{server.url}/metrics").text
    names = ("prompt_tokens", "prompt_tokens_cached", "generation_tokens")
    given, cached, written = (sum(map(float, re.findall(rf"(?m)^vllm:{name}_total\S* (\S+)", page))) for name in names)
    used = sum(sum(one.cpu_times()[:2]) for one in (server.process, *server.process.children(recursive=True)))
    return pd.Series({"computed tokens": given - cached, "written tokens": written, "processor seconds": used})


def with_server(server: Server, work: Callable[[], dict[str, float]]) -> pd.Series:
    """The work's own figures, and the server's added to them."""
    httpx.post(f"{server.url}/reset_prefix_cache", timeout=60).raise_for_status()
    before, own = counters(server), pd.Series(work())
    figures = own.add(counters(server) - before, fill_value=0)
    print(figures.to_dict(), flush=True)
    return figures


def side_by_side(server: Server, ours: Mapping[str, Callable[[], Scenario]], **for_peers: Any) -> pd.DataFrame:
    found = {}
    for name, make in ours.items():
        with empty_stores():
            scenario = make()
            set_up = with_server(server, scenario.set_up).add_prefix("set-up: ")
            found[name] = pd.concat([with_server(server, scenario.run), set_up])
    # After our runs, which would otherwise find these histories tokenised.
    given = scenario.for_peers() | for_peers
    for name in reversed(PEERS):
        with TemporaryDirectory() as folder:
            found[name] = with_server(server, partial(run_peer, name, given, folder))
    table = pd.DataFrame(found)
    for cost in ("computed tokens", "processor seconds"):
        each = table.loc[f"{cost} an attempt"] = table.loc[cost] / table.loc["attempts"]
        saved = each[list(PEERS)].min() - each
        table.loc[f"attempts that repay the set-up's {cost}"] = table.loc[f"set-up: {cost}"] / saved[saved > 0]
    table.loc["processor seconds a completed action"] = table.loc["processor seconds"] / table.loc["completed"]
    table.loc["completed actions a processor second"] = table.loc["completed"] / table.loc["processor seconds"]
    return table


def vllm_server(llm: str, dtype: str, output_cap: int) -> AbstractContextManager[Server]:
    options = f"--host 127.0.0.1 --port PORT --dtype {dtype} --max-model-len 8192 --block-size 32 --enforce-eager"
    options += " --enable-prompt-tokens-details --enable-auto-tool-choice --tool-call-parser hermes"
    # On a CPU, vLLM 0.32 dies when it splits the prompt of a request that has a seed.
    options += " --no-enable-chunked-prefill --max-num-batched-tokens 8192 --disable-uvicorn-access-log"
    start = [HERE.parent / ".venv-vllm/bin/python", "-m", "vllm.entrypoints.openai.api_server", "--model", llm]
    cap = ["--override-generation-config", json.dumps({"max_new_tokens": output_cap})]
    template = ["--chat-template", HERE / "peers" / "tools.jinja"] if llm == LARGER_LLM else []
    return serving([*start, *options.split(), *cap, *template], VLLM)


def on_vllm(data: Path, cutoff: str, users: int = 20, steps: int = 2) -> pd.DataFrame:
    with vllm_server(LLM, "bfloat16", OUTPUT_CAP) as server:
        return side_by_side(server, {"mesa-gabm": partial(Scenario, data, cutoff, users, steps, server.url)})


def where_peers_complete(data: Path, cutoff: str, users: int = 8, output_cap: int = 256) -> pd.DataFrame:
    """A larger model, which is shown the peers' tools and made to call one, with room to finish.

    Opinion is left out, since testing it on this model would take longer than everything else.
    """
    with vllm_server(LARGER_LLM, "bfloat16", output_cap) as server:
        own = {"llm": LARGER_LLM, "max_tokens": output_cap, "signals": "features,meaning"}
        ours = partial(Scenario, data, cutoff, users, 1, server.url, **own)
        return side_by_side(server, {"mesa-gabm": ours}, tool_choice="required")


def on_mock(data: Path, cutoff: str, users: int = 500, steps: int = 2) -> pd.DataFrame:
    with serving([sys.executable, HERE / "parts" / "mock_server.py", "PORT", LLM], {}) as server:
        scenario = partial(Scenario, data, cutoff, users, steps, server.url)
        return side_by_side(server, {one: partial(scenario, signals=one) for one in ("features", "features,meaning")})
