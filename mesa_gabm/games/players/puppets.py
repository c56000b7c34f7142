"""Play at human rates with no Mesa model: the source of probe contexts, and the baseline of every score."""

import math
from dataclasses import dataclass

from mesa_gabm.games.players.populations import PUPPETS
from mesa_gabm.games.players.rates import Targets
from mesa_gabm.games.players.session import sessions_of
from mesa_gabm.games.rules import Game, Move
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.turns import KeyedRandom, Turn, drive


@dataclass
class _Puppet:
    name: str
    game: Game
    targets: Targets
    noise: KeyedRandom
    moves: list[Move]
    population: str = PUPPETS
    mind: Mind | None = None

    def act(self, move: Move) -> Turn[int]:
        yield from ()
        self.moves.append(move)
        rates = self.targets.rates(move, self.noise.at("rank").uniform())
        draw = self.noise.at(len(self.moves)).uniform()
        return self.game.step(move.kind) * int(rates.cumsum()[:-1].searchsorted(draw))


def puppet_play(
    game: Game, targets: Targets, players: int, noise: KeyedRandom, most_plays: float = math.inf
) -> tuple[list[dict[str, object]], list[Move]]:
    """The rows of `plays` of so many puppeteered players, and every situation that they met."""
    puppets = [_Puppet(f"puppet {index}", game, targets, noise.at(index), []) for index in range(players)]
    rows: list[dict[str, object]] = []
    for session in sessions_of(game, puppets, 1, noise):
        while not session.over and len(rows) < most_plays:
            rows += drive(session.play_round(), lambda wave: [])
    return rows, [move for puppet in puppets for move in puppet.moves]
