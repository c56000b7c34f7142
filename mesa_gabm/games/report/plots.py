"""The games paper's figures, and play beside the humans'. They draw the content of `metrics.json`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mesa_gabm.games.players.populations import BASELINE, HUMANS
from mesa_gabm.games.report.paper import ACCURACY, CONVERGENCE, DISTANCES, FIDELITY
from mesa_gabm.games.report.terms import terms_of
from mesa_gabm.reporting.blocks import Json
from mesa_gabm.reporting.style import caption, legend, literal, nothing_yet, palette

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Styles = dict[str, dict[str, Any]]
# By round, a mean and the number of moves behind it.
Rounds = Mapping[Any, Sequence[float]]

_FEWEST_MOVES = 10
_OWN_STYLES: Styles = {HUMANS: {"label": "real people", "marker": "o"}, BASELINE: {"linestyle": "--", "marker": ""}}


def _styles(populations: Iterable[str]) -> Styles:
    """A colour and a marker each, which do not depend on the order."""
    colours = palette(sorted(populations))
    markers = dict(zip((name for name in colours if name not in _OWN_STYLES), cycle("s^Dv<>")))
    return {
        name: {"color": colour, "label": literal(name), "marker": markers.get(name), "markersize": 3.5}
        | _OWN_STYLES.get(name, {})
        for name, colour in colours.items()
    }


def _paper_styles(paper: Json) -> Styles:
    return _styles([paper["reference"], *paper["trend"]])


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
        style: dict[str, Any] = _paper_styles(paper)[population] | {"markersize": 5}
        style["label"] += f" (r = {trend['r']:.2f}, p = {trend['p']:.2f})" if trend else ""
        ax.plot(x, y, linestyle="", **style)
        spans = np.reshape([score["intervals"].get("fidelity", [np.nan] * 2) for score in scores.values()], (-1, 2))
        ax.vlines(x, spans[:, 0], spans[:, 1], color=style["color"])
        if trend:
            ax.plot(x, np.polyval(np.polyfit(x, y, 1), x), "--", color=style["color"], linewidth=1)
    ax.set_xticks([game["complexity"] for game in ranked.values()])
    ax.set(xlabel="Complexity (the paper's score)", ylabel="Fidelity (0 to 1)", ylim=(0, 1), yticks=(0, 0.5, 1))
    ax.set_title(f"Likeness to {literal(paper['reference'])} players")
    games = ", ".join(f"{game['complexity']} is the {terms_of(name).name}" for name, game in ranked.items())
    return caption(legend(ax), f"{FIDELITY} Bars are 95% intervals, and any dashed line is the trend. Here {games}.")


def _bars(paper: Json, values: Mapping[str, Mapping[str, float | None]], ax: "Axes") -> None:
    """Bars by game and population."""
    populations = list(dict.fromkeys(population for own in values.values() for population in own))
    for index, population in enumerate(populations):
        style = _paper_styles(paper)[population]
        lengths = np.array([own.get(population) for own in values.values()], dtype=float)
        places = np.arange(len(values)) + 0.8 * ((index + 0.5) / len(populations) - 0.5)
        ax.barh(places, lengths, 0.8 / len(populations), color=style["color"], label=style["label"])
    names = [literal(terms_of(name).title.removesuffix(" game")).replace(" ", "\n", 1) for name in values]
    ax.set_yticks(range(len(values)), names, fontsize=9)
    ax.set_ylim(len(values) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=4)
    legend(ax)


def plot_means(paper: Json, ax: "Axes") -> "Axes":
    """Each population's mean action, as a share of the game's range."""
    games = paper["games"].items()
    _bars(paper, {name: {one: mean / own["range"] for one, mean in own["means"].items()} for name, own in games}, ax)
    ax.set(xlabel="Mean action (share of the largest possible)", title="The average player")
    measured = "; ".join(
        f"{terms_of(name).measured.split(' (')[0].lower()} ({terms_of(name).name})" for name, _ in games
    )
    return caption(ax, f"The mean over each kind of player. What counts in each game is this: {measured}.")


def plot_distance(paper: Json, ax: "Axes", distance: str = "wasserstein") -> "Axes":
    """One distance from the reference population, by game."""
    label, meaning = DISTANCES.get(distance, (distance, ""))
    games = paper["games"].items()
    _bars(paper, {name: {one: own[distance] for one, own in game["distances"].items()} for name, game in games}, ax)
    ax.set(xlabel=label, title=f"Against {literal(paper['reference'])} players")
    return caption(ax, f"How far other players are from the {paper['reference']} ones. {meaning}")


def _well_founded(means: Rounds) -> dict[int, float]:
    """The means of enough moves. In a small run, those of the most."""
    fewest = min(_FEWEST_MOVES, max((moves for _, moves in means.values()), default=0))
    return {int(key): mean for key, (mean, moves) in means.items() if moves >= fewest}


def _by_round(populations: Mapping[str, Rounds], ax: "Axes", styles: Styles | None = None) -> str:
    """Draws the rounds that enough players reached, and returns what a caption must say of the others."""
    styles, thin, last = styles or _styles(populations), False, 1
    for population, rounds in populations.items():
        kept = _well_founded(rounds)
        ax.plot(list(kept), list(kept.values()), linewidth=1.4, **styles[population])
        thin, last = thin or len(kept) < len(rounds), max([last, *kept])
    ax.set(xlabel=f"Round (late ones with under {_FEWEST_MOVES} moves left out)" if thin else "Round")
    ax.set_xlim(0.5, last + 0.5)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=5)
    legend(ax)
    if all(len({moves for _, moves in rounds.values()}) < 2 for rounds in populations.values()):
        return ""
    return " Late rounds rest on fewer players, since not all matches last that long."


def _in_percent(ax: "Axes", label: str) -> None:
    ax.set(ylabel=label, ylim=(0, 1.02))
    ax.set_yticks((0, 0.25, 0.5, 0.75, 1), ("0", "25", "50", "75", "100"))


def _dilemma_rounds(paper: Json, key: str) -> dict[str, Rounds]:
    return {
        name: dict(enumerate(zip(own[key], own.get("moves") or cycle([1]), strict=False), start=1))
        for name, own in paper["dilemma"].items()
        if own[key]
    }


def plot_cooperation(paper: Json, ax: "Axes") -> "Axes":
    """Cooperation by round in the dilemma. A dashed line marks the round of convergence."""
    styles = _paper_styles(paper)
    note = _by_round(_dilemma_rounds(paper, "cooperation"), ax, styles)
    for population, own in paper["dilemma"].items():
        if own["convergence_round"]:
            ax.axvline(own["convergence_round"], linestyle="--", color=styles[population]["color"], linewidth=1)
    _in_percent(ax, "Cooperation (% of moves)")
    ax.set_title("Prisoner's dilemma: cooperation")
    return caption(ax, f"How often players cooperate. A dashed line marks convergence. {CONVERGENCE}{note}")


def plot_beliefs(paper: Json, ax: "Axes") -> "Axes":
    """The accuracy of beliefs by round in the dilemma."""
    note = _by_round(_dilemma_rounds(paper, "belief_accuracy_by_round"), ax, _paper_styles(paper))
    ax.set(ylabel="Accuracy of beliefs (0 to 1)", ylim=(0, 1.02), yticks=(0, 0.5, 1))
    ax.set_title("Prisoner's dilemma: beliefs")
    return caption(ax, f"How well players know their partners. {ACCURACY}{note}")


def plot_rounds(decision: Json, ax: "Axes") -> "Axes":
    """The mean action by round, beside the humans'. Late rounds with fewer than ten moves are left out."""
    note = _by_round(decision["by_round"], ax)
    _in_percent(ax, "Mean action (% of the largest)")
    return caption(ax, f"The mean move in each round, for real people in black and for simulated players.{note}")


