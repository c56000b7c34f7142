"""Everybody's next visit, and the replies on their way to them."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from mesa_gabm.reddit.habits import Habits
from mesa_gabm.reddit.habits.conversations import Notification
from mesa_gabm.reddit.habits.missing import STAND_IN
from mesa_gabm.reddit.platform.events import Delivery, Event, Proposal, Visit
from mesa_gabm.reddit.presets.visitors import Visitors
from mesa_gabm.turns import KeyedRandom


class Schedule:
    """Visits follow from earlier visits and, once returns are proposed, from the proposals that users take.

    The visits that the data lacks are like those that it has, so they are drawn from further copies of the visitors.

    Attributes:
        proposes: Whether returns are proposed.
        personas: For each simulated newcomer or stand-in, the real user whom they take after.
    """

    def __init__(self, habits: Habits, start: float, noise: KeyedRandom) -> None:
        self._habits, self._noise = habits, noise
        self._deliveries: list[tuple[float, int, Delivery]] = []
        self._queued = 0
        self.proposes = False
        self.personas: dict[str, str] = {}
        self._stand_ins: dict[tuple[int, str], str] = {}
        self._visitors = Visitors(habits.activity, start, noise, self.personas)
        self._copies = [
            Visitors(habits.activity, start, noise.at("missing visitors", copy), self.personas, f"-{copy}")
            for copy in range(1, math.ceil(habits.visits_per_comment))
        ]
        for notification in habits.conversations.waiting:
            self.send(notification, waited=start - notification.reply.time)

    def propose_returns(self, now: float) -> None:
        self.proposes = True
        for visitors in (self._visitors, *self._copies):
            visitors.propose_returns(now)

    def due(self, until: float) -> Sequence[Event]:
        """Proposals come first, so that the visits come in the same order whether or not any were proposed."""
        if proposals := [*self._visitors.proposals(until), *self._missing_proposals(until)]:
            return proposals
        events: list[Event] = [
            replace(visit, post_rate=visit.post_rate / self._habits.missing.post / self._stands_for(visit))
            for visit in (*self._visitors.visits(), *self._missing_visits())
        ]
        while self._deliveries and self._deliveries[0][0] < until:
            events.append(heapq.heappop(self._deliveries)[-1])
        return sorted(events, key=attrgetter("time"))

    def send(self, notification: Notification, waited: float = 0) -> None:
        reply = notification.reply
        if delay := self._habits.conversations.delay(notification, self._noise.at("delivery", reply.id), waited):
            delivery = Delivery(reply.time + delay, notification.user, notification)
            self._queued += 1
            heapq.heappush(self._deliveries, (delivery.time, self._queued, delivery))

    def _stands_for(self, visit: Visit) -> float:
        """How many real visits there are for each such visit in the data."""
        per_post, per_comment = 1 / self._habits.missing.post, self._habits.visits_per_comment
        return per_comment + visit.post_rate * (per_post - per_comment)

    def _missing_proposals(self, until: float) -> Iterator[Proposal]:
        """Nobody decides on a visit that would not be made anyway, so it goes by the rates."""
        for copy, visitors in enumerate(self._copies):
            made: list[Proposal] = []
            while not made and (proposals := visitors.proposals(until)):
                for proposal in proposals:
                    if user := self._who_makes(copy, proposal.visit):
                        proposal.user = user
                        made.append(proposal)
            yield from made

    def _missing_visits(self) -> Iterator[Visit]:
        for copy, visitors in enumerate(self._copies):
            for visit in visitors.visits():
                if user := self._who_makes(copy, visit):
                    yield replace(visit, user=user)

    def _who_makes(self, copy: int, visit: Visit) -> str | None:
        """A missing account's visits come all or none, and go to a stand-in. Single ones go to the user."""
        of_accounts = (1 / self._habits.missing.account - 1) / (self._habits.visits_per_comment - 1)
        noise = self._noise.at("missing visit", copy, visit.user)
        whole_account = noise.at("account").uniform() < of_accounts
        draw = (noise if whole_account else noise.at(round(visit.time))).uniform()
        if draw >= (self._stands_for(visit) - 1) / len(self._copies):
            return None
        return self._stand_in(copy, visit.user) if whole_account else visit.user

    def _stand_in(self, copy: int, user: str) -> str:
        if user in self.personas:
            return user
        name = self._stand_ins.setdefault((copy, user), f"{STAND_IN}{len(self._stand_ins) + 1}")
        self.personas[name] = user
        return name
