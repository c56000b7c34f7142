"""A Reddit run beside the real hours. These draw the content of `metrics.json`."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from mesa_gabm.reporting.blocks import Json
from mesa_gabm.reporting.style import COLOURS, literal, nothing_yet, palette

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEEPEST = 8
_DEPTH_LABELS = [*map(str, range(1, _DEEPEST)), f"{_DEEPEST}+"]


def _depth_shares(counts: list[int]) -> np.ndarray:
    padded = np.pad(counts, (0, _DEEPEST))
    return np.append(padded[: _DEEPEST - 1], padded[_DEEPEST - 1 :].sum()) / max(padded.sum(), 1)


def _sides(distribution: Json, colour: str) -> list[tuple[str, list[int], str]]:
    sides = [("simulated", distribution["simulated"], colour), ("real", distribution["real"], COLOURS["humans"])]
    return [side for side in sides if side[1] is not None]


def plot_depths(metrics: Json, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """The share of comments at each depth."""
    sides = _sides(metrics["distributions"]["depth"], colour)
    for index, (name, counts, own) in enumerate(sides):
        places = np.arange(_DEEPEST) + 0.4 * (index - (len(sides) - 1) / 2)
        ax.bar(places, _depth_shares(counts), 0.4, color=own, label=f"{name} ({sum(counts):,})")
    ax.set_xticks(range(_DEEPEST), _DEPTH_LABELS)
    ax.set(xlabel="Depth (1 is a reply to the post)", ylabel="Share of comments", title="Depth", ylim=(0, None))
    ax.legend(fontsize="small")
    return ax


def plot_activity(metrics: Json, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """Actions by hour of the day."""
    for name, counts, own in _sides(metrics["distributions"]["hour"], colour):
        ax.stairs(counts, range(25), color=own, label=name, linewidth=1.8)
    ax.set(xlabel="Hour of the day (UTC)", ylabel="Actions", title="Activity", xticks=range(0, 25, 4))
    ax.set_ylim(0, 1.25 * max(ax.get_ylim()[1], 1))
    ax.locator_params(axis="y", integer=True)
    ax.legend(fontsize="small", ncols=2, loc="upper left")
    return ax


def plot_days(metrics: Json, ax: "Axes", measure: str = "actions", colour: str = COLOURS["bayesian"]) -> "Axes":
    """A measure for each whole day of a long run."""
    days = [day for day in metrics["by_day"] if day["hours"] >= 24]
    for side, own in [("simulated", colour), ("real", COLOURS["humans"])]:
        if values := [day[side][measure] for day in days if day[side]]:
            ax.plot(range(1, len(values) + 1), values, marker=".", color=own, label=side)
    ax.set(
        xlabel="Day after the cutoff", ylabel=measure.replace("_", " ").capitalize(), title="Day by day", ylim=(0, None)
    )
    ax.locator_params(axis="x", integer=True)
    ax.legend(fontsize="small")
    return ax


def plot_measures(metrics: Json, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """Each measure, the Fano factor among them, as a multiple of its median over the training windows."""
    thinned = metrics.get("missing_comments", {}).get("thinned", {})
    measures = {
        name.replace("_", " "): own | {"simulated": thinned.get(name, own["simulated"])}
        for name, own in metrics["measures"].items()
        if own["simulated"] is not None and own["training"] and own["training"]["median"] and not name.endswith("_text")
    }
    if not measures:
        return nothing_yet(ax, "No training window to compare with")
    medians = np.array([own["training"]["median"] for own in measures.values()])
    low, high = (np.array([own["training"][end] for own in measures.values()]) / medians for end in ("low", "high"))
    ax.barh(list(measures), high - low, left=low, color="0.85", label="training range")
    for side, own_colour, marker in [("real", COLOURS["humans"], "|"), ("simulated", colour, "o")]:
        values = np.array([own[side] for own in measures.values()], dtype=float) / medians
        if np.isfinite(values).any():
            ax.scatter(values, list(measures), color=own_colour, marker=marker, label=side, zorder=3, clip_on=False)
    ax.set(xlabel="Multiple of the training windows' median", title="All measures", ylim=(len(measures) - 0.4, -2.2))
    ax.set_xlim(0, 1.04 * ax.get_xlim()[1])
    ax.legend(fontsize="x-small", ncols=3, loc="upper center", columnspacing=0.8, handletextpad=0.3)
    return ax


def plot_depths_by_condition(
    counts: Mapping[str, list[int]], ax: "Axes", colours: Mapping[str, str] | None = None
) -> "Axes":
    """For each condition's counts by depth from 1, the share of comments that are at least so deep."""
    colours, used = colours or palette(counts), Counter[str]()
    for name, own in counts.items():
        # A condition keeps its colour in every cell of a grid.
        colour = colours[name]
        marker = "os^Dv<>"[used[colour] % 7]
        used[colour] += 1
        if sum(own):
            ax.plot(
                _DEPTH_LABELS, _depth_shares(own)[::-1].cumsum()[::-1], marker=marker, color=colour, label=literal(name)
            )
    ax.set(xlabel="Depth", ylabel="Share of comments at least this deep", title="Depth", ylim=(0, 1.02))
    if ax.lines:
        ax.legend(fontsize="small")
    return ax
