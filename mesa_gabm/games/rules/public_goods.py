"""The linear public goods game, in fixed groups, with punishment and reward if they are priced."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cache
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules.game import around, band, either
from mesa_gabm.games.rules.limits import MOST_PLAYERS, MOST_POINTS, MOST_ROUNDS
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Match, Move, Play, State
from mesa_gabm.games.rules.sanctions import (
    LEVELS,
    MOST_UNITS,
    PUNISHMENT,
    REWARD,
    SANCTION_TYPES,
    Received,
    Sanction,
    sanction_stage,
    sanctions_of,
)
from mesa_gabm.games.rules.simultaneous import SimultaneousGame, recent
from mesa_gabm.turns import Turn

CONTRIBUTION = "contribution"
_ALL_OR_NOTHING = "all or nothing"


class PublicGoods(SimultaneousGame):
    """Each keeps what they do not contribute, and gets `marginal_return` of everything contributed.

    Attributes:
        chat: Whether people could talk. Players are told so and respond as people did, but exchange no messages.
        punishment_cost: What a unit of punishment costs its giver. Unset, there is no punishment.
        punishment_impact: What a unit takes from its target. Reward is priced likewise.
    """

    roles: ClassVar = {"player": CONTRIBUTION}
    human_table = "public-goods"
    side_table = "public-goods-sanctions"
    other_names: ClassVar = {"marginal_return": ("mpcr", "marginal per capita return")}
    complexity = 5
    scale = "endowment"
    endowment: int = Field(10, ge=1, le=1000)
    group_size: int = Field(4, ge=2, le=MOST_PLAYERS)
    marginal_return: float = Field(0.4, ge=0, le=1000)
    rounds: int = Field(10, ge=1, le=MOST_ROUNDS)
    all_or_nothing: bool = False
    chat: bool = False
    punishment_cost: float | None = Field(None, gt=0, le=MOST_POINTS)
    punishment_impact: float | None = Field(None, gt=0, le=MOST_POINTS)
    reward_cost: float | None = Field(None, gt=0, le=MOST_POINTS)
    reward_impact: float | None = Field(None, gt=0, le=MOST_POINTS)

    # The rules

    @property
    def sanctions(self) -> Mapping[str, Sanction]:
        return sanctions_of(self.punishment_cost, self.punishment_impact, self.reward_cost, self.reward_impact)

    @property
    def side_kinds(self) -> tuple[str, ...]:
        return tuple(self.sanctions)

    @property
    def most_side_decisions(self) -> int:
        return len(self.sanctions) * min(self.group_size - 1, LEVELS + 1, self.steps(CONTRIBUTION) + 1)

    @property
    def own_tables(self) -> Mapping[str, Mapping[str, str]]:
        return {"sanctions": SANCTION_TYPES} if self.sanctions else {}

    def check_sense(self) -> None:
        for kind in (PUNISHMENT, REWARD):
            names = f"{kind}_cost", f"{kind}_impact"
            for given, other in (names, names[::-1]):
                if getattr(self, given) and not getattr(self, other):
                    raise InputError(f"{given} is set, so {other} must be too. Leave both unset for no {kind}.")

    def largest(self, kind: str) -> int:
        return MOST_UNITS if kind in (PUNISHMENT, REWARD) else self.endowment

    def step(self, kind: str) -> int:
        return self.endowment if self.all_or_nothing and kind == CONTRIBUTION else 1

    def payoffs(self, actions: Sequence[float]) -> list[float]:
        """Before any sanctions."""
        returned = self.marginal_return * sum(actions)
        return [self.endowment - own + returned for own in actions]

    def play(self, match: Match, round: int) -> Turn[list[Play]]:
        plays = yield from super().play(match, round)
        if not self.sanctions:
            return plays
        shares = [play.action / self.endowment for play in plays]
        ledger = yield from sanction_stage(self.sanctions, match, round, shares)
        return [play._replace(payoff=play.payoff + ledger.net(place)) for place, play in enumerate(plays)]

    def prompt(self, move: Move, memory: int) -> str:
        amount = "either all of them or none" if self.all_or_nothing else "any number of them"
        rules = [
            f"You are in a group of {self.group_size} people for {self.rounds} rounds, and your points are paid in "
            f"money. In each round everyone gets {self.endowment} points, and puts {amount} into a common "
            f"project. You keep the rest. For each point in the project, every member gets {self.marginal_return:g} "
            "points.",
            *["The members can chat with each other throughout."] * self.chat,
            *(sanction.rule() for sanction in self.sanctions.values()),
        ]
        sanction = self.sanctions.get(move.kind)
        # At the second stage, the history ends with this very round.
        rounds = [("In this round", *move.history[-1])] if sanction else recent(move, memory)
        received = move.details.received if sanction else move.details
        lines = [
            f"{' '.join(rules)}\n\nThis is round {move.round}.",
            *(received.lines() if received else ()),
            *(f"{when}, you put in {own:g} and the others {others:.3g} on average." for when, own, others in rounds),
            sanction.question(move.details, self.endowment) if sanction else self._question(),
        ]
        return "\n".join(lines)

    def _question(self) -> str:
        legal = f"0 or {self.endowment}" if self.all_or_nothing else f"a number from 0 to {self.endowment}"
        return f"How many points do you put in? Answer with {legal}."

    def check_answers(self, plays: pd.DataFrame, stated: Collection[str], given: Collection[str]) -> None:
        if self.all_or_nothing and len(odd := plays["action"][plays["action"] % self.endowment > 0]):
            raise InputError(f"under all_or_nothing people give 0 or {self.endowment}, but one gave {odd.iloc[0]:g}.")

    # How it is played

    def state(self, move: Move) -> State:
        if sanction := self.sanctions.get(move.kind):
            return sanction.state(move.details)
        return (_ALL_OR_NOTHING,) * self.all_or_nothing + self._course(move)

    def _course(self, move: Move) -> State:
        if not move.history:
            return ("first",)
        own, others = (amount / self.endowment for amount in move.history[-1])
        phase = "last round" if move.round >= self.rounds else f"third {band((move.round - 1) / self.rounds, 3)}"
        return "later", f"own {band(own, 4)}", f"others {band(others, 3)}", phase

    def stand_in(self, move: Move) -> tuple[State, float] | None:
        return (self._course(move), 1.0) if self.all_or_nothing and move.kind == CONTRIBUTION else None

    def design_numbers(self) -> Mapping[str, float]:
        """Prices count as shares of the endowment, which has no effect of its own."""
        numbers = {name: value for name, value in super().design_numbers().items() if name != self.scale}
        prices = [name for name in numbers if name.endswith(("_cost", "_impact"))]
        shares = {f"{name} / endowment": numbers.pop(name) / self.endowment for name in prices}
        return numbers | shares | {kind: float(kind in self.sanctions) for kind in (PUNISHMENT, REWARD)}

    def feature_key(self, move: Move) -> Hashable:
        return move.round, move.details, move.history[-1:] if move.kind == CONTRIBUTION else None

    def features(self, move: Move) -> Mapping[str, np.ndarray]:
        setting = {
            "chat": self.chat,
            "marginal return": self.marginal_return,
            "log group size": math.log(self.group_size),
            "punishment": PUNISHMENT in self.sanctions,
            "reward": REWARD in self.sanctions,
        }
        timing = {"log round": math.log(move.round), "last round": move.round >= self.rounds}
        if sanction := self.sanctions.get(move.kind):
            return sanction.features(move.details, self.endowment, setting | timing)
        shares = _shares(self.steps(CONTRIBUTION))
        # The design weighs differently before anybody has acted, and after.
        when = "later" if move.history else "first"
        numbers = {f"{name}, {when}": number for name, number in setting.items()} | timing
        # Talk needs time to work.
        talk = {"log round": move.round, "log rounds": self.rounds} if self.chat else {}
        numbers |= {f"chat by {name}": math.log(count) for name, count in talk.items()}
        numbers |= {"first round": not move.history, "all or nothing": self.all_or_nothing}
        numbers |= {f"{kind}'s log leverage": math.log(one.impact / one.cost) for kind, one in self.sanctions.items()}
        if not move.history:
            return {f"share by {name}": shares * number for name, number in numbers.items()}
        own, others = (amount / self.endowment for amount in move.history[-1])
        lost, gained = move.details or Received()
        numbers |= {
            "own last share": own,
            "others' last share": others,
            "others' last share, all or nothing": others * self.all_or_nothing,
            "was punished": lost > 0,
            "was rewarded": gained > 0,
        }
        return {f"share by {name}": shares * number for name, number in numbers.items()}

    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        if sanction := self.sanctions.get(move.kind):
            return sanction.stylised(move.details, mind)
        # As the end nears, a rational player weighs what each point costs them.
        selfishness = mind.rationality * max(0, 1 - self.marginal_return) * (move.round - 1) / self.rounds
        share = mind.reciprocal_share * (1 - selfishness)
        if move.details:
            share += mind.rationality * min(1 - share, sum(move.details) / self.endowment)
        return either(share) if self.all_or_nothing else around(share, mind.noise, self.endowment)


@cache
def _shares(steps: int) -> np.ndarray:
    return np.linspace(0, 1, steps + 1)
