"""Refusing data that is legal, but that far more likely means something else."""

from collections.abc import Collection

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game, PrisonersDilemma

# With fewer answers, an odd pattern may be chance.
_ENOUGH = 30


def check_plausible(plays: pd.DataFrame, game: Game, columns: Collection[str], given: Collection[str]) -> None:
    """`columns` are the parameters that the data states, and `given` those that the user does."""
    responses, offers = plays[plays["kind"] == "response"], plays["action"][plays["kind"] == "offer"]
    amounts = pd.concat([plays["action"][plays["kind"] != "response"], responses["offer"]])
    if game.scale and game.scale not in columns:
        largest = getattr(game, game.scale)
        if len(amounts) >= _ENOUGH and 0 < 5 * amounts.max() <= largest:
            raise InputError(
                f"no amount is above {amounts.max():g}, though {game.scale} is {largest}. "
                f"Give the experiment's in a column named {game.scale}."
            )
        if game.scale not in given and len(offers) >= _ENOUGH / 3 and offers.median() > 0.65 * largest:
            raise InputError(
                f"the median offer is {offers.median():g} of a pie taken to be {largest}. Set pie to the experiment's, "
                "and give offers as the responder's part."
            )
    varies = len(responses) >= _ENOUGH and responses[["action", "offer"]].nunique().min() > 1
    if varies and responses["action"].corr(responses["offer"]) < -0.3:
        raise InputError("larger offers are accepted less often. Accept must be 1, and the offer the responder's part.")
    if isinstance(game, PrisonersDilemma) and game.continuation is None and "rounds" not in {*columns, *given}:
        lengths = plays.groupby(["session", "match", "group"])["round"].max()
        if lengths.median() < 0.6 * lengths.max():
            raise InputError(
                "matches differ widely in length. If they ended by chance, give continuation, or else rounds."
            )
