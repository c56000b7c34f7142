"""A study's means and effects."""

from collections.abc import Iterator, Sequence

import pandas as pd

from mesa_gabm.reporting.blocks import Json, Words, figure, new_table
from mesa_gabm.studies.inference.basis import ASSUMED, NOT_ESTIMABLE


def grid_of(table: pd.DataFrame) -> list[str]:
    """The keys of the grid, whose columns lie before `outcome`."""
    before = table.columns[: table.columns.get_loc("outcome")]
    return [name for name in before if name not in ("condition", "control", "seed")]


def arm_name(row: Json, grid: Sequence[str]) -> str:
    """A column of the grid that has no name holds whole labels."""
    return ", ".join([row["condition"], *(f"{key}={row[key]}" if key else row[key] for key in grid)])


def contrast_name(row: Json, grid: Sequence[str]) -> str:
    return f"{arm_name(row, grid)} - {row['control']}"


def warning_of(effect: Json) -> str:
    """What of an effect's note must stand right beside its number."""
    return "not estimable" if NOT_ESTIMABLE in effect["note"] else "assumed weight" * (ASSUMED in effect["note"])


def effect_in_words(effect: Json) -> str:
    if pd.isna(effect["effect"]):
        return warning_of(effect) or "-"
    return ", ".join(filter(None, [_span(effect["effect"], effect["low"], effect["high"]), warning_of(effect)]))


def _span(value: float, low: float, high: float) -> str:
    return figure(value) + ("" if pd.isna(low) else f" ({figure(low)} to {figure(high)})")


def summarise_means(summary: pd.DataFrame, outcomes: Sequence[str]) -> Iterator[Words]:
    table = new_table("Outcome", "Condition", "Runs", "Mean (95%)", title="Means over runs")
    for outcome in outcomes:
        for index, row in enumerate(summary[summary["outcome"] == outcome].to_dict("records")):
            mean = _span(row["mean"], row["low"], row["high"])
            table.add_row("" if index else outcome, arm_name(row, grid_of(summary)), str(row["runs"]), mean)
    yield table
    if "note" in summary:
        yield from filter(None, summary["note"][summary["outcome"].isin(outcomes)].unique())


def summarise_effects(effects: pd.DataFrame, outcomes: Sequence[str], paired: bool = True) -> Iterator[Words]:
    if effects.empty:
        return
    count, title = ("Pairs", "Paired effects") if paired else ("Runs a side, at least", "Unpaired effects")
    table = new_table("Outcome", "Contrast", count, "Effect (95%)", "Note", title=title)
    notes: dict[str, int] = {}
    for outcome in outcomes:
        for index, row in enumerate(effects[effects["outcome"] == outcome].to_dict("records")):
            mark = str(notes.setdefault(row["note"], len(notes) + 1)) if row["note"] else ""
            contrast, effect = contrast_name(row, grid_of(effects)), effect_in_words(row)
            table.add_row("" if index else outcome, contrast, str(row["pairs"]), effect, mark)
    yield table
    yield from (f"{number}. {note}" for note, number in notes.items())
    if "rests_on" in effects:
        shown = effects[effects["outcome"].isin(outcomes) & effects["rests_on"].astype(bool)]
        by_outcome = (shown.groupby(["condition", "control", *grid_of(effects)])["rests_on"].nunique() > 1).any()
        for basis, own in shown.groupby("rests_on", sort=False):
            names = dict.fromkeys(contrast_name(row, grid_of(effects)) for row in own.to_dict("records"))
            scope = f" (in {', '.join(own['outcome'].unique())})" if by_outcome else ""
            yield f"Signals behind {' and '.join(names)}{scope}: {basis}."
