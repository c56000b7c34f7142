"""What passes between a game and its players."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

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
        offer: The other's amount to respond to, or for a proposer the last one that was refused.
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
    """One row of the `plays` table. `role` is one of the game's `roles`."""

    seat: Seat
    role: str
    action: int
    payoff: float
    offer: float | None = None


@dataclass
class Match:
    """One group's match. Each list has an entry a seat, and `noise` serves the rules' own chance events."""

    seats: Sequence[Seat]
    last_openings: Sequence[Pair | None]
    noise: KeyedRandom
    histories: list[tuple[Pair, ...]] = field(init=False)
    openings: list[Pair] = field(default_factory=list)
    refused: float | None = None
    settled: bool = False

    def __post_init__(self) -> None:
        self.histories = [() for _ in self.seats]
