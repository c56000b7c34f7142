"""How a move is put to a selector, in a run and when real people's choices are predicted."""

from dataclasses import dataclass

from mesa_gabm.games.players.rates import Targets
from mesa_gabm.games.rules import Game, Move
from mesa_gabm.selection import Decision


def decision_name(game: Game, kind: str) -> str:
    return f"{game.name} {kind}"


@dataclass(frozen=True)
class Decisions:
    """One game's decisions.

    Attributes:
        memory: The rounds of history in a prompt. With None nobody reads, and there is no prompt.
    """

    targets: Targets
    memory: int | None

    def of(self, game: Game, move: Move, rank: float | None) -> Decision:
        """The decision of a player of that rank, or with None of somebody drawn from all in that state."""
        return Decision(
            decision_name(game, move.kind),
            "" if self.memory is None else game.prompt(move, self.memory),
            game.labels(move.kind),
            None if move.kind in self.targets.lacking else self.targets.rates(move, rank, game).tolist(),
            game.state(move),
        )
