"""Sampling a batch of texts with transformers, each from its own seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from mesa_gabm.backends.checkpoint import Tokens
from mesa_gabm.backends.forward import forward
from mesa_gabm.turns import Write


@dataclass
class Prefilled:
    """Prompts that the model has read, padded on the left."""

    prompts: Sequence[Tokens]
    cache: Any
    next_logits: torch.Tensor
    mask: torch.Tensor
    computed: list[int]


def padding_mask(prompts: Sequence[Tokens], device: torch.device) -> torch.Tensor:
    """1 for a token and 0 for left padding, a row for each prompt."""
    width = max(map(len, prompts))
    return torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts], device=device)


class _Writer:
    """One text in progress."""

    def __init__(self, request: Write, prompt: Tokens, stop_tokens: Sequence[int]) -> None:
        self._request = request
        self._prompt = torch.tensor(prompt).unique()
        self._stop_tokens = stop_tokens
        self._generator = torch.Generator().manual_seed(request.seed)
        self.tokens: list[int] = []

    @property
    def done(self) -> bool:
        return self.tokens[-1] in self._stop_tokens or len(self.tokens) >= self._request.max_tokens

    def sample(self, logits: torch.Tensor) -> None:
        request = self._request
        repeats = torch.bincount(torch.tensor(self.tokens, dtype=torch.long), minlength=len(logits))
        seen = repeats.bool().index_fill(0, self._prompt, True)
        penalised = torch.where(logits > 0, logits / request.repetition_penalty, logits * request.repetition_penalty)
        logits = torch.where(seen, penalised, logits) - request.frequency_penalty * repeats
        if len(self.tokens) < request.min_tokens:
            logits[self._stop_tokens] = -torch.inf
        if request.temperature == 0:
            self.tokens.append(int(logits.argmax()))
            return
        weights = ((logits - logits.max()) / request.temperature).exp()
        (allowed,) = torch.nonzero(weights >= request.min_p, as_tuple=True)
        cumulative = weights[allowed].double().cumsum(0)
        point = torch.rand((), generator=self._generator, dtype=torch.double) * cumulative[-1]
        self.tokens.append(int(allowed[torch.searchsorted(cumulative, point)]))


def decode(model: Any, batch: Prefilled, requests: Sequence[Write], stop_tokens: Sequence[int]) -> list[list[int]]:
    """The tokens written for each request. A finished text leaves the batch."""
    writers = [_Writer(request, prompt, stop_tokens) for request, prompt in zip(requests, batch.prompts, strict=True)]
    active, logits, mask = writers, batch.next_logits, batch.mask
    while True:
        for writer, row in zip(active, logits.cpu(), strict=True):
            writer.sample(row)
        rows = [row for row, writer in enumerate(active) if not writer.done]
        if not rows:
            return [writer.tokens for writer in writers]
        if len(rows) < len(active):
            batch.cache.reorder_cache(torch.tensor(rows, device=model.device))
            active, mask = [active[row] for row in rows], mask[rows]
        positions = mask.sum(dim=1, keepdim=True)
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)
        latest = [writer.tokens[-1:] for writer in active]
        logits = forward(model, latest, batch.cache, attention_mask=mask, position_ids=positions)[0][:, -1]
