"""The parameters of the games model, and of the games in it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from pydantic import Field

from mesa_gabm.core import Settings
from mesa_gabm.errors import InputError
from mesa_gabm.games.players.populations import listed
from mesa_gabm.games.rules import PAPER_GAMES, AnyGame, ChosenGame
from mesa_gabm.games.rules.limits import LONGEST_MEMORY, MOST_PLAYERS, MOST_PLAYS


class GameSettings(Settings):
    """Each field is a keyword of `GameModel` and a key of `--set`. docs/topics/games.md explains them."""

    agents: int | None = Field(None, ge=2, le=MOST_PLAYERS)
    mixed: bool = False
    preset: Literal["paper", "humans"] | None = "paper"
    split: int = Field(0, ge=0)
    memory: int = Field(3, ge=1, le=LONGEST_MEMORY)
    scored_decisions: int = Field(2000, ge=0, le=MOST_PLAYS)
    framing: str | None = Field(None, pattern=r"\S")
    instructions: str | None = Field(None, pattern=r"\S")


Games: TypeAlias = AnyGame | Iterable[AnyGame] | None


def chosen_games(games: Games) -> dict[str, ChosenGame]:
    """By name, the games that were asked for. Default: the paper's five."""
    chosen: dict[str, ChosenGame] = {}
    for one in map(ChosenGame.of, listed(games or PAPER_GAMES)):
        if chosen.setdefault(one.rules.name, one) != one:
            raise InputError(f"Two games are named {one.rules.name}. To vary one game's parameters, use a study.")
    return chosen


def game_names(games: Games) -> list[str]:
    return list(chosen_games(games))


def is_name_of(game: str, name: str) -> bool:
    """Whether `name` spells the game's, in which a keyword can have no hyphen."""
    return game.replace("_", "-") == name.replace("_", "-")


def split_parameters(games: Games, parameters: Mapping[str, Any]) -> tuple[GameSettings, dict[str, ChosenGame]]:
    """The model's settings, and each game with its own. A key goes to every game that has it, or is `game.key`."""
    chosen = chosen_games(games)
    fields = {name: one.rules.model_fields for name, one in chosen.items()}
    shared = {key: value for key, value in parameters.items() if key in GameSettings.model_fields}
    # A key for one game comes last, so that it wins.
    for key in sorted(parameters.keys() - shared.keys(), key=lambda key: "." in key):
        game, _, field = key.rpartition(".")
        takers = [name for name in chosen if field in fields[name] and (not game or is_name_of(name, game))]
        if not takers:
            known = dict.fromkeys(field for own in (*fields.values(), GameSettings.model_fields) for field in own)
            raise InputError(f"Unknown parameter {key!r}. Choose from: {', '.join(known)}.")
        for name in takers:
            chosen[name] = chosen[name].with_given({field: parameters[key]})
    for one in chosen.values():
        one.game()
    return GameSettings.check(shared), chosen
