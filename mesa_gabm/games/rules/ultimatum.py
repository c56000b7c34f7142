"""The ultimatum game, played once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from mesa_gabm.games.rules.game import around
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Match, Move, Play
from mesa_gabm.games.rules.offers import OfferGame
from mesa_gabm.turns import Turn, together


class Ultimatum(OfferGame):
    """With `strategy_method`, both players make an offer and name the least that they would accept."""

    complexity = 3
    pie: int = Field(10, ge=2, le=1000)
    strategy_method: bool = False

    @property
    def roles(self) -> Mapping[str, str]:  # type: ignore[override]
        return {"proposer": "offer", "responder": "threshold" if self.strategy_method else "response"}

    def play(self, match: Match, round: int) -> Turn[list[Play]]:
        first, second = match.seats
        if not self.strategy_method:
            offer, accepted = yield from self._exchange(first, second, round, None)
            return [
                Play(first, "proposer", offer, accepted * (self.pie - offer)),
                Play(second, "responder", accepted, accepted * offer, offer),
            ]
        plays = []
        for proposer, responder in [(first, second), (second, first)]:
            offer, least = yield from together([proposer.act(Move("offer")), responder.act(Move("threshold"))])
            plays.append(Play(proposer, "proposer", offer, (offer >= least) * (self.pie - offer)))
            plays.append(Play(responder, "responder", least, (offer >= least) * offer))
        return plays

    def prompt(self, move: Move, memory: int) -> str:
        rules = (
            f"You and a stranger split {self.pie} points, which are paid in money. One of you offers the other a part. "
            "If the offer is accepted, the points are split that way. If it is rejected, both get nothing."
        )
        least = f"What is the smallest offer that you would accept? Answer with a number from 0 to {self.pie}."
        return f"{rules}\n\n{least if move.kind == 'threshold' else self._question(move)}"

    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        if move.kind == "response":
            return self._response(move, mind.least_share, mind)
        return around(self._fair_offer(mind) if move.kind == "offer" else mind.least_share, mind.noise, self.pie)

    def evident(self, plays: pd.DataFrame) -> dict[str, Any]:
        answers = set(plays["kind"]) - {"offer"}
        return {"strategy_method": "threshold" in answers} if answers else {}
