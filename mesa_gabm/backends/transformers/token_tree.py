"""Sequences that start alike, laid out in one row for the model to read."""

from collections.abc import Iterable, Sequence

import numpy as np

from mesa_gabm.backends.checkpoint import Tokens
from mesa_gabm.backends.transformers.prefix_cache import BLOCK


class TokenTree:
    """Each shared token once. A token's place is its index in the row, where the `known` ones come first.

    Args:
        prefixes: For each sequence, the keys of its blocks that were read before.
    """

    def __init__(self, prefixes: Iterable[Iterable[bytes]]) -> None:
        self.blocks: dict[bytes, int] = {}
        self.positions: list[int] = []
        self._parents: list[int] = []
        for prefix in prefixes:
            parent = -1
            for depth, key in enumerate(prefix):
                if key not in self.blocks:
                    start = self.blocks[key] = len(self)
                    self._parents += [parent, *range(start, start + BLOCK - 1)]
                    self.positions += range(depth * BLOCK, (depth + 1) * BLOCK)
                parent = self.blocks[key] + BLOCK - 1
        self.known = len(self)
        self.new_tokens: list[int] = []
        self._places: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self._parents)

    def places_of(self, prefix: Iterable[bytes]) -> list[int]:
        return [place for key in prefix for place in range(self.blocks[key], self.blocks[key] + BLOCK)]

    def add(self, tokens: Tokens, after: Sequence[int]) -> list[int]:
        """The places of these tokens, which follow those at the places `after`."""
        path, parent = [], after[-1] if after else -1
        for token in tokens:
            if (parent, token) not in self._places:
                self._places[parent, token] = len(self._parents)
                self._parents.append(parent)
                self.new_tokens.append(token)
                self.positions.append(self.positions[parent] + 1 if parent >= 0 else 0)
            parent = self._places[parent, token]
            path.append(parent)
        return path

    def spans(self) -> np.ndarray:
        """Each token's rank in a depth-first walk, and the rank after its last descendant's.

        A token attends to those whose span holds its rank: its ancestors and itself.
        """
        # The extra entry, at index -1, stands for the root.
        sizes = [1] * (len(self) + 1)
        for place in reversed(range(len(self))):
            sizes[self._parents[place]] += sizes[place]
        ranks, next_rank = [], [0] * len(sizes)
        for place, parent in enumerate(self._parents):
            ranks.append(next_rank[parent])
            next_rank[place] = next_rank[parent] + 1
            next_rank[parent] += sizes[place]
        return np.array([ranks, np.add(ranks, sizes[:-1])])
