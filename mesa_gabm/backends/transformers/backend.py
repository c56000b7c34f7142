"""The embedded backend: transformers on a CPU, CUDA or an Apple GPU."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.transformers.attention_runner import AttentionRunner
from mesa_gabm.backends.transformers.decoding import decode
from mesa_gabm.backends.transformers.hybrid_runner import HybridRunner
from mesa_gabm.backends.transformers.packed_linear import pack_linear_layers
from mesa_gabm.backends.transformers.text_model import load_text_model
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Score, Scores, Text, Write

_BATCH_SIZE, _CUDA_BATCH_SIZE = 16, 256
# cuDNN's attention is left out. It makes a new plan for each shape, and ours change at every call.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH, SDPBackend.OVERRIDEABLE]


class TransformersBackend:
    """A model run by transformers.

    Args:
        llm: A hub name or a folder.
        device: Default: the accelerator that torch finds, or else the CPU.
        batch_size: The most texts written at once. Default: 256 on CUDA, or as many as fit its memory, else 16.
        cache_tokens: How many tokens of earlier prompts are kept for reuse.
        **engine: Passed to `from_pretrained`. `dtype` is the checkpoint's on CUDA, else float32.
    """

    def __init__(
        self,
        llm: str,
        device: str | None = None,
        batch_size: int | None = None,
        cache_tokens: int = 16384,
        **engine: Any,
    ) -> None:
        if (batch_size is not None and batch_size < 1) or cache_tokens < 0:
            raise InputError("The engine's batch_size must be at least 1, and its cache_tokens at least 0.")
        self._checkpoint = Checkpoint(llm, engine)
        target = torch.device(device or torch.accelerator.current_accelerator(check_available=True) or "cpu")
        dtype = "auto" if target.type == "cuda" else "float32"
        # Its own bar would write over the caller's.
        transformers.logging.disable_progress_bar()
        model = load_text_model(llm, **{"dtype": dtype} | engine)
        self._model = model if "device_map" in engine else model.to(target)
        if "device_map" not in engine:
            pack_linear_layers(model)
        self._runner: AttentionRunner | HybridRunner = (
            AttentionRunner(model, cache_tokens)
            if AttentionRunner.fits(model)
            else HybridRunner(model, batch_size or _BATCH_SIZE)
        )
        self._batch_size = batch_size or (_CUDA_BATCH_SIZE if model.device.type == "cuda" else _BATCH_SIZE)
        self._in_use = threading.Lock()
        self.identity = self._checkpoint.identity(
            "transformers", transformers.__version__, model.dtype, model.device.type
        )

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        prompts = self._checkpoint.encode_prompts([(request.prompt, "") for request in requests])
        options = [self._checkpoint.encode_options(request.options, request.whole_answer) for request in requests]
        for prompt, answers in zip(prompts, options, strict=True):
            self._check_length(prompt, max(map(len, answers)))
        with self._running():
            return self._runner.score(prompts, options)

    def write(self, requests: Sequence[Write]) -> list[Text]:
        prompts = self._checkpoint.encode_writes(requests)
        for prompt, request in zip(prompts, requests, strict=True):
            self._check_length(prompt, request.max_tokens)
        waiting = sorted(range(len(requests)), key=lambda index: len(prompts[index]))
        texts: dict[int, Text] = {}
        size = self._batch_size
        with self._running():
            while batch := waiting[:size]:
                try:
                    written = self._write([prompts[index] for index in batch], [requests[index] for index in batch])
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        raise
                    size = (len(batch) + 1) // 2
                else:
                    texts.update(zip(batch, written, strict=True))
                    del waiting[:size]
        return [texts[index] for index in range(len(requests))]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._checkpoint.count_tokens(texts)

    def _write(self, prompts: Sequence[Tokens], requests: Sequence[Write]) -> list[Text]:
        prefilled = self._runner.prefill(prompts, room=max(request.max_tokens for request in requests))
        return decode(self._model, prefilled, requests, self._checkpoint)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self._in_use, torch.inference_mode(), sdpa_kernel(_ATTENTION):
            yield

    def _check_length(self, prompt: Tokens, answer_length: int) -> None:
        context = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if context and (needed := len(prompt) + answer_length) > context:
            raise InputError(
                f"A prompt and its answer need {needed} tokens, and the model holds {context}. Lower token_budget."
            )