def plot_acceptance(populations: Mapping[str, Rounds], ax: "Axes") -> "Axes":
    """From each population's share of accepted offers and their number, by the step of the offer."""
    styles = _styles(populations)
    for population, offers in populations.items():
        kept = _well_founded(offers)
        ax.plot(list(kept), list(kept.values()), linewidth=1.4, **styles[population])
    ax.set_xticks((5, 20, 35, 50), ("under 10", "20", "35", "50 or more"))
    ax.set_xlabel("Offer (% of the pie)")
    _in_percent(ax, "Acceptance (% of offers)")
    return caption(
        legend(ax),
        "How often an offer is accepted. Offers are rounded down to steps of 5%, and steps with few offers are left "
        "to the table below.",
    )


def _plays_by_round(plays: pd.DataFrame, game: str, column: str, ax: "Axes") -> str:
    own = plays[(plays["game"] == game) & (plays["role"] != "responder") & plays[column].notna()]
    rounds = {
        str(population): {round: (values.mean(), len(values)) for round, values in rows.groupby("round")[column]}
        for population, rows in own.groupby("population", sort=False)
    }
    return _by_round(rounds, ax, _styles(plays["population"].unique()))


def plot_trajectories(plays: pd.DataFrame, game: str, ax: "Axes") -> "Axes":
    """Each population's mean action by round, less the responses and the late rounds with fewer than ten moves."""
    note, terms = _plays_by_round(plays, game, "action", ax), terms_of(game)
    ax.set(ylabel=terms.action, title=literal(f"{terms.title}: play"), ylim=(0, 1.1 * ax.get_ylim()[1]))
    return caption(ax, f"Each population's mean move in each round.{note}")


