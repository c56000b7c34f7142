"""The iterated prisoner's dilemma."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules.game import MATCH, either
from mesa_gabm.games.rules.limits import MOST_CONTINUATION, MOST_MATCHES, MOST_PLAYERS, MOST_POINTS, MOST_ROUNDS
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Move, State
from mesa_gabm.games.rules.simultaneous import SimultaneousGame, recent
from mesa_gabm.turns import KeyedRandom

_DID = ("defected", "cooperated")
_AFTER = ("after both defected", "after one defected", "after both cooperated")
# Features are 0 at a middling design, since one that is left out is 0 too and must lie within their range.
_MIDDLING_TRUST, _MIDDLING_ROUNDS = 0.3, 4
_Points = Annotated[float, Field(ge=-MOST_POINTS, le=MOST_POINTS)]


class PrisonersDilemma(SimultaneousGame):
    """Matches last `rounds`, or with `continuation` go on by chance. Partners change between matches.

    With the chance `error_rate` a move comes out flipped. Players recall what they intended and what they saw.
    """

    roles: ClassVar = {"player": "cooperation"}
    replaces: ClassVar = {"continuation": "rounds"}
    incidental = ("matches",)
    human_table = "prisoners-dilemma"
    traces_cooperation = True
    complexity = 2
    reward: _Points = 3
    sucker: _Points = 0
    temptation: _Points = 5
    punishment: _Points = 1
    rounds: int = Field(20, ge=1, le=MOST_ROUNDS)
    continuation: float | None = Field(None, ge=0, le=MOST_CONTINUATION)
    error_rate: float = Field(0, ge=0, le=1)
    matches: int = Field(1, ge=1, le=MOST_MATCHES)
    session_size: int = Field(16, ge=2, le=MOST_PLAYERS, multiple_of=2)

    @property
    def session(self) -> tuple[int, int]:
        return self.session_size if self.matches > 1 else 2, self.matches

    def check_sense(self) -> None:
        payoffs = self.temptation, self.reward, self.punishment, self.sucker
        if not self.temptation > self.reward > self.punishment > self.sucker:
            raise InputError(f"A dilemma needs temptation > reward > punishment > sucker, and they are {payoffs}.")

    def largest(self, kind: str) -> int:
        return 1

    def labels(self, kind: str) -> Sequence[str]:
        return "defect", "cooperate"

    @property
    def expected_rounds(self) -> float:
        return self.rounds if self.continuation is None else 1 / (1 - self.continuation)

    def goes_on(self, round: int, noise: KeyedRandom) -> bool:
        return round < self.rounds if self.continuation is None else noise.uniform() < self.continuation

    def carried_out(self, actions: Sequence[int], round: int, noise: KeyedRandom) -> Sequence[int]:
        if not self.error_rate:
            return actions
        return [action ^ (noise.at(round, seat).uniform() < self.error_rate) for seat, action in enumerate(actions)]

    def carried_out_in(self, plays: pd.DataFrame) -> pd.Series:
        if not (self.error_rate and "payoff" in plays):
            return plays["action"]
        by_payoff = {self.reward: 1, self.sucker: 1, self.temptation: 0, self.punishment: 0}
        return plays["payoff"].map(by_payoff).fillna(plays["action"])

    def payoffs(self, actions: Sequence[float]) -> list[float]:
        table = [[self.punishment, self.temptation], [self.sucker, self.reward]]
        return [table[int(own)][int(other)] for own, other in (actions, actions[::-1])]

    def state(self, move: Move) -> State:
        last = move.history[-1] if move.history else move.last_opening
        stage = "later" if move.history else "opening"
        return (
            (stage, "first match") if last is None else (stage, f"I {_DID[int(last[0])]}", f"they {_DID[int(last[1])]}")
        )

    @property
    def stakes(self) -> tuple[float, float]:
        """The gain from defecting on a cooperator and the loss from being that one, over reward less punishment."""
        surplus = self.reward - self.punishment
        return (self.temptation - self.reward) / surplus, (self.punishment - self.sucker) / surplus

    @property
    def trust_needed(self) -> float:
        """How likely a partner must be to cooperate until betrayed, for that to pay as well as always defecting."""
        gain, loss = self.stakes
        return loss / (loss + max(0.0, self.expected_rounds - 1 - gain))

    def features(self, move: Move) -> Mapping[str, Any]:
        """Each counts toward cooperating, and has a weight of its own for each situation."""
        # Above a half, defecting is the safer strategy, and it matters little by how much.
        trust = min(self.trust_needed, 0.5) - _MIDDLING_TRUST
        design = {"base": 1.0, "trust needed": trust, "length": math.log(self.expected_rounds / _MIDDLING_ROUNDS)}
        left = max(1, self.expected_rounds - move.round + 1)
        end = {} if self.continuation else {"known end": 1.0, "nearness of the end": 1 / left}
        if move.history:
            own, other = map(int, move.history[-1])
            course = {"round": math.log(move.round / _MIDDLING_ROUNDS)}
            course |= end | {"last round": left == 1} if end else {}
            parts = [
                (_AFTER[own + other], design),
                (_AFTER[2] if own and other else "after a defection", course),
                (f"after I {_DID[own]} and they {_DID[other]}", {"base": 1.0, "error rate": self.error_rate}),
            ]
        elif self.matches == 1:
            # A lone match stands for a typical one of an experiment, in which most people have played before.
            parts = [("opening", design), ("opening a typical match", design | end | {"error rate": self.error_rate})]
        else:
            parts = [("opening", design), ("opening a later match", design if move.last_opening else {})]
        return {f"{when}: {name}": (0.0, float(number)) for when, part in parts for name, number in part.items()}

    def feature_key(self, move: Move) -> Hashable:
        return move.round, move.history[-1:], move.last_opening is None

    def design_numbers(self) -> Mapping[str, float]:
        """Payoffs count by their ratios alone, so that their unit makes no difference."""
        gain, loss = self.stakes
        length = {"rounds": self.rounds} if self.continuation is None else {"continuation": self.continuation}
        return length | {
            "error_rate": self.error_rate,
            "(temptation - reward) / (reward - punishment)": round(gain, 6),
            "(punishment - sucker) / (reward - punishment)": round(loss, 6),
        }

    def prompt(self, move: Move, memory: int) -> str:
        length = f"The match has {self.rounds} rounds."
        if self.continuation is not None:
            length = f"After each round, the match goes on with a chance of {100 * self.continuation:g}%."
        errors = (
            f" With a chance of {100 * self.error_rate:g}%, a choice comes out as its opposite. Points follow what "
            "comes out, and neither of you sees what the other meant to do."
        )
        lines = [
            "You play a match against another person, for points that are paid in money. In each round you both "
            f"choose to cooperate or to defect. If both cooperate, each gets {self.reward:g}. If both defect, each "
            f"gets {self.punishment:g}. If only one defects, that one gets {self.temptation:g} and the other "
            f"{self.sucker:g}. {length}{errors if self.error_rate else ''}\n"
        ]
        if move.last_opening:
            own, other = (_DID[int(action)] for action in move.last_opening)
            lines.append(f"Your last match was with someone else. At its start you {own} and they {other}.")
        if not move.history or self.continuation is None:
            lines.append(f"This is round {move.round}.")
        lines += [
            f"{when}, you {_DID[int(own)]} and they {_DID[int(other)]}." for when, own, other in recent(move, memory)
        ]
        return "\n".join([*lines, "What do you do now? Answer with one word: cooperate or defect."])

    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        # With the chance `noise`, the player tosses a coin.
        return either((1 - mind.noise) * mind.reciprocal_share + mind.noise / 2)

    def check_answers(self, plays: pd.DataFrame, stated: Collection[str], given: Collection[str]) -> None:
        if self.continuation is None and "rounds" not in {*stated, *given}:
            lengths = plays.groupby(MATCH)["round"].max()
            if lengths.median() < 0.6 * lengths.max():
                raise InputError(
                    "matches differ widely in length. If they ended by chance, give continuation, or else rounds."
                )

    def evident(self, plays: pd.DataFrame) -> dict[str, Any]:
        length = super().evident(plays) if self.continuation is None else {}
        return length | {"matches": int(plays.groupby("subject")["match"].nunique().median())}
