"""Attention keys and values in one tensor of shape (layer, key or value, row, head, token, channel)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import Cache, DynamicLayer


class _ReservedLayer(DynamicLayer):
    def __init__(self, memory: torch.Tensor, length: int) -> None:
        super().__init__()
        self.memory, self._length = memory, length
        self.is_initialized = True

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, ...]:
        start, self._length = self._length, self._length + keys.shape[-2]
        all_keys, all_values = self.memory.narrow(-2, 0, self._length).unbind()
        all_keys[:, :, start:], all_values[:, :, start:] = keys, values
        return all_keys, all_values

    def get_seq_length(self) -> int:
        return self._length


class ReservedCache(Cache):
    """A cache that grows inside reserved memory. The stock one copies itself at every token."""

    def __init__(self, states: torch.Tensor, length: int) -> None:
        super().__init__(layers=[_ReservedLayer(layer, length) for layer in states])
        self._states = states

    def reorder_cache(self, rows: torch.Tensor) -> None:
        """Keep these rows, in place. A row may only move forward."""
        filled = self._states[..., : self.get_seq_length(), :]
        for row, source in enumerate(rows.tolist()):
            if row != source:
                filled[:, :, row] = filled[:, :, source]
        for layer in self.layers:
            layer.memory = layer.memory[:, : len(rows)]


def pieces_at(states: torch.Tensor, places: Sequence[int]) -> list[torch.Tensor]:
    """The tokens at these places, as views of the stretches that they form. Indexing by a list is far slower."""
    breaks = [0, *(np.flatnonzero(np.diff(places) != 1) + 1).tolist(), len(places)]
    return [states.narrow(-2, places[start], end - start) for start, end in pairwise(breaks)]


def fill(states: torch.Tensor, pieces: Sequence[torch.Tensor]) -> None:
    """Copy the pieces to the start of `states`, one after the other."""
    start = 0
    for piece in pieces:
        states.narrow(-2, start, piece.shape[-2]).copy_(piece)
        start += piece.shape[-2]
