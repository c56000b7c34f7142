"""A study's means and effects."""

from collections.abc import Iterator, Sequence

import pandas as pd

from mesa_gabm.reporting.blocks import Json, Words, figure, new_table


def grid_of(table: pd.DataFrame) -> list[str]:
    """The keys of the grid, whose columns lie before `outcome`."""
    before = table.columns[: table.columns.get_loc("outcome")]
    return [name for name in before if name not in ("condition", "control", "seed")]


def arm_name(row: Json, grid: Sequence[str]) -> str:
    return ", ".join([row["condition"], *(f"{key}={row[key]}" for key in grid)])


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


def summarise_effects(effects: pd.DataFrame, outcomes: Sequence[str]) -> Iterator[Words]:
    if effects.empty:
        return
    table = new_table("Outcome", "Contrast", "Pairs", "Effect (95%)", "Note", title="Paired effects")
    notes: dict[str, int] = {}
    for outcome in outcomes:
        for index, row in enumerate(effects[effects["outcome"] == outcome].to_dict("records")):
            mark = str(notes.setdefault(row["note"], len(notes) + 1)) if row["note"] else ""
            contrast = f"{arm_name(row, grid_of(effects))} - {row['control']}"
            effect = _span(row["effect"], row["low"], row["high"])
            table.add_row("" if index else outcome, contrast, str(row["pairs"]), effect, mark)
    yield table
    yield from (f"{number}. {note}" for note, number in notes.items())
