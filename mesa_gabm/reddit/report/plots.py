"""A Reddit run beside the real hours. These draw the content of `metrics.json`."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from mesa_gabm.reddit.report.summary import comparable, earlier_days
from mesa_gabm.reporting.blocks import Json, excerpt
from mesa_gabm.reporting.style import COLOURS, caption, label_rows, legend, literal, nothing_yet, palette

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEEPEST = 8
_DEPTH = "Depth (1 is a reply to the post)"
_LINES = {"simulated": "-", "real": "--"}
# How far beyond the range of earlier days the plot of all measures goes, in widths of that range.
_REACH = 0.75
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
    ax.set(xlabel=_DEPTH, ylabel="Share of comments", title="How deep conversations go", ylim=(0, None))
    return caption(
        legend(ax), "The share of comments at each depth of a thread. In brackets is the number of comments."
    )


def plot_activity(metrics: Json, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """Posts and comments by hour of the day."""
    for name, counts, own in _sides(metrics["distributions"]["hour"], colour):
        ax.stairs(counts, range(25), color=own, label=name, fill=name == "simulated", linewidth=1.5 * (name == "real"))
    ax.set(
        xlabel="Hour of the day (UTC)", ylabel="Posts and comments", title="When people write", xticks=range(0, 25, 4)
    )
    ax.set_ylim(0, max(ax.get_ylim()[1], 1))
    ax.locator_params(axis="y", integer=True, nbins=5)
    return caption(
        legend(ax), "How many posts and comments were written in each hour of the day, summed over all days."
    )


def plot_days(metrics: Json, ax: "Axes", measure: str = "actions", colour: str = COLOURS["bayesian"]) -> "Axes":
    """A measure for each whole day of a long run."""
    days = [day for day in metrics["by_day"] if day["hours"] >= 24]
    for side, own in [("simulated", colour), ("real", COLOURS["humans"])]:
        if values := [day[side][measure] for day in days if day[side]]:
            ax.plot(range(1, len(values) + 1), values, marker=".", color=own, label=side, linestyle=_LINES[side])
    ax.set(
        xlabel="Day after the cutoff",
        ylabel=f"{measure.replace('_', ' ').capitalize()} in the day",
        title="Day by day",
        ylim=(0, None),
    )
    ax.locator_params(axis="x", integer=True)
    return caption(legend(ax), "Each whole day of the run. A gap that grows means that the simulation drifts.")


def plot_measures(metrics: Json, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """Each measure's place in its own range over the training windows, so that no measure sets another's scale."""
    measures = {
        name: own for name, own in comparable(metrics).items() if own["simulated"] is not None and own["training"]
    }
    if not measures or metrics["window"]["training_windows"] < 2:
        return nothing_yet(ax, "Too few earlier days to compare with")
    low, high = (np.array([own["training"][end] for own in measures.values()]) for end in ("low", "high"))
    ax.axvspan(0, 1, color="0.9", linewidth=0, label="earlier days")
    for side, own_colour, marker, size in [("simulated", colour, "o", 45), ("real", COLOURS["humans"], "|", 90)]:
        values = np.array([own[side] for own in measures.values()], dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            places = np.where((values == low) & (low == high), 0.5, (values - low) / (high - low))
        if not np.isnan(places).all():
            places = places.clip(-_REACH, 1 + _REACH)
            ax.scatter(
                places, range(len(places)), size, color=own_colour, marker=marker, label=side, clip_on=False, zorder=3
            )
    label_rows(ax, [name.replace("_", " ") for name in measures])
    ax.grid(axis="y", color="0.8", linewidth=0.5)
    ax.set_xticks([-_REACH, 0, 1, 1 + _REACH], ["far below", "lowest", "highest", "far above"], fontsize=9)
    ax.set(xlabel="Place in the range of earlier days", title="All measures", xlim=(-_REACH - 0.05, 1.05 + _REACH))
    return caption(
        legend(ax),
        f"Each row is scaled to its own range over {earlier_days(metrics['window'])}, the grey band. Outside it, a "
        "value is one that none of them had. A mark at the edge may lie further out still. The table has the numbers.",
    )


def plot_depths_by_condition(
    counts: Mapping[str, list[int]], ax: "Axes", colours: Mapping[str, str] | None = None
) -> "Axes":
    """For each condition's counts by depth from 1, the share of comments that are at least so deep."""
    colours = colours or palette(counts)
    # A condition keeps its colour in every cell of a grid, so markers tell the lines apart too.
    for (name, own), marker in zip(counts.items(), cycle("os^Dv<>P*X"), strict=False):
        colour = colours[name]
        if sum(own):
            ax.plot(
                _DEPTH_LABELS,
                _depth_shares(own)[::-1].cumsum()[::-1],
                marker=marker,
                color=colour,
                label=literal(excerpt(name, 60)),
            )
    ax.set(xlabel=_DEPTH, ylabel="Share at least this deep", title="How deep conversations go", ylim=(0, 1.04))
    return caption(legend(ax), "The comments of all a condition's runs together. A higher line means deeper threads.")
