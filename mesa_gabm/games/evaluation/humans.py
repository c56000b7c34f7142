"""Each population beside real people whom its rates never saw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.games.evaluation.distances import distances, intervals
from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.humans import Experiment
from mesa_gabm.games.humans.experiments import differences
from mesa_gabm.games.humans.setup import published_bargaining
from mesa_gabm.games.humans.summary import Measure, Summary, per_person, percent
from mesa_gabm.games.rules import Bargaining, Game

HUMANS, BASELINE = "humans", "puppeteered baseline"


def against_humans(
    game: Game, plays: pd.DataFrame, baseline: pd.DataFrame, experiments: Mapping[str, Experiment]
) -> dict[str, Any]:
    """For each kind of decision, distances on a scale from 0 to 100, and mean shares by state and round."""
    tables = by_population(game, plays) | {BASELINE: by_population(game, baseline)["puppeteered"]}
    found = {}
    for kind, experiment in experiments.items():
        summaries = {HUMANS: experiment.summary} | {name: Summary.of(own, kind) for name, own in tables.items()}
        people = {name: per_person(own, kind) for name, own in tables.items()}
        found[kind] = {
            "source": experiment.source,
            "split": experiment.split,
            "extrapolation": differences(experiment.designs, game),
            "measures": {
                name: {HUMANS: _describe(measure.sample)}
                | {population: _score(own[name], name, measure) for population, own in people.items() if name in own}
                for name, measure in experiment.summary.measures.items()
            },
            "by_state": {name: summary.model_dump(mode="json")["by_state"] for name, summary in summaries.items()},
            "by_round": {name: summary.model_dump(mode="json")["by_round"] for name, summary in summaries.items()},
        }
    return {"decisions": found, "published": _bargaining(game, tables) if isinstance(game, Bargaining) else None}


def _describe(sample: np.ndarray) -> dict[str, Any]:
    return {
        "people": len(sample),
        "mean": float(sample.mean()),
        "histogram": np.histogram(sample, 11, (-5, 105))[0].tolist(),
    }


def _score(people: pd.DataFrame, name: str, humans: Measure) -> dict[str, Any]:
    samples = humans.sample, percent(people["share"]).astype(float)
    scores: dict[str, Any] = {**distances(*samples, 100), "floor": humans.floor(len(people)), "intervals": {}}
    # Shipped tables keep no groups, which only first actions can do without: nobody had met by then.
    if theirs := humans.cluster_of or (range(len(samples[0])) if name == "first" else None):
        scores["intervals"] = intervals(samples, [-1 - np.array(theirs), people["cluster"].to_numpy()], 100)
    return _describe(samples[1]) | scores


def _bargaining(game: Bargaining, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    published = published_bargaining()
    figures = {HUMANS: published["figures"]}
    for name, plays in tables.items():
        opening, responses = plays[plays["round"] == 1], plays[plays["kind"] == "response"]
        offers = opening["share"][opening["kind"] == "offer"]
        ends = responses[(responses["action"] == 1) | (responses["round"] == game.stages)]
        means = {
            "opening_offer": offers.mean(),
            "even_openings": (offers == 0.5).mean(),
            "openings_accepted": opening["action"][opening["kind"] == "response"].mean(),
            "no_agreement": 1 - ends["action"].mean(),
        }
        figures[name] = {measure: None if pd.isna(mean) else float(mean) for measure, mean in means.items()}
    return {
        "note": "Bargaining has published aggregates only. No individual human data is shipped.",
        "source": published["source"],
        "extrapolation": differences([published["design"]], game),
        "figures": figures,
    }
