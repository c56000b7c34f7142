"""Players who may meet each other, going through their matches round by round."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Game, Match, Seat
from mesa_gabm.games.rules.moves import Pair
from mesa_gabm.turns import KeyedRandom, Turn, together

PLAY_TYPES = {
    "game": "str",
    "population": "str",
    "group": "int64",
    "match": "int64",
    "round": "int64",
    "player": "str",
    "role": "str",
    "action": "float",
    "payoff": "float",
    "belief": "float",
    "offer": "float",
    "session": "int64",
}
_WHO_AND_WHEN = ("game", "population", "session", "match", "group", "round", "player")


class Session:
    """Groups are drawn afresh for each match. As in a laboratory, all of a match's groups end together.

    Args:
        first_group: The number of the session's first group, which is also the session's.

    Attributes:
        logged: The latest round's rows for the game's own tables, each with its table's name.
    """

    def __init__(self, game: Game, seats: Sequence[Seat], first_group: int, noise: KeyedRandom) -> None:
        self.game, self._seats, self._first_group, self._noise = game, seats, first_group, noise
        self._openings: dict[str, Pair] = {}
        self._match = 0
        self.over = False
        self.logged: list[tuple[str, dict[str, Any]]] = []
        self._rematch()

    def play_round(self) -> Turn[list[dict[str, Any]]]:
        """The rows of the `plays` table for one round."""
        self._round += 1
        beliefs = {seat.name: seat.mind.belief for seat in self._seats if seat.mind}
        playing = {group: match for group, match in enumerate(self._groups, self._first_group) if not match.settled}
        outcomes = yield from together(self.game.play(match, self._round) for match in playing.values())
        place = {"game": self.game.name, "match": self._match, "round": self._round, "session": self._first_group}
        rows = [
            place
            | {"population": play.seat.population, "group": group, "player": play.seat.name, "role": play.role}
            | {"action": play.action, "payoff": play.payoff, "belief": beliefs.get(play.seat.name), "offer": play.offer}
            for group, plays in zip(playing, outcomes, strict=True)
            for play in plays
        ]
        if odd := {play.role for plays in outcomes for play in plays} - self.game.roles.keys():
            raise InputError(f"{self.game.name} has a play in the role {min(odd)!r}, which is not among its roles.")
        self._collect_logs(playing, place)
        goes_on = self.game.goes_on(self._round, self._noise.at("goes on", self._match, self._round))
        if not goes_on or all(match.settled for match in self._groups):
            self._end_match()
        return rows

    def _collect_logs(self, playing: Mapping[int, Match], place: dict[str, Any]) -> None:
        self.logged = []
        for group, match in playing.items():
            self.logged += [(table, place | {"group": group} | row) for table, row in match.logged]
            match.logged.clear()
        if odd := {table for table, _ in self.logged} - self.game.own_tables.keys():
            raise InputError(f"{self.game.name} logs to {min(odd)!r}, which is not among its own_tables.")

    def _end_match(self) -> None:
        for match in self._groups:
            self._openings |= {seat.name: pair for seat, pair in zip(match.seats, match.openings, strict=False)}
        self.over = self._match == self.game.session[1]
        if not self.over:
            self._rematch()

    def _rematch(self) -> None:
        self._match, self._round = self._match + 1, 0
        order = [
            self._seats[index]
            for index in self._noise.at("match", self._match).generator().permutation(len(self._seats))
        ]
        groups = [order[start : start + self.game.seats] for start in range(0, len(order), self.game.seats)]
        self._groups = [
            Match(
                seats, [self._openings.get(seat.name) for seat in seats], self._noise.at("chance", self._match, group)
            )
            for group, seats in enumerate(groups)
        ]


def sessions_of(game: Game, seats: Sequence[Seat], first_group: int, noise: KeyedRandom) -> list[Session]:
    size, _ = game.session
    return [
        Session(game, seats[start : start + size], first_group + start // game.seats, noise.at("session", start))
        for start in range(0, len(seats), size)
    ]


def own_table_types(games: Iterable[Game]) -> dict[str, dict[str, str]]:
    """By name, the columns of the tables that these games log."""
    common = {column: PLAY_TYPES[column] for column in _WHO_AND_WHEN}
    return {name: common | dict(types) for game in games for name, types in game.own_tables.items()}


def plays_table(rows: Any) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(PLAY_TYPES)).astype(PLAY_TYPES)
