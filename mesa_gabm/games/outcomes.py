"""The numbers that a study compares."""

from collections.abc import Sequence

import pandas as pd

from mesa_gabm.games.evaluation.distances import distances
from mesa_gabm.games.evaluation.paper import behaviour
from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.rules import Game


def outcomes_of(games: Sequence[Game], plays: pd.DataFrame, populations: Sequence[str]) -> dict[str, float | None]:
    """For each game and population, the mean action of each kind, the mean payoff, and the fidelity to the first."""
    outcomes: dict[str, float | None] = {}
    for game in games:
        for population in populations:
            own = plays[(plays["game"] == game.name) & (plays["population"] == population)]
            kinds = (own["role"] == "responder").map({False: game.kinds[0], True: game.kinds[-1]})
            means = {kind: own["action"][kinds == kind].mean() for kind in game.kinds} | {
                "payoff": own["payoff"].mean()
            }
            for name, mean in means.items():
                outcomes[f"{game.name} {population} {name}"] = None if pd.isna(mean) else float(mean)
        values = {name: behaviour(game, own)["value"].to_numpy() for name, own in by_population(game, plays).items()}
        for population in populations[1:]:
            sides = [values.get(name, ()) for name in (populations[0], population)]
            found = distances(sides[0], sides[1], game.largest(game.kinds[0])) if all(map(len, sides)) else {}
            outcomes[f"{game.name} {population} fidelity"] = found.get("fidelity")
    return outcomes
