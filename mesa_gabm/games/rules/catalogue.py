"""The games that are known by name, and what else can stand for a game."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import isabstract
from typing import Any, Self, TypeAlias

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules.bargaining import Bargaining
from mesa_gabm.games.rules.beauty_contest import BeautyContest
from mesa_gabm.games.rules.game import Game
from mesa_gabm.games.rules.matrix import Matrix
from mesa_gabm.games.rules.prisoners_dilemma import PrisonersDilemma
from mesa_gabm.games.rules.public_goods import PublicGoods
from mesa_gabm.games.rules.ultimatum import Ultimatum

PAPER_GAMES: tuple[type[Game], ...] = (PrisonersDilemma, Ultimatum, PublicGoods, BeautyContest, Bargaining)
GAMES: dict[str, type[Game]] = {game.name: game for game in PAPER_GAMES} | {Matrix.name: Matrix}
AnyGame: TypeAlias = str | Game | type[Game]


@dataclass(frozen=True)
class ChosenGame:
    """A game's rules and the parameters that the user gave. Human data may yet settle the others."""

    rules: type[Game]
    given: Mapping[str, Any]

    @classmethod
    def of(cls, game: AnyGame) -> Self:
        if isinstance(game, Game):
            return cls(type(game), {name: value for name, value in game if name in game.model_fields_set})
        rules = GAMES.get(game.replace("_", "-")) if isinstance(game, str) else game
        if not (isinstance(rules, type) and issubclass(rules, Game)):
            raise InputError(f"Unknown game {game!r}. Give a Game, or choose from: {', '.join(GAMES)}.")
        if isabstract(rules):
            raise InputError(f"{rules.__name__} must define {' and '.join(sorted(rules.__abstractmethods__))}.")
        return cls(rules, {})

    def with_given(self, parameters: Mapping[str, Any]) -> Self:
        return type(self)(self.rules, {**self.given, **parameters})

    def game(self, others: Mapping[str, Any] | None = None) -> Game:
        """The game, with `others` for parameters that were not given."""
        return self.rules.check({**(others or {}), **self.given})
