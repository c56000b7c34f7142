"""Real decisions from after the cutoff, each in the context that its author had then."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from mesa_gabm.calibration import Case, Rewording
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import Trace
from mesa_gabm.reddit.forum import Forum, Item, items_of
from mesa_gabm.reddit.habits import is_visit
from mesa_gabm.reddit.habits.activity import Standing
from mesa_gabm.reddit.habits.conversations import LONGEST_HORIZON, Notification, real_answers
from mesa_gabm.reddit.model import RedditModel
from mesa_gabm.reddit.presets.default import LivingCommunity, kind_of
from mesa_gabm.reddit.text.pages import ASK_ACTION
from mesa_gabm.reddit.text.thread_pages import ASK_ANSWER, LivingPrompts
from mesa_gabm.reddit.times import DAY, HOUR, as_text
from mesa_gabm.reddit.training import choose_cutoff
from mesa_gabm.reddit.training.coverage import Coverage, unbroken_until
from mesa_gabm.selection import Decision

T = TypeVar("T")
_LONGEST_PERIOD = 14 * DAY

REWORDINGS = (
    Rewording(
        "reordered",
        {
            ASK_ACTION: "Do you comment on one of the posts, or start a post of your own? "
            "Answer with one word: comment or post.",
            ASK_ANSWER: "The last comment is a reply to you. Do you ignore it, or answer it? "
            "Say one word: ignore or answer.",
        },
    ),
    Rewording(
        "relabelled",
        {
            ASK_ACTION: "Do you start a post of your own (A), or comment on one of the posts (B)? Answer A or B.",
            ASK_ANSWER: "The last comment is a reply to you. Do you answer it (A), or ignore it (B)? Say A or B.",
        },
        {"post": "A", "comment": "B", "answer": "A", "ignore": "B"},
    ),
)


def held_out_period(trace: Trace, cutoff: float | None = None, hours: float | None = None) -> tuple[float, float]:
    """A cutoff and a number of hours: by default the last quarter of the data, up to 14 days.

    The period ends early enough to see whether its last replies were answered.
    """
    times = trace.items["time"]
    days = Coverage.of(trace.items, times.iloc[0], times.iloc[-1]).duration // DAY
    hours = hours or min(_LONGEST_PERIOD, max(1, days // 4) * DAY) / HOUR
    return cutoff or choose_cutoff(trace, hours) - min(LONGEST_HORIZON, days // 4 * DAY), hours


def require_real_data(trace: Trace, cutoff: float) -> float:
    """How far the data runs on from the cutoff, or an `InputError` if it does not."""
    if (covered := unbroken_until(trace.items, cutoff)) <= cutoff:
        raise InputError(f"The data holds nothing to test on from the cutoff, {as_text(cutoff)}, on.")
    return covered


@dataclass(frozen=True)
class _Visit:
    item: Item
    post_rate: float


class HeldOut:
    """What really happened in the hours that a `RedditModel` would simulate.

    Rates and probes are the model's, from before its cutoff. The first half of the hours gives the
    validation cases, and the second half the test cases.
    """

    def __init__(self, model: RedditModel) -> None:
        if not isinstance(model.community, LivingCommunity):
            raise InputError("Real decisions are replayed on the default model, so leave the preset out.")
        self._model, self._community, training = model, model.community, model.training
        self._start, self._covered = training.cutoff, require_real_data(model.trace, training.cutoff)
        self._end = min(self._covered, self._start + model.settings.hours * HOUR)
        self._forum = Forum(items_of(model.trace.items), training)
        self._prompts = LivingPrompts(self._forum, training.subreddit, model.settings, model.language, model.counts)
        self._horizon = self._community.habits.conversations.horizon
        self._outcomes = real_answers(self._forum, training.since, self._horizon)

    def rate_contexts(self, users: int = 5, feeds: int = 50) -> dict[Hashable, list[Decision]]:
        """Users from seldom to very active, each with their history at the cutoff and unseen feeds."""
        counts = self._model.training.actions["author"].value_counts().sort_index().sort_values(kind="stable")
        by_action = np.searchsorted(counts.cumsum(), (np.arange(users) + 0.5) / users * counts.sum())
        # A user with a large share of all actions would be picked twice.
        for index in range(users - 2, -1, -1):
            by_action[index] = max(0, min(by_action[index], by_action[index + 1] - 1))
        times = self._start + (np.arange(feeds) + 0.5) / feeds * (self._end - self._start)
        return {
            user: [self._action(user, self._start, at, None) for at in times.tolist()]
            for user in counts.index[by_action]
        }

    def cases(self, count: int) -> tuple[list[Case], list[Case]]:
        """Validation and test cases: in each, up to `count` of `action` and as many of `answer`."""
        visits, middle = self._visits(), (self._start + self._end) / 2
        replies = [
            case for case in self._outcomes if case.reply.depth and case.reply.time + self._horizon <= self._covered
        ]
        halves = [
            self._action_cases([visit for visit in visits if start <= visit.item.time < end], count)
            + self._answer_cases([case for case in replies if start <= case.reply.time < end], count)
            for start, end in [(self._start, middle), (middle, self._end)]
        ]
        middle_replies = [case for case in self._outcomes if middle <= case.reply.time < self._end]
        if middle_replies and all(case.reply.time + self._horizon > self._covered for case in middle_replies):
            raise InputError(
                f"A reply counts as ignored only after {self._horizon / HOUR:.0f} hours, and the data ends too "
                "soon to tell. Choose an earlier cutoff, as held_out_period does."
            )
        in_both = {case.decision.name for case in halves[0]} & {case.decision.name for case in halves[1]}
        if not in_both:
            raise InputError("The held-out hours have too few real decisions. Hold out more.")
        validation, test = ([case for case in half if case.decision.name in in_both] for half in halves)
        return validation, test

    def _visits(self) -> list[_Visit]:
        """The real visits, each with the post rate that the simulation would have given it."""
        activity, answers = (self._community.habits.activity, {item.id for item in self._outcomes.values() if item})
        last = {user: (standing, self._start) for user, standing in activity.standings.items()}
        visits = []
        for item in self._forum.items.values():
            if item.time >= self._start and self._forum.is_person(item.author) and is_visit(item, self._forum, answers):
                user = item.author or ""
                before, since = last.get(user, (Standing(), item.time))
                standing = activity.after_absence(before, activity.clock.between(since, item.time))
                visits.append(_Visit(item, activity.post_rate(user, standing)))
                last[user] = activity.after_visit(standing), item.time
        return visits

    def _action(self, user: str, now: float, feed_time: float, post_rate: float | None) -> Decision:
        posts = self._forum.newest_posts(feed_time, self._model.settings.feed_length)
        return self._community.action(
            user, self._prompts.feed(self._forum.history(user, now), posts, feed_time), post_rate
        )

    def _action_cases(self, visits: Sequence[_Visit], count: int) -> list[Case]:
        drawn = self._draw(visits, [visit.item.is_post for visit in visits], count)
        cases = []
        for index, (visit, weight) in enumerate(drawn):
            user, time = visit.item.author or "", visit.item.time
            # Another case's feed, but never one that holds this very post or the user's later ones.
            others = (other.item.time for other, _ in drawn[index + 1 :] + drawn[:index])
            earlier = next((other for other in others if other < time - DAY), time - DAY)
            decision, control = (self._action(user, time, at, visit.post_rate) for at in (time, earlier))
            history = self._forum.history(user, time)
            if history and history[0].time >= self._start:
                # Somebody new had no history at the cutoff to be calibrated on.
                decision = replace(decision, calibration=f"{user} at {time}")
                self._community.pinned_histories[f"{user} at {time}"] = history
            cases.append(Case(decision, "post" if visit.item.is_post else "comment", user, control.prompt, weight))
        return cases

    def _answer_cases(self, replies: Sequence[Notification], count: int) -> list[Case]:
        cases = []
        for case, weight in self._draw(replies, [self._outcomes[case] is not None for case in replies], count):
            history = self._forum.history(case.user, case.reply.time)
            page = self._prompts.conversation(history, case.user, case.reply)
            decision = self._community.answer(page, case, self._community.habits.conversations.shown_rate(case))
            other = self._another(case)
            control = self._prompts.conversation(history, other.user, other.reply).asking(ASK_ANSWER)
            cases.append(Case(decision, "answer" if self._outcomes[case] else "ignore", case.user, control, weight))
        return cases

    def _another(self, case: Notification) -> Notification:
        """Another reply of the same kind, to the same user if they got one. Never one from further down."""
        others = [
            other
            for other in self._outcomes
            if other.reply.depth
            and other != case
            and kind_of(other) == kind_of(case)
            and (other.reply.thread_id != case.reply.thread_id or (other.reply.depth or 0) <= (case.reply.depth or 0))
        ]
        own = [other for other in others if other.user == case.user]
        return self._model.noise.at("control", case.reply.id).pick(own or others or [case])

    def _draw(self, population: Sequence[T], outcomes: Sequence[bool], count: int) -> list[tuple[T, float]]:
        """Half from each outcome, weighted back to the true shares: rare choices carry most evidence."""
        generator = self._model.noise.at("cases", len(population)).generator()
        drawn = []
        for outcome in (True, False):
            stratum = generator.permutation(np.flatnonzero(np.equal(outcomes, outcome)))
            kept = stratum[: (count + 1) // 2]
            drawn += [(population[index], len(stratum) / len(kept)) for index in kept]
        return [drawn[index] for index in generator.permutation(len(drawn))]
