"""The attention keys and values of earlier prompts, kept for prompts that start the same way."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from hashlib import blake2b

import torch

from mesa_gabm.backends.checkpoint import Tokens
from mesa_gabm.backends.transformers.reserved_cache import pieces_at

BLOCK = 16


def _block_keys(tokens: Tokens) -> Iterator[bytes]:
    """A key for each whole block, which covers everything before the block too."""
    so_far = blake2b(digest_size=16)
    for start in range(0, len(tokens) - BLOCK + 1, BLOCK):
        so_far.update(repr(tokens[start : start + BLOCK]).encode())
        yield so_far.digest()


class PrefixCache:
    """Blocks of states, whose last axis but one runs over tokens. The least recently used go first."""

    def __init__(self, capacity_tokens: int) -> None:
        self._capacity = capacity_tokens // BLOCK
        self._blocks: OrderedDict[bytes, torch.Tensor] = OrderedDict()

    def lookup(self, tokens: Tokens) -> dict[bytes, torch.Tensor]:
        """The blocks of the longest known prefix, by their keys."""
        blocks = {}
        for key in _block_keys(tokens):
            if key not in self._blocks:
                break
            blocks[key] = self._blocks[key]
        return blocks

    def keep(self, tokens: Tokens, states: torch.Tensor, places: Sequence[int]) -> None:
        """Keep the states of these tokens, which lie at `places`."""
        # Backwards, so that a block is never dropped before those that depend on it.
        for index, key in reversed(list(enumerate(_block_keys(tokens)))):
            if key not in self._blocks:
                self._blocks[key] = torch.cat(pieces_at(states, places[index * BLOCK : (index + 1) * BLOCK]), -2)
            self._blocks.move_to_end(key)
        while len(self._blocks) > self._capacity:
            self._blocks.popitem(last=False)
