"""The numbers that a study compares."""

from collections.abc import Sequence

import pandas as pd

from mesa_gabm.core.tables import number_or_none
from mesa_gabm.games.evaluation.distances import distances
from mesa_gabm.games.evaluation.paper import behaviour
from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.rules import Game


def outcomes_of(games: Sequence[Game], plays: pd.DataFrame, populations: Sequence[str]) -> dict[str, float | None]:
    """For each game and population, the mean action of each kind, the mean payoff, and the fidelity to the first."""
    outcomes: dict[str, float | None] = {}
    for game in games:
        tables = by_population(game, plays)
        for population in populations:
            own = tables.get(population, pd.DataFrame(columns=["kind", "action", "payoff"]))
            means = {kind: own["action"][own["kind"] == kind].mean() for kind in game.kinds}
            for name, mean in (means | {"payoff": own["payoff"].mean()}).items():
                outcomes[f"{game.name} {population} {name}"] = number_or_none(mean)
        values = {name: behaviour(game, own)["value"].to_numpy() for name, own in tables.items()}
        for population in populations[1:]:
            sides = [values.get(name, ()) for name in (populations[0], population)]
            found = distances(sides[0], sides[1], game.largest(game.kinds[0])) if all(map(len, sides)) else {}
            outcomes[f"{game.name} {population} fidelity"] = found.get("fidelity")
    return outcomes
