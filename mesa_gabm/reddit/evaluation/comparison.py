"""Like with like: the same kind of users and the same hours, simulated, real, and on training days."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.reddit.data import Trace
from mesa_gabm.reddit.data.columns import cells
from mesa_gabm.reddit.evaluation.likeness import text_auc
from mesa_gabm.reddit.evaluation.metrics import DISTANCES, DISTRIBUTIONS, MEASURES, WEIGHTED, per_user_errors
from mesa_gabm.reddit.evaluation.windows import Window, copied_from_view
from mesa_gabm.reddit.forum import Forum, Item, items_of
from mesa_gabm.reddit.habits.missing import Missing, estimate_missing
from mesa_gabm.reddit.habits.scores import final_scores
from mesa_gabm.reddit.platform.votes import Votes
from mesa_gabm.reddit.times import DAY, HOUR, as_datetime
from mesa_gabm.reddit.training import Training, before
from mesa_gabm.reddit.training.coverage import unbroken_until

_TRAINING_WINDOWS = 28
_WINDOWS_CLASSIFIED = 3
_BY_DAY = ("actions", "users", "post_share", "answer_share", "newcomer_share", "mean_depth")


@dataclass(frozen=True)
class Simulation:
    """What a run has made so far, and from what.

    Attributes:
        copied: For each item's id, the share of its text that was in its prompt.
        by_members: Tells which real items are by the kind of user that the run simulates.
    """

    trace: Trace
    training: Training
    forum: Forum
    items: Sequence[Item]
    now: float
    copied: Mapping[str, float | None]
    votes: Votes
    by_members: Callable[[pd.DataFrame], pd.Series]
    as_in_the_paper: bool


class Comparison:
    """A run so far, and its real counterparts.

    Attributes:
        whole_run: All simulated actions.
        simulated: Those in the hours that the real data covers, or all of them in a forecast.
        real: The real actions of those hours, or None in a forecast. They are weighted for missing comments.
        thinned: `simulated`, less as many comments as the data lacks, for the measures that take no weights.
    """

    def __init__(self, run: Simulation) -> None:
        self._training, trace = run.training, run.trace
        start, known = run.training.cutoff, before(trace.items, run.now)
        self._found = estimate_missing(run.training)
        # The paper's set-up learns from the data as it is, and so is compared with it as it is.
        self._missing = Missing() if run.as_in_the_paper else self._found
        self._votes = run.votes
        members = run.by_members(known).to_numpy(bool).tobytes()
        self._real_side = _real_side(trace, run.training, run.now, members, run.as_in_the_paper)
        outlook = partial(run.votes.outlook, forum=run.forum, at=run.now)
        self.whole_run = Window.of(
            run.items, run.forum, start, run.now, lambda item: run.copied.get(item.id), Missing(), outlook
        )
        self.real = self._real_side.window
        self.simulated = self.whole_run.part(start, self.real.end - start) if self.real else self.whole_run
        lost = {item.id for item in run.items if self._missing.orphans and not self._missing.keeps(item)}
        self.thinned = self.simulated.without(lost)

    @property
    def training_windows(self) -> list[Window]:
        return self._real_side.training_windows

    def summary(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        simulated, real, training = self.simulated, self.real, self.training_windows
        window = {"start": as_datetime(simulated.start).isoformat(), "hours": (simulated.end - simulated.start) / HOUR}
        return {
            "window": window | {"real": real is not None, "training_windows": len(training)},
            "left_out_of_training": self._training.left_out,
            **self._missing_comments(),
            "votes": self._votes.summary(),
            "measures": {
                name: {"simulated": measure(simulated), **self._real_side.measures[name]}
                for name, measure in MEASURES.items()
            },
            "distances": real
            and {
                name: {"simulated": distance(simulated, real), "training": self._real_side.distances[name]}
                for name, distance in DISTANCES.items()
            },
            **self._text_auc(),
            "distributions": {
                name: {"simulated": counts(simulated).tolist(), "real": real and counts(real).tolist()}
                for name, counts in DISTRIBUTIONS.items()
            },
            "per_user": real and per_user_errors(self.thinned, real),
            "by_day": [self._day(start) for start in np.arange(self.whole_run.start, self.whole_run.end, DAY).tolist()],
        }

    def _missing_comments(self) -> dict[str, Any]:
        if not self._found.orphans:
            return {}
        thinned = {name: measure(self.thinned) for name, measure in MEASURES.items() if name not in WEIGHTED}
        corrected = self._missing == self._found
        return {
            "missing_comments": {
                "orphans": self._found.orphans,
                "share": self._found.share,
                "with_accounts": 1 - self._found.account,
                "corrected": corrected,
                "thinned": thinned if corrected else {},
            }
        }

    def _text_auc(self) -> dict[str, Any]:
        if self.real is None or (auc := text_auc(self.simulated.comments, self.real.comments)) is None:
            return {}
        return {"text_auc": {"simulated": auc, "training": self._real_side.text_auc}}

    def _day(self, start: float) -> dict[str, Any]:
        simulated = self.whole_run.part(start, DAY)
        real = self.real.part(start, DAY) if self.real and self.real.end >= simulated.end else None
        sides = {"simulated": simulated, "real": real}
        measures = {side: day and {name: MEASURES[name](day) for name in _BY_DAY} for side, day in sides.items()}
        return {"start": as_datetime(start).isoformat(), "hours": (simulated.end - start) / HOUR, **measures}


class _RealSide:
    """All of a comparison that owes nothing to the run, and that the runs of a study therefore share.

    Args:
        members: A byte for each item from before `now`, which says whether the run simulates its kind of user.
    """

    def __init__(self, trace: Trace, training: Training, now: float, members: bytes, as_in_the_paper: bool) -> None:
        self._training, self._scores = training, real_scores(trace)
        self._missing = Missing() if as_in_the_paper else estimate_missing(training)
        self._forum = real_forum(trace, training, now)
        ids = before(trace.items, now)["id"][np.frombuffer(members, bool)]
        self._actions = [self._forum.items[item] for item in cells(ids)]
        start, end = training.cutoff, min(now, unbroken_until(trace.items, training.cutoff))
        self.window = self._real_window(start, end) if end > start else None
        self._length = (end if self.window else now) - start

    @cached_property
    def training_windows(self) -> list[Window]:
        """The latest covered windows with the same hours of the day. None overlaps another."""
        stride = max(1, math.ceil(self._length / DAY)) * DAY
        starts = np.arange(self._training.cutoff - stride, self._training.since, -stride)
        covered = starts[self._training.coverage.holds(starts, self._length)]
        return [self._real_window(start, start + self._length) for start in covered[:_TRAINING_WINDOWS]]

    @cached_property
    def measures(self) -> dict[str, dict[str, Any]]:
        return {
            name: {"real": self.window and measure(self.window), "training": _span(map(measure, self.training_windows))}
            for name, measure in MEASURES.items()
        }

    @cached_property
    def distances(self) -> dict[str, dict[str, float] | None]:
        real, days = self.window, self.training_windows
        return {name: _span(gap(day, real) for day in days) for name, gap in DISTANCES.items()} if real else {}

    @cached_property
    def text_auc(self) -> dict[str, float] | None:
        real, days = self.window, self.training_windows[:_WINDOWS_CLASSIFIED]
        return _span(text_auc(day.comments, real.comments) for day in days) if real else None

    def _real_window(self, start: float, end: float) -> Window:
        first, last = (bisect_left(self._actions, edge, key=attrgetter("time")) for edge in (start, end))
        return Window.of(
            self._actions[first:last],
            self._forum,
            start,
            end,
            lambda item: copied_from_view(item, self._forum),
            self._missing,
            lambda item: self._scores.get(item.id),
        )


_real_side = lru_cache(maxsize=1)(_RealSide)


@lru_cache(maxsize=1)
def real_forum(trace: Trace, training: Training, until: float) -> Forum:
    """The same for all runs of a study."""
    known, count = before(trace.items, until), len(training.items)
    # A parent that came after the cutoff gives its replies a depth that training does not know.
    if not known.iloc[:count].equals(training.items):
        return Forum(items_of(known), training)
    forum = Forum.of(training)
    for item in items_of(known.iloc[count:]):
        forum.add(item)
    return forum


@lru_cache(maxsize=1)
def real_scores(trace: Trace) -> dict[str, int]:
    """Those counted after the cutoff too, so they are for comparing and never for a run."""
    return final_scores(trace.items)


def _span(values: Iterable[float | None]) -> dict[str, float] | None:
    known = [value for value in values if value is not None]
    return {"low": min(known), "median": float(np.median(known)), "high": max(known)} if known else None
