"""Alternating-offers bargaining."""

import numpy as np
import pandas as pd
from pydantic import Field

from mesa_gabm.games.rules.game import around
from mesa_gabm.games.rules.limits import MOST_POINTS, MOST_STAGES
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Match, Move, Play, State
from mesa_gabm.games.rules.offers import OfferGame
from mesa_gabm.turns import KeyedRandom, Turn


class Bargaining(OfferGame):
    """Points lose value by each player's discount factor with every stage after the first.

    `delta` is the opening player's, and the other's too unless `second_delta` is given. If the last
    stage's offer is rejected, each gets `disagreement`, discounted like that stage's points.
    """

    published = "bargaining"
    complexity = 13
    delta: float = Field(0.9, gt=0, le=1)
    second_delta: float | None = Field(None, gt=0, le=1)
    # So many that, as in Rubinstein's game, it hardly matters who has the last word.
    stages: int = Field(50, ge=1, le=MOST_STAGES)
    disagreement: float = Field(0, ge=0, le=MOST_POINTS)

    def discounts(self, stage: int) -> tuple[float, float]:
        """The discount factors of that stage's proposer and responder."""
        first, second = self.delta, self.second_delta or self.delta
        return (first, second) if stage % 2 else (second, first)

    def equilibrium_offer(self, stage: int) -> float:
        """What leaves the responder indifferent, by backward induction."""
        offer = self.disagreement
        for earlier in range(self.stages - 1, stage - 1, -1):
            offer = self.discounts(earlier)[1] * (self.pie - offer)
        return offer

    @property
    def expected_rounds(self) -> float:
        """Nearly all pairs agree within a few stages, however many they may use."""
        return min(self.stages, 5)

    def goes_on(self, round: int, noise: KeyedRandom) -> bool:
        return round < self.stages

    def play(self, match: Match, round: int) -> Turn[list[Play]]:
        proposer, responder = match.seats if round % 2 else match.seats[::-1]
        offer, accepted = yield from self._exchange(proposer, responder, round, match.refused)
        match.settled, match.refused = bool(accepted), offer
        amounts = (self.pie - offer, offer) if accepted else (self.disagreement * (round == self.stages),) * 2
        kept, given = (
            amount * delta ** (round - 1) for amount, delta in zip(amounts, self.discounts(round), strict=True)
        )
        return [Play(proposer, "proposer", offer, kept), Play(responder, "responder", accepted, given, offer)]

    def state(self, move: Move) -> State:
        return *super().state(move), "opening" if move.round == 1 else "later"

    def prompt(self, move: Move, memory: int) -> str:
        own, other = self.discounts(move.round if move.kind == "offer" else move.round + 1)
        lines = [
            f"You and a stranger split {self.pie} points, which are paid in money. You take turns to offer the other a "
            f"part, for up to {self.stages} stages. An accepted offer ends the game. If the last offer is rejected, "
            f"each gets {self.disagreement:g}. With every new stage, your points keep {100 * own:g}% of their value, "
            f"and the other player's keep {100 * other:g}%.\n\nThis is stage {move.round}."
        ]
        if move.kind == "offer" and move.offer is not None:
            lines.append(f"You have just rejected an offer of {move.offer:g}.")
        return "\n".join([*lines, self._question(move)])

    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        # Between the equilibrium and the ultimatum game's habits, by rationality.
        rational = mind.rationality * self.equilibrium_offer(move.round) / self.pie
        if move.kind == "response":
            return self._response(move, rational + (1 - mind.rationality) * mind.least_share, mind)
        return around(rational + (1 - mind.rationality) * self._fair_offer(mind), mind.noise, self.pie)

    def behaviour(self, shares: pd.Series) -> pd.Series:
        """The paper measures the opening demand, and not the offer."""
        return 1 - shares

    def aggregates(self, plays: pd.DataFrame) -> dict[str, float]:
        opening, responses = plays[plays["round"] == 1], plays[plays["kind"] == "response"]
        offers = opening["share"][opening["kind"] == "offer"]
        ends = responses[(responses["action"] == 1) | (responses["round"] == self.stages)]
        return {
            "opening_offer": offers.mean(),
            "even_openings": (offers == 0.5).mean(),
            "openings_accepted": opening["action"][opening["kind"] == "response"].mean(),
            "no_agreement": 1 - ends["action"].mean(),
        }
