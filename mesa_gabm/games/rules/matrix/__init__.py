"""Two-by-two games: the rules, and the features by which players respond to the payoffs."""

from mesa_gabm.games.rules.matrix.game import CLASSICS, Matrix

__all__ = ["CLASSICS", "Matrix"]
