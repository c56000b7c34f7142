"""The games paper's figures, and play beside the humans'. They draw the content of `metrics.json`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mesa_gabm.reporting.blocks import Json
from mesa_gabm.reporting.style import colour_of, literal, nothing_yet

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _style(population: str) -> dict[str, Any]:
    return {"color": colour_of(population), "label": literal(population)}


def plot_fidelity(paper: Json, ax: "Axes") -> "Axes":
    """Fidelity against complexity, with 95% intervals and the linear trend."""
    ranked = {name: game for name, game in paper["games"].items() if game["complexity"] is not None}
    for population, trend in paper["trend"].items():
        scores = {
            game["complexity"]: game["distances"][population]
            for game in ranked.values()
            if population in game["distances"]
        }
        x, y = list(scores), [score["fidelity"] for score in scores.values()]
        label = literal(population) + (f" (r = {trend['r']:.2f}, p = {trend['p']:.2f})" if trend else "")
        ax.scatter(x, y, color=colour_of(population), label=label, zorder=3)
        for complexity, score in scores.items():
            ax.vlines(complexity, *score["intervals"].get("fidelity", [np.nan] * 2), color=colour_of(population))
        if trend:
            ax.plot(x, np.polyval(np.polyfit(x, y, 1), x), "--", color=colour_of(population), linewidth=1)
    ticks = {game["complexity"]: f"{name} ({game['complexity']})" for name, game in ranked.items()}
    ax.set_xticks(list(ticks), list(ticks.values()), rotation=30, ha="right")
    ax.set(xlabel="Complexity", ylabel=f"Fidelity to {literal(paper['reference'])} players", ylim=(0, 1))
    ax.legend(fontsize="small")
    return ax


def _bars(values: Mapping[str, Mapping[str, float | None]], ax: "Axes") -> None:
    """Bars by game and population."""
    populations = list(dict.fromkeys(population for own in values.values() for population in own))
    for index, population in enumerate(populations):
        heights = np.array([own.get(population) for own in values.values()], dtype=float)
        places = np.arange(len(values)) + 0.8 * ((index + 0.5) / len(populations) - 0.5)
        ax.bar_label(
            ax.bar(places, heights, 0.8 / len(populations), **_style(population)), fmt="%.2f", fontsize="x-small"
        )
    ax.set_xticks(range(len(values)), list(values), rotation=30, ha="right")
    ax.margins(y=0.25)
    ax.legend(fontsize="small")


def plot_means(paper: Json, ax: "Axes") -> "Axes":
    """Each population's mean action, as a share of the game's range."""
    _bars(
        {
            name: {one: mean / game["range"] for one, mean in game["means"].items()}
            for name, game in paper["games"].items()
        },
        ax,
    )
    ax.set_ylabel("Mean action, as a share of the range")
    return ax


def plot_distance(paper: Json, ax: "Axes", distance: str = "wasserstein") -> "Axes":
    """One distance from the reference population, by game."""
    labels = {
        "mean_gap": "Gap in means, as a share of the range",
        "ks": "Kolmogorov-Smirnov statistic",
        "wasserstein": "Wasserstein distance (0 to 100)",
        "jensen_shannon": "Jensen-Shannon divergence (bits)",
        "cohens_d": "Cohen's d",
    }
    _bars(
        {name: {one: own[distance] for one, own in game["distances"].items()} for name, game in paper["games"].items()},
        ax,
    )
    ax.set(ylabel=labels.get(distance, distance), title=f"Against {literal(paper['reference'])} players")
    return ax


def plot_cooperation(paper: Json, ax: "Axes") -> "Axes":
    """Cooperation by round in the dilemma. A dashed line marks the round of convergence."""
    for population, own in paper["dilemma"].items():
        ax.plot(range(1, len(own["cooperation"]) + 1), own["cooperation"], marker=".", **_style(population))
        if own["convergence_round"]:
            ax.axvline(own["convergence_round"], linestyle="--", color=colour_of(population), linewidth=1)
    return _by_round(ax, "Rate of cooperation (dashed: convergence)")


def plot_beliefs(paper: Json, ax: "Axes") -> "Axes":
    """The accuracy of beliefs by round in the dilemma."""
    for population, own in paper["dilemma"].items():
        if accuracy := own["belief_accuracy_by_round"]:
            ax.plot(range(1, len(accuracy) + 1), accuracy, marker=".", **_style(population))
    return _by_round(ax, "Accuracy of beliefs")


def plot_rounds(decision: Json, ax: "Axes") -> "Axes":
    """The mean action by round, beside the humans'."""
    for population, rounds in decision["by_round"].items():
        ax.plot(list(map(int, rounds)), [mean for mean, _ in rounds.values()], marker=".", **_style(population))
    return _by_round(ax, "Mean action, as a share of the range")


def _by_round(ax: "Axes", label: str) -> "Axes":
    ax.set(xlabel="Round", ylabel=label, ylim=(0, 1.02))
    ax.locator_params(axis="x", integer=True)
    ax.legend(fontsize="small")
    return ax


def _plays_by_round(plays: pd.DataFrame, game: str, column: str, ax: "Axes") -> None:
    own = plays[(plays["game"] == game) & (plays["role"] != "responder") & plays[column].notna()]
    for population, rows in own.groupby("population", sort=False):
        ax.plot(rows.groupby("round")[column].mean(), marker="o", markersize=4, **_style(population))
    if len(own):
        ax.set(xlabel="Round", xlim=(0.5, own["round"].max() + 0.5))
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        ax.legend(fontsize="small")


def plot_trajectories(plays: pd.DataFrame, game: str, ax: "Axes") -> "Axes":
    """Each population's mean action by round, from the `plays` table. Responses are left out."""
    _plays_by_round(plays, game, "action", ax)
    ax.set(ylabel="Mean action", title=f"{game}: actions", ylim=(0, None))
    return ax


def plot_beliefs_held(plays: pd.DataFrame, game: str, ax: "Axes") -> "Axes":
    """What stylised players expect of the others, by round."""
    _plays_by_round(plays, game, "belief", ax)
    ax.set(ylabel="Belief about the others, as a share", ylim=(0, 1), title=f"{game}: beliefs")
    return ax if ax.lines else nothing_yet(ax, "Only stylised players have explicit beliefs")


def plot_histograms(histograms: Mapping[str, list[int]], ax: "Axes", largest: float = 100) -> "Axes":
    """Each population's players by tenths of the range."""
    for population, counts in histograms.items():
        ax.stairs(
            np.divide(counts, sum(counts)), np.linspace(-0.05, 1.05, 12) * largest, linewidth=1.8, **_style(population)
        )
    ax.set(xlabel="Action", ylabel="Share of players")
    ax.legend(fontsize="small")
    return ax
