"""Drawing the next token of many texts at once, each by its own settings and from its own seed."""

from collections.abc import Sequence

import numpy as np
import torch

from mesa_gabm.errors import InputError
from mesa_gabm.turns import Write


class Sampler:
    """Holds a row for each text in progress. `logits` gives the rows' shape and device."""

    def __init__(
        self,
        requests: Sequence[Write],
        prompts: Sequence[Sequence[int]],
        stops: Sequence[Sequence[int]],
        logits: torch.Tensor,
    ) -> None:
        # Apple's GPUs have no double precision.
        self._device = logits.device if logits.is_cuda else torch.device("cpu")
        self._step = 0
        self._settings = torch.tensor(
            [(r.repetition_penalty, r.frequency_penalty, r.min_tokens, r.temperature, r.min_p) for r in requests],
            dtype=torch.float32,
            device=self._device,
        )
        self._repeats = torch.zeros(logits.shape, device=self._device)
        self._seen, self._stops = self._marks(prompts), self._marks(stops)
        # Drawn on the CPU, so that a seed means the same numbers on every device.
        steps = max(1, *(request.max_tokens for request in requests))
        draws = [
            torch.rand(steps, generator=torch.Generator().manual_seed(r.seed), dtype=torch.double) for r in requests
        ]
        self._draws = torch.stack(draws).to(self._device)

    def sample(self, logits: torch.Tensor) -> list[int]:
        repetition, frequency, min_tokens, temperature, min_p = self._settings.split(1, dim=1)
        logits = logits.to(self._device)
        logits = logits.where(~self._seen, torch.where(logits > 0, logits / repetition, logits * repetition))
        logits -= frequency * self._repeats
        logits.masked_fill_(self._stops & (self._step < min_tokens), -torch.inf)
        largest, likeliest = logits.max(dim=1, keepdim=True)
        if not largest.isfinite().all():
            raise InputError("The model's output is not a number. Try another dtype, such as bfloat16 or float32.")
        weights = ((logits - largest) / temperature.where(temperature != 0, 1)).exp()
        cumulative = weights.masked_fill_(weights < min_p, 0).cumsum(dim=1, dtype=torch.double)
        drawn = torch.searchsorted(cumulative, self._draws[:, self._step, None] * cumulative[:, -1:])
        tokens = drawn.where(temperature != 0, likeliest)
        self._seen.scatter_(1, tokens, True)
        self._repeats.scatter_(1, tokens, self._repeats.gather(1, tokens) + 1)
        self._step += 1
        return tokens[:, 0].tolist()

    def keep(self, rows: Sequence[int]) -> None:
        kept = torch.tensor(rows, device=self._device)
        self._settings, self._draws, self._stops = self._settings[kept], self._draws[kept], self._stops[kept]
        self._seen, self._repeats = self._seen[kept], self._repeats[kept]

    def _marks(self, tokens: Sequence[Sequence[int]]) -> torch.Tensor:
        """For each row, which tokens of the vocabulary are among its `tokens`."""
        marks = np.zeros(self._repeats.shape, dtype=bool)
        for row, marked in zip(marks, tokens, strict=True):
            row[list(marked)] = True
        return torch.from_numpy(marks).to(self._device)
