"""Each population's mean action as a run goes on, for the DataCollector."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from mesa_gabm.games.rules import Game


class RunningMeans:
    """Only a game's first role counts, since offers and responses have no common mean."""

    def __init__(self, games: Iterable[Game], populations: Sequence[str]) -> None:
        self._roles = {game.name: next(iter(game.roles)) for game in games}
        self._latest: dict[str, list[float]] = {f"{game} {one}": [] for game in self._roles for one in populations}
        self._totals = dict.fromkeys(self._latest, (0.0, 0))

    def add_round(self, rows: Iterable[Mapping[str, Any]]) -> None:
        self._latest = {label: [] for label in self._latest}
        for row in rows:
            if row["role"] == self._roles[row["game"]]:
                self._latest[f"{row['game']} {row['population']}"].append(row["action"])
        for label, actions in self._latest.items():
            total, count = self._totals[label]
            self._totals[label] = total + sum(actions), count + len(actions)

    def reporters(self) -> dict[str, Callable[[object], float | None]]:
        means = {"this round": self._now, "so far": self._so_far}
        return {f"{label}, {when}": partial(mean, label) for when, mean in means.items() for label in self._latest}

    def _now(self, label: str, model: object) -> float | None:
        return fmean(self._latest[label]) if self._latest[label] else None

    def _so_far(self, label: str, model: object) -> float | None:
        total, count = self._totals[label]
        return total / count if count else None
