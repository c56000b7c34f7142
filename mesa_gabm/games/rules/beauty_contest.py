"""The beauty contest: guess a fraction of the mean guess."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from mesa_gabm.games.rules.game import around, band
from mesa_gabm.games.rules.limits import MOST_PLAYERS, MOST_ROUNDS
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Move, State
from mesa_gabm.games.rules.simultaneous import SimultaneousGame, recent


class BeautyContest(SimultaneousGame):
    """Those nearest to `p` times the mean share a prize of 1."""

    roles: ClassVar = {"player": "guess"}
    human_table = "beauty-contest"
    complexity = 8
    p: float = Field(0.67, gt=0, le=100)
    group_size: int = Field(12, ge=2, le=MOST_PLAYERS)
    rounds: int = Field(4, ge=1, le=MOST_ROUNDS)

    def largest(self, kind: str) -> int:
        return 100

    def seen(self, own: float, total: float, players: int) -> float:
        return total / players

    def payoffs(self, actions: Sequence[float]) -> list[float]:
        misses = np.abs(np.subtract(actions, self.p * np.mean(actions)))
        winners = np.isclose(misses, misses.min())
        return (winners / winners.sum()).tolist()

    def state(self, move: Move) -> State:
        if not move.history:
            return ("first",)
        mean = move.history[-1][1] / 100
        return "later", f"mean in quarter {band(mean, 4)}", f"in twentieth {band(mean, 20)}"

    def stand_in(self, move: Move) -> tuple[State, float] | None:
        """People reason from the last mean as they first reasoned from 50."""
        return (("first",), move.history[-1][1] / 50) if move.history else None

    def prompt(self, move: Move, memory: int) -> str:
        lines = [
            f"You and {self.group_size - 1} other people each pick a number from 0 to 100. Whoever comes nearest to "
            f"{self.p:.2f} times the average of all the numbers wins a prize in money.\n",
            *(
                f"{when}, you picked {own:g} and the average was {mean:.1f}."
                for when, own, mean in recent(move, memory)
            ),
            "Which number do you pick? Answer with a number from 0 to 100.",
        ]
        return "\n".join(lines)

    def prior_belief(self, mind: Mind) -> float:
        return 0.5

    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        # Level-k reasoning from the expected mean, for k from 0 to 3. The error is relative to the guess.
        guess = mind.belief * self.p ** round(3 * mind.rationality)
        return around(guess, guess * mind.noise, 100)
