"""A run's plays in the form that human plays have, so that one piece of code measures both."""

import pandas as pd

from mesa_gabm.games.humans.summary import situated
from mesa_gabm.games.rules import Game


def by_population(game: Game, plays: pd.DataFrame) -> dict[str, pd.DataFrame]:
    own = plays[plays["game"] == game.name].rename(columns={"player": "subject"})
    if own.empty:
        return {}
    plays = situated(game, own.assign(kind=own["role"].map(game.roles)))
    return dict(list(plays.groupby("population", sort=False)))
