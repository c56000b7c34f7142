"""A study's means and effects."""

from typing import TYPE_CHECKING

import pandas as pd

from mesa_gabm.reporting.style import COLOURS, literal, palette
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
    labels = [arm_name(row, grid) + (f"\nagainst {row['control']}" if "control" in row else "") for row in rows]
    ax.set_yticks(range(len(rows)), list(map(literal, labels)), fontsize="small")
    ax.set(ylim=(len(rows) - 0.5, -0.5), title=literal(outcome.replace("_", " ")))
    ax.locator_params(axis="x", nbins=5)


def plot_outcome(summary: pd.DataFrame, outcome: str, ax: "Axes", real: float | None = None) -> "Axes":
    """An outcome's mean and 95% interval in each condition, beside the real value if there is one."""
    _intervals(summary, outcome, "mean", ax)
    if real is not None:
        ax.axvline(real, color=COLOURS["humans"], linestyle="--", linewidth=1)
    ax.set_xlabel("Mean over runs, with 95% interval" + " (dashed: real)" * (real is not None))
    return ax


def plot_effects(effects: pd.DataFrame, outcome: str, ax: "Axes") -> "Axes":
    """Each condition's paired effect on an outcome, with its 95% interval."""
    _intervals(effects, outcome, "effect", ax)
    ax.axvline(0, color="0.4", linewidth=0.8)
    noted = effects["note"][effects["outcome"] == outcome].astype(bool).any()
    ax.set_xlabel("Paired effect, with 95% interval" + "\n(see the table's note)" * int(noted))
    return ax
