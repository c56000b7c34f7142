"""Whole figures, a panel for each plot."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from mesa_gabm.views import games

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel = Callable[["Axes"], "Axes"]


def figure_of(panels: Sequence[Panel]) -> "Figure":
    from matplotlib.figure import Figure

    columns = 2 if len(panels) == 4 else min(3, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(5.4 * columns, 4.4 * rows), layout="constrained")
    for index, panel in enumerate(panels, start=1):
        panel(figure.add_subplot(rows, columns, index))
    return figure


def _labelled(panel: Panel, **labels: str) -> Panel:
    def draw(ax: "Axes") -> "Axes":
        panel(ax).set(**labels)
        return ax

    return draw


def game_figures(metrics: Mapping[str, Any]) -> Iterator[tuple[str, "Figure"]]:
    """By name, those of the paper's six figures that the run can give, and its play beside the humans'."""
    paper = metrics["paper"]
    compared = any(game["distances"] for game in paper["games"].values())
    believes = any(own["belief_accuracy"] for own in paper["dilemma"].values())
    distance = [
        partial(games.plot_distance, paper, distance=name)
        for name in ("mean_gap", "ks", "wasserstein", "jensen_shannon", "cohens_d")
    ]
    figures: dict[str, Sequence[Panel]] = {
        "1-fidelity": [partial(games.plot_fidelity, paper)] * compared,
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
    return ((name, figure_of(panels)) for name, panels in figures.items() if panels)


def _human_panels(humans: Mapping[str, Any]) -> Iterator[Panel]:
    for name, game in humans.items():
        for kind, decision in game["decisions"].items():
            title = f"{name}: {kind}" + (" (extrapolation)" if decision["extrapolation"] else "")
            for measure, scores in list(decision["measures"].items())[-1:]:
                histograms = {population: score["histogram"] for population, score in scores.items()}
                yield _labelled(
                    partial(games.plot_histograms, histograms),
                    title=title,
                    xlabel=f"A player's {measure} action, in % of the range",
                )
            if kind != "response" and len(decision["by_round"]["humans"]) > 1:
                yield _labelled(partial(games.plot_rounds, decision), title=title)
