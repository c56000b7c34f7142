"""Who visits the forum in the paper's set-up, and when."""

import heapq

import numpy as np

from mesa_gabm.reddit.platform.events import Visit
from mesa_gabm.reddit.times import DAY, HOUR
from mesa_gabm.reddit.training import Training
from mesa_gabm.turns import KeyedRandom

CORE_SHARE = 0.9
# Each user's post rate starts from this many actions at the core's post share.
_PSEUDO_ACTIONS = 2


class CorePopulation:
    """The paper's users: the fewest who made 90% of the training actions, each a Poisson process.

    A user's daily rate is their training average, spread over the day by their own hourly profile.
    """

    def __init__(self, training: Training, noise: KeyedRandom) -> None:
        counts = training.actions["author"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        counts = counts.iloc[: np.searchsorted(counts.cumsum(), CORE_SHARE * counts.sum()) + 1]
        actions = training.actions[training.actions["author"].isin(counts.index)]
        posts = actions["parent_id"].isna()
        share = (posts.sum() + 0.5) / (len(posts) + 1)
        post_rates = (posts.groupby(actions["author"]).sum() + _PSEUDO_ACTIONS * share) / (counts + _PSEUDO_ACTIONS)
        self.users: list[str] = counts.index.tolist()
        self.post_rates: dict[str, float] = post_rates.to_dict()
        self.daily_rates: dict[str, float] = (counts * DAY / training.coverage.duration).to_dict()
        self._hours = (actions["time"] % DAY // HOUR).groupby(actions["author"]).agg(list).to_dict()
        self._noise = noise
        self._start = training.cutoff
        self._next_day = int(training.cutoff // DAY)
        self._visits: list[tuple[float, str]] = []

    def due(self, until: float) -> list[Visit]:
        """The visits before that time that have not been handed out yet."""
        while self._next_day * DAY < until:
            self._plan(self._next_day)
            self._next_day += 1
        visits = []
        while self._visits and self._visits[0][0] < until:
            time, user = heapq.heappop(self._visits)
            visits.append(Visit(time, user, self.post_rates[user]))
        return visits

    def _plan(self, day: int) -> None:
        for user in self.users:
            draws = self._noise.at(user, day, "visits").generator()
            if count := draws.poisson(self.daily_rates[user]):
                times = day * DAY + (draws.choice(self._hours[user], count) + draws.random(count)) * HOUR
                for time in times[times >= self._start]:
                    heapq.heappush(self._visits, (float(time), user))
