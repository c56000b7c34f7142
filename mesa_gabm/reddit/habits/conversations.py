"""Whether and when people answer a reply."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits.missing import Missing
from mesa_gabm.reddit.habits.propensity import Propensity
from mesa_gabm.reddit.times import DAY, HOUR
from mesa_gabm.reddit.training import Training
from mesa_gabm.turns import KeyedRandom

LONGEST_HORIZON = 3 * DAY
_DEPTH_STEPS = (2, 3, 4, 5, 6, 8, 12, 20)
_HIGHEST_RATE = 0.99


@dataclass(frozen=True, slots=True)
class Notification:
    """A reply as its parent's author gets it.

    Attributes:
        in_dialogue: Whether the reply is itself an answer to this user.
    """

    user: str
    reply: Item
    in_dialogue: bool

    def __hash__(self) -> int:
        return hash(self.reply.id)

    @property
    def situation(self) -> int:
        return 2 * bisect_right(_DEPTH_STEPS, self.reply.depth or 0) + self.in_dialogue


def notification_of(reply: Item, forum: Forum) -> Notification | None:
    """None for a reply to a bot, to a deleted account or to oneself, and for a bot's reply."""
    parent = forum.parent(reply)
    if parent is None or parent.author is None or parent.author == reply.author:
        return None
    if not forum.is_person(parent.author) or (reply.author is not None and not forum.is_person(reply.author)):
        return None
    grandparent = forum.parent(parent)
    return Notification(parent.author, reply, grandparent is not None and grandparent.author == reply.author)


def real_answers(forum: Forum, since: float, horizon: float) -> dict[Notification, Item | None]:
    """The notifications from that time on, each with its user's first answer within the horizon."""
    recent = [item for item in forum.items.values() if item.time >= since]
    # An answer replies to a reply, so its parent has one too.
    nested = (item for item in reversed(recent) if item.depth is None or item.depth > 1)
    first = {(item.parent_id, item.author): item for item in nested}
    outcomes = {}
    for reply in recent:
        if notification := notification_of(reply, forum):
            answer = first.get((reply.id, notification.user))
            outcomes[notification] = answer if answer and 0 <= answer.time - reply.time <= horizon else None
    return outcomes


class Conversations:
    """Rates of answering by user and depth, and the real delays.

    Attributes:
        horizon: How long a reply may wait for its answer. A later answer counts as a visit.
        answers: The ids of the real items that are answers.
        settled: The real notifications whose whole horizon the training data covers.
        waiting: The later ones that had no answer by the cutoff.
    """

    def __init__(self, forum: Forum, training: Training, start: float, memory: float, missing: Missing) -> None:
        self._missing = missing
        self.horizon = min(LONGEST_HORIZON, memory)
        outcomes = real_answers(forum, max(training.since, start - self.horizon), self.horizon)
        self.answers = {answer.id for answer in outcomes.values() if answer}
        # A reply whose chain of parents is broken has no depth, and cannot be shown.
        shown = [pair for pair in outcomes.items() if pair[0].reply.depth]
        del outcomes
        times = np.array([case.reply.time for case, _ in shown])
        whole = training.coverage.holds(times, self.horizon)
        settled = list(compress(shown, whole.tolist()))
        self.settled = [case for case, _ in settled]
        self._answered = [answer is not None for _, answer in settled]
        late = compress(shown, (times + self.horizon > training.cutoff).tolist())
        self.waiting = [case for case, answer in late if answer is None]
        cases = pd.DataFrame(
            {
                "user": pd.Series([case.user for case in self.settled], dtype=object),
                "time": times[whole],
                "situation": [case.situation for case in self.settled],
                "yes": self._answered,
                "fit": True,
            }
        )
        self._propensity = Propensity(cases, situations=2 * (len(_DEPTH_STEPS) + 1))
        delays: dict[bool, list[float]] = {False: [], True: []}
        for case, answer in settled:
            if answer:
                delays[case.in_dialogue].append(max(answer.time - case.reply.time, 1))
        # Where nobody ever answered the rate is near 0, and the delay hardly matters.
        self._delays = {kind: sorted(own or delays[not kind] or [HOUR]) for kind, own in delays.items()}

    @cached_property
    def outcomes(self) -> list[tuple[Notification, float, bool]]:
        """The settled notifications, each with its rate at the time and whether it was answered."""
        return list(zip(self.settled, self._propensity.rates_then.tolist(), self._answered, strict=True))

    def rate(self, notification: Notification) -> float:
        """The chance of an answer, be it one that the data would have lost."""
        shown = self.shown_rate(notification)
        return max(shown, min(_HIGHEST_RATE, shown / self._missing.answer_chance(notification.reply)))

    def shown_rate(self, notification: Notification) -> float:
        """The chance of an answer that is in the data."""
        return self._propensity.rate(notification.user, notification.situation)

    def weight(self, notification: Notification, answered: bool) -> float:
        """What a real case counts for beside `rate`: some that look ignored had an answer that is missing."""
        rate, shown = self.rate(notification), self.shown_rate(notification)
        return rate / shown if answered else (1 - rate) / (1 - shown)

    def delay(self, notification: Notification, noise: KeyedRandom, waited: float = 0) -> float | None:
        """When a reply reaches its user. One that has `waited` unanswered may be ignored already: None."""
        delays = self._delays[notification.in_dialogue]
        passed = bisect_right(delays, waited)
        unseen = 1 - passed / len(delays)
        # Bayes' rule: no answer so far means either not seen yet, or seen and ignored.
        if noise.at("unseen").uniform() >= unseen / (unseen + (1 - unseen) * (1 - self.shown_rate(notification))):
            return None
        return delays[noise.at("delay").pick(range(passed, len(delays)))]
