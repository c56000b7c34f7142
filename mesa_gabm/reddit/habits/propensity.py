"""The rate of a yes-or-no choice by situation and user, shrunk toward the population's."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from mesa_gabm.reddit.times import DAY

# A situation's rate starts from this many cases at the overall rate.
_PSEUDO_CASES = 4


class Propensity:
    """logit(rate) = the situation's own level + slope * the user's record.

    The record says how much more often the user said yes than their situations would suggest. The slope
    is fitted on records as they stood the day before each case. It is thus how far a record has been
    worth trusting out of sample, and a user with none gets the rate of others who had none.

    Args:
        cases: The columns `user`, `time`, `situation` (from 0), `yes`, and `fit`, which is false for a
            case that only adds to its user's record.

    Attributes:
        rates_then: Each case's rate by the record of the day before, which does not know what was chosen.
    """

    def __init__(self, cases: pd.DataFrame, situations: int) -> None:
        situation, yes, fit = (
            cases["situation"].to_numpy(int),
            cases["yes"].to_numpy(float),
            cases["fit"].to_numpy(bool),
        )
        overall = (yes[fit].sum() + 0.5) / (fit.sum() + 1)
        counts = np.bincount(situation[fit], minlength=situations) + _PSEUDO_CASES
        plain = (np.bincount(situation[fit], yes[fit], situations) + _PSEUDO_CASES * overall) / counts
        tallies = pd.DataFrame({"cases": 1.0, "yes": yes, "expected": plain[situation]})
        keys = [cases["user"].to_numpy(), cases["time"].to_numpy(float) // DAY]
        daily = tallies.groupby(keys).sum()
        earlier = daily.groupby(level=0).cumsum() - daily
        record = _record(earlier).reindex(pd.MultiIndex.from_arrays(keys)).to_numpy()

        situations_fit, records_fit, yes_fit = situation[fit], record[fit], yes[fit]

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            levels, slope = parameters[:-1], parameters[-1]
            odds = levels[situations_fit] + slope * records_fit
            errors = expit(odds) - yes_fit
            value = (np.logaddexp(0, odds) - yes_fit * odds).sum() + slope**2 / 2
            value += _PSEUDO_CASES * (np.logaddexp(0, levels) - overall * levels).sum()
            by_level = np.bincount(situations_fit, errors, situations) + _PSEUDO_CASES * (expit(levels) - overall)
            return value, np.append(by_level, errors @ records_fit + slope)

        bounds = [(None, None)] * situations + [(0, None)]
        fitted = minimize(loss, np.append(logit(plain), 0), jac=True, method="L-BFGS-B", bounds=bounds).x
        self._levels: list[float] = fitted[:-1].tolist()
        self.rates_then: np.ndarray = expit(fitted[:-1][situation] + fitted[-1] * record)
        self._shifts: dict[str, float] = (fitted[-1] * _record(daily.groupby(level=0).sum())).to_dict()

    def rate(self, user: str, situation: int) -> float:
        return float(expit(self._levels[situation] + self._shifts.get(user, 0.0)))


def _record(tallies: pd.DataFrame) -> pd.Series:
    """The log of the ratio between a user's odds and the expected ones, with one case added to each side."""
    cases, yes, expected = (tallies[column] for column in ("cases", "yes", "expected"))
    return np.log((yes + 1) / (cases - yes + 1)) - np.log((expected + 1) / (cases - expected + 1))
