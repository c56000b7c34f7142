"""The figures of a games run, a panel for each plot."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from mesa_gabm.games.report import plots
from mesa_gabm.games.rules import GAMES, Game
from mesa_gabm.reporting.blocks import Json
from mesa_gabm.reporting.figures import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _labelled(panel: Panel, **labels: str) -> Panel:
    def draw(ax: "Axes") -> None:
        panel(ax)
        ax.set(**labels)

    return draw


def game_panels(metrics: Json) -> dict[str, Sequence[Panel]]:
    """By name, the run's play beside the humans', and those of the paper's six figures that it can give."""
    paper = metrics["paper"]
    compared = any(game["distances"] for game in paper["games"].values())
    ranked = any(game["complexity"] is not None for game in paper["games"].values())
    believes = any(own["belief_accuracy"] for own in paper["dilemma"].values())
    distance = [
        partial(plots.plot_distance, paper, distance=name)
        for name in ("mean_gap", "ks", "wasserstein", "jensen_shannon", "cohens_d")
    ]
    figures: dict[str, Sequence[Panel]] = {
        "humans": list(_human_panels(metrics["humans"])),
        "1-fidelity": [partial(plots.plot_fidelity, paper)] * (compared and ranked),
        "2-means": [partial(plots.plot_means, paper), *distance[:compared]],
        "3-cooperation": [partial(plots.plot_cooperation, paper)] * bool(paper["dilemma"]),
        "4-beliefs": [partial(plots.plot_beliefs, paper)] * believes,
        "5-distributions": [
            _labelled(
                partial(plots.plot_histograms, game["histograms"], largest=game["range"]),
                title=name,
                xlabel=GAMES.get(name, Game).measured,
            )
            for name, game in paper["games"].items()
        ],
        "6-divergences": distance[1:] * compared,
    }
    return figures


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
                    partial(plots.plot_histograms, histograms),
                    title=title,
                    xlabel=f"A player's {measure} action, in % of the range",
                )
            if kind != "response" and len(decision["by_round"]["humans"]) > 1:
                yield _labelled(partial(plots.plot_rounds, decision), title=title)
