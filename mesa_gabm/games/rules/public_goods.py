"""The linear public goods game, in fixed groups."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from mesa_gabm.games.rules.game import around, band
from mesa_gabm.games.rules.limits import MOST_PLAYERS, MOST_ROUNDS
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Move, State
from mesa_gabm.games.rules.simultaneous import SimultaneousGame, recent


class PublicGoods(SimultaneousGame):
    """Each keeps what they do not contribute, and gets `marginal_return` of everything contributed."""

    roles: ClassVar = {"player": "contribution"}
    human_table = "public-goods"
    other_names: ClassVar = {"marginal_return": ("mpcr", "marginal per capita return")}
    complexity = 5
    scale = "endowment"
    endowment: int = Field(10, ge=1, le=1000)
    group_size: int = Field(4, ge=2, le=MOST_PLAYERS)
    marginal_return: float = Field(0.4, ge=0, le=1000)
    rounds: int = Field(10, ge=1, le=MOST_ROUNDS)

    def largest(self, kind: str) -> int:
        return self.endowment

    def payoffs(self, actions: Sequence[float]) -> list[float]:
        returned = self.marginal_return * sum(actions)
        return [self.endowment - own + returned for own in actions]

    def state(self, move: Move) -> State:
        if not move.history:
            return ("first",)
        own, others = (amount / self.endowment for amount in move.history[-1])
        phase = "last round" if move.round >= self.rounds else f"third {band((move.round - 1) / self.rounds, 3)}"
        return "later", f"own {band(own, 4)}", f"others {band(others, 3)}", phase

    def prompt(self, move: Move, memory: int) -> str:
        lines = [
            f"You are in a group of {self.group_size} people for {self.rounds} rounds, and your points are paid in "
            f"money. In each round everyone gets {self.endowment} points, and puts any number of them into a common "
            f"project. You keep the rest. For each point in the project, every member gets {self.marginal_return:g} "
            f"points.\n\nThis is round {move.round}.",
            *(
                f"{when}, you put in {own:g} and the others {others:.3g} on average."
                for when, own, others in recent(move, memory)
            ),
            f"How many points do you put in? Answer with a number from 0 to {self.endowment}.",
        ]
        return "\n".join(lines)

    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        # As the end nears, a rational player weighs what each point costs them.
        selfishness = mind.rationality * max(0, 1 - self.marginal_return) * (move.round - 1) / self.rounds
        return around(mind.reciprocal_share * (1 - selfishness), mind.noise, self.endowment)
