"""Whole figures, a panel for each plot."""

import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from mesa_gabm.calibration import RateTest
from mesa_gabm.views import calibration, games, reddit
from mesa_gabm.views.blocks import Json
from mesa_gabm.views.decisions import plot_decision_rates
from mesa_gabm.views.style import colour_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel = Callable[["Axes"], "Axes"]


def figure_of(panels: Sequence[Panel], most_columns: int = 3) -> "Figure":
    from matplotlib.figure import Figure

    columns = 2 if len(panels) == 4 else min(most_columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(5.4 * columns, 4.4 * rows), layout="constrained")
    for index, panel in enumerate(panels, start=1):
        panel(figure.add_subplot(rows, columns, index))
    return figure


def as_png(figure: "Figure") -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()


def kind_of(metrics: Json, tables: Mapping[str, pd.DataFrame]) -> str:
    """Which of our models a folder's content is from. A subclass counts as its base."""
    marks = {"reddit": ("measures", "items"), "games": ("paper", "plays"), "calibration": ("rate_test", "rates")}
    return next((kind for kind, (key, table) in marks.items() if key in metrics and table in tables), "other")


def colour_of_run(info: Json) -> str:
    return colour_of(info["parameters"].get("selector", {}).get("name", "").lower())


def run_panels(info: Json, metrics: Json, tables: Mapping[str, pd.DataFrame]) -> list[Sequence[Panel]]:
    """A run's figures. The first sets it beside real behaviour."""
    kind, colour = kind_of(metrics, tables), colour_of_run(info)
    if kind == "games":
        figures = game_panels(metrics)
        return [figures.pop("humans", []), *figures.values()]
    if kind == "calibration":
        return [calibration_panels(metrics, tables["rates"])]
    rates: list[Panel] = (
        [partial(plot_decision_rates, tables["decisions"], colour=colour)] if "decisions" in tables else []
    )
    if kind != "reddit":
        return [rates]
    plots = [reddit.plot_depths, reddit.plot_activity, reddit.plot_measures]
    days = [partial(reddit.plot_days, metrics, colour=colour)] * (len(metrics["by_day"]) > 2)
    return [[*(partial(plot, metrics, colour=colour) for plot in plots), *rates, *days]]


def calibration_panels(metrics: Json, rates: pd.DataFrame) -> list[Panel]:
    test = RateTest(rates, metrics["rate_test"]["contexts"], metrics["rate_test"]["probes"])
    panels: list[Panel] = [
        partial(calibration.plot_rates, test, beta=metrics["beta"]),
        partial(calibration.plot_rate_errors, test),
    ]
    return panels + ([partial(calibration.plot_beta, metrics["agency"])] if metrics["agency"] else [])


def _labelled(panel: Panel, **labels: str) -> Panel:
    def draw(ax: "Axes") -> "Axes":
        panel(ax).set(**labels)
        return ax

    return draw


def game_panels(metrics: Json) -> dict[str, Sequence[Panel]]:
    """By name, those of the paper's six figures that the run can give, and its play beside the humans'."""
    paper = metrics["paper"]
    compared = any(game["distances"] for game in paper["games"].values())
    ranked = any(game["complexity"] is not None for game in paper["games"].values())
    believes = any(own["belief_accuracy"] for own in paper["dilemma"].values())
    distance = [
        partial(games.plot_distance, paper, distance=name)
        for name in ("mean_gap", "ks", "wasserstein", "jensen_shannon", "cohens_d")
    ]
    figures: dict[str, Sequence[Panel]] = {
        "1-fidelity": [partial(games.plot_fidelity, paper)] * (compared and ranked),
        "2-means": [partial(games.plot_means, paper), *distance[:compared]],
        "3-cooperation": [partial(games.plot_cooperation, paper)] * bool(paper["dilemma"]),
        "4-beliefs": [partial(games.plot_beliefs, paper)] * believes,
        "5-distributions": [
            _labelled(
                partial(games.plot_histograms, game["histograms"], largest=game["range"]),
                title=name,
                xlabel="Opening demand" if name == "bargaining" else "A player's mean action",
            )
            for name, game in paper["games"].items()
        ],
        "6-divergences": distance[1:] * compared,
        "humans": list(_human_panels(metrics["humans"])),
    }
    return {name: panels for name, panels in figures.items() if panels}


def panels_so_far(humans: Json) -> Iterator[Panel]:
    """The comparisons with people that hold for a game in progress."""
    return _human_panels(humans, shown=slice(1))


def _human_panels(humans: Json, shown: slice = slice(-1, None)) -> Iterator[Panel]:
    for name, game in humans.items():
        for kind, decision in game["decisions"].items():
            title = f"{name}: {kind}" + (" (extrapolation)" if decision["extrapolation"] else "")
            for measure, scores in list(decision["measures"].items())[shown]:
                histograms = {population: score["histogram"] for population, score in scores.items()}
                yield _labelled(
                    partial(games.plot_histograms, histograms),
                    title=title,
                    xlabel=f"A player's {measure} action, in % of the range",
                )
            if kind != "response" and len(decision["by_round"]["humans"]) > 1:
                yield _labelled(partial(games.plot_rounds, decision), title=title)
