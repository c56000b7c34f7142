"""Who arrives and who comes back, as often as the data shows."""

import heapq
from dataclasses import dataclass, field
from operator import attrgetter

from mesa_gabm.reddit.habits.activity import AWAY, PROPOSALS_A_RETURN, Activity, Standing
from mesa_gabm.reddit.platform.events import Proposal, Visit
from mesa_gabm.reddit.times import DAY, HOUR
from mesa_gabm.turns import KeyedRandom

# A user's own times of day weigh against this many of everybody's.
_PSEUDO_VISITS = 5


@dataclass(slots=True)
class _Chance:
    """A moment at which a user may visit, `wait` of community time into their absence."""

    time: float
    wait: float
    is_extra: bool
    noise: KeyedRandom


@dataclass(slots=True)
class _Absence:
    """A user's time away, with the next chance of each stream that would end it, the earlier first."""

    user: str
    number: int
    since: float
    standing: Standing
    chances: list[_Chance] = field(default_factory=list)

    def standing_after(self, wait: float) -> Standing:
        return Standing(self.standing.involvement, self.standing.absence + wait)


class Visitors:
    """Everybody's next visit.

    Chances to visit come at the real hazard, and each is taken. Once returns are proposed, a second stream of extra
    chances joins them, and a decision takes or skips each. The first stream has the draws below the rate of that
    decision and the second those above, so users who go by the rate make the same visits either way.

    Args:
        personas: Gains each simulated newcomer, with the real newcomer whom they take after.
        suffix: Ends the names of newcomers.
    """

    def __init__(
        self, activity: Activity, start: float, noise: KeyedRandom, personas: dict[str, str], suffix: str = ""
    ) -> None:
        self._activity, self._noise, self._personas, self._suffix = activity, noise, personas, suffix
        self._queue: list[tuple[float, str]] = []
        self._absences: dict[str, _Absence] = {}
        self._proposes = False
        self._open: list[Proposal] = []
        self._visits: list[Visit] = []
        self._arrivals = 0
        self._next_arrival = self._arrival_after(start)
        for user, standing in activity.standings.items():
            self._leave(user, standing, start)

    def propose_returns(self, now: float) -> None:
        """From now on, whoever has been away comes back only by taking a proposal."""
        self._proposes = True
        self._queue.clear()
        for absence in self._absences.values():
            self._plan_extra(absence, now)
            self._enqueue(absence)

    def proposals(self, until: float) -> list[Proposal]:
        """Act on the proposals that were given last, and give the next ones before that time, one a user."""
        for proposal in self._open:
            self._settle(proposal)
        self._open = []
        while self._next_arrival < until:
            self._arrive(self._next_arrival)
            self._next_arrival = self._arrival_after(self._next_arrival)
        while self._queue and self._queue[0][0] < until:
            absence = self._absences[heapq.heappop(self._queue)[1]]
            chance = absence.chances[0]
            standing = absence.standing_after(chance.wait)
            if self._proposes and standing.absence >= AWAY:
                self._open.append(self._proposal(self._visit_at(chance.time, absence.user, standing), chance))
            else:
                self._come(absence.user, standing, chance.time)
        return self._open

    def visits(self) -> list[Visit]:
        """Those that `proposals` has found since the last call."""
        visits, self._visits = self._visits, []
        return sorted(visits, key=attrgetter("time"))

    def _proposal(self, visit: Visit, chance: _Chance) -> Proposal:
        place = chance.noise.at("draw").uniform()
        draw = (1 + place * (PROPOSALS_A_RETURN - 1) if chance.is_extra else place) / PROPOSALS_A_RETURN
        return Proposal(visit.time, visit.user, visit, draw, taken=not chance.is_extra)

    def _settle(self, proposal: Proposal) -> None:
        absence = self._absences[proposal.visit.user]
        chance = absence.chances.pop(0)
        if proposal.taken:
            self._come(absence.user, absence.standing_after(chance.wait), chance.time)
        else:
            self._plan(absence, chance.wait, chance.time, chance.is_extra, chance.noise.at("next"))
            self._enqueue(absence)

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
        if user is None or user in self._absences:
            # No real username has a space in it.
            user = f"newcomer {self._arrivals}{self._suffix}"
            self._personas[user] = model.author or ""
        self._come(user, Standing(), time)

    def _visit_at(self, time: float, user: str, standing: Standing) -> Visit:
        return Visit(time, user, self._activity.post_rate(user, standing))

    def _come(self, user: str, standing: Standing, time: float) -> None:
        self._visits.append(self._visit_at(time, user, standing))
        self._leave(user, self._activity.after_visit(standing), time)

    def _leave(self, user: str, standing: Standing, time: float) -> None:
        number = self._absences[user].number + 1 if user in self._absences else 1
        absence = self._absences[user] = _Absence(user, number, time, standing)
        self._plan(absence, 0, time, False, self._noise.at(user, "visit", number))
        if self._proposes:
            self._plan_extra(absence, time)
        self._enqueue(absence)

    def _plan_extra(self, absence: _Absence, now: float) -> None:
        passed = self._activity.clock.between(absence.since, now) if now > absence.since else 0
        noise = self._noise.at(absence.user, "extra visit", absence.number)
        self._plan(absence, max(passed, AWAY - absence.standing.absence), now, True, noise)

    def _plan(self, absence: _Absence, waited: float, now: float, is_extra: bool, noise: KeyedRandom) -> None:
        """Add a stream's next chance, unless the user leaves for good before it."""
        effort = noise.exponential() / (PROPOSALS_A_RETURN - 1 if is_extra else 1)
        further = self._activity.wait(absence.standing_after(waited), effort)
        if further is None:
            return
        wait, since = waited + further, absence.since
        due = self._activity.clock.later(since, wait)
        own = self._activity.times_of_day.get(absence.user, [])
        # After a day away, people come back at their own hours. The visit moves within its 24 hours.
        if absence.standing.absence + wait > DAY and noise.at("own").uniform() < len(own) / (len(own) + _PSEUDO_VISITS):
            time_of_day = noise.at("hour").pick(own) + (noise.at("minute").uniform() - 0.5) * HOUR
            due = since + (due - since) // DAY * DAY + (time_of_day - since) % DAY
        absence.chances.append(_Chance(max(now, due), wait, is_extra, noise))
        absence.chances.sort(key=attrgetter("time"))

    def _enqueue(self, absence: _Absence) -> None:
        if absence.chances:
            heapq.heappush(self._queue, (absence.chances[0].time, absence.user))
