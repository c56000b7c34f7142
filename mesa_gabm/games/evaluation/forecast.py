"""What a design will do: the predicted mean with its interval, beside the nearest real treatments."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.humans.experiments import differences
from mesa_gabm.games.humans.tables import differences_from
from mesa_gabm.games.players.populations import Population
from mesa_gabm.games.rules import Game
from mesa_gabm.games.weights import Weights
from mesa_gabm.games.weights.basis import Basis

_NEAREST = 3
_Z = 1.96
_SIMULATION_ONLY = "The interval covers only the chance in this run."


def forecast(
    basis: Basis, designs: Sequence[Game], plays: pd.DataFrame, populations: Sequence[Population]
) -> dict[str, Any]:
    """Means are shares of the largest action. `designs` are the rules that the run has had, in order."""
    game, tables = designs[0], by_population(designs[-1], plays)
    weights = basis.weights if any(one.reads_features for one in populations) else None
    kinds, weighted = {}, False
    for kind in game.kinds:
        applies = weights is not None and any(basis.applies(design, kind) for design in designs)
        error, means = weights.errors.get(kind) if weights and applies else None, {}
        for one in populations:
            if one.name in tables and len(own := tables[one.name][tables[one.name]["kind"] == kind]):
                responds = applies and one.reads_features
                note = _weighted_note(error) if responds else _unweighted_note(basis, kind, one)
                means[one.name] = _estimate(own, error if responds else None) | {"note": note}
        if means:
            nearest = _nearest(weights, game, kind) if weights and applies else _compared(basis, game, kind)
            kinds[kind] = {
                "largest": game.largest(kind),
                "label": game.labels(kind)[-1],
                "means": means,
                "nearest": nearest,
            }
            weighted |= applies
    outside = [line for design in designs for line in outside_range(weights, design)] if weights and weighted else []
    source = weights.source if weights and weighted else None
    return {"decisions": kinds, "weights": source, "outside": list(dict.fromkeys(outside))}


def outside_range(weights: Weights, game: Game) -> Iterator[str]:
    for name, number in game.design_numbers().items():
        if name not in weights.ranges:
            yield f"{name} is {number:g} here, and no real treatment had it"
            continue
        low, high = weights.ranges[name]
        if not (low <= number <= high or any(math.isclose(number, end, rel_tol=0.01) for end in (low, high))):
            yield f"{name} is {number:g} here and was {low:g}" + f" to {high:g}" * (high > low)


def _weighted_note(error: float | None) -> str:
    if error is None:
        return f"Fitted weights carry the rules, but their error on unseen designs is not known. {_SIMULATION_ONLY}"
    return f"The interval includes the error of {100 * error:.1f} points that the weights made on unseen designs."


def _unweighted_note(basis: Basis, kind: str, population: Population) -> str:
    if not population.selector.uses_rates:
        return f"These are the language model's own choices. {_SIMULATION_ONLY}"
    if population.reads_features and basis.has_weights(kind):
        return f"The rates are those of real people at this design. {_SIMULATION_ONLY}"
    return f"These players go by their rates, and no fitted weight carries a change of rules. {_SIMULATION_ONLY}"


def _estimate(plays: pd.DataFrame, error: float | None) -> dict[str, float | None]:
    """Only sets of players who never met are independent."""
    mean = float(plays["share"].mean())
    sums = (plays["share"] - mean).groupby(plays["cluster"]).sum().to_numpy()
    if len(sums) < 2:
        return {"mean": mean, "low": None, "high": None, "design_error": error}
    chance = float(np.linalg.norm(sums)) / len(plays) * math.sqrt(len(sums) / (len(sums) - 1))
    half = _Z * math.hypot(chance, error or 0)
    return {"mean": mean, "low": max(0, mean - half), "high": min(1, mean + half), "design_error": error}


def _nearest(weights: Weights, game: Game, kind: str) -> list[dict[str, Any]]:
    real = [(type(game).check(one.design), one) for one in weights.treatments if kind in one.means]
    ours = game.design_numbers()
    real.sort(key=lambda pair: _distance(ours, pair[0].design_numbers(), weights.ranges))
    return [
        {"name": one.name, "differs": differences([dict(design)], game), "people": one.people, "mean": one.means[kind]}
        for design, one in real[:_NEAREST]
    ]


def _distance(ours: Mapping[str, float], theirs: Mapping[str, float], ranges: Mapping[str, Sequence[float]]) -> float:
    """Each number counts by its share of the real range, and one that only one design has counts in full."""
    spans = {name: high - low for name, (low, high) in ranges.items() if high > low}
    gaps = ((ours[name] - theirs[name]) / spans[name] for name in ours if name in theirs and name in spans)
    return sum(gap**2 for gap in gaps) + len(ours.keys() ^ theirs.keys())


def _compared(basis: Basis, game: Game, kind: str) -> list[dict[str, Any]]:
    """The people with whom the run is compared, or else those who gave its rates."""
    experiment = (basis.setup.calibration | basis.setup.comparison).get(kind)
    # A decision with no measures depends on what was put to people, so their mean says nothing about the players'.
    if not (experiment and experiment.summary.measures):
        return []
    means, counts = np.array(list(experiment.summary.by_round.values())).T
    people = max(len(one.sample) for one in experiment.summary.measures.values())
    differs, mean = differences_from(experiment, game), float(np.average(means, weights=counts))
    return [{"name": experiment.source, "differs": differs, "people": people, "mean": mean}]
