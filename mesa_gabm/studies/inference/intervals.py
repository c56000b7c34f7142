"""95% intervals over seeds, and how they narrow with more of them."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import optimize, special

from mesa_gabm.selection.terms import DRAWS, draw_of

MOST_SEEDS = 10_000
# The shares of the variance that may lie between draws, evenly spaced in their log-odds.
_SHARES = special.expit(np.linspace(-14, 24, 381))
# Beta(1, 1/2). A prior with less weight near 1 covers too seldom where the draws matter most.
_LOG_PRIOR = np.log(_SHARES) + np.log1p(-_SHARES) / 2
# With no variance at all within draws, the likeliest share would lie beyond the last one.
_LEAST_WITHIN = 1e-6


@dataclass(frozen=True)
class _ByDraw:
    """Seeds' values in a one-way random-effects model, grouped by their draw of the fitted weights.

    Attributes:
        within: The sum of the squared deviations from each draw's own mean.
    """

    sizes: np.ndarray
    means: np.ndarray
    within: float

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        draws = values.groupby(values.index.map(draw_of))
        within = ((values - draws.transform("mean")) ** 2).sum()
        least = _LEAST_WITHIN * values.var() * (len(values) - draws.ngroups)
        return cls(draws.size().to_numpy(), draws.mean().to_numpy(), max(within, least))

    @classmethod
    def typical(cls, rounds: int, between: float, within: float) -> Self:
        """What so many seeds for each draw are expected to give, at these two variances."""
        means = np.arange(DRAWS) / np.arange(DRAWS).std(ddof=1) * np.sqrt(between + within / rounds)
        return cls(np.full(DRAWS, rounds), means, within * DRAWS * (rounds - 1))

    def _fits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each share: its log-likelihood, the mean, the whole variance, and the squared error of the mean."""
        freedom = self.sizes.sum() - 1
        weights = 1 / (_SHARES[:, None] + (1 - _SHARES[:, None]) / self.sizes)
        total = weights.sum(axis=1)
        means = weights @ self.means / total
        squares = self.within / (1 - _SHARES) + (weights * (self.means - means[:, None]) ** 2).sum(axis=1)
        volume = (self.sizes - 1).sum() * np.log1p(-_SHARES) - np.log(weights).sum(axis=1) + np.log(total)
        return -(volume + freedom * np.log(squares)) / 2, means, squares / freedom, squares / freedom / total

    def variances(self) -> tuple[float, float]:
        """The likeliest variances between draws and within them."""
        likelihoods, _, variances, _ = self._fits()
        best = likelihoods.argmax()
        return variances[best] * _SHARES[best], variances[best] * (1 - _SHARES[best])

    def bounds(self) -> tuple[float, float]:
        """The true weights are one more draw, so this is for the mean plus a new draw's deviation."""
        likelihoods, means, variances, errors = self._fits()
        chances = special.softmax(likelihoods + _LOG_PRIOR)
        scales, freedom = np.sqrt(errors + _SHARES * variances), self.sizes.sum() - 1

        def excess(value: float, level: float) -> float:
            return chances @ special.stdtr(freedom, (value - means) / scales) - level

        reach = (means - 20 * scales).min(), (means + 20 * scales).max()
        low, high = (optimize.brentq(excess, *reach, (level,), xtol=1e-9 * scales.min()) for level in (0.025, 0.975))
        return low, high


def _students_margin(deviation: float, count: int) -> float:
    return special.stdtrit(count - 1, 0.975) * deviation / np.sqrt(count)


def _varies(values: pd.Series) -> bool:
    """By more than rounding."""
    return bool(np.isfinite(values).all() and values.std() > 1e-12 * values.abs().max())


def bounds(values: pd.Series, fitted: bool) -> tuple[float, float]:
    """The 95% interval of the mean of values by seed: Student's, unless the seeds drew `fitted` weights."""
    values = values.dropna()
    if len(values) < 2:
        return np.nan, np.nan
    if fitted and _varies(values):
        return _ByDraw.of(values).bounds()
    margin = _students_margin(values.std(), len(values))
    return values.mean() - margin, values.mean() + margin


def tells_draws_from_chance(seeds: pd.Index) -> bool:
    """It takes about two seeds a draw."""
    return len(seeds) - seeds.map(draw_of).nunique() >= DRAWS - 1 and seeds.map(draw_of).nunique() > 1


def seeds_for(values: pd.Series, fitted: bool, precision: float) -> int | None:
    """The fewest seeds that should bring half the interval's width to `precision`. None if no study has so many."""
    if fitted and _varies(values):
        counts, variances = range(DRAWS, MOST_SEEDS + 1, DRAWS), _ByDraw.of(values).variances()

        def margin(count: int) -> float:
            return np.ptp(_ByDraw.typical(count // DRAWS, *variances).bounds()) / 2

    else:
        counts = range(2, MOST_SEEDS + 1)

        def margin(count: int) -> float:
            return _students_margin(values.std(), count)

    place = bisect_left(counts, True, key=lambda count: margin(count) <= precision)
    return counts[place] if place < len(counts) else None
