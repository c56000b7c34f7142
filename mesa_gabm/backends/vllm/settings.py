"""The arguments with which vLLM is started in this process, fitted to the model and the device."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import vllm
from vllm.platforms import current_platform

from mesa_gabm.errors import InputError

# Contexts come in steps, so that a slightly larger token budget needs no new engine.
_CONTEXT_STEP = 4096
# Each branch of the options recomputes the prompt's last, partial block, so blocks are kept small.
# On a CPU, vLLM 0.32 dies when it splits the prompt of a request that has a seed.
_CPU_SETTINGS = {"dtype": "float32", "enforce_eager": True, "block_size": 32, "enable_chunked_prefill": False}
# A recurrent state is cached only by splitting the prompt, and Qwen's CPU kernel for it takes no other precision.
_RECURRENT_CPU_SETTINGS = {"enable_prefix_caching": False, "dtype": "bfloat16"}
# The blocks of a hybrid model hold hundreds of tokens. These let a prefix be reused from inside one.
_HYBRID_SETTINGS = {"prefix_match_unit": 16, "enable_mamba_shared_prefix_checkpoint": True}


class EngineSettings:
    """Our defaults under the user's own `engine` settings."""

    def __init__(self, llm: str, engine: Mapping[str, Any]) -> None:
        self._engine = dict(engine)
        self._on_cpu = current_platform.is_cpu()
        known = {field.name for field in fields(vllm.EngineArgs)}
        arguments = vllm.EngineArgs(llm, **{name: value for name, value in engine.items() if name in known})
        self._model = arguments.create_model_config()
        if self._model.logprobs_mode != "raw_logprobs":
            raise InputError("Options are scored by the model's own log-probabilities. Leave logprobs_mode unset.")
        if arguments.speculative_config or arguments.spec_method or arguments.spec_model:
            self._check_speculation()

    def arguments(self, context: int) -> dict[str, Any]:
        """For `vllm.LLM`, with room for that many tokens if the model has it."""
        model = self._model
        defaults: dict[str, Any] = {"max_model_len": self._length(context), "enable_prefix_caching": True}
        if self._on_cpu:
            recurrent = model.is_hybrid or model.is_attention_free
            defaults |= _CPU_SETTINGS | (_RECURRENT_CPU_SETTINGS if recurrent else {})
        # vLLM refuses these beside a sliding window.
        if model.is_hybrid and (defaults | self._engine)["enable_prefix_caching"] and not model.get_sliding_window():
            defaults |= _HYBRID_SETTINGS
        if model.is_multimodal_model:
            defaults["language_model_only"] = True
        return defaults | self._engine

    @property
    def memory_share(self) -> float:
        """How much of the device the engine takes. Where that is no share, there is room for two."""
        by_size = self._on_cpu or "kv_cache_memory_bytes" in self._engine
        return self._engine.get("gpu_memory_utilization") or (0.5 if by_size else 1)

    def _length(self, context: int) -> int:
        try:
            return self._model.get_and_verify_max_len(-(-context // _CONTEXT_STEP) * _CONTEXT_STEP)
        except ValueError:
            return self._model.max_model_len

    def _check_speculation(self) -> None:
        # Leaving min_p out would change what is written. vLLM 0.32 refuses it here, and 0.36 takes it.
        if hasattr(vllm.SamplingParams, "_validate_spec_decode"):
            raise InputError(
                f"Texts are sampled with min_p, which vLLM {vllm.__version__} refuses under speculative decoding. "
                "Take speculative decoding out of the engine's settings, or install vLLM 0.36 or later."
            )
