"""Each population beside real people whom its rates never saw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.core.tables import number_or_none
from mesa_gabm.games.evaluation.distances import distances, intervals
from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.humans import Experiment, Setup
from mesa_gabm.games.humans.experiments import differences
from mesa_gabm.games.humans.summary import Measure, Summary, by_tenths, per_person, percent
from mesa_gabm.games.humans.tables import differences_from, published_figures
from mesa_gabm.games.players.populations import BASELINE, HUMANS
from mesa_gabm.games.rules import Game


def against_humans(
    game: Game, plays: pd.DataFrame, baseline: pd.DataFrame, experiments: Mapping[str, Experiment]
) -> dict[str, Any]:
    """For each kind of decision, distances on a scale from 0 to 100, and mean shares by state and round."""
    tables = by_population(game, plays) | by_population(game, baseline.assign(population=BASELINE))
    found = {}
    for kind, experiment in experiments.items():
        summaries = {HUMANS: experiment.summary} | {name: Summary.of(game, own, kind) for name, own in tables.items()}
        people = {name: per_person(game, own, kind) for name, own in tables.items()}
        found[kind] = {
            "source": experiment.source,
            "split": experiment.split,
            "extrapolation": differences_from(experiment, game),
            "measures": {
                name: {HUMANS: _describe(measure.sample)}
                | {population: _score(own[name], name, measure) for population, own in people.items() if name in own}
                for name, measure in experiment.summary.measures.items()
            },
            "by_state": {name: summary.model_dump(mode="json")["by_state"] for name, summary in summaries.items()},
            "by_round": {name: summary.model_dump(mode="json")["by_round"] for name, summary in summaries.items()},
        }
    return {"decisions": found, "published": _published(game, tables)}


def caveats(setup: Setup) -> dict[str, list[str]]:
    """What a game lacks in human data, under `caveats`. Nothing if it lacks none."""
    stated = [kind for kind in setup.game.kinds if kind not in {*setup.calibration, *setup.targets.lacking}]
    found = [f"Before any weights, the rates for {kind} are the game's and come from no human data." for kind in stated]
    if not (setup.comparison or setup.game.published):
        found.append("There are no humans to compare with.")
    return {"caveats": found} if found else {}


def _describe(sample: np.ndarray) -> dict[str, Any]:
    return {
        "people": len(sample),
        "mean": float(sample.mean()),
        "histogram": by_tenths(sample),
    }


def _score(people: pd.DataFrame, name: str, humans: Measure) -> dict[str, Any]:
    samples = humans.sample, percent(people["share"]).astype(float)
    scores: dict[str, Any] = {**distances(*samples, 100), "floor": humans.floor(len(people)), "intervals": {}}
    # Shipped tables keep no groups, which only first actions can do without: nobody had met by then.
    if theirs := humans.cluster_of or (range(len(samples[0])) if name == "first" else None):
        scores["intervals"] = intervals(samples, [-1 - np.array(theirs), people["cluster"].to_numpy()], 100)
    return _describe(samples[1]) | scores


def _published(game: Game, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any] | None:
    if not (published := published_figures(game)):
        return None
    figures = {HUMANS: published["figures"]}
    for name, plays in tables.items():
        figures[name] = {measure: number_or_none(mean) for measure, mean in game.aggregates(plays).items()}
    return {
        "note": f"{game.name.capitalize()} has published aggregates only. No individual human data is shipped.",
        "source": published["source"],
        "extrapolation": differences([published["design"]], game),
        "figures": figures,
    }
