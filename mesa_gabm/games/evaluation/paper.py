"""The analysis of "Behavioral Fidelity of LLM-like Agents in Complex Decision-Making Environments"."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import scipy

from mesa_gabm.games.evaluation.distances import distances, intervals
from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.humans.summary import by_tenths, per_person, percent
from mesa_gabm.games.rules import Game

_SETTLED = 0.05


def behaviour(game: Game, plays: pd.DataFrame) -> pd.DataFrame:
    """Each player's `value` and `cluster`: from their mean action, or where that is no measure their first."""
    measures = per_person(game, plays, game.kinds[0])
    people = measures.get("mean", measures.get("first", pd.DataFrame(columns=["share", "cluster"])))
    return people.assign(value=game.behaviour(people["share"]) * game.largest(game.kinds[0]))


def convergence_round(trajectory: pd.Series) -> int | None:
    """The first round from which the three-round moving mean stays within 0.05 of the last quarter's mean."""
    final = trajectory.tail(max(1, len(trajectory) // 4)).mean()
    near = (trajectory.rolling(3, center=True, min_periods=1).mean() - final).abs() <= _SETTLED
    stays = near[::-1].cummin()[::-1]
    return int(stays.idxmax()) if stays.any() else None


def belief_accuracy(plays: pd.DataFrame) -> pd.Series:
    """For each play in a pair, 1 - |belief - the partner's rate of cooperation in that match|."""
    pair, own = (plays.groupby(["match", "group"])["action"], plays.groupby(["match", "group", "player"])["action"])
    return 1 - (plays["belief"] - (2 * pair.transform("mean") - own.transform("mean"))).abs()


def _dynamics(plays: pd.DataFrame) -> dict[str, Any]:
    found = {}
    for population, own in plays.assign(accuracy=belief_accuracy(plays)).groupby("population"):
        by_round, believes = (own.groupby("round")[["action", "accuracy"]].mean(), own["accuracy"].notna().any())
        found[population] = {
            "cooperation": by_round["action"].tolist(),
            "moves": own.groupby("round").size().tolist(),
            "convergence_round": convergence_round(by_round["action"]),
            "belief_accuracy": float(own["accuracy"].mean()) if believes else None,
            "belief_accuracy_by_round": by_round["accuracy"].tolist() if believes else None,
        }
    return found


def paper_analysis(games: Sequence[Game], plays: pd.DataFrame, populations: Sequence[str]) -> dict[str, Any]:
    """Each population against the first, game by game."""
    found: dict[str, Any] = {}
    for game in games:
        largest, tables = game.largest(game.kinds[0]), by_population(game, plays)
        people = {name: own for name in populations if name in tables and len(own := behaviour(game, tables[name]))}
        found[game.name] = {
            "complexity": game.complexity,
            "range": largest,
            "means": {name: float(own["value"].mean()) for name, own in people.items()},
            "histograms": {name: by_tenths(percent(own["value"] / largest)) for name, own in people.items()},
            "distances": {
                name: _compare(people[populations[0]], people[name], largest)
                for name in populations[1:]
                if {name, populations[0]} <= people.keys()
            },
        }
    traced = next((game.name for game in games if game.traces_cooperation), None)
    return {
        "reference": populations[0],
        "games": found,
        "trend": {name: _trend(found, name) for name in populations[1:]},
        "dilemma": _dynamics(plays[plays["game"] == traced]),
    }


def _compare(first: pd.DataFrame, second: pd.DataFrame, largest: int) -> dict[str, Any]:
    samples, clusters = ([side[column].to_numpy() for side in (first, second)] for column in ("value", "cluster"))
    return {**distances(samples[0], samples[1], largest), "intervals": intervals(samples, clusters, largest)}


def _trend(games: dict[str, Any], population: str) -> dict[str, float] | None:
    """Pearson's correlation of fidelity with complexity, which takes three games that differ."""
    points = [
        (game["complexity"], game["distances"][population]["fidelity"])
        for game in games.values()
        if population in game["distances"] and game["complexity"] is not None
    ]
    if len(points) < 3 or any(len(set(values)) < 2 for values in zip(*points, strict=True)):
        return None
    result = scipy.stats.pearsonr(*zip(*points, strict=True))
    return {"r": float(result.statistic), "p": float(result.pvalue)}
