"""How people arrive, come back and fade, and whether a visit is a post."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.clock import Clock
from mesa_gabm.reddit.habits.propensity import Propensity
from mesa_gabm.reddit.times import DAY, HOUR, MINUTE, WEEK
from mesa_gabm.reddit.training import Training

# A visit after so much community time is a return, which the user decides on. Earlier ones belong to the same stay.
AWAY = 6 * HOUR
# Returns are proposed at this multiple of their hazard, which is the most that anything can raise it.
PROPOSALS_A_RETURN = 4
_LEVEL_STEPS = (1, 1.001, 1.5, 2.2, 3.5, 6, 10, 18, 32, 64, 128, 256, 512)
_ABSENCE_STEPS = (0, 5 * MINUTE, 20 * MINUTE, 1.5 * HOUR, 6 * HOUR, DAY, 3 * DAY, WEEK, 2 * WEEK, 4 * WEEK)
_ARRIVALS_HALF_LIFE = 2 * WEEK
# Each cell of the hazard table starts from this many visits at the rate that its row and column suggest.
_PSEUDO_VISITS = 3


@dataclass(frozen=True, slots=True)
class Standing:
    """A user's involvement at their last visit, and the community time since.

    Involvement is a count of their visits in which the old ones fade. It is 0 before they arrive.
    """

    involvement: float = 0.0
    absence: float = 0.0

    @property
    def level(self) -> int:
        return bisect_right(_LEVEL_STEPS, self.involvement)


class Activity:
    """The hazard of a user's next visit by involvement and absence, and the rate of arrivals.

    Users in the same state share one rate, so a sparse user gets that of all who are like them. A user
    who stays away for the whole `memory` has left, and counts as an arrival if they ever return.

    Attributes:
        rated_since: The time from which visits have a post rate. The hazards are fitted from then on too.
        standings: At the cutoff, of the users who have not left.
        departed: Those who have.
        arrivals: The visits with which people arrived lately, and whether each was their first ever.
        arrival_rate: In arrivals a second of community time.
    """

    def __init__(self, training: Training, visits: Sequence[Item], clock: Clock, memory: float) -> None:
        self.clock, self._memory = clock, memory
        self._edges = np.array([*(step for step in _ABSENCE_STEPS if step < memory), memory])
        now = float(clock.observed(np.array(training.cutoff)))
        table = pd.DataFrame(
            {
                "user": pd.Series([visit.author for visit in visits], dtype=object),
                "time": [visit.time for visit in visits],
                "yes": [visit.is_post for visit in visits],
            }
        )
        table["age"] = now - clock.observed(table["time"].to_numpy())
        table["absence"] = (table.groupby("user")["age"].shift(1) - table["age"]).fillna(np.inf)
        table["wait"] = (table["age"] - table.groupby("user")["age"].shift(-1)).fillna(np.inf)
        table["fit"] = table["age"] <= memory
        self._replay(table)
        self._hazards = self._fit_hazards(table)
        self._posting = Propensity(table, situations=len(_LEVEL_STEPS) + 1)
        self._visits, self._fit = visits, table["fit"].to_numpy()
        self.rated_since = float(min(table["time"][table["fit"]], default=training.cutoff))

        last = table[np.isinf(table["wait"]) & (table["age"] < memory)]
        self.standings = dict(zip(last["user"].tolist(), map(Standing, last["involvement"], last["age"]), strict=True))
        first_seen = training.recent.groupby("author")["time"].min()
        self.departed: list[str] = sorted(set(training.actions["author"].unique().tolist()) - self.standings.keys())
        arrived = table[table["fit"] & (table["situation"] == 0)]
        firsts = arrived["time"] <= first_seen.reindex(arrived["user"]).to_numpy()
        self.arrivals = [(visits[index], bool(first)) for index, first in firsts.items()]
        recent_time = _ARRIVALS_HALF_LIFE / np.log(2) * (1 - 0.5 ** (memory / _ARRIVALS_HALF_LIFE))
        self.arrival_rate = float((0.5 ** (arrived["age"] / _ARRIVALS_HALF_LIFE)).sum() / recent_time)
        self.times_of_day: dict[str, list[float]] = {}
        for visit in visits:
            self.times_of_day.setdefault(visit.author or "", []).append(visit.time % DAY)

    @cached_property
    def visits(self) -> list[tuple[Item, float | None]]:
        """The real ones, each with its post rate at the time, unless it is too early to have had one."""
        rates = zip(self._visits, self._posting.rates_then.tolist(), self._fit, strict=True)
        return [(visit, rate if fit else None) for visit, rate, fit in rates]

    def after_absence(self, standing: Standing, span: float) -> Standing:
        absence = standing.absence + span
        return Standing(standing.involvement, absence) if absence < self._memory else Standing()

    def after_visit(self, standing: Standing) -> Standing:
        return Standing(1 + standing.involvement * 0.5 ** (4 * standing.absence / self._memory))

    def absences(self, visits: Sequence[Item]) -> Iterator[tuple[Item, Standing, Item | None]]:
        """Each of these visits, with the standing in which it left its user, and their next visit."""
        last: dict[str | None, tuple[Item, Standing]] = {}
        for visit in visits:
            standing = Standing()
            if before := last.get(visit.author):
                yield *before, visit
                standing = self.after_absence(before[1], self.clock.between(before[0].time, visit.time))
            last[visit.author] = visit, self.after_visit(standing)
        for before in last.values():
            yield *before, None

    def post_rate(self, user: str, standing: Standing) -> float:
        return self._posting.rate(user, standing.level)

    def wait(self, standing: Standing, effort: float) -> float | None:
        """The community time until the hazard has added up to `effort`, or None if the user leaves first."""
        total = self._hazards[standing.level]
        needed = np.interp(standing.absence, self._edges, total) + effort
        return float(np.interp(needed, total, self._edges)) - standing.absence if needed < total[-1] else None

    def _replay(self, table: pd.DataFrame) -> None:
        """Add each visit's level on coming, as `situation`, and the involvement after it."""
        involvements: dict[str, float] = {}
        levels, afterwards = [], []
        for user, absence in zip(table["user"].tolist(), table["absence"].tolist(), strict=True):
            standing = self.after_absence(Standing(involvements.get(user, 0)), absence)
            involvements[user] = self.after_visit(standing).involvement
            levels.append(standing.level)
            afterwards.append(involvements[user])
        table["situation"], table["involvement"] = levels, afterwards

    def _fit_hazards(self, table: pd.DataFrame) -> np.ndarray:
        """The cumulative hazard at each edge of absence, a row a level. Only the last `memory` counts."""
        levels = np.searchsorted(_LEVEL_STEPS, table["involvement"], side="right")
        age, wait = table["age"].to_numpy(), table["wait"].to_numpy()
        entered, ended = age - self._memory, np.minimum(wait, age)
        spent = np.minimum(ended[:, None], self._edges[1:]) - np.maximum(entered[:, None], self._edges[:-1])
        exposure, returns = np.zeros((2, len(_LEVEL_STEPS) + 1, len(self._edges) - 1))
        np.add.at(exposure, levels, spent.clip(min=0))
        returned = (wait < self._memory) & (wait >= entered)
        np.add.at(returns, (levels[returned], np.searchsorted(self._edges, wait[returned], side="right") - 1), 1)

        overall = (returns.sum() + 0.5) / max(exposure.sum(), self._memory)
        by_level = np.ones(len(exposure))
        for _ in range(30):
            by_absence = (returns.sum(axis=0) + 0.5) / (by_level @ exposure + 0.5 / overall)
            by_level = (returns.sum(axis=1) + 0.5) / (exposure @ by_absence + 0.5)
        hazards = (returns + _PSEUDO_VISITS) / (exposure + _PSEUDO_VISITS / np.outer(by_level, by_absence))
        # Whoever outdoes every real user goes on like the most involved of them.
        highest = max(np.flatnonzero(returns.any(axis=1)), default=0)
        hazards[highest:] = hazards[highest]
        return np.pad((hazards * np.diff(self._edges)).cumsum(axis=1), ((0, 0), (1, 0)))
