"""The kinds of player that a run compares."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from mesa_gabm.core import Settings
from mesa_gabm.errors import InputError
from mesa_gabm.games.players.wording import Wording
from mesa_gabm.games.rules import Game
from mesa_gabm.games.rules.mind import MINDS, Mind
from mesa_gabm.selection import ActionSelector, Features, Puppeteered, describe
from mesa_gabm.turns import KeyedRandom

Decider: TypeAlias = str | ActionSelector
Players: TypeAlias = Decider | Iterable[Decider] | Mapping[str, Decider]
# The names under which results set people and puppets beside the run's populations.
HUMANS, BASELINE, PUPPETS = "humans", "puppeteered baseline", "puppeteered"


@dataclass(frozen=True)
class Population:
    """Players who decide alike. Stylised ones have `minds`, whose probabilities their selector only passes on.

    Attributes:
        given: The name or the selector that the user gave.
    """

    name: str
    given: Decider
    selector: ActionSelector
    minds: Callable[[KeyedRandom], Mind] | None = None
    wording: Wording = field(default_factory=Wording)

    @property
    def is_null(self) -> bool:
        """Whether it is part of the null model. At a beta of 0 it is not, so that a sweep's runs are alike."""
        return self.selector == Puppeteered()

    @property
    def reads_features(self) -> bool:
        return reads_features(self.selector)

    def described(self) -> dict[str, Any] | None:
        """For the record of a run. None where the name says it all."""
        if self.minds:
            return None if self.name == self.given else {"name": self.given}
        return describe(self.selector)


def reads_features(selector: ActionSelector) -> bool:
    return any(isinstance(signal, Features) and signal.weight != 0 for signal in selector.signals_in_use or ())


def listed(names: Any) -> list[Any]:
    """A list from a comma-separated string, an iterable, or one thing."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    # A game iterates over its fields.
    return list(names) if isinstance(names, Iterable) and not isinstance(names, Game) else [names]


def populations_of(players: Players, settings: Settings, wording: Wording) -> list[Population]:
    if isinstance(players, Mapping):
        named = list(players.items())
    else:
        named = [(one if isinstance(one, str) else type(one).__name__.lower(), one) for one in listed(players)]
    populations = [_population(name, given, settings, wording) for name, given in named]
    names = [one.name for one in populations]
    if len(set(names)) < len(names):
        raise InputError(
            f"Each population needs a name of its own, and these are {', '.join(names)}. "
            "Give players as {name: selector}."
        )
    for one in populations:
        if one.name in (HUMANS, BASELINE) or (one.name == PUPPETS and not one.is_null):
            raise InputError(f"The results use the name {one.name!r} for others, so call that population otherwise.")
    return populations


def _population(name: str, given: Decider, settings: Settings, wording: Wording) -> Population:
    if not (isinstance(name, str) and name and isinstance(given, str | ActionSelector)):
        raise InputError(f"A population is a name and a selector, and {name!r} is given {given!r}.")
    if isinstance(given, str) and given in MINDS:
        return Population(name, given, Puppeteered(), MINDS[given])
    try:
        selector = wording.read_by(settings.selector(given))
    except InputError as error:
        raise InputError(f"{error} Players can also be {' or '.join(MINDS)}.") from None
    cheap = [signal for signal in selector.signals_in_use or () if not signal.needs_language]
    if reads_features(selector) and cheap[0] != Features():
        raise InputError("A game's weights are fitted beforehand, so give Features first, and with no arguments.")
    return Population(name, given, selector, wording=wording)
