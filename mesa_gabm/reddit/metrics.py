"""Measures of a table of actions. A measure that the table cannot give is None."""

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from mesa_gabm.reddit.times import HOUR


def _mean(values: pd.Series) -> float | None:
    values = values.dropna()
    return float(values.mean()) if len(values) else None


def post_share(actions: pd.DataFrame) -> float | None:
    return _mean(actions["parent_id"].isna())


def mean_depth(actions: pd.DataFrame) -> float | None:
    """The mean depth of the comments whose depth is known. A top-level comment has depth 1."""
    return _mean(actions["depth"][actions["parent_id"].notna()])


def fano_factor(actions: pd.DataFrame, start: float, end: float) -> float | None:
    """Sample variance over mean of the posts in each whole hour, which is 1 for a Poisson process."""
    edges = start + HOUR * np.arange((end - start) // HOUR + 1)
    if len(edges) < 3:
        return None
    counts, _ = np.histogram(actions["time"][actions["parent_id"].isna()], edges)
    return float(counts.var(ddof=1) / counts.mean()) if counts.any() else None


def js_divergence(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Jensen-Shannon divergence in bits along the last axis: 0 for equal distributions, 1 for disjoint."""
    middle = (first + second) / 2
    return (rel_entr(first, middle) + rel_entr(second, middle)).sum(axis=-1) / (2 * np.log(2))


def per_user_errors(simulated: pd.DataFrame, real: pd.DataFrame) -> dict[str, float | None]:
    """The gap between each user's simulated and real post rate, averaged over users who act in both."""
    rates = [actions["parent_id"].isna().groupby(actions["author"]).mean() for actions in (simulated, real)]
    ours, theirs = rates[0].align(rates[1], join="inner")
    divergences = js_divergence(*(np.column_stack([rate, 1 - rate]) for rate in (ours, theirs)))
    return {
        "users": len(ours),
        "js_divergence": _mean(pd.Series(divergences)),
        "post_rate_mae": _mean((ours - theirs).abs()),
    }