def plot_beliefs_held(plays: pd.DataFrame, game: str, ax: "Axes") -> "Axes":
    """What stylised players expect of the others, by round."""
    note = _plays_by_round(plays, game, "belief", ax)
    _in_percent(ax, "Belief (% of the largest move)")
    ax.set_title(literal(f"{terms_of(game).title}: beliefs"))
    if not ax.lines:
        return nothing_yet(ax, "Only stylised players have explicit beliefs")
    return caption(ax, f"What players expect the others to do or, where they make offers, to accept at least.{note}")


def plot_histograms(histograms: Mapping[str, list[int]], ax: "Axes", largest: float = 100) -> "Axes":
    """Each population's players by tenths of the range. Real people are bars, and the others lines."""
    styles = _styles(histograms)
    for population, counts in histograms.items():
        percent = 100 * np.divide(counts, sum(counts))
        if population == HUMANS:
            edges = np.linspace(-0.05, 1.05, 12) * largest
            ax.stairs(percent, edges, fill=True, facecolor="0.9", edgecolor="k", linewidth=1, label="real people")
        else:
            ax.plot(np.linspace(0, largest, 11), percent, linewidth=1.4, **styles[population])
    ax.set(xlabel="Action", ylabel="Players (%)", ylim=(0, None), xticks=np.linspace(0, largest, 3))
    ax.locator_params(axis="y", nbins=4)
    return caption(
        legend(ax), "How much players differ: the share of them at each value, to the nearest tenth of the range."
    )


def plot_prediction(decision: Json, ax: "Axes") -> "Axes":
    """A decision under `prediction`: each population's mean with its interval, and the nearest real experiments."""
    styles = _styles(decision["means"])
    for row, (population, own) in enumerate(decision["means"].items()):
        ax.plot(100 * own["mean"], row, "s", color=styles[population]["color"], clip_on=False)
        if own["low"] is not None:
            ax.hlines(row, 100 * own["low"], 100 * own["high"], color=styles[population]["color"], linewidth=2)
    names = [*map(literal, decision["means"]), *(f"{real['people']:,} real\npeople" for real in decision["nearest"])]
    real = [100 * one["mean"] for one in decision["nearest"]]
    ax.plot(real, range(len(decision["means"]), len(names)), "ko", clip_on=False)
    ax.set_yticks(range(len(names)), names, fontsize=9)
    ax.set(xlim=(0, 100), xticks=(0, 25, 50, 75, 100), ylim=(len(names) - 0.5, -0.5))
    return caption(
        ax,
        "The predicted mean with its 95% interval. Black dots are the real experiments with the nearest rules, "
        "which are listed below. One with few people is itself uncertain.",
    )
