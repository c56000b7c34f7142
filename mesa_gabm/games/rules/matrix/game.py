"""Any game of two players with two actions each."""

import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, field_validator
from scipy.special import softmax

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules.limits import MOST_POINTS, MOST_ROUNDS
from mesa_gabm.games.rules.matrix.features import Payoffs, row_features, unit_free
from mesa_gabm.games.rules.mind import Mind
from mesa_gabm.games.rules.moves import Move
from mesa_gabm.games.rules.simultaneous import SimultaneousGame, recent

_LABELS = ("A", "B")
_Points = Annotated[float, Field(ge=-MOST_POINTS, le=MOST_POINTS)]
_Matrix = tuple[tuple[_Points, _Points], tuple[_Points, _Points]]


def _transposed(payoffs: Payoffs) -> Payoffs:
    (a, b), (c, d) = payoffs
    return (a, c), (b, d)


def _symmetric(own: Payoffs) -> tuple[Payoffs, Payoffs]:
    return own, _transposed(own)


CLASSICS: dict[str, tuple[Payoffs, Payoffs]] = {
    "stag-hunt": _symmetric(((4, 0), (3, 3))),
    "chicken": _symmetric(((3, 1), (4, 0))),
    "dilemma": _symmetric(((3, 0), (5, 1))),
    "harmony": _symmetric(((4, 2), (3, 1))),
    "deadlock": _symmetric(((1, 0), (3, 2))),
    "coordination": _symmetric(((1, 0), (0, 1))),
    "hi-lo": _symmetric(((2, 0), (0, 1))),
    "battle-of-the-sexes": (((3, 0), (0, 2)), ((2, 0), (0, 3))),
    "matching-pennies": (((1, -1), (-1, 1)), ((-1, 1), (1, -1))),
}


class Matrix(SimultaneousGame):
    """`own` and `other` are the row and the column player's payoffs, both by [row's action][column's action].

    `classic` names a well-known game in their place. With none of the three, it is the stag hunt.
    """

    roles: ClassVar = {"row": "row", "column": "column"}
    own: _Matrix | None = None
    other: _Matrix | None = None
    classic: str | None = None
    rounds: int = Field(1, ge=1, le=MOST_ROUNDS)

    @field_validator("own", "other", mode="before")
    @classmethod
    def _two_by_two(cls, given: Any) -> Any:
        if given is None:
            return None
        try:
            cells = np.array(json.loads(given) if isinstance(given, str) else given, object)
        except ValueError:
            cells = np.empty(0)
        if cells.shape != (2, 2) or any(isinstance(cell, bool) for cell in cells.flat):
            raise ValueError("a matrix has two rows of two numbers each, as in [[3, 0], [5, 1]]")
        return cells.tolist()

    @field_validator("classic")
    @classmethod
    def _known(cls, given: str | None) -> str | None:
        name = given and given.lower().replace("_", "-").replace(" ", "-")
        if name is not None and name not in CLASSICS:
            raise ValueError(f"the classic games are {', '.join(CLASSICS)}")
        return name

    def check_sense(self) -> None:
        if self.classic and (self.own or self.other):
            raise InputError("Give either classic or the matrices own and other, since a classic game has its own.")
        if (self.own is None) != (self.other is None):
            raise InputError("Give both own and other, which are the row and the column player's payoffs.")

    @property
    def matrices(self) -> tuple[Payoffs, Payoffs]:
        """The row and the column player's payoffs."""
        return (self.own, self.other) if self.own and self.other else CLASSICS[self.classic or "stag-hunt"]

    def view(self, role: str) -> tuple[Payoffs, Payoffs]:
        """A player's own payoffs and their partner's, by [own action][partner's action]."""
        rows, columns = self.matrices
        return (rows, columns) if role == "row" else (_transposed(columns), _transposed(rows))

    def largest(self, kind: str) -> int:
        return 1

    def labels(self, kind: str) -> Sequence[str]:
        return _LABELS

    def payoffs(self, actions: Sequence[float]) -> list[float]:
        row, column = map(int, actions)
        return [matrix[row][column] for matrix in self.matrices]

    def rates(self, move: Move) -> Sequence[float]:
        # Which action comes first is arbitrary, so only the payoffs can favour one.
        return 1, 1

    def features(self, move: Move) -> Mapping[str, Any]:
        return row_features(*self.view(move.kind))

    def feature_key(self, move: Move) -> Hashable:
        return move.kind

    def design_numbers(self) -> Mapping[str, float]:
        numbers: dict[str, Any] = {"rounds": self.rounds}
        for role in self.roles:
            own, other = unit_free(*self.view(role))
            for label, gain in zip(_LABELS, own[0] - own[1], strict=True):
                numbers[f"the {role} player's gain from A against {label}"] = gain
            numbers[f"the {role} player's gift to the partner by A"] = np.mean(other[0] - other[1])
        # The unit makes no game nearer than another, but losses and high stakes may be played differently.
        for name, points in zip(("own", "other"), np.array(self.matrices), strict=True):
            numbers[f"the number of negative payoffs in {name}"] = np.sum(points < 0)
            numbers[f"the number of payoffs of 100 or more in {name}"] = np.sum(points >= 100)
        return {name: float(number) for name, number in numbers.items()}

    def prompt(self, move: Move, memory: int) -> str:
        own, other = self.view(move.kind)
        length = "once" if self.rounds == 1 else f"for {self.rounds} rounds"
        lines = [
            f"You play {length} with another person, for points that are paid in money. You each choose A or B, "
            "without seeing the other's choice."
        ]
        lines += [
            f"If you choose {_LABELS[mine]} and they choose {_LABELS[theirs]}, you get {own[mine][theirs]:.10g} "
            f"and they get {other[mine][theirs]:.10g}."
            for mine, theirs in np.ndindex(2, 2)
        ]
        lines += ["", f"This is round {move.round}."] if self.rounds > 1 else [""]
        lines += [
            f"{when}, you chose {_LABELS[int(mine)]} and they chose {_LABELS[int(theirs)]}."
            for when, mine, theirs in recent(move, memory)
        ]
        return "\n".join([*lines, "What do you choose? Answer with one letter: A or B."])

    def prior_belief(self, mind: Mind) -> float:
        return 0.5

    def stylised(self, move: Move, mind: Mind) -> np.ndarray:
        own, other = unit_free(*self.view(move.kind))
        values = (own + mind.cooperation * other) @ [1 - mind.belief, mind.belief]
        return softmax(values * mind.rationality / mind.noise)
