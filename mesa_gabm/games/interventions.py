"""Changing a game's rules while it is played."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from pydantic import Field

from mesa_gabm.core import Intervention
from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game
from mesa_gabm.games.settings import game_names
from mesa_gabm.games.size import check_size

if TYPE_CHECKING:
    from mesa_gabm.games.model import GameModel


class ChangeGame(Intervention):
    """New values for some parameters of `game`, which can be left out if the run has only one."""

    kind = "change-game"
    game: str | None = None
    parameters: dict[str, Any] = Field(min_length=1)

    def check_fit(self, model: "GameModel") -> None:
        before, after = self._rules(model)
        if _shape(before) != _shape(after):
            raise InputError(
                "Who plays with whom and which actions they have cannot change within a run. "
                f"Vary {', '.join(self.parameters)} between conditions instead."
            )

    def apply(self, model: "GameModel") -> None:
        _, game = self._rules(model)
        if game.name not in model.games_in_play():
            raise InputError(f"change-game at {self.at:g} comes after the last round of {game.name}.")
        model.change_rules(game)

    def _rules(self, model: "GameModel") -> tuple[Game, Game]:
        names = game_names(self.game) if self.game else list(model.games)
        if len(names) != 1 or names[0] not in model.games:
            raise InputError(f"change-game needs one of the run's games as game: {', '.join(model.games)}.")
        before = model.games[names[0]]
        after = before.with_design(self.parameters)
        after.check_sense()
        check_size(model.games | {after.name: after}, Counter(player.game.name for player in model.agents))
        return before, after


def _shape(game: Game) -> tuple[Any, ...]:
    return game.seats, game.session, [(kind, game.largest(kind)) for kind in game.kinds]
