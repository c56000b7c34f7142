"""Changing a game's rules while it is played."""

from typing import Any, Protocol

from pydantic import Field

from mesa_gabm.core import Intervention
from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game
from mesa_gabm.games.rules.size import check_size
from mesa_gabm.games.settings import is_name_of


class Changeable(Protocol):
    """What `ChangeGame` needs of its model. Both dictionaries are by game."""

    games: dict[str, Game]
    player_counts: dict[str, int]

    def games_in_play(self) -> list[str]: ...

    def change_rules(self, game: Game) -> None: ...


class ChangeGame(Intervention):
    """New values for some parameters of `game`, which can be left out if the run has only one."""

    kind = "change-game"
    game: str | None = None
    parameters: dict[str, Any] = Field(min_length=1)

    def check_fit(self, model: Changeable) -> None:
        before, after = self._rules(model)
        if _shape(before) != _shape(after):
            raise InputError(
                "Who plays with whom and which actions they have cannot change within a run. "
                f"Vary {', '.join(self.parameters)} between conditions instead."
            )

    def apply(self, model: Changeable) -> None:
        _, game = self._rules(model)
        if game.name not in model.games_in_play():
            raise InputError(f"change-game at {self.at:g} comes after the last round of {game.name}.")
        model.change_rules(game)

    def _rules(self, model: Changeable) -> tuple[Game, Game]:
        names = [name for name in model.games if not self.game or is_name_of(name, self.game)]
        if len(names) != 1:
            raise InputError(f"change-game needs one of the run's games as game: {', '.join(model.games)}.")
        before = model.games[names[0]]
        after = before.with_design(self.parameters)
        after.check_sense()
        check_size(model.games | {after.name: after}, model.player_counts)
        return before, after


def _shape(game: Game) -> tuple[Any, ...]:
    return game.seats, game.session, [(kind, game.labels(kind)) for kind in game.all_kinds]
