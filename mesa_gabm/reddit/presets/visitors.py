"""Who arrives and who comes back, as often as the data shows."""

import heapq
from collections import Counter
from dataclasses import replace

from mesa_gabm.reddit.habits.activity import Activity, Standing
from mesa_gabm.reddit.platform.events import Visit
from mesa_gabm.reddit.times import DAY, HOUR
from mesa_gabm.turns import KeyedRandom

# A user's own times of day weigh against this many of everybody's.
_PSEUDO_VISITS = 5


class Visitors:
    """Everybody's next visit.

    Args:
        personas: Gains each simulated newcomer, with the real newcomer whom they take after.
        suffix: Ends the names of newcomers.
    """

    def __init__(
        self, activity: Activity, start: float, noise: KeyedRandom, personas: dict[str, str], suffix: str = ""
    ) -> None:
        self._activity, self._noise, self._personas, self._suffix = activity, noise, personas, suffix
        self._queue: list[tuple[float, int, Visit]] = []
        self._queued = 0
        self._standings: dict[str, Standing] = {}
        self._visits: Counter[str] = Counter()
        self._arrivals = 0
        self._next_arrival = self._arrival_after(start)
        for user, standing in activity.standings.items():
            self._plan_visit(user, standing, start)

    def due(self, until: float) -> list[Visit]:
        while self._next_arrival < until:
            self._arrive(self._next_arrival)
            self._next_arrival = self._arrival_after(self._next_arrival)
        visits = []
        while self._queue and self._queue[0][0] < until:
            visit = heapq.heappop(self._queue)[-1]
            visits.append(visit)
            self._plan_visit(visit.user, self._activity.after_visit(self._standings[visit.user]), visit.time)
        return visits

    def _arrival_after(self, time: float) -> float:
        self._arrivals += 1
        if not self._activity.arrivals:
            return float("inf")
        wait = self._noise.at("arrival", self._arrivals).exponential() / self._activity.arrival_rate
        return self._activity.clock.later(time, wait)

    def _arrive(self, time: float) -> None:
        noise = self._noise.at("arrival", self._arrivals)
        model, was_new = noise.at("like").pick(self._activity.arrivals)
        user = None if was_new or not self._activity.departed else noise.at("who").pick(self._activity.departed)
        if user is None or user in self._standings:
            # No real username has a space in it.
            user = f"newcomer {self._arrivals}{self._suffix}"
            self._personas[user] = model.author or ""
        self._queue_visit(user, Standing(), time)

    def _plan_visit(self, user: str, standing: Standing, time: float) -> None:
        self._visits[user] += 1
        noise = self._noise.at(user, "visit", self._visits[user])
        wait = self._activity.wait(standing, noise.exponential())
        if wait is None:
            return
        due = self._activity.clock.later(time, wait)
        own = self._activity.times_of_day.get(user, [])
        # After a day away, people come back at their own hours. The visit moves within its 24 hours.
        if standing.absence + wait > DAY and noise.at("own").uniform() < len(own) / (len(own) + _PSEUDO_VISITS):
            time_of_day = noise.at("hour").pick(own) + (noise.at("minute").uniform() - 0.5) * HOUR
            due = time + (due - time) // DAY * DAY + (time_of_day - time) % DAY
        self._queue_visit(user, replace(standing, absence=standing.absence + wait), due)

    def _queue_visit(self, user: str, standing: Standing, time: float) -> None:
        self._standings[user] = standing
        self._queued += 1
        heapq.heappush(self._queue, (time, self._queued, Visit(time, user, self._activity.post_rate(user, standing))))
