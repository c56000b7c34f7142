"""Refusing data that is legal, but that far more likely means something else."""

from collections.abc import Collection

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game
from mesa_gabm.games.rules.limits import ENOUGH_ANSWERS


def check_plausible(plays: pd.DataFrame, game: Game, columns: Collection[str], given: Collection[str]) -> None:
    """`columns` are the parameters that the data states, and `given` those that the user does."""
    if game.scale and game.scale not in columns:
        largest = getattr(game, game.scale)
        on_scale = plays["kind"].map(game.largest) == largest
        amounts = plays["action"].where(on_scale, plays["offer"]).dropna()
        if len(amounts) >= ENOUGH_ANSWERS and 0 < 5 * amounts.max() <= largest:
            raise InputError(
                f"no amount is above {amounts.max():g}, though {game.scale} is {largest}. "
                f"Give the experiment's in a column named {game.scale}."
            )
    game.check_answers(plays, columns, given)
