"""Human rates by state of the game, and how they vary between people.

Each person is one of five types. A type tilts every state's distribution toward larger or
smaller actions: p(action) is proportional to weight(action) * exp(spread * z * share), for normal quantiles z.
The weights make the mix of types that is found in a state give that state's rates.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import logsumexp, ndtri, softmax

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game, Move, State

_TYPES = 5
_Z = ndtri((np.arange(_TYPES) + 0.5) / _TYPES)
_SPREADS = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
# A state's rates start from this many answers at those of the broader state that it is part of.
_PSEUDO_ANSWERS = 2


def key_of(state: State) -> str:
    return ", ".join(state)


def on_grid(shares: np.ndarray, weights: np.ndarray, largest: int) -> np.ndarray:
    """Weights on the actions 0 to `largest`. A share between two is split so as to keep its mean."""
    places = np.clip(shares * largest, 0, largest).round(3)
    lower = np.floor(places).astype(int)
    above = np.bincount(lower + 1, weights * (places - lower), largest + 2)
    return (np.bincount(lower, weights * (1 - places + lower), largest + 2) + above)[:-1]


def _by_type(marginals: np.ndarray, mixes: np.ndarray, spread: float) -> np.ndarray:
    """By state, type and action, the probabilities whose mix over types is each state's marginal."""
    tilts = np.exp(spread * np.outer(_Z, np.linspace(-0.5, 0.5, marginals.shape[1])))
    weights = marginals.copy()
    for _ in range(200):
        probabilities = weights[:, None] * tilts
        probabilities /= probabilities.sum(axis=2, keepdims=True)
        shortfall = marginals / np.einsum("st,sta->sa", mixes, probabilities)
        if np.abs(shortfall - 1).max() < 1e-4:
            break
        weights *= shortfall
    return probabilities


class StateRates(BaseModel):
    """For each state, the count of each share of the largest action, and the mix of types found in it."""

    counts: dict[str, dict[float, int]]
    mixes: dict[str, list[float]] = {}
    spread: float = 0
    type_shares: list[float] = [1 / _TYPES] * _TYPES

    @classmethod
    def fit(cls, subjects: Sequence[str], states: Sequence[State], shares: np.ndarray, largest: int) -> "StateRates":
        """Maximum likelihood over a grid of spreads. People who acted once say nothing about the spread."""
        actions = np.rint(shares * largest).astype(int)
        tally = pd.Series(1, [list(map(key_of, states)), (actions / largest).round(6)]).groupby(level=[0, 1]).sum()
        plain = cls(counts={key: own.droplevel(0).to_dict() for key, own in tally.groupby(level=0)})
        person, people = pd.factorize(pd.Series(subjects))
        place, distinct = pd.factorize(pd.Series(states))
        if len(people) == len(person):
            return plain
        marginals = np.array([plain.marginal(state, largest) for state in distinct])
        fits = []
        for spread in _SPREADS:
            mixes = np.full((len(distinct), _TYPES), 1 / _TYPES)
            common = mixes[0]
            for _ in range(10 if spread else 1):
                given = np.log(_by_type(marginals, mixes, spread))[place, :, actions]
                evidence = np.column_stack([np.bincount(person, column) for column in given.T]) + np.log(common)
                posterior = softmax(evidence, axis=1)
                common = (posterior.sum(axis=0) + 1 / _TYPES) / (len(people) + 1)
                mixes = np.column_stack([np.bincount(place, column) for column in posterior[person].T]) + common
                mixes /= mixes.sum(axis=1, keepdims=True)
            fits.append((logsumexp(evidence, axis=1).sum(), spread, mixes, common))
        _, spread, mixes, common = max(fits, key=lambda fit: fit[0])
        found = {key_of(state): mix.round(3).tolist() for state, mix in zip(distinct, mixes, strict=True)}
        return cls(
            counts=plain.counts, mixes=found if spread else {}, spread=spread, type_shares=common.round(3).tolist()
        )

    def within(self, state: State) -> list[str]:
        """The states with counts that are this one or a part of it."""
        prefix = key_of(state)
        return [key for key in self.counts if not state or key == prefix or key.startswith(prefix + ", ")]

    def mix(self, state: State) -> np.ndarray:
        """The share of each type among those in a state."""
        known = (self.mixes.get(key_of(state[:length])) for length in range(len(state), -1, -1))
        mix = np.array(next(filter(None, known), self.type_shares))
        return mix / mix.sum()

    def marginal(self, state: State, largest: int, stretch: float = 1) -> np.ndarray:
        """The rates of everybody in a state. One answer spread over all actions keeps each possible."""
        rates, prior, used = np.full(largest + 1, 1 / (largest + 1)), 1, None
        for length in range(len(state) + 1):
            keys = self.within(state[:length])
            if keys and keys != used:
                shares, counts = np.array([pair for key in keys for pair in self.counts[key].items()]).T
                rates = (on_grid(shares * stretch, counts, largest) + prior * rates) / (counts.sum() + prior)
                prior, used = _PSEUDO_ANSWERS, keys
        return rates


class Targets:
    """The rates for a game's moves, on its own actions: people's, or for other kinds of decision the game's."""

    def __init__(self, game: Game, rates: Mapping[str, StateRates]) -> None:
        self._game, self._rates = game, rates
        self._solved: dict[tuple[str, State, float], tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def lacking(self) -> list[str]:
        """The kinds of decision that have no rates."""
        states_rates = type(self._game).rates is not Game.rates
        return [] if states_rates else [kind for kind in self._game.kinds if kind not in self._rates]

    def require_all(self) -> None:
        if self.lacking:
            raise InputError(
                f"{self._game.name} has no rates for {self.lacking[0]!r}. Give human play as calibrate_on, give the "
                "game a method rates, or choose players who need none, such as autonomous."
            )

    def rates(self, move: Move, rank: float | None, design: Game | None = None) -> np.ndarray:
        """Those of a player whose `rank` among people is from 0 to 1, or with None of all in that state.

        `design` is the one under which the move was met, if not the run's.
        """
        if move.kind not in self._rates:
            return _stated(design or self._game, move)
        state, stretch = (design or self._game).state(move), 1.0
        if (stand_in := self._game.stand_in(move)) and not self._rates[move.kind].within(state[:1]):
            state, stretch = stand_in
        if (key := (move.kind, state, round(stretch, 2))) not in self._solved:
            self._solved[key] = self._solve(*key)
        marginal, by_type = self._solved[key]
        if rank is None:
            return marginal
        return by_type[np.cumsum(self._rates[move.kind].type_shares[:-1]).searchsorted(rank)]

    def rank_in(self, move: Move, draw: float, design: Game) -> float:
        """The rank of somebody drawn from the types that are found in the move's state, by a draw from 0 to 1."""
        rates = self._rates[move.kind]
        index = np.cumsum(rates.mix(design.state(move))[:-1]).searchsorted(draw)
        return sum(rates.type_shares[:index]) + rates.type_shares[index] / 2

    def _solve(self, kind: str, state: State, stretch: float) -> tuple[np.ndarray, np.ndarray]:
        rates = self._rates[kind]
        marginal = rates.marginal(state, self._game.largest(kind), stretch)
        return marginal, _by_type(marginal[None], rates.mix(state)[None], rates.spread)[0]


def _stated(game: Game, move: Move) -> np.ndarray:
    given = game.rates(move)
    weights, actions = np.asarray(given, float), game.largest(move.kind) + 1
    if weights.shape != (actions,) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError(f"{game.name}'s rates must be {actions} weights from 0 upward, not all 0. They are {given}.")
    return weights / weights.sum()
