"""One colour for each condition, in every plot."""

import math
from collections.abc import Iterable, Sequence
from itertools import cycle
from textwrap import fill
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
# For conditions with names of their own: more of Okabe and Ito's, then Paul Tol's. None passes for real's black.
_OTHERS = ("#0072B2", "#CC79A7", "#009E73", "#56B4E9", "#D55E00", "#882255", "#999933", "#BBBBBB")
# A condition that is drawn without knowledge of the others gets a colour that no usual one has.
_NAMED = ("#882255", "#44AA99", "#999933", "#CC6677", "#117733", "#DDCC77")
# The label of a figure that holds one panel of a report, and grows with it.
PANEL = "panel"
_TALLEST = 12
# In inches.
LEGEND_LINE = 0.2


def colour_of(condition: str) -> str:
    return COLOURS.get(condition) or _NAMED[crc32(condition.encode()) % len(_NAMED)]


def palette(conditions: Iterable[str]) -> dict[str, str]:
    """Conditions keep their usual colours, unless another of them has that already."""
    names, colours = list(conditions), dict[str, str]()
    usual = {COLOURS.get(name) for name in names}
    others = cycle([colour for colour in _OTHERS if colour not in usual] or _OTHERS)
    for name in names:
        is_free = name in COLOURS and COLOURS[name] not in colours.values()
        colours[name] = colours.get(name) or (COLOURS[name] if is_free else next(others))
    return colours


def label_rows(ax: "Axes", labels: Sequence[str], letters: int = 24) -> "Axes":
    """Label a plot's rows from the top, in lines of so many `letters`. A report gives them the height they need."""
    lines = [fill(label, letters, max_lines=4, placeholder="...") for label in labels]
    ax.set_yticks(range(len(lines)), list(map(literal, lines)), fontsize=9)
    ax.set_ylim(len(lines) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    row = 0.014 + 0.04 * max(line.count("\n") + 1 for line in lines)
    if ax.figure.get_label() == PANEL:
        ax.set_box_aspect(min(max(0.35, row * len(lines)), _TALLEST))
    return ax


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
    if not labels:
        return ax
    figure, columns = ax.figure.figure, max(1, min(3, 56 // (max(map(len, labels)) + 5)))
    place = offset_copy(ax.transAxes, figure, y=-below, units="points")
    look: dict[str, Any] = {"frameon": False, "fontsize": 9, "columnspacing": 1.2, "borderaxespad": 0, "ncols": columns}
    ax.legend(handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=place, **look)
    if figure.get_layout_engine() is None:
        # Nothing else would make room for it.
        x, y, width, height = ax.get_position().bounds
        room = min(height / 2, math.ceil(len(labels) / columns) * LEGEND_LINE / figure.get_figheight() + 0.02)
        ax.set_position((x, y + room, width, height - room))
        ax.set_in_layout(True)
    return ax


def nothing_yet(ax: "Axes", reason: str) -> "Axes":
    ax.text(0.5, 0.5, reason, ha="center", va="center", color="0.4", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")
