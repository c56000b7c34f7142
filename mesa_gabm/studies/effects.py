"""Means over runs, and effects over pairs of runs that share a seed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from mesa_gabm.studies.inference.basis import Basis, caveats, named, rests_on, survey_caveats, why_not_estimable
from mesa_gabm.studies.inference.intervals import bounds

NO_DIFFERENCE = "No pair of runs differed, so the interval says nothing of effects too rare to have come up."
TOO_FEW = "There are too few seeds to trust the interval. Run five or more."
TOO_WIDE = "There are too few seeds: the interval reached past what the outcome can be, and was cut there."
ENOUGH_SEEDS = 5
_UNBOUNDED = (-np.inf, np.inf)

Key = tuple[object, ...]
Ranges = Mapping[Key, tuple[float, float]]
# By condition, the cell's values and seed.
Bases = Mapping[Key, Basis]


def interval(
    values: pd.Series, least: float, most: float, fitted: bool = False
) -> tuple[int, float, float, float, str]:
    """The count and mean of the known values by seed, their 95% interval within the limits, and a note on it."""
    count, mean, whole = int(values.count()), values.mean(), bounds(values, fitted)
    low, high = np.clip(whole, min(least, mean), max(most, mean))
    note = TOO_WIDE if low > whole[0] or high < whole[1] else TOO_FEW if 0 < count < ENOUGH_SEEDS else ""
    return count, mean, low, high, note


def _bases_of(key: Key, seeds: pd.Index, bases: Bases | None) -> list[Basis]:
    """The key ends in an outcome."""
    return [bases[*key[:-1], seed].behind(key[-1]) for seed in seeds] if bases else []


def summarise(
    results: pd.DataFrame, grid: Sequence[str], ranges: Ranges | None = None, bases: Bases | None = None
) -> pd.DataFrame:
    """A row for each condition, cell and outcome."""
    keys, rows = ["condition", *grid, "outcome"], []
    for key, values in results.set_index("seed").groupby(keys, sort=False)["value"]:
        runs = _bases_of(key, values.index, bases)
        *figures, caution = interval(values, *(ranges or {}).get(key, _UNBOUNDED), bool(named(runs, "fitted")))
        rows.append((*key, *figures, " ".join([*survey_caveats(runs), caution]).strip()))
    return pd.DataFrame(rows, columns=[*keys, "runs", "mean", "low", "high", "note"])


def contrasts(
    results: pd.DataFrame, grid: Sequence[str], controls: Sequence[str]
) -> Iterator[tuple[str, Key, pd.Series, float]]:
    """Each control, the condition, cell and outcome set against it, their differences by seed, and its own mean.

    A later control is set against earlier ones only.
    """
    for index, control in enumerate(controls):
        treated = results[~results["condition"].isin(controls[: index + 1])]
        untreated = results[results["condition"] == control].drop(columns="condition")
        pairs = treated.merge(untreated, on=[*grid, "seed", "outcome"], suffixes=("", " of control"))
        for key, own in pairs.set_index("seed").groupby(["condition", *grid, "outcome"], sort=False):
            differences = (own["value"] - own["value of control"]).dropna()
            yield control, key, differences, own["value of control"].loc[differences.index].mean()


def paired_effects(
    results: pd.DataFrame,
    grid: Sequence[str],
    controls: Sequence[str],
    notes: Mapping[Key, str],
    ranges: Ranges | None = None,
    bases: Bases | None = None,
) -> pd.DataFrame:
    """Each condition less each control, within a cell and a seed.

    Args:
        notes: By condition, the cell's values and outcome, why it cannot respond to content.
        ranges: By the same keys, what the outcome can be. An effect cannot take the control's mean outside that.
        bases: What each run rested on.
    """
    rows = []
    for control, key, differences, base in contrasts(results, grid, controls):
        treated, untreated = (_bases_of((arm, *key[1:]), differences.index, bases) for arm in (key[0], control))
        runs, (least, most) = [*treated, *untreated], (ranges or {}).get(key, _UNBOUNDED)
        count, *figures, caution = interval(differences, least - base, most - base, bool(named(runs, "fitted")))
        same = count > 0 and not differences.any()
        # Where only one arm has a note, the other can still move the difference.
        built_in = notes.get(key) if (control, *key[1:]) in notes else None
        if same and (note := why_not_estimable(list(zip(treated, untreated, strict=True)), built_in)):
            figures = [np.nan] * 3
        else:
            remarks = [*caveats(runs, differs=not same), built_in, NO_DIFFERENCE if same else caution]
            note = " ".join(filter(None, remarks))
        rows.append((key[0], control, *key[1:], count, *figures, note, rests_on(runs) if runs else ""))
    columns = ["condition", "control", *grid, "outcome", "pairs", "effect", "low", "high", "note", "rests_on"]
    return pd.DataFrame(rows, columns=columns)
