"""Scores of predicted probabilities, with intervals that respect who made the decisions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import jensenshannon
from scipy.special import rel_entr, stdtrit

from mesa_gabm.selection import Case

# A selector can be so sure that the real choice underflows to 0.
_LEAST_PROBABILITY = 1e-300


def case_table(cases: Sequence[Case]) -> pd.DataFrame:
    rows = [(case.decision.name, str(case.user), case.choice, case.weight) for case in cases]
    types = {"decision": "str", "user": "str", "choice": "str", "weight": "float"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def log_losses(cases: Sequence[Case], predictions: Sequence[np.ndarray]) -> np.ndarray:
    """-ln of the probability of each real choice."""
    given = [prediction[case.chosen] for case, prediction in zip(cases, predictions, strict=True)]
    return -np.log(np.maximum(given, _LEAST_PROBABILITY))


def brier_scores(cases: Sequence[Case], predictions: Sequence[np.ndarray]) -> np.ndarray:
    """Half the squared distance from the real choice, which for two options is the usual (p - y)^2."""
    pairs = zip(cases, predictions, strict=True)
    return np.array([(own @ own - 2 * own[case.chosen] + 1) / 2 for case, own in pairs])


def information(cases: Sequence[Case], predictions: Sequence[np.ndarray]) -> np.ndarray:
    """Each prediction's divergence from its rates, in bits.

    A calibrated selector's mean over contexts is the rates, so the mean of this is the mutual information
    between its choice and the context. Any error of calibration adds to it.
    """
    pairs = zip(cases, predictions, strict=True)
    return np.array([rel_entr(own, case.decision.target).sum() / np.log(2) for case, own in pairs])


def js_divergence(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Jensen-Shannon divergence in bits along the last axis: 0 for equal distributions, 1 for disjoint ones."""
    # For equal ones, rounding can leave scipy the root of a negative number.
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(jensenshannon(first, second, base=2, axis=-1)) ** 2


def estimate(cases: Sequence[Case], values: np.ndarray) -> dict[str, float | None]:
    """The weighted mean, with its cluster-robust standard error by user and a 95% t interval."""
    weights = np.array([case.weight for case in cases])
    mean = float(np.average(values, weights=weights))
    users, _ = pd.factorize(pd.Series([case.user for case in cases]), use_na_sentinel=False)
    # Cases drawn by outcome leave each outcome's share as certain as all the decisions that they stand for.
    outcomes, _ = pd.factorize(pd.Series([(case.decision.name, case.choice) for case in cases]))
    centres = (np.bincount(outcomes, weights * values) / np.bincount(outcomes, weights))[outcomes]
    sums = np.bincount(users, weights * (values - centres) + np.sqrt(weights) * (centres - mean)) / weights.sum()
    if len(sums) < 2:
        return {"mean": mean, "standard_error": None, "low": None, "high": None}
    error = float(np.sqrt(sums @ sums * len(sums) / (len(sums) - 1)))
    margin = error * float(stdtrit(len(sums) - 1, 0.975))
    return {"mean": mean, "standard_error": error, "low": mean - margin, "high": mean + margin}
