"""What every game defines."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mesa_gabm.core.settings import Checked
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.turns import KeyedRandom, Turn

Pair = tuple[float, float]
State = tuple[str, ...]


@dataclass(frozen=True)
class Move:
    """All that a player knows when they must act.

    Attributes:
        kind: The decision, such as `offer` or `response`.
        history: For each earlier round that a prompt can recall, the player's action and what they saw of the others.
        offer: The offer to respond to, or in bargaining the last one that was refused.
        last_opening: The first round of the player's previous match.
    """

    kind: str
    round: int = 1
    history: tuple[Pair, ...] = ()
    offer: float | None = None
    last_opening: Pair | None = None


class Seat(Protocol):
    """Whoever plays."""

    name: str
    population: str
    mind: Mind | None

    def act(self, move: Move) -> Turn[int]: ...


class Play(NamedTuple):
    seat: Seat
    role: str
    action: int
    payoff: float
    offer: float | None = None


@dataclass
class Match:
    """One group's match. Each list has an entry a seat."""

    seats: Sequence[Seat]
    last_openings: Sequence[Pair | None]
    histories: list[tuple[Pair, ...]] = field(init=False)
    openings: list[Pair] = field(default_factory=list)
    refused: float | None = None
    settled: bool = False

    def __post_init__(self) -> None:
        self.histories = [() for _ in self.seats]


class Game(Checked, ABC):
    """A game's parameters and rules. Actions are whole numbers from 0.

    Attributes:
        complexity: The paper's ranking.
        scale: The parameter that sets the largest amount, if any.
    """

    name: ClassVar[str]
    complexity: ClassVar[int]
    scale: ClassVar[str | None] = None

    @property
    @abstractmethod
    def kinds(self) -> tuple[str, ...]:
        """The decisions that players make. The first is the one that the paper measures."""

    @property
    def seats(self) -> int:
        return 2

    @property
    def session(self) -> tuple[int, int]:
        """How many players may meet each other, and in how many matches."""
        return self.seats, 1

    @property
    def expected_rounds(self) -> float:
        """The length of a match, by which the size of a run is known in advance."""
        return 1

    def with_design(self, design: Mapping[str, Any]) -> Self:
        """The same game with some parameters changed."""
        return self.check(self.model_dump() | dict(design))

    def check_sense(self) -> None:
        """Refuse parameters that are each legal, but that together make another game."""

    @abstractmethod
    def largest(self, kind: str) -> int:
        """The largest action."""

    def labels(self, kind: str) -> Sequence[str]:
        """The answer that stands for each action."""
        return [str(action) for action in range(self.largest(kind) + 1)]

    @abstractmethod
    def goes_on(self, round: int, noise: KeyedRandom) -> bool:
        """Whether another round can follow this one."""

    @abstractmethod
    def play(self, match: Match, round: int) -> Turn[list[Play]]:
        """One round."""

    @abstractmethod
    def moves(self, plays: pd.DataFrame) -> Iterator[tuple[int, Move]]:
        """The position of each row whose situation the table shows, with that situation."""

    @abstractmethod
    def state(self, move: Move) -> State:
        """The class of situation on which human rates are kept, from its broadest part to its finest."""

    def stand_in(self, move: Move) -> tuple[State, float] | None:
        """For a kind of state that the human data lacks: another, and a factor for its amounts."""
        return None

    @abstractmethod
    def prompt(self, move: Move, memory: int) -> str:
        """The rules, the last `memory` rounds and the question."""

    @abstractmethod
    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        """A stylised player's probability of each action."""

    def prior_belief(self, mind: Mind) -> float:
        """At first, players expect others to be like themselves."""
        return mind.cooperation


def around(share: float, spread: float, largest: int) -> np.ndarray:
    """A normal distribution of shares, rounded to whole actions and clipped to the legal ones."""
    below = ndtr(((np.arange(largest) + 0.5) / largest - share) / max(spread, 1e-9))
    return np.diff(below, prepend=0, append=1)


def either(probability: float) -> np.ndarray:
    return np.array([1 - probability, probability])


def band(share: float, count: int) -> str:
    """Which of so many equal bands a share lies in."""
    return str(min(int(share * count + 1e-9), count - 1))
