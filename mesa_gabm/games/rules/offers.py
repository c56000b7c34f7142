"""Games in which one player offers part of a pie, and the other takes it or leaves it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtr

from mesa_gabm.games.rules.game import Game, Move, Seat, State, either
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.turns import Turn


class OfferGame(Game):
    scale = "pie"
    pie: int = Field(100, ge=2, le=1000)

    @property
    def kinds(self) -> tuple[str, ...]:
        return "offer", "response"

    def largest(self, kind: str) -> int:
        return 1 if kind == "response" else self.pie

    def labels(self, kind: str) -> Sequence[str]:
        return ("reject", "accept") if kind == "response" else super().labels(kind)

    def state(self, move: Move) -> State:
        if move.kind != "response":
            return ()
        # Offers of half or more are one state, and so are those under a tenth: few experiments go further.
        twentieths = min(10, max(1, int(20 * (move.offer or 0) / self.pie + 1e-9)))
        return f"{min(2, twentieths // 4) * 20}% or more", f"about {5 * twentieths:02}%"

    def moves(self, plays: pd.DataFrame) -> Iterator[tuple[int, Move]]:
        offers = plays[plays["kind"] == "offer"].set_index(["session", "match", "group", "round"])["action"].to_dict()
        for position, row in enumerate(plays.itertuples()):
            earlier = offers.get((row.session, row.match, row.group, row.round - 1))
            yield position, Move(row.kind, row.round, offer=row.offer if row.kind == "response" else earlier)

    def prior_belief(self, mind: Mind) -> float:
        """Here the belief is the least share that the other accepts."""
        return mind.least_share

    def _exchange(self, proposer: Seat, responder: Seat, round: int, refused: float | None) -> Turn[tuple[int, int]]:
        offer = yield from proposer.act(Move("offer", round, offer=refused))
        accepted = yield from responder.act(Move("response", round, offer=offer))
        if proposer.mind and not accepted:
            proposer.mind.observe(max(proposer.mind.belief, offer / self.pie))
        return offer, accepted

    def _fair_offer(self, mind: Mind) -> float:
        """Between the least that the other is believed to accept and an even split, by fairness."""
        return mind.fairness / 2 + (1 - mind.fairness) * mind.belief

    def _response(self, move: Move, least_share: float, mind: Mind) -> np.ndarray:
        return either(float(ndtr(((move.offer or 0) / self.pie - least_share) / mind.noise)))

    def _question(self, move: Move) -> str:
        if move.kind == "offer":
            return f"How many points do you offer the other player? Answer with a number from 0 to {self.pie}."
        offered = f"The other player offers you {move.offer:g} of the {self.pie} points."
        return f"{offered} Do you accept? Answer with one word: accept or reject."
