"""Sampling a batch of texts with transformers, each from its own seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.transformers.forward import forward
from mesa_gabm.turns import Text, Usage, Write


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

    def __init__(self, request: Write, prompt: Tokens, checkpoint: Checkpoint) -> None:
        self._request = request
        self._prompt = torch.tensor(prompt).unique()
        self._checkpoint = checkpoint
        self._stops = checkpoint.stop_tokens(request)
        self._generator = torch.Generator().manual_seed(request.seed)
        self.tokens: list[int] = []

    @property
    def text(self) -> str:
        return self._checkpoint.decode(self.tokens)

    @property
    def ended(self) -> bool:
        if self.tokens[-1] in self._stops:
            return True
        return bool(self._request.enough) and self._request.is_enough(self.text)

    @property
    def done(self) -> bool:
        return self.ended or len(self.tokens) >= self._request.max_tokens

    def sample(self, logits: torch.Tensor) -> None:
        request = self._request
        written = torch.tensor(self.tokens, dtype=torch.long)
        seen = torch.cat([self._prompt, written])
        before, penalty = logits[seen], request.repetition_penalty
        logits[seen] = torch.where(before > 0, before / penalty, before * penalty)
        repeated, repeats = written.unique(return_counts=True)
        logits[repeated] -= request.frequency_penalty * repeats
        if len(self.tokens) < request.min_tokens:
            logits[self._stops] = -torch.inf
        if request.temperature == 0:
            self.tokens.append(int(logits.argmax()))
            return
        weights = ((logits - logits.max()) / request.temperature).exp()
        (allowed,) = torch.nonzero(weights >= request.min_p, as_tuple=True)
        cumulative = weights[allowed].double().cumsum(0)
        point = torch.rand((), generator=self._generator, dtype=torch.double) * cumulative[-1]
        self.tokens.append(int(allowed[torch.searchsorted(cumulative, point)]))


def decode(model: Any, batch: Prefilled, requests: Sequence[Write], checkpoint: Checkpoint) -> list[Text]:
    """The text for each request. A finished text leaves the batch."""
    writers = [_Writer(request, prompt, checkpoint) for request, prompt in zip(requests, batch.prompts, strict=True)]
    active, logits, mask = writers, batch.next_logits, batch.mask
    while True:
        for writer, row in zip(active, logits.cpu(), strict=True):
            writer.sample(row)
        rows = [row for row, writer in enumerate(active) if not writer.done]
        if not rows:
            return [
                Text(writer.text, not writer.ended, Usage(len(prompt), computed, len(writer.tokens)))
                for writer, prompt, computed in zip(writers, batch.prompts, batch.computed, strict=True)
            ]
        if len(rows) < len(active):
            batch.cache.reorder_cache(torch.tensor(rows, device=model.device))
            active, mask = [active[row] for row in rows], mask[rows]
        positions = mask.sum(dim=1, keepdim=True)
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)
        latest = [writer.tokens[-1:] for writer in active]
        logits = forward(model, latest, batch.cache, attention_mask=mask, position_ids=positions)[0][:, -1]
