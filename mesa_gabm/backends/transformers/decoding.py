"""Sampling a batch of texts with transformers, each from its own seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.transformers.forward import forward
from mesa_gabm.backends.transformers.sampler import Sampler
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
    lengths = torch.tensor([[len(prompt)] for prompt in prompts], device=device)
    return (torch.arange(max(map(len, prompts)), 0, -1, device=device) <= lengths).long()


def decode(model: Any, batch: Prefilled, requests: Sequence[Write], checkpoint: Checkpoint) -> list[Text]:
    """The text for each request. A finished text leaves the batch."""
    stops = list(map(checkpoint.stop_tokens, requests))
    one_line = ["\n" in checkpoint.decode(tokens) for tokens in stops]
    logits, mask = batch.next_logits, batch.mask
    sampler = Sampler(requests, batch.prompts, stops, logits)
    written: list[list[int]] = [[] for _ in requests]
    active, texts = list(range(len(requests))), {}
    while True:
        for index, token in zip(active, sampler.sample(logits), strict=True):
            request, tokens = requests[index], written[index]
            tokens.append(token)
            ended = token in stops[index] or (bool(request.enough) and request.is_enough(checkpoint.decode(tokens)))
            ended |= one_line[index] and _breaks_the_line(tokens, checkpoint)
            if ended or len(tokens) >= request.max_tokens:
                usage = Usage(len(batch.prompts[index]), batch.computed[index], len(tokens))
                texts[index] = Text(checkpoint.decode(tokens), not ended, usage)
        rows = _close_gaps([index not in texts for index in active])
        if not rows:
            return [texts[index] for index in range(len(requests))]
        if len(rows) < len(active):
            batch.cache.reorder_cache(torch.tensor(rows, device=model.device))
            sampler.keep(rows)
            active, mask = [active[row] for row in rows], mask[rows]
        positions = mask.sum(dim=1, keepdim=True)
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)
        latest = [written[index][-1:] for index in active]
        logits = forward(model, latest, batch.cache, attention_mask=mask, position_ids=positions)[0][:, -1]


def _breaks_the_line(tokens: Sequence[int], checkpoint: Checkpoint) -> bool:
    """The stops hold the usual line breaks only. Rarer tokens have one inside, and nothing after it is read."""
    return "\n" in checkpoint.decode(tokens[-1:]) and "\n" in checkpoint.decode(tokens).lstrip()


def _close_gaps(going_on: Sequence[bool]) -> list[int]:
    """The rows that go on. The last ones take the places of those that left, so that few of them move."""
    rows = [row for row, goes_on in enumerate(going_on) if goes_on]
    last = reversed(rows)
    return [row if going_on[row] else next(last) for row in range(len(rows))]
