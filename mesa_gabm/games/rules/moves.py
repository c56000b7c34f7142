"""What passes between a game and its players."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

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
        details: Whatever else the game tells the player. It must be hashable.
    """

    kind: str
    round: int = 1
    history: tuple[Pair, ...] = ()
    offer: float | None = None
    last_opening: Pair | None = None
    details: Any = None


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
    """One group's match. Each list but `logged` has an entry a seat.

    Attributes:
        noise: Serves the rules' own chance events.
        details: What a game keeps for each player's next `Move`.
    """

    seats: Sequence[Seat]
    last_openings: Sequence[Pair | None]
    noise: KeyedRandom
    histories: list[tuple[Pair, ...]] = field(init=False)
    openings: list[Pair] = field(default_factory=list)
    refused: float | None = None
    settled: bool = False
    details: list[Any] = field(init=False)
    logged: list[tuple[str, dict[str, Any]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.histories = [() for _ in self.seats]
        self.details = [None for _ in self.seats]

    def log(self, table: str, seat: Seat, row: Mapping[str, Any]) -> None:
        """Add a row to one of the game's `own_tables`. It is marked with the player, the group and the round."""
        self.logged.append((table, {"population": seat.population, "player": seat.name, **row}))
