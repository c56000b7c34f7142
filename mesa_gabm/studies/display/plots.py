"""A study's means and effects."""

from typing import TYPE_CHECKING

import pandas as pd

from mesa_gabm.reporting.blocks import excerpt
from mesa_gabm.reporting.finding import Measure
from mesa_gabm.reporting.style import COLOURS, caption, label_rows, literal, palette
from mesa_gabm.studies.display.summary import arm_name, grid_of, warning_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _intervals(table: pd.DataFrame, outcome: str, value: str, ax: "Axes") -> None:
    rows, grid = table[table["outcome"] == outcome].to_dict("records"), grid_of(table)
    # The order of the study's own conditions decides their colours, in means and effects alike.
    colours = palette(table.attrs.get("conditions") or table["condition"].unique())
    for place, row in enumerate(rows):
        ax.hlines(place, row["low"], row["high"], color=colours[row["condition"]], linewidth=2)
        ax.scatter(row[value], place, color=colours[row["condition"]], zorder=3)
        if "control" in row and (warning := warning_of(row)):
            where = (0 if pd.isna(row[value]) else row[value], place)
            ax.annotate(warning, where, (4, 5), textcoords="offset points", fontsize="small", color="0.3")
    against = "control" in table and table["control"].nunique() > 1
    label_rows(ax, [arm_name(row, grid) + (f" against {row['control']}" if against else "") for row in rows] or [""])
    ax.set_title(literal(excerpt(outcome.replace("_", " "), 40)))
    ax.locator_params(axis="x", nbins=5)


def _explain(ax: "Axes", axis: str, measure: Measure | None, reading: str) -> "Axes":
    ax.set_xlabel(literal(f"{axis} ({measure.unit})" if measure else f"{axis}, in the outcome's unit"))
    return caption(ax, f"{measure.meaning}. {reading}" if measure else reading)


def plot_outcome(
    summary: pd.DataFrame, outcome: str, ax: "Axes", real: float | None = None, measure: Measure | None = None
) -> "Axes":
    """An outcome's mean and 95% interval in each condition, beside the real value if there is one."""
    _intervals(summary, outcome, "mean", ax)
    reading = "A dot is the mean over runs, and its line the 95% interval."
    if real is not None:
        ax.axvline(real, color=COLOURS["humans"], linestyle="--", linewidth=1)
    return _explain(ax, "Mean", measure, reading + " The dashed line is the real value." * (real is not None))


def plot_effects(effects: pd.DataFrame, outcome: str, ax: "Axes", measure: Measure | None = None) -> "Axes":
    """Each condition's effect on an outcome, with its 95% interval."""
    _intervals(effects, outcome, "effect", ax)
    ax.axvline(0, color="0.4", linewidth=0.8)
    noted = bool(effects["note"][effects["outcome"] == outcome].astype(bool).any())
    reading = "A dot is the difference from the control, which is clear if its line, the 95% interval, misses 0."
    return _explain(ax, "Effect", measure, reading + " See the table's notes." * noted)
