"""What theories of one-shot play say about each row of a two-by-two game.

No number depends on the unit or the zero of the payoffs, or on the order of the columns. Swapping the rows swaps
their numbers.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy.special import softmax

Payoffs: TypeAlias = tuple[tuple[float, float], tuple[float, float]]

# The precision of an imagined player's logit response, for payoffs that range from 0 to 1.
_PRECISION = 10
# People heed the direction of a gap more than its size, so each also enters through tanh at this slope.
_SATURATION = 8
# Keeps a player whose payoffs are all the same from dividing by zero.
_TINY = 1e-9


def unit_free(own: Payoffs, other: Payoffs) -> np.ndarray:
    """Both matrices, with the game's least payoff at 0 and its greatest at 1."""
    both = np.array([own, other], float)
    return (both - both.min()) / (np.ptp(both) or 1)


@lru_cache(maxsize=4096)
def row_features(own: Payoffs, other: Payoffs) -> Mapping[str, np.ndarray]:
    """By name, a number or a vector for each row, given the row player's payoffs and the column player's."""
    mine, theirs = unit_free(own, other)
    values = _simple_rules(mine, theirs) | _best_replies(mine, theirs)
    leads = {name: (value - value[::-1]) / 2 for name, value in values.items()}
    saturated = {f"{name}, saturated": np.tanh(2 * _SATURATION * lead / _stake(mine)) for name, lead in leads.items()}
    plain = leads | {name: flag - flag.mean() for name, flag in _solutions(mine, theirs).items()}
    table = np.column_stack(list(plain.values()))
    return plain | saturated | {f"all, by {name}": size * table for name, size in _character(mine, theirs).items()}


def _simple_rules(mine: np.ndarray, theirs: np.ndarray) -> dict[str, np.ndarray]:
    """A row's worth to players who form no belief. The first is that to a level-1 player."""
    return {
        "own mean": mine.mean(axis=1),
        "own best": mine.max(axis=1),
        "own worst": mine.min(axis=1),
        "other's mean": theirs.mean(axis=1),
        "other's best": theirs.max(axis=1),
        "other's worst": theirs.min(axis=1),
        "best sum": (mine + theirs).max(axis=1),
        "worst sum": (mine + theirs).min(axis=1),
        "best lesser payoff": np.minimum(mine, theirs).max(axis=1),
        "least inequality": np.abs(mine - theirs).min(axis=1),
    }


def _best_replies(mine: np.ndarray, theirs: np.ndarray) -> dict[str, np.ndarray]:
    """A row's expected payoff against each kind of partner, as in the quantal level-k model."""
    their_rules, level_1 = _simple_rules(theirs.T, mine.T), _level_1(theirs.T)
    level_2 = softmax(_PRECISION * _level_1(mine) @ theirs / _stake(theirs))
    followers = {
        f"reply to a seeker of the {rule}": mine @ softmax(_PRECISION * their_rules[rule])
        for rule in ("own worst", "best sum", "best lesser payoff")
    }
    levels = {"level 2": mine @ level_1, "level 3": mine @ level_2, "other's payoff at level 2": theirs @ level_1}
    return levels | followers


def _solutions(mine: np.ndarray, theirs: np.ndarray) -> dict[str, np.ndarray]:
    stable = (mine >= mine[::-1]) & (theirs >= theirs[:, ::-1])
    return {
        "dominant": _dominant(mine),
        "has an equilibrium": stable.any(axis=1),
        "sum in equilibrium": (stable * (mine + theirs)).max(axis=1),
        "has the best for both": ((mine == mine.max()) & (theirs == theirs.max())).any(axis=1),
    }


def _character(mine: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    """What kind of game it is, which sets how much each theory counts. Each is near 0 in a typical game."""
    covariance = np.mean((mine - mine.mean()) * (theirs - theirs.mean()))
    return {
        "own dominance": _dominant(mine).any() - 0.5,
        "other's dominance": _dominant(theirs.T).any() - 0.5,
        "common interest": covariance / (mine.std() * theirs.std() + _TINY),
        "own stake": _stake(mine) - 0.75,
        "advantage": np.mean(mine - theirs),
        "clarity at level 1": np.ptp(_level_1(mine)) - 0.75,
    }


def _stake(payoffs: np.ndarray) -> float:
    return np.ptp(payoffs) + _TINY


def _level_1(payoffs: np.ndarray) -> np.ndarray:
    """The chance of each row for a player who takes the other to toss a coin."""
    return softmax(_PRECISION * payoffs.mean(axis=1) / _stake(payoffs))


def _dominant(payoffs: np.ndarray) -> np.ndarray:
    """Whether each row is never worse than the other, and sometimes better."""
    return np.sign(payoffs - payoffs[::-1]).sum(axis=1) > 0
