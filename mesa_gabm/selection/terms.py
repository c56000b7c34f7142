"""A signal with its weights: one term of the Bayesian selector's sum."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from mesa_gabm.errors import InputError
from mesa_gabm.selection.decision import Decision
from mesa_gabm.selection.logit import POOLED, Choices, Likelihood, Offsets
from mesa_gabm.selection.signals import Signal, Values
from mesa_gabm.turns import KeyedRandom

# Runs take turns among so many draws of the fitted weights. It is prime, so that round seeds do not all get one.
DRAWS = 7
# Before any data, one standard deviation of a number is thought to move the log-odds by about 0.3.
_PENALTY = 10.0
_DIRECTIONS = 48
_ROWS_FOR_DIRECTIONS = 5000
_ROUNDS = 3
# Differences below this share of a number's size come from rounding.
_ROUNDING = 1e-10


def draw_of(seed: int) -> int:
    """Which draw of the weights a seed gets. Seed 0 gets the fitted weights themselves, which are draw 0."""
    return seed and (seed - 1) % DRAWS + 1


class Columns:
    """Where each of a signal's numbers stands in a table. One that a decision lacks is 0.

    Attributes:
        has_blanks: Whether some of the readings had no number at all.
    """

    def __init__(self, readings: Iterable[Values]) -> None:
        self.places: dict[str, slice] = {}
        self.width, self.has_blanks = 0, False
        for widths in dict.fromkeys(values.widths for values in readings):
            self.has_blanks |= not widths
            for name, width in widths:
                if name not in self.places:
                    start, self.width = self.width, self.width + width
                    self.places[name] = slice(start, self.width)
        self._widths = tuple((name, place.stop - place.start) for name, place in self.places.items())

    def table(self, values: Values) -> np.ndarray:
        """Do not change it, since it may be the values' own."""
        if values.widths == self._widths:
            return values.table
        table, start = np.zeros((len(values.table), self.width)), 0
        for name, width in values.widths:
            if place := self.places.get(name):
                if width != place.stop - place.start:
                    raise InputError(
                        f"A signal's {name!r} must keep its length, but had {place.stop - place.start} and now has "
                        f"{width} numbers an option."
                    )
                table[:, place] = values.table[:, start : start + width]
            start += width
        return table


@dataclass(frozen=True)
class Term:
    """What one signal adds to each option's log-odds.

    Attributes:
        bounds: The least and greatest numbers in the cases. Beyond them nothing is known, so no weight reaches there.
    """

    signal: Signal
    columns: Columns
    weights: np.ndarray
    bounds: tuple[np.ndarray, np.ndarray] | None
    offsets: Offsets

    def score(self, decision: Decision, values: Values) -> list[float]:
        # The offsets allow for decisions with nothing to read only if the cases had some.
        if not (values.widths or self.columns.has_blanks):
            return [0.0] * len(decision.options)
        table = self.columns.table(values)
        if self.bounds:
            table = np.minimum(np.maximum(table, self.bounds[0]), self.bounds[1])
        offsets = self.offsets.get(decision.calibration) or self.offsets[POOLED]
        pairs = zip(decision.options, table.dot(self.weights).tolist(), strict=True)
        known = {label: score + offsets[label] for label, score in pairs if label in offsets}
        if len(known) == len(decision.options):
            return list(known.values())
        # An option that no case offered cannot be corrected, and keeps about its rate.
        typical = fmean(known.values()) if known else 0.0
        return [known.get(label, typical) for label in decision.options]


class Regression:
    """The ridge estimate of a signal's weights, on top of what the choices' base already explains.

    Numbers are scaled to a standard deviation of 1. A vector, such as an embedding, is reduced to its main
    directions, and the data sets how far these are shrunk (MacKay's evidence rule).
    """

    def __init__(self, choices: Choices, columns: Columns, table: np.ndarray) -> None:
        centred = choices.centred(table)
        centred[:, ~_varying(choices, table, centred)] = 0
        self._basis, vectors = _basis(centred, list(columns.places.values()))
        numbers = centred @ self._basis
        weights, offsets = np.zeros(numbers.shape[1]), np.zeros(len(numbers))
        penalties = np.where(np.isin(np.arange(len(weights)), np.concatenate([[], *vectors])), 20, 1) * _PENALTY
        for done in range(_ROUNDS if len(weights) else 0):
            if done:
                offsets = choices.spread_out(choices.offsets(numbers @ weights))
                penalties = self._penalties_for(weights, vectors)
            self._likelihood = Likelihood(choices, numbers, offsets, penalties)
            weights = self._likelihood.best(weights)
        self._reduced = weights
        self.weights = self._basis @ weights
        self.varies = len(weights) > 0

    def _penalties_for(self, weights: np.ndarray, vectors: Sequence[np.ndarray]) -> np.ndarray:
        penalties = self._likelihood.penalties.copy()
        for own in vectors:
            settled = 1 - penalties[own] * np.linalg.inv(self._likelihood.hessian(weights)).diagonal()[own]
            penalties[own] = np.clip(settled.sum() / (weights[own] @ weights[own] + 1e-12), _PENALTY, 1e7)
        return penalties

    def uncertainty(self, noise: KeyedRandom) -> tuple[np.ndarray, np.ndarray]:
        """The weights' standard errors, and how far each of `DRAWS` draws lies from them."""
        size = len(self._reduced)
        root = self._basis @ np.linalg.cholesky(self._likelihood.covariance(self._reduced)) if size else self._basis
        return np.linalg.norm(root, axis=1), noise.generator().normal(size=(DRAWS, size)) @ root.T


def _varying(choices: Choices, table: np.ndarray, centred: np.ndarray) -> np.ndarray:
    """Which columns differ both between cases and between the options of a case. No other can bear on a choice."""
    within = np.maximum.reduceat(table, choices.starts) - np.minimum.reduceat(table, choices.starts)
    size = np.maximum(table.max(axis=0), -table.min(axis=0))
    return np.minimum(within.max(axis=0), np.ptp(centred, axis=0)) > _ROUNDING * size


def _basis(centred: np.ndarray, places: Sequence[slice]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The matrix from a table's columns to those that are fitted, and which of these belong to each vector."""
    parts, vectors, width = [np.zeros((centred.shape[1], 0))], [], 0
    for place in places:
        is_vector = place.stop - place.start > 1
        rows = centred[:: len(centred) // _ROWS_FOR_DIRECTIONS + 1 if is_vector else 1, place]
        variances, directions = np.linalg.eigh(rows.T @ rows / len(rows))
        kept = np.flatnonzero(variances > 1e-6 * variances[-1])[-_DIRECTIONS:]
        if len(kept):
            # The sign of a direction is arbitrary, and must not differ between machines.
            directions = directions[:, kept] * np.sign(directions[:, kept].sum(axis=0) + 1e-12)
            parts.append(np.zeros((centred.shape[1], len(kept))))
            parts[-1][place] = directions / np.sqrt(variances[kept].mean())
            vectors += [width + np.arange(len(kept))] * is_vector
            width += len(kept)
    return np.hstack(parts), vectors
