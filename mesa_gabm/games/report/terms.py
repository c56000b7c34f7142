"""Plain words for the games, their decisions and their parameters. A game of one's own goes by its own names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mesa_gabm.reporting.finding import Measure


class Amount(NamedTuple):
    """What a decision is called, and what its scale from 0 to 100 means."""

    noun: str
    unit: str

    @property
    def label(self) -> str:
        return f"{self.noun} ({self.unit})"

    def of(self, percent: float) -> str:
        return f"{percent:.0f}{'' if self.unit.startswith('%') else ' '}{self.unit}"


@dataclass(frozen=True)
class Terms:
    """One game's words.

    Attributes:
        action: The axis of mean actions, in the game's own units.
        measured: The same, for the one number a player that the paper compares.
    """

    name: str
    gist: str = ""
    action: str = "Mean action (the game's units)"
    measured: str = "A player's mean action (the game's units)"
    amounts: Mapping[str, Amount] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    unset: Mapping[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return capitalised(self.name)

    def amount(self, kind: str) -> Amount:
        return self.amounts.get(kind, Amount(kind, "% of the largest"))

    def parameter(self, name: str) -> str:
        return self.parameters.get(name, name.replace("_", " "))

    def value(self, name: str, value: object) -> str:
        """A parameter's value, or the text that a run stored for it."""
        text, unset = f"{value:g}" if isinstance(value, float) else str(value), self.unset.get(name, "none")
        return re.sub(r"\b(None|unset|True|False)\b", lambda word: _YES_NO.get(word[0], unset), text)


_YES_NO = {"True": "yes", "False": "no"}
# A study keeps the game's own units.
_OWN_UNITS = {
    "% of moves": "share of moves",
    "% of offers": "share of offers",
    "% of the pie": "points",
    "% of the endowment": "points",
    "out of 100": "0 to 100",
}
_OF_ANY_GAME = {
    "payoff": Measure("points a move", "What a player earns on average"),
    "fidelity": Measure("0 to 1", "How alike these players and the first population are"),
}
_OFFERS = {
    "offer": Amount("offer", "% of the pie"),
    "threshold": Amount("lowest acceptable offer", "% of the pie"),
    "response": Amount("acceptance", "% of offers"),
}
_TERMS = {
    "prisoners-dilemma": Terms(
        "prisoner's dilemma",
        "Two players each cooperate or defect, round after round. Defecting pays more, but both do better if both "
        "cooperate. A match is all the rounds with one partner.",
        "Share of moves that cooperate",
        "Share of a player's moves that cooperate",
        {"cooperation": Amount("cooperation", "% of moves")},
        {
            "reward": "points if both cooperate",
            "sucker": "points for cooperating alone",
            "temptation": "points for defecting alone",
            "punishment": "points if both defect",
            "continuation": "chance of another round",
            "error_rate": "chance that a move is flipped",
            "session_size": "players who may meet over several matches",
        },
        {"continuation": "none (a fixed length)"},
    ),
    "ultimatum": Terms(
        "ultimatum game",
        "One player offers the other a part of a sum, the pie. If the offer is rejected, both get nothing.",
        "Mean offer (points)",
        "A player's offer (points)",
        _OFFERS,
        {"pie": "points in the pie", "strategy_method": "responders name their lowest acceptable offer"},
    ),
    "public-goods": Terms(
        "public goods game",
        "In each round, players get some points, their endowment, and choose how many to put into a project that "
        "pays everyone in the group.",
        "Mean contribution (points)",
        "A player's mean contribution (points)",
        {"contribution": Amount("contribution", "% of the endowment")},
        {"marginal_return": "each member's return on a point", "chat": "people can talk"},
    ),
    "beauty-contest": Terms(
        "beauty contest",
        "Everyone guesses a number from 0 to 100. Whoever is nearest to a given fraction of the mean guess wins.",
        "Mean guess (0 to 100)",
        "A player's mean guess (0 to 100)",
        {"guess": Amount("guess", "out of 100")},
        {"p": "fraction of the mean that wins"},
    ),
    "bargaining": Terms(
        "bargaining game",
        "Two players take turns to offer each other a part of a sum, the pie, until one accepts. It loses value with "
        "every turn, or stage.",
        "Mean offer (points)",
        "Points that the first proposer asks to keep",
        _OFFERS,
        {
            "pie": "points in the pie",
            "stages": "most stages",
            "delta": "value kept a stage by the first player",
            "second_delta": "value kept a stage by the second player",
            "disagreement": "points without agreement",
        },
        {"second_delta": "as the first player"},
    ),
    "matrix": Terms(
        "two-by-two game",
        "A row player and a column player each choose A or B, without seeing the other's choice.",
        "Share of choices that are B",
        "Share of a row player's choices that are B",
        {role: Amount(f"choice of B as {role} player", "% of moves") for role in ("row", "column")},
        {"own": "row player's points", "other": "column player's points", "classic": "well-known game"},
    ),
}


def terms_of(game: str) -> Terms:
    return _TERMS.get(game) or Terms(game if game.endswith("game") else f"{game} game")


def measure_of(outcome: str) -> Measure | None:
    """A study's outcome is named by its game, its population and what is measured."""
    game, kind = outcome.partition(" ")[0], outcome.rpartition(" ")[2]
    if not (terms := _TERMS.get(game)):
        return None
    if amount := terms.amounts.get(kind):
        return Measure(_OWN_UNITS[amount.unit], f"The mean {amount.noun}")
    return _OF_ANY_GAME.get(kind)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
