"""Means over runs, and effects over pairs of runs that share a seed."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

NO_DIFFERENCE = "No pair of runs differed, so the interval says nothing of effects too rare to have come up."


def interval(values: pd.Series) -> tuple[int, float, float, float]:
    """The count and mean of the known values, and Student's 95% interval, which takes two of them."""
    count = int(values.count())
    margin = stats.t.ppf(0.975, count - 1) * values.sem() if count > 1 else np.nan
    return count, values.mean(), values.mean() - margin, values.mean() + margin


def summarise(results: pd.DataFrame, grid: Sequence[str]) -> pd.DataFrame:
    """A row for each condition, cell and outcome."""
    keys = ["condition", *grid, "outcome"]
    rows = [(*key, *interval(values)) for key, values in results.groupby(keys, sort=False)["value"]]
    return pd.DataFrame(rows, columns=[*keys, "runs", "mean", "low", "high"])


def paired_effects(
    results: pd.DataFrame, grid: Sequence[str], controls: Sequence[str], notes: Mapping[tuple[object, ...], str]
) -> pd.DataFrame:
    """Each condition less each control, within a cell and a seed. A later control is set against earlier ones only.

    Args:
        notes: By condition, the cell's values and outcome, why it cannot respond to content.
    """
    keys, rows = ["condition", *grid, "outcome"], []
    for index, control in enumerate(controls):
        treated = results[~results["condition"].isin(controls[: index + 1])]
        untreated = results[results["condition"] == control].drop(columns="condition")
        pairs = treated.merge(untreated, on=[*grid, "seed", "outcome"], suffixes=("", " of control"))
        pairs["value"] -= pairs["value of control"]
        for key, differences in pairs.groupby(keys, sort=False)["value"]:
            same = differences.count() and (differences.dropna() == 0).all()
            # Where only one arm has a note, the other can still move the difference.
            built_in = notes.get(key) if (control, *key[1:]) in notes else None
            rows.append(
                (key[0], control, *key[1:], *interval(differences), built_in or (NO_DIFFERENCE if same else ""))
            )
    return pd.DataFrame(rows, columns=["condition", "control", *keys[1:], "pairs", "effect", "low", "high", "note"])
