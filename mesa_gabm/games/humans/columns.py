"""Finding our columns among a file's, however their names are spelt."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game

_PLACES = ("subject", "session", "group", "match", "round", "role", "offer")


def plain(name: str) -> str:
    """A name without its letter case and separators."""
    return re.sub(r"[\s_.\-]+", "", name.lower())


def find(names: Iterable[str], among: Iterable[str]) -> str | None:
    """The column that has the first of these names, in its exact spelling if there is one."""
    among = list(among)
    for name in names:
        alike = [name] if name in among else [theirs for theirs in among if plain(theirs) == plain(name)]
        if len(alike) > 1:
            raise InputError(
                f"both {alike[0]!r} and {alike[1]!r} could be {name}. Rename one, or choose with --column."
            )
        if alike:
            return alike[0]
    return None


@dataclass(frozen=True)
class Columns:
    """What is sought in a file: the game's parameters, and for some of our names the file's own.

    Attributes:
        roles: The game's roles if it has several, each of which may have a column of answers.
        usual: Other names by which a column is known.
    """

    parameters: tuple[str, ...]
    roles: tuple[str, ...]
    usual: Mapping[str, Sequence[str]]
    mapped: Mapping[str, str]

    @classmethod
    def of(cls, game: Game, given: Mapping[str, str]) -> Self:
        roles = tuple(role.lower() for role in game.roles) if len(game.roles) > 1 else ()
        unmapped = cls(tuple(type(game).model_fields), roles, game.other_names, {})
        ours = {plain(name): name for name in unmapped.ours}
        if unknown := sorted(name for name in given if plain(name) not in ours):
            raise InputError(f"{unknown[0]!r} is no column of {game.name}. Choose from: {', '.join(ours.values())}.")
        return replace(unmapped, mapped={ours[plain(name)]: theirs.strip().lower() for name, theirs in given.items()})

    @property
    def answers(self) -> tuple[str, ...]:
        return "action", *self.roles

    @property
    def ours(self) -> tuple[str, ...]:
        return *self.answers, *_PLACES, *self.parameters

    def names(self, ours: str) -> list[str]:
        """A mapping may be meant for the run's other file, so our own name serves where theirs is absent."""
        return [*([self.mapped[ours]] if ours in self.mapped else []), ours, *self.usual.get(ours, ())]

    @cached_property
    def _known(self) -> set[str]:
        return {plain(name) for ours in self.ours for name in self.names(ours)}

    def knows(self, name: str) -> bool:
        return plain(name) in self._known

    def found(self, ours: Iterable[str], among: Iterable[str]) -> dict[str, str]:
        among = list(among)
        return {name: theirs for name in ours if (theirs := find(self.names(name), among))}

    def renamed(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The columns that we read, under our names."""
        found = self.found(self.ours, cells.columns)
        answers = {found[name] for name in self.answers if name in found}
        for name in self.parameters:
            if name not in self.mapped and found.get(name) in answers:
                del found[name]
        needed = ["subject", *self.mapped, *([] if found.keys() & set(self.roles) else ["action"])]
        if missing := [name for name in needed if name not in found]:
            raise InputError(
                f"there is no column {self.names(missing[0])[0]!r}. Name it with --column {missing[0]}=THEIRS. "
                f"The columns are: {', '.join(cells.columns)}."
            )
        return pd.DataFrame({name: cells[theirs] for name, theirs in found.items()})
