"""One colour for each condition, in every plot."""

from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING, Any
from zlib import crc32

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = {
    "autonomous": "#D55E00",
    "informed": "#AA4499",
    "counted": "#56B4E9",
    "solved": "#0072B2",
    "bayesian": "#0072B2",
    "human-like": "#009E73",
    "llm-like": "#CC79A7",
    "puppeteered": "#E69F00",
    "puppeteered baseline": "#AAAAAA",
    "humans": "#000000",
    "real": "#000000",
    "control": "#E69F00",
    "bayesian-0.25": "#9ECAE9",
    "bayesian-0.5": "#4F9FD1",
    "bayesian-1.0": "#0072B2",
}
# Paul Tol's muted colours, for conditions with names of their own.
_OTHERS = ("#882255", "#44AA99", "#999933", "#332288", "#CC6677", "#117733", "#DDCC77", "#AA4499")


def colour_of(condition: str) -> str:
    return COLOURS.get(condition) or _OTHERS[crc32(condition.encode()) % len(_OTHERS)]


def palette(conditions: Iterable[str]) -> dict[str, str]:
    others = cycle(_OTHERS)
    return {name: COLOURS.get(name) or next(others) for name in conditions}


def caption(ax: "Axes", text: str) -> "Axes":
    """Say what a plot shows and how to read it. A report prints that below the plot, and `ax.get_label()` gives it."""
    ax.set_label(text)
    return ax


def legend(ax: "Axes", below: float = 36) -> "Axes":
    """A legend under the plot, where it covers nothing.

    Args:
        below: The room left for the x axis, in points. Slanted labels need more.
    """
    from matplotlib.transforms import offset_copy

    handles, labels = ax.get_legend_handles_labels()
    if labels:
        place = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-below, units="points")
        columns = max(1, min(3, 54 // (max(map(len, labels)) + 5)))
        look: dict[str, Any] = {
            "frameon": False,
            "fontsize": 9,
            "columnspacing": 1.2,
            "handlelength": 1.6,
            "borderaxespad": 0,
        }
        ax.legend(
            handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=place, ncols=columns, **look
        )
    return ax


def nothing_yet(ax: "Axes", reason: str) -> "Axes":
    ax.text(0.5, 0.5, reason, ha="center", va="center", color="0.4", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")
