"""Choosing an engine, and loading each model once a process."""

import json
import os
import threading
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from mesa_gabm.backends.protocol import Backend
from mesa_gabm.errors import InputError

DEFAULT_LLM = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Contexts come in steps, so that models with similar token budgets share an engine.
_CONTEXT_STEP = 4096

_loaded: dict[str, Backend] = {}
_loading = threading.Lock()


def _transformers(llm: str, engine: Mapping[str, Any], context: int) -> Backend:
    from mesa_gabm.backends.transformers_backend import TransformersBackend

    return TransformersBackend(llm, **engine)


def _vllm(llm: str, engine: Mapping[str, Any], context: int) -> Backend:
    if find_spec("vllm") is None:
        raise InputError('The vllm backend needs vLLM. In the project\'s folder, run: pip install ".[vllm]"')
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    from mesa_gabm.backends.vllm_backend import VllmBackend

    return VllmBackend(llm, context, **engine)


_ENGINES = {"transformers": _transformers, "vllm": _vllm}


def _default_engine() -> str:
    if find_spec("vllm") is None:
        return "transformers"
    import torch

    return "vllm" if torch.cuda.is_available() else "transformers"


def load_backend(
    llm: str = DEFAULT_LLM,
    backend: str | None = None,
    engine: Mapping[str, Any] | None = None,
    context: int = _CONTEXT_STEP,
) -> Backend:
    """The backend for a language model, loaded at most once a process.

    Args:
        llm: A hub name or a folder.
        backend: `transformers` or `vllm`. The default is vLLM where it is installed and has a GPU.
        engine: Settings passed to the engine.
        context: The most tokens that a prompt and its answer will take together.
    """
    backend, engine = backend or _default_engine(), dict(engine or {})
    if backend not in _ENGINES:
        raise InputError(f"Unknown backend {backend!r}. Choose from: {', '.join(_ENGINES)}.")
    if engine.keys() & {"token", "hf_token"}:
        raise InputError("Engine settings are saved with the run. Give your token as HF_TOKEN instead.")
    context = -(-context // _CONTEXT_STEP) * _CONTEXT_STEP
    reserved = context if backend == "vllm" else None
    key = json.dumps([llm, backend, engine, reserved], sort_keys=True, default=str)
    with _loading:
        if key not in _loaded:
            try:
                _loaded[key] = _ENGINES[backend](llm, engine, context)
            except InputError:
                raise
            except (OSError, TypeError, ValueError, AttributeError, ImportError) as error:
                raise InputError(f"Cannot load {llm!r} with {backend}: {error}") from error
        return _loaded[key]
