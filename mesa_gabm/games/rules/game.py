"""What every game defines."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mesa_gabm.core.settings import Checked
from mesa_gabm.errors import InputError
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Match, Move, Play, State
from mesa_gabm.turns import KeyedRandom, Turn

# The columns that tell one group's round, and one group's match, from all others.
ROUND = ["session", "match", "round", "group"]
MATCH = ["session", "match", "group"]


class Game(Checked, ABC):
    """A game's rules, with its parameters as fields. Actions are whole numbers from 0.

    A game needs `largest`, `play` and `prompt`. Fields named `group_size` and `rounds` mean what they say.

    Attributes:
        name: By default the name of the class, as in `public-goods`.
        roles: For each role, the kind of decision that it makes. Populations are compared on the first.
        scale: The parameter that sets the largest amount, if any.
        other_names: For a parameter, what else its column may be called in human data.
        replaces: For a parameter, the other whose place it takes when it is set.
        incidental: Parameters that differ by chance between sessions, and so make no treatment.
        human_table: The shipped table that gives the rates. Only the game of that name is compared with it.
        side_table: The shipped rates of its `side_kinds`.
        published: The shipped figures with which `aggregates` are compared.
        complexity: The paper's ranking.
        traces_cooperation: Whether the paper follows its pairs' cooperation and beliefs round by round.
    """

    name: ClassVar[str]
    roles: ClassVar[Mapping[str, str]] = {"player": "action"}
    scale: ClassVar[str | None] = None
    other_names: ClassVar[Mapping[str, Sequence[str]]] = {}
    replaces: ClassVar[Mapping[str, str]] = {}
    incidental: ClassVar[Collection[str]] = ()
    human_table: ClassVar[str | None] = None
    side_table: ClassVar[str | None] = None
    published: ClassVar[str | None] = None
    complexity: ClassVar[int | None] = None
    traces_cooperation: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])|_", "-", cls.__name__).lower()

    # The rules

    @abstractmethod
    def largest(self, kind: str) -> int:
        """The largest action."""

    @abstractmethod
    def play(self, match: Match, round: int) -> Turn[list[Play]]:
        """One round."""

    @abstractmethod
    def prompt(self, move: Move, memory: int) -> str:
        """The rules, the last `memory` rounds and the question."""

    def step(self, kind: str) -> int:
        """The distance between one legal action and the next."""
        return 1

    def steps(self, kind: str) -> int:
        """How many legal actions lie above 0."""
        return self.largest(kind) // self.step(kind)

    def labels(self, kind: str) -> Sequence[str]:
        """The answer that stands for each legal action."""
        return [str(action) for action in range(0, self.largest(kind) + 1, self.step(kind))]

    @property
    def kinds(self) -> tuple[str, ...]:
        """The decisions that players make."""
        return tuple(dict.fromkeys(self.roles.values()))

    @property
    def side_kinds(self) -> tuple[str, ...]:
        """Further decisions. They are no plays, so human data does not hold them and nobody is compared on them."""
        return ()

    @property
    def most_side_decisions(self) -> int:
        """How many of them a player can face in a round. Each counts as a play toward the size of a run."""
        return len(self.side_kinds)

    @property
    def all_kinds(self) -> tuple[str, ...]:
        return *self.kinds, *self.side_kinds

    @property
    def own_tables(self) -> Mapping[str, Mapping[str, str]]:
        """The tables that `play` fills with `match.log`: by name, each column's pandas type."""
        return {}

    @property
    def seats(self) -> int:
        return getattr(self, "group_size", 2)

    @property
    def session(self) -> tuple[int, int]:
        """How many players may meet each other, and in how many matches."""
        return self.seats, 1

    @property
    def expected_rounds(self) -> float:
        """The length of a match, by which the size of a run is known in advance."""
        return getattr(self, "rounds", 1)

    @property
    def replaced(self) -> list[str]:
        """The parameters whose place another has taken."""
        return [old for new, old in self.replaces.items() if getattr(self, new) is not None]

    def goes_on(self, round: int, noise: KeyedRandom) -> bool:
        """Whether another round can follow this one."""
        return round < self.expected_rounds

    def with_design(self, design: Mapping[str, Any]) -> Self:
        """The same game with some parameters changed."""
        return self.check(self.model_dump() | dict(design))

    def check_sense(self) -> None:
        """Refuse parameters that are each legal, but that together make another game."""

    # How it is played

    def state(self, move: Move) -> State:
        """The class of situation on which human rates are kept, from its broadest part to its finest."""
        return ()

    def stand_in(self, move: Move) -> tuple[State, float] | None:
        """For a kind of state that the human data lacks: another, and a factor for its amounts."""
        return None

    def rates(self, move: Move) -> Sequence[float] | None:
        """A weight for each action, which serves where no human data gives the rates."""
        return None

    def features(self, move: Move) -> Mapping[str, Any]:
        """What theory says matters here: by name, a number for each action. Their weights are fitted on real play.

        They are how players respond to the rules. One that is left out is 0, and one that is the same for all
        actions does nothing, so multiply a number about the design by the action's share.
        """
        return {}

    def feature_key(self, move: Move) -> Hashable:
        """All of the move that `features` reads. Moves with the same key share their features and scores."""
        return move

    def design_numbers(self) -> Mapping[str, float]:
        """The numbers by which a design is inside or outside the range of the real ones, and near one of them."""
        numbers = {name: float(value) for name, value in self if isinstance(value, int | float)}
        return {name: number for name, number in numbers.items() if name not in self.replaced}

    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        """A stylised player's probability of each action. By default they give as they expect to be given."""
        return around(mind.reciprocal_share, mind.noise, self.steps(move.kind))

    def prior_belief(self, mind: Mind) -> float:
        """At first, players expect others to be like themselves."""
        return mind.cooperation

    # How a table of plays is read

    def with_kinds(self, answers: pd.DataFrame, notes: Counter[str]) -> pd.DataFrame:
        """People's answers with the `kind` of each. Any that are left out are counted in `notes`."""
        if len(self.kinds) == 1:
            return answers.assign(kind=self.kinds[0])
        if "role" not in answers:
            raise InputError(f"there is no column 'role' to tell {' from '.join(self.roles)}.")
        role = answers["role"].str.lower()
        kind = role.map({name.lower(): kind for name, kind in self.roles.items()})
        if len(bad := role[kind.isna()]):
            raise InputError(f"line {bad.index[0]}: the role must be {' or '.join(self.roles)}, not {bad.iloc[0]!r}.")
        return answers.assign(kind=kind.to_numpy())

    def check_answers(self, plays: pd.DataFrame, stated: Collection[str], given: Collection[str]) -> None:
        """Refuse legal answers that likely mean something else. The data `stated` some parameters, the user others."""

    def evident(self, plays: pd.DataFrame) -> dict[str, Any]:
        """The parameters that people's plays themselves show."""
        size = plays.groupby(ROUND)["subject"].nunique().median()
        shown = ({"group_size": int(size)} if size > 1 else {}) | {"rounds": int(plays["round"].max())}
        return {name: value for name, value in shown.items() if name in type(self).model_fields}

    def moves(self, plays: pd.DataFrame) -> Iterator[tuple[int, Move]]:
        """The position of each row whose situation the table shows, with that situation."""
        for position, row in enumerate(plays.itertuples()):
            yield position, Move(row.kind, row.round, offer=None if pd.isna(row.offer) else row.offer)

    # How it is measured

    def measures(self, kind: str) -> Collection[str]:
        """People are compared by their `first` action and their `mean` one, by the first alone, or by state alone."""
        return "first", "mean"

    def behaviour(self, shares: pd.Series) -> pd.Series:
        """What the paper measures, from each player's share of the first kind of decision."""
        return shares

    def aggregates(self, plays: pd.DataFrame) -> dict[str, float]:
        """One population's counterparts of the `published` figures."""
        return {}


def around(share: float, spread: float, largest: int) -> np.ndarray:
    """A normal distribution of shares, rounded to whole actions and clipped to the legal ones."""
    below = ndtr(((np.arange(largest) + 0.5) / largest - share) / max(spread, 1e-9))
    return np.diff(below, prepend=0, append=1)


def either(probability: float) -> np.ndarray:
    return np.array([1 - probability, probability])


def band(share: float, count: int) -> str:
    """Which of so many equal bands a share lies in."""
    return str(min(int(share * count + 1e-9), count - 1))
