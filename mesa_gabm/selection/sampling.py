"""Deciding how many probes to read, and sharing them between calibrations.

A calibration's logit on a context is its own level, plus the context's effect on everybody, plus a residual.
A fixed panel measures the common effects on many contexts. Each calibration then reads only as many as the
residual spread calls for, and borrows the rest.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from mesa_gabm.errors import InputError
from mesa_gabm.selection.reading import ProbeReader, ProbeReading
from mesa_gabm.turns import Turn

# The contexts read before a spread is first estimated.
_PILOT = 6


@dataclass(frozen=True)
class ProbeSample:
    """Logits that stand for a calibration's contexts: a row a context, NaN for an unavailable option.

    Attributes:
        rates: Each context's own rates, if the probes have them.
        own: How many of the rows were read for this very calibration.
        standard_error: Of the mean log-odds between two options.
    """

    labels: tuple[str, ...]
    logits: np.ndarray
    rates: np.ndarray | None
    own: int
    standard_error: float


@dataclass(frozen=True)
class ProbeSampler:
    """Reads probes until the standard error is down to `tolerance`, or `max_probes` are read."""

    reader: ProbeReader
    tolerance: float
    max_probes: int

    def sample(self, calibration: Hashable) -> Turn[ProbeSample]:
        if known := self._known(calibration):
            return known
        pooled = len(self.reader.probes.panel) > 1 and self._cap > 1
        sample = yield from (self._pooled if pooled else self._alone)(calibration)
        self.reader.probes.memory[self._key, calibration] = sample
        return sample

    def _known(self, calibration: Hashable) -> ProbeSample | None:
        """The sample, if it was taken before, or by another agent while this one waited."""
        return self.reader.probes.memory.get((self._key, calibration))

    @property
    def _key(self) -> Hashable:
        return "sample", self.reader.way, self.tolerance, self.max_probes

    @property
    def _cap(self) -> int:
        return min(self.max_probes, self.reader.probes.count)

    def _needed(self, variance: float) -> int:
        return max(1, min(self._cap, math.ceil(variance / self.tolerance**2)))

    def _alone(self, calibration: Hashable) -> Turn[ProbeSample]:
        count, needed = 0, min(self._cap, 2 * _PILOT)
        while needed > count:
            count = needed
            readings = yield from self.reader.read((calibration, index) for index in range(count))
            if known := self._known(calibration):
                return known
            labels, logits, rates = _tabulate(readings)
            variance = _log_odds_variance(logits) if rates is None else _weighted_variance(logits, rates)
            # At most doubling, so that one noisy estimate of the spread wastes little.
            needed = min(self._needed(variance), 2 * count)
        return ProbeSample(labels, logits, rates, count, math.sqrt(variance / count))

    def _pooled(self, calibration: Hashable) -> Turn[ProbeSample]:
        panel = self.reader.probes.panel
        # The panel's average is itself uncertain, which adds to the error of a level measured against it.
        inflation = 1 + 1 / len(panel)
        crossed, own = 0, min(self._cap, _PILOT)
        while own > crossed:
            crossed = own
            grid = yield from self._read_fixed([(member, index) for index in range(crossed) for member in panel])
            grid = grid.reshape(crossed, len(panel), -1)
            levels = grid.mean(axis=0)
            effects = (grid - levels).mean(axis=1)
            residuals = (grid - levels - effects[:, None]).reshape(crossed * len(panel), -1)
            freedom = (crossed - 1) * (len(panel) - 1)
            residual = _log_odds_variance(residuals) * (len(residuals) - 1) / freedom
            own = self._needed(residual * inflation)
            if own >= self._needed(_log_odds_variance((grid - levels).reshape(len(residuals), -1))) > _PILOT:
                return (yield from self._alone(calibration))
        count, needed = 0, max(crossed, min(self._cap, 2 * _PILOT))
        while needed > count:
            count = needed
            readers = [index % len(panel) for index in range(count)]
            borrowed = yield from self._read_fixed([(panel[reader], index) for index, reader in enumerate(readers)])
            deviations = borrowed - levels[readers]
            total = _log_odds_variance(deviations)
            needed = min(self._needed(total), 2 * count)
        labels, mine, _ = _tabulate((yield from self.reader.read((calibration, index) for index in range(own))))
        logits = np.concatenate([mine, deviations[own:] + (mine - effects[:own]).mean(axis=0)])
        return ProbeSample(labels, logits, None, own, math.sqrt(total / count + residual * inflation / own))

    def _read_fixed(self, wanted: Sequence[tuple[Hashable, int]]) -> Turn[np.ndarray]:
        _, logits, rates = _tabulate((yield from self.reader.read(wanted)))
        if rates is not None:
            raise InputError("Probes with a panel can have no rates of their own.")
        return logits


def _tabulate(readings: Sequence[ProbeReading]) -> tuple[tuple[str, ...], np.ndarray, np.ndarray | None]:
    labels = tuple(sorted({label for reading in readings for label in reading.decision.options}))
    logits = np.full((len(readings), len(labels)), np.nan)
    rates = np.zeros_like(logits) if readings[0].decision.rates is not None else None
    for row, reading in enumerate(readings):
        columns = [labels.index(label) for label in reading.decision.options]
        logits[row, columns] = reading.logits
        if rates is not None:
            rates[row, columns] = reading.decision.target
    if rates is None and np.isnan(logits).any():
        raise InputError("Probes whose options differ need rates of their own.")
    return labels, logits, rates


def _log_odds_variance(logits: np.ndarray) -> float:
    """The variance over rows of the log-odds between two options, averaged over the pairs."""
    if min(logits.shape) < 2:
        return 0.0
    centred = logits - logits.mean(axis=1, keepdims=True)
    return float(2 * centred.var(axis=0, ddof=1).sum() / (logits.shape[1] - 1))


def _weighted_variance(logits: np.ndarray, rates: np.ndarray) -> float:
    """The variance of log-odds that would move an even chance as much as the most moved option is moved.

    Noise in the logit of a rare option hardly changes any probability, and is worth few probes.
    """
    levels = np.ma.masked_invalid(logits)
    levels -= (levels * rates).sum(axis=1, keepdims=True)
    deviations = (levels - levels.mean(axis=0)).filled(0)
    changes = rates * (deviations - (rates * deviations).sum(axis=1, keepdims=True))
    return float((4 * changes).var(axis=0, ddof=1).max()) if len(logits) > 1 else 0.0
