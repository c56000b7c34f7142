"""The embedded backend: transformers on a CPU, CUDA or an Apple GPU."""

import threading
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.transformers.attention_runner import AttentionRunner
from mesa_gabm.backends.transformers.decoding import decode
from mesa_gabm.backends.transformers.hybrid_runner import HybridRunner
from mesa_gabm.backends.transformers.packed_linear import pack_linear_layers
from mesa_gabm.backends.transformers.text_model import load_text_model
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Score, Scores, Text, Write


class TransformersBackend:
    """A model run by transformers.

    Args:
        llm: A hub name or a folder.
        device: Default: the accelerator that torch finds, or else the CPU.
        batch_size: The most texts written at once.
        cache_tokens: How many tokens of earlier prompts are kept for reuse.
        **engine: Passed to `from_pretrained`. `dtype` is the checkpoint's on CUDA, else float32.
    """

    def __init__(
        self, llm: str, device: str | None = None, batch_size: int = 16, cache_tokens: int = 16384, **engine: Any
    ) -> None:
        if batch_size < 1 or cache_tokens < 0:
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
            AttentionRunner(model, cache_tokens) if AttentionRunner.fits(model) else HybridRunner(model, batch_size)
        )
        self._batch_size = batch_size
        self._in_use = threading.Lock()
        self.identity = self._checkpoint.identity(
            "transformers", transformers.__version__, model.dtype, model.device.type
        )

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        prompts = self._checkpoint.encode_prompts([(request.prompt, "") for request in requests])
        options = [self._checkpoint.encode_options(request.options) for request in requests]
        for prompt, answers in zip(prompts, options, strict=True):
            self._check_length(prompt, max(map(len, answers)))
        with self._in_use, torch.inference_mode():
            return self._runner.score(prompts, options)

    def write(self, requests: Sequence[Write]) -> list[Text]:
        prompts = self._checkpoint.encode_writes(requests)
        for prompt, request in zip(prompts, requests, strict=True):
            self._check_length(prompt, request.max_tokens)
        by_length = sorted(range(len(requests)), key=lambda index: len(prompts[index]))
        texts: dict[int, Text] = {}
        with self._in_use, torch.inference_mode():
            for start in range(0, len(requests), self._batch_size):
                batch = by_length[start : start + self._batch_size]
                room = max(requests[index].max_tokens for index in batch)
                prefilled = self._runner.prefill([prompts[index] for index in batch], room)
                written = decode(self._model, prefilled, [requests[index] for index in batch], self._checkpoint)
                texts.update(zip(batch, written, strict=True))
        return [texts[index] for index in range(len(requests))]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._checkpoint.count_tokens(texts)

    def _check_length(self, prompt: Tokens, answer_length: int) -> None:
        context = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if context and (needed := len(prompt) + answer_length) > context:
            raise InputError(
                f"A prompt and its answer need {needed} tokens, and the model holds {context}. Lower token_budget."
            )
