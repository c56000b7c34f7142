"""Real decisions from after the cutoff, each in the context that its author had then."""

import math
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import Trace
from mesa_gabm.reddit.decisions import Action, Answer, RedditDecision
from mesa_gabm.reddit.evaluation.comparison import real_forum, real_scores
from mesa_gabm.reddit.habits.conversations import LONGEST_HORIZON
from mesa_gabm.reddit.platform.votes import Votes
from mesa_gabm.reddit.presets.preset import Community
from mesa_gabm.reddit.settings import RedditSettings
from mesa_gabm.reddit.text.pages import Pages
from mesa_gabm.reddit.times import DAY, HOUR, as_text
from mesa_gabm.reddit.training import choose_cutoff
from mesa_gabm.reddit.training.coverage import Coverage, unbroken_until
from mesa_gabm.selection import Case, Decision, Rewording
from mesa_gabm.turns import KeyedRandom

_LONGEST_PERIOD = 14 * DAY

REWORDINGS = tuple(
    Rewording(one.name, {**one.endings, **other.endings}, {**(one.labels or {}), **(other.labels or {})})
    for one, other in zip(Action.rewordings, Answer.rewordings, strict=True)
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


class Unrun(Protocol):
    """What the held-out hours need of the model that would simulate them."""

    trace: Trace
    settings: RedditSettings
    community: Community
    noise: KeyedRandom

    def decision_kinds(self) -> list[type[RedditDecision]]: ...


class HeldOut:
    """What really happened in the hours that a `RedditModel` would simulate.

    Rates, probes and the signals' weights come from before its cutoff, so all the hours can test them. The agency
    test chooses a beta, and takes the first half of the hours for that.
    """

    def __init__(self, model: Unrun) -> None:
        if model.settings.preset == "paper":
            raise InputError("Real decisions are replayed on the default model, so leave the preset out.")
        simulated, self._noise = model.community.scene, model.noise
        training = simulated.training
        self._start, covered = training.cutoff, require_real_data(model.trace, training.cutoff)
        self._end = min(covered, self._start + model.settings.hours * HOUR)
        self._kinds, layout = model.decision_kinds(), replace(simulated.pages.layout, shown_only=False)
        # Real decisions have their texts even where no language model would write any.
        self._past = replace(simulated, pages=Pages(simulated.forum, layout), has_text=True)
        forum = copy(real_forum(model.trace, training, math.inf))
        forum.votes = Votes(training, model.settings.voting, model.noise, real=real_scores(model.trace))
        self.scene = replace(self._past, pages=Pages(forum, layout), known_until=covered)

    def training_cases(self) -> list[Case]:
        """The real decisions that a run fits its signals on. Their forum holds nothing real from the cutoff on."""
        return [case for kind in self._kinds for case in kind(self._past).cases(-math.inf, self._start) or ()]

    def test_cases(self) -> list[Case]:
        """All real decisions of the held-out hours, of every kind that has any."""
        return [case for kind in self._kinds for half in self._halves for case in half[kind]]

    @cached_property
    def _halves(self) -> list[dict[type[RedditDecision], list[Case]]]:
        middle = (self._start + self._end) / 2
        return [
            {kind: kind(self.scene).cases(start, end) or [] for kind in self._kinds}
            for start, end in [(self._start, middle), (middle, self._end)]
        ]

    def notes(self) -> list[str]:
        """In words, what the data leaves untested."""
        horizon, notes = self.scene.habits.conversations.horizon, []
        if self._end == self.scene.known_until:
            notes.append(f"The data runs on for only {(self._end - self._start) / HOUR:.0f} hours after the cutoff.")
        if self._end + horizon > self.scene.known_until:
            notes.append(
                f"A reply counts as ignored only after {horizon / HOUR:.0f} hours, so replies from "
                f"{as_text(max(self._start, self.scene.known_until - horizon))} on are not tested."
            )
        return notes

    def rate_contexts(self, users: int = 5, feeds: int = 50) -> dict[Hashable, list[Decision]]:
        """Users from seldom to very active, each with their history at the cutoff and unseen feeds."""
        counts = self.scene.training.actions["author"].value_counts().sort_index().sort_values(kind="stable")
        by_action = np.searchsorted(counts.cumsum(), (np.arange(users) + 0.5) / users * counts.sum())
        # A user with a large share of all actions would be picked twice.
        for index in range(users - 2, -1, -1):
            by_action[index] = max(0, min(by_action[index], by_action[index + 1] - 1))
        times = self._start + (np.arange(feeds) + 0.5) / feeds * (self._end - self._start)
        return {
            user: [Action(self.scene).on_real_feed(user, self._start, at) for at in times.tolist()]
            for user in counts.index[by_action]
        }

    def cases(self, count: int) -> tuple[list[Case], list[Case]]:
        """The agency test's validation and test cases: in each, up to `count` of `action` and as many of `answer`."""
        middle, horizon = (self._start + self._end) / 2, self.scene.habits.conversations.horizon
        if middle + horizon > self.scene.known_until:
            raise InputError(
                f"A reply counts as ignored only after {horizon / HOUR:.0f} hours, and the data ends too "
                "soon to tell. Choose an earlier cutoff, as held_out_period does."
            )
        halves = [
            [case for kind in (Action, Answer) for case in self._draw(half[kind], count)] for half in self._halves
        ]
        in_both = {case.decision.name for case in halves[0]} & {case.decision.name for case in halves[1]}
        if not in_both:
            raise InputError("The held-out hours have too few real decisions. Hold out more.")
        validation, test = ([case for case in half if case.decision.name in in_both] for half in halves)
        return validation, test

    def _draw(self, cases: Sequence[Case], count: int) -> list[Case]:
        """Half from each outcome, weighted back to the true shares: rare choices carry most evidence."""
        generator = self._noise.at("cases", len(cases)).generator()
        drawn = []
        for outcome in (0, 1):
            stratum = generator.permutation([index for index, case in enumerate(cases) if case.chosen == outcome])
            kept = stratum[: (count + 1) // 2]
            drawn += [cases[index].changed(weight=cases[index].weight * len(stratum) / len(kept)) for index in kept]
        return [drawn[index] for index in generator.permutation(len(drawn))]
