"""Means over runs, and effects over pairs of runs that share a seed."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

NO_DIFFERENCE = "No pair of runs differed, so the interval says nothing of effects too rare to have come up."
TOO_FEW = "There are too few seeds to trust the interval. Run five or more."
TOO_WIDE = "There are too few seeds: the interval reached past what the outcome can be, and was cut there."
_ENOUGH_SEEDS = 5
_UNBOUNDED = (-np.inf, np.inf)

Ranges = Mapping[tuple[object, ...], tuple[float, float]]


def interval(values: pd.Series, least: float, most: float) -> tuple[int, float, float, float, str]:
    """The count and mean of the known values, Student's 95% interval within the bounds, and a note on it."""
    count, mean = int(values.count()), values.mean()
    margin = stats.t.ppf(0.975, count - 1) * values.sem() if count > 1 else np.nan
    low, high = np.clip([mean - margin, mean + margin], min(least, mean), max(most, mean))
    note = TOO_WIDE if low > mean - margin or high < mean + margin else TOO_FEW if 0 < count < _ENOUGH_SEEDS else ""
    return count, mean, low, high, note


def summarise(results: pd.DataFrame, grid: Sequence[str], ranges: Ranges | None = None) -> pd.DataFrame:
    """A row for each condition, cell and outcome."""
    keys = ["condition", *grid, "outcome"]
    rows = [
        (*key, *interval(values, *(ranges or {}).get(key, _UNBOUNDED)))
        for key, values in results.groupby(keys, sort=False)["value"]
    ]
    return pd.DataFrame(rows, columns=[*keys, "runs", "mean", "low", "high", "note"])


def paired_effects(
    results: pd.DataFrame,
    grid: Sequence[str],
    controls: Sequence[str],
    notes: Mapping[tuple[object, ...], str],
    ranges: Ranges | None = None,
) -> pd.DataFrame:
    """Each condition less each control, within a cell and a seed. A later control is set against earlier ones only.

    Args:
        notes: By condition, the cell's values and outcome, why it cannot respond to content.
        ranges: By the same keys, what the outcome can be. An effect cannot take the control's mean outside that.
    """
    keys, rows = ["condition", *grid, "outcome"], []
    for index, control in enumerate(controls):
        treated = results[~results["condition"].isin(controls[: index + 1])]
        untreated = results[results["condition"] == control].drop(columns="condition")
        pairs = treated.merge(untreated, on=[*grid, "seed", "outcome"], suffixes=("", " of control"))
        pairs["value"] -= pairs["value of control"]
        for key, own in pairs.groupby(keys, sort=False):
            differences, base = own["value"], own["value of control"][own["value"].notna()].mean()
            least, most = (ranges or {}).get(key, _UNBOUNDED)
            *figures, caution = interval(differences, least - base, most - base)
            same = differences.count() and (differences.dropna() == 0).all()
            # Where only one arm has a note, the other can still move the difference.
            built_in = notes.get(key) if (control, *key[1:]) in notes else None
            rows.append((key[0], control, *key[1:], *figures, built_in or (NO_DIFFERENCE if same else caution)))
    return pd.DataFrame(rows, columns=["condition", "control", *keys[1:], "pairs", "effect", "low", "high", "note"])
