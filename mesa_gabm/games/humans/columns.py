"""Finding our columns among a file's, however their names are spelt."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game

ROLES = ("proposer", "responder")
ANSWERS = ("action", *ROLES)
_PLACES = ("subject", "session", "group", "match", "round", "role", "offer")
_USUAL_NAMES = {"marginal_return": ("mpcr", "marginal per capita return")}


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
    """What is sought in a file: the game's parameters, and for some of our names the file's own."""

    parameters: tuple[str, ...]
    mapped: Mapping[str, str]

    @classmethod
    def of(cls, rules: type[Game], given: Mapping[str, str]) -> Self:
        ours = {plain(name): name for name in (*ANSWERS, *_PLACES, *rules.model_fields)}
        if unknown := sorted(name for name in given if plain(name) not in ours):
            raise InputError(f"{unknown[0]!r} is no column of {rules.name}. Choose from: {', '.join(ours.values())}.")
        mapped = {ours[plain(name)]: theirs.strip().lower() for name, theirs in given.items()}
        return cls(tuple(rules.model_fields), mapped)

    @property
    def ours(self) -> tuple[str, ...]:
        return *ANSWERS, *_PLACES, *self.parameters

    def names(self, ours: str) -> list[str]:
        """A mapping may be meant for the run's other file, so our own name serves where theirs is absent."""
        return [*([self.mapped[ours]] if ours in self.mapped else []), ours, *_USUAL_NAMES.get(ours, ())]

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
        answers = {found[name] for name in ANSWERS if name in found}
        for name in self.parameters:
            if name not in self.mapped and found.get(name) in answers:
                del found[name]
        needed = ["subject", *self.mapped, *([] if found.keys() & set(ROLES) else ["action"])]
        if missing := [name for name in needed if name not in found]:
            raise InputError(
                f"there is no column {self.names(missing[0])[0]!r}. Name it with --column {missing[0]}=THEIRS. "
                f"The columns are: {', '.join(cells.columns)}."
            )
        return pd.DataFrame({name: cells[theirs] for name, theirs in found.items()})
