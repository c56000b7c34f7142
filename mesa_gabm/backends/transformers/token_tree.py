"""Sequences that start alike, laid out for one forward pass."""

import numpy as np

from mesa_gabm.backends.checkpoint import Tokens


class TokenTree:
    """The tokens that follow a known prefix, with each shared one once. Nodes count from 0."""

    def __init__(self, known: int) -> None:
        self.known = known
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self._nodes: dict[tuple[int, int], int] = {}

    def add(self, tokens: Tokens, parent: int = -1) -> list[int]:
        """The nodes of these tokens, which follow `parent`, or else the known prefix."""
        path = []
        for token in tokens:
            if (parent, token) not in self._nodes:
                self._nodes[parent, token] = len(self.tokens)
                self.tokens.append(token)
                self.positions.append(self.known if parent < 0 else self.positions[parent] + 1)
            parent = self._nodes[parent, token]
            path.append(parent)
        return path

    def visible(self) -> np.ndarray:
        """For each node, what it attends to: the known prefix, its ancestors and itself."""
        visible = np.zeros((len(self.tokens), self.known + len(self.tokens)), dtype=bool)
        visible[:, : self.known] = True
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                visible[node] = visible[parent]
            visible[node, self.known + node] = True
        return visible
