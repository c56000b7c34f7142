"""The aggregates of published experiments that come with the package."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from mesa_gabm.errors import InputError
from mesa_gabm.games.humans.experiments import Design, Experiment, differences
from mesa_gabm.games.players.rates import StateRates
from mesa_gabm.games.rules import Game

SHIPPED = Path(__file__).parent / "shipped"
TABLE = TypeAdapter(list[Experiment])
SIDE_TABLE = TypeAdapter(dict[str, StateRates])


def _content(name: str) -> bytes:
    if not (file := SHIPPED / f"{name}.json").is_file():
        raise InputError(f"No table of human play named {name!r} is shipped.")
    return file.read_bytes()


@cache
def _table(name: str) -> list[Experiment]:
    return TABLE.validate_json(_content(name))


@cache
def _side_table(name: str) -> dict[str, StateRates]:
    return SIDE_TABLE.validate_json(_content(name))


def side_rates(game: Game) -> dict[str, StateRates]:
    return _side_table(game.side_table) if game.side_table and game.side_kinds else {}


def borrows_rates(game: Game) -> bool:
    return game.human_table not in (None, game.name)


def shipped_experiments(game: Game, kind: str) -> list[Experiment]:
    """Each treatment, and then all pooled. Another game's designs say nothing about this one, and are dropped."""
    found = [one for one in _table(game.human_table) if one.kind == kind] if game.human_table else []
    if borrows_rates(game):
        return [one.model_copy(update={"treatment": {}, "designs": [{}]}) for one in found[-1:]]
    return found


def differences_from(experiment: Experiment, game: Game) -> list[str]:
    """How a run differs from an experiment. A shipped one had no option, such as punishment, that it does not name."""
    if experiment not in shipped_experiments(game, experiment.kind):
        return differences(experiment.designs, game)
    if borrows_rates(game):
        return [f"the rates are those of the {game.human_table} game"]
    off = {name: field.default for name, field in type(game).model_fields.items() if not field.default}
    return differences([own | {name: off[name] for name in off if name not in own} for own in experiment.designs], game)


def published_figures(game: Game) -> dict[str, Any] | None:
    """The `source`, `design` and `figures` of an experiment that is known by its aggregates alone."""
    return json.loads(_content(game.published)) if game.published else None


def shipped_designs(game: Game) -> list[Design]:
    if published := published_figures(game):
        return [published["design"]]
    experiments = shipped_experiments(game, game.kinds[0])
    return experiments[-1].designs if experiments else [{}]
