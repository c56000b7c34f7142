"""Games in which one player offers part of a pie, and the other takes it or leaves it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtr

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules.game import ROUND, Game, either
from mesa_gabm.games.rules.limits import ENOUGH_ANSWERS
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Move, Seat, State
from mesa_gabm.turns import Turn


class OfferGame(Game):
    roles: ClassVar = {"proposer": "offer", "responder": "response"}
    scale = "pie"
    human_table = "ultimatum"
    pie: int = Field(100, ge=2, le=1000)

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

    def with_kinds(self, answers: pd.DataFrame, notes: Counter[str]) -> pd.DataFrame:
        """A responder who saw an offer gives a `response`, and one who did not a `threshold`."""
        if "role" not in answers:
            answers = answers.assign(role=np.where(answers["offer"].notna(), "responder", "proposer"))
        table = super().with_kinds(answers, notes)
        responds = (table["kind"] != "offer").to_numpy()
        if table["offer"][responds].isna().all() and not table["action"][responds].isin([0, 1]).all():
            return table.assign(kind=table["kind"].mask(responds, "threshold"))
        made = table[~responds].drop_duplicates(ROUND, keep=False).set_index(ROUND)["action"]
        seen = table["offer"].where(
            table["offer"].notna(), made.reindex(pd.MultiIndex.from_frame(table[ROUND])).to_numpy()
        )
        table = table.assign(kind=table["kind"].mask(responds, "response"), offer=seen.where(responds))
        blind = responds & ~(table["offer"] >= 0)
        notes["responses to an unknown offer left out"] += int(blind.sum())
        return table[~blind]

    def check_answers(self, plays: pd.DataFrame, stated: Collection[str], given: Collection[str]) -> None:
        responses, offers = plays[plays["kind"] == "response"], plays["action"][plays["kind"] == "offer"]
        if "pie" not in {*stated, *given} and len(offers) >= ENOUGH_ANSWERS / 3 and offers.median() > 0.65 * self.pie:
            raise InputError(
                f"the median offer is {offers.median():g} of a pie taken to be {self.pie}. "
                "Set pie to the experiment's, and give offers as the responder's part."
            )
        varies = len(responses) >= ENOUGH_ANSWERS and responses[["action", "offer"]].nunique().min() > 1
        if varies and responses["action"].corr(responses["offer"]) < -0.3:
            raise InputError(
                "larger offers are accepted less often. Accept must be 1, and the offer the responder's part."
            )

    def measures(self, kind: str) -> Collection[str]:
        """A response depends on the offer, and a later offer on the earlier ones."""
        return {"offer": ("first",), "response": ()}.get(kind, super().measures(kind))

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
