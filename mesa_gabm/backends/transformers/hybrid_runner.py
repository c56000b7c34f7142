"""Running models with recurrent or sliding-window layers, whose caches can be copied but not cut back."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any

import torch

from mesa_gabm.backends.checkpoint import Tokens, shared_length
from mesa_gabm.backends.transformers.decoding import Prefilled, padding_mask
from mesa_gabm.backends.transformers.forward import forward
from mesa_gabm.turns import Scores, Usage


class HybridRunner:
    """Scoring reads a prefix once for all prompts of a batch. Writing reads its prompts in full."""

    def __init__(self, model: Any, batch_size: int) -> None:
        self._model = model
        self._batch_size = batch_size

    def score(self, prompts: Sequence[Tokens], options: Sequence[Sequence[Tokens]]) -> list[Scores]:
        # The last token of a prompt is read with each option, to give the logits of the option's first.
        stems = [prompt[:-1] for prompt in prompts]
        scores = {}
        for index, cache, computed in self._read_all(stems):
            logprobs: list[float] = []
            for start in range(0, len(options[index]), self._batch_size):
                batch = options[index][start : start + self._batch_size]
                logprobs += self._score_options(cache, prompts[index], batch)
            usage = Usage(len(prompts[index]), computed + sum(map(len, options[index])))
            scores[index] = Scores(tuple(logprobs), usage)
        return [scores[index] for index in range(len(prompts))]

    def prefill(self, prompts: Sequence[Tokens], room: int) -> Prefilled:
        mask = padding_mask(prompts, self._model.device)
        tokens = torch.zeros_like(mask)
        tokens[mask.bool()] = self._tensor([token for prompt in prompts for token in prompt])
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)
        logits, cache = forward(self._model, tokens, None, attention_mask=mask, position_ids=positions)
        return Prefilled(prompts, cache, logits[:, -1], mask, [len(prompt) for prompt in prompts])

    def _read_all(self, stems: Sequence[Tokens]) -> Iterator[tuple[int, Any, int]]:
        """Walk the tree of stems. Yields an index, its cache, and the tokens read since the last yield."""
        computed = 0
        pending: list[tuple[list[int], Any, int]] = [(sorted(range(len(stems)), key=stems.__getitem__), None, 0)]
        while pending and stems:
            group, cache, known = pending.pop()
            first = stems[group[0]]
            shared = shared_length(first, stems[group[-1]])
            if shared > known:
                _, cache = self._forward([first[known:shared]], deepcopy(cache), known, keep=1)
                computed += shared - known
            for following, members in groupby(group, key=lambda index: stems[index][shared : shared + 1]):
                if following:
                    pending.append((list(members), cache, shared))
                    continue
                for index in members:
                    yield index, cache, computed
                    computed = 0

    def _score_options(self, cache: Any, prompt: Tokens, options: Sequence[Tokens]) -> list[float]:
        width = max(map(len, options))
        # Padding on the right comes after every token that counts, so it needs no mask.
        padded = [option + (0,) * (width - len(option)) for option in options]
        cache = deepcopy(cache)
        cache.reorder_cache(self._tensor([0] * len(options)))
        inputs = [prompt[-1:] + option[:-1] for option in padded]
        logits, _ = self._forward(inputs, cache, len(prompt) - 1, keep=width)
        steps = logits.log_softmax(-1).gather(-1, self._tensor(padded)[..., None])[..., 0].tolist()
        return [sum(row[: len(option)]) for row, option in zip(steps, options, strict=True)]

    def _forward(self, rows: Sequence[Tokens], cache: Any, known: int, keep: int) -> tuple[torch.Tensor, Any]:
        positions = self._tensor([range(known, known + len(row)) for row in rows])
        return forward(self._model, rows, cache, keep, position_ids=positions)

    def _tensor(self, values: Sequence[Any]) -> torch.Tensor:
        return torch.tensor(values, device=self._model.device)
