"""Choosing an engine, and loading each model once a process."""

import json
import os
import threading
from collections.abc import Mapping
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any
from urllib.parse import urlsplit

from mesa_gabm.backends.fingerprint import folder_fingerprint
from mesa_gabm.backends.protocol import Backend
from mesa_gabm.defaults import DEFAULT_LLM
from mesa_gabm.errors import InputError

# These say how the work is done, and are no part of an engine's identity.
_HANDLING = {
    "device",
    "batch_size",
    "cache_tokens",
    "concurrency",
    "timeout",
    "retries",
    "backoff",
    "key_variable",
    "allow_remote",
}

_loaded: dict[str, Backend] = {}
_loading = threading.Lock()


def _transformers(llm: str, engine: Mapping[str, Any], context: int) -> Backend:
    from mesa_gabm.backends.transformers.backend import TransformersBackend

    return TransformersBackend(llm, **engine)


def _vllm(llm: str, engine: Mapping[str, Any], context: int) -> Backend:
    if find_spec("vllm") is None:
        raise InputError('The vllm backend needs vLLM. In the project\'s folder, run: pip install ".[vllm]"')
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    from mesa_gabm.backends.vllm.in_process import VllmBackend

    return VllmBackend(llm, context, **engine)


_ENGINES = {"transformers": _transformers, "vllm": _vllm}
# For each backend that can be a server: its name in an identity, and its class.
_SERVERS = {
    "vllm": ("server", "mesa_gabm.backends.servers.vllm:VllmServerBackend"),
    "llama.cpp": ("llama.cpp", "mesa_gabm.backends.servers.llama_cpp:LlamaCppBackend"),
    "openai": ("openai", "mesa_gabm.backends.servers.chat:ChatBackend"),
}
_KEYS = "Keys come from the environment: name the variable that holds one as the engine's key_variable."


def _default_engine() -> str:
    if find_spec("vllm") is None:
        return "transformers"
    import torch

    return "vllm" if torch.cuda.is_available() else "transformers"


def can_score(backend: str | None) -> bool:
    """Whether the engine of that name gives the probability of any option. Chat endpoints give the top 20 at most."""
    return backend != "openai"


def check_choice(backend: str | None, engine: Mapping[str, Any], server: str | None) -> None:
    """Refuse what can be refused without loading anything."""
    if not (isinstance(engine, Mapping) and isinstance(server, str | None)):
        raise InputError("engine takes a table of settings, and server a URL.")
    if backend not in (None, *_ENGINES, *_SERVERS):
        raise InputError(f"Unknown backend {backend!r}. Choose from: {', '.join(_ENGINES | _SERVERS)}.")
    if engine.keys() & {"token", "hf_token", "api_key", "key"}:
        raise InputError(f"Engine settings are saved with the run. Give a hub token as HF_TOKEN. {_KEYS}")
    if (variable := engine.get("key_variable")) is not None and str(variable) not in os.environ:
        # It is not repeated, since it may be the key itself.
        raise InputError("key_variable takes the name of an environment variable, and none of that name is set.")
    if server is None:
        if backend not in (None, *_ENGINES):
            raise InputError(
                f"The {backend} backend needs its server's URL. Ollama's is usually --server http://localhost:11434, "
                "and llama-server's is --server http://localhost:8080."
            )
        return
    if backend == "transformers":
        raise InputError("Give either a server or the transformers backend.")
    try:
        url = urlsplit(server)
        plain = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        plain = False
    if not plain or "@" in server or "?" in server:
        raise InputError(f"The server must be a plain URL, such as http://localhost:8000. {_KEYS}")


def could_have_made(
    identity: Mapping[str, Any], llm: str, backend: str | None, engine: Mapping[str, Any], server: str | None
) -> bool:
    """Whether a recorded identity is that of this choice, as far as can be told without loading it."""
    asked = json.loads(json.dumps(dict(engine), default=str))
    recorded = identity.get("settings", {})
    return (
        identity.get("model") == llm
        and folder_fingerprint(llm) in (None, identity.get("revision"))
        and (_SERVERS[backend or "vllm"][0] if server else backend) in (None, identity.get("backend"))
        and all(asked.get(name) == recorded.get(name) for name in (asked.keys() | recorded.keys()) - _HANDLING)
    )


def load_backend(
    llm: str = DEFAULT_LLM,
    backend: str | None = None,
    engine: Mapping[str, Any] | None = None,
    context: int = 4096,
    server: str | None = None,
) -> Backend:
    """The backend for a language model, loaded at most once a process.

    Args:
        llm: A hub name or a folder.
        backend: `transformers`, `vllm`, `llama.cpp` or `openai`. The default is vLLM where a server is given, or
            where it is installed and has a GPU.
        engine: Settings passed to the engine.
        context: The most tokens that a prompt and its answer will take together.
        server: The URL of a server that runs the model, in place of an engine in this process.
    """
    engine = dict(engine or {})
    check_choice(backend, engine, server)
    backend = backend or ("vllm" if server else _default_engine())
    key = json.dumps([llm, folder_fingerprint(llm), backend, server, engine], sort_keys=True, default=str)
    with _loading:
        if key not in _loaded:
            try:
                if server:
                    _loaded[key] = resolve_name(_SERVERS[backend][1])(llm, server, **engine)
                else:
                    _loaded[key] = _ENGINES[backend](llm, engine, context)
            except (InputError, ConnectionError):
                raise
            except (OSError, TypeError, ValueError, AttributeError, ImportError) as error:
                advice = " Check the model's name and your network." * isinstance(error, OSError)
                raise InputError(f"Cannot load {llm!r} with {backend}.{advice} The cause: {error}") from error
        if reserve := getattr(_loaded[key], "reserve", None):
            reserve(context)
        return _loaded[key]
