"""The parameters of the games model, and of the games in it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import Field

from mesa_gabm.core import Settings
from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import GAMES
from mesa_gabm.games.rules.limits import LONGEST_MEMORY, MOST_PLAYERS, MOST_PLAYS


class GameSettings(Settings):
    """Each field is a keyword of `GameModel` and a key of `--set`. docs/games.md explains them."""

    agents: int | None = Field(None, ge=2, le=MOST_PLAYERS)
    mixed: bool = False
    preset: Literal["paper", "humans"] | None = "paper"
    split: int = Field(0, ge=0)
    memory: int = Field(3, ge=1, le=LONGEST_MEMORY)
    scored_decisions: int = Field(2000, ge=0, le=MOST_PLAYS)


def listed(names: Any) -> list[Any]:
    """A list from a comma-separated string, an iterable, or one thing."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    return list(names) if isinstance(names, Iterable) else [names]


def game_names(games: str | Iterable[str] | None) -> list[str]:
    names = list(dict.fromkeys(name.replace("_", "-") for name in listed(games or GAMES)))
    if unknown := [name for name in names if name not in GAMES]:
        raise InputError(f"Unknown game {unknown[0]!r}. Choose from: {', '.join(GAMES)}.")
    return names


def split_parameters(games: list[str], parameters: Mapping[str, Any]) -> tuple[GameSettings, dict[str, dict[str, Any]]]:
    """The model's settings, and each game's. A key goes to every game that has it, or is `game.key`."""
    own: dict[str, dict[str, Any]] = {name: {} for name in games}
    shared = {key: value for key, value in parameters.items() if key in GameSettings.model_fields}
    # A key for one game comes last, so that it wins.
    for key in sorted(parameters.keys() - shared.keys(), key=lambda key: "." in key):
        game, _, field = key.rpartition(".")
        takers = [name for name in games if field in GAMES[name].model_fields and game.replace("_", "-") in ("", name)]
        if not takers:
            known = dict.fromkeys(
                field for kind in (*map(GAMES.get, games), GameSettings) if kind for field in kind.model_fields
            )
            raise InputError(f"Unknown parameter {key!r}. Choose from: {', '.join(known)}.")
        for name in takers:
            own[name][field] = parameters[key]
    for name, values in own.items():
        GAMES[name].check(values)
    return GameSettings.check(shared), own
