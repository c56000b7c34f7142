"""Punishment and reward: the second stage of a public goods round.

Members are known by their contributions alone, so those who gave the same, to the nearest tenth of the endowment,
are interchangeable. A player decides how many units each such set gets in all, and the units are dealt out within it.
That takes at most eleven decisions of a kind, however large the group.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Match, Move, State
from mesa_gabm.turns import Turn, together

PUNISHMENT, REWARD = "punishment", "reward"
MOST_UNITS = 20
SANCTION_TYPES = {"target": "str", "kind": "str", "units": "int64", "cost": "float", "impact": "float"}
LEVELS = 10
_UNITS = np.arange(MOST_UNITS + 1)
_ANY, _LOG_UNITS = np.minimum(_UNITS, 1), np.log1p(_UNITS)


class Received(NamedTuple):
    """The points that a player lost and gained by others' sanctions in the last round."""

    lost: float = 0
    gained: float = 0

    def lines(self) -> list[str]:
        told = {"punishment cost you": self.lost, "rewards brought you": self.gained}
        return [f"Last round, others' {what} {points:g} points." for what, points in told.items() if points]


class Peers(NamedTuple):
    """The others whom a decision is about. `level` is their contribution and `own` the player's, as shares."""

    people: int
    level: float
    own: float
    group_mean: float
    received: Received


def levels_of(shares: Sequence[float]) -> list[float]:
    return [round(share * LEVELS) / LEVELS for share in shares]


def peers_of(shares: Sequence[float], received: Sequence[Received]) -> Iterator[tuple[int, Peers]]:
    """Each member's place, with each set of others that they decide on."""
    levels = levels_of(shares)
    counts, mean = sorted(Counter(levels).items()), sum(shares) / len(shares)
    for place, own in enumerate(levels):
        for level, count in counts:
            if people := count - (level == own):
                yield place, Peers(people, level, own, mean, received[place])


@dataclass(frozen=True)
class Sanction:
    """One kind of sanction: what a unit costs its giver, and takes from or gives to its target."""

    kind: str
    cost: float
    impact: float

    @property
    def change(self) -> float:
        return -self.impact if self.kind == PUNISHMENT else self.impact

    def rule(self) -> str:
        effect = "takes {:g} from them" if self.kind == PUNISHMENT else "gives them {:g}"
        return (
            f"After seeing what each put in, anyone can give others units of {self.kind}. "
            f"A unit costs the giver {self.cost:g} points and {effect.format(self.impact)}."
        )

    def question(self, peers: Peers, endowment: int) -> str:
        who = "One other member" if peers.people == 1 else f"Each of {peers.people} other members"
        return (
            f"{who} put in {'about ' * (endowment > LEVELS)}{round(peers.level * endowment)}. How many units of "
            f"{self.kind} do you give them in all? Answer with a number from 0 to {MOST_UNITS}."
        )

    def state(self, peers: Peers) -> State:
        relation = "same" if peers.level == peers.own else "less" if peers.level < peers.own else "more"
        return f"gave {relation}", f"from {2 ** min(3, int(math.log2(peers.people)))} people"

    def features(self, peers: Peers, endowment: int, setting: Mapping[str, float]) -> dict[str, np.ndarray]:
        """Each number bears on whether to sanction at all. Those that set the price and the need also on how much."""
        amounts = {
            "log people": math.log(peers.people),
            "log cost": math.log(self.cost / endowment),
            "log impact": math.log(self.impact / endowment),
            "their share": peers.level,
            "own share": peers.own,
            "their shortfall from the group": max(0, peers.group_mean - peers.level),
        }
        others = {
            "their shortfall from oneself": max(0, peers.own - peers.level),
            "the group's share": peers.group_mean,
            "was punished": peers.received.lost > 0,
            "was rewarded": peers.received.gained > 0,
            **setting,
        }
        whether = {f"any by {name}": _ANY * number for name, number in (amounts | others).items()}
        return whether | {f"log units by {name}": _LOG_UNITS * number for name, number in amounts.items()}

    def stylised(self, peers: Peers, mind: Mind) -> np.ndarray:
        """A fair player gives each a unit with a chance that grows with the gap, and less readily if it is dear."""
        gap = peers.own - peers.level if self.kind == PUNISHMENT else peers.level - mind.belief
        chance = mind.fairness * max(0, gap) * self.impact / (self.impact + mind.rationality * self.cost)
        return np.bincount([0, min(peers.people, MOST_UNITS)], [1 - chance, chance], MOST_UNITS + 1)


@lru_cache(maxsize=256)
def sanctions_of(*prices: float | None) -> Mapping[str, Sanction]:
    """Those that are available, from the cost and the impact of punishment and then of reward."""
    priced = zip((PUNISHMENT, REWARD), prices[::2], prices[1::2], strict=True)
    return {kind: Sanction(kind, cost, impact) for kind, cost, impact in priced if cost and impact}


class Ledger:
    """What one round's sanctions come to, by place in the group."""

    def __init__(self) -> None:
        self._points: dict[tuple[str, int], float] = defaultdict(float)

    def add(self, sanction: Sanction, giver: int, target: int, units: int) -> None:
        self._points["spent", giver] += units * sanction.cost
        self._points[sanction.kind, target] += units * sanction.impact

    def received(self, place: int) -> Received:
        return Received(self._points[PUNISHMENT, place], self._points[REWARD, place])

    def net(self, place: int) -> float:
        lost, gained = self.received(place)
        return gained - lost - self._points["spent", place]


def sanction_stage(sanctions: Mapping[str, Sanction], match: Match, round: int, shares: list[float]) -> Turn[Ledger]:
    """Everybody decides at once. The sanctions are logged, and players remember what they received."""
    sets = list(peers_of(shares, [received or Received() for received in match.details]))
    asked = [(sanction, place, peers) for sanction in sanctions.values() for place, peers in sets]
    answers = yield from together(
        match.seats[place].act(Move(sanction.kind, round, match.histories[place], details=peers))
        for sanction, place, peers in asked
    )
    members = defaultdict(list)
    for place, level in enumerate(levels_of(shares)):
        members[level].append(place)
    # Each giver deals on from where the last one stopped, and each round starts elsewhere, so that none is singled out.
    queues = {
        (kind, level): islice(cycle(places), round % len(places), None)
        for kind in sanctions
        for level, places in members.items()
    }
    ledger = Ledger()
    for (sanction, giver, peers), units in zip(asked, answers, strict=True):
        targets = filter(giver.__ne__, queues[sanction.kind, peers.level])
        for target, count in Counter(islice(targets, units)).items() if units else ():
            ledger.add(sanction, giver, target, count)
            row = match.seats[target].name, sanction.kind, count, count * sanction.cost, count * sanction.change
            match.log("sanctions", match.seats[giver], dict(zip(SANCTION_TYPES, row, strict=True)))
    match.details = [ledger.received(place) for place in range(len(shares))]
    return ledger
