"""Splitting a trace at the cutoff. A simulation sees only its `Training`."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import Trace, with_depths
from mesa_gabm.reddit.data.columns import cells
from mesa_gabm.reddit.data.names import is_bot
from mesa_gabm.reddit.times import DAY, HOUR, as_text
from mesa_gabm.reddit.training.coverage import Coverage, covered_until

_LEAST_WHOLE = 0.25
_BOT_SIGNATURE = re.compile(r"(?i)i(?: a|')m a bot\b|action was performed automatically")


@dataclass(frozen=True, eq=False)
class Training:
    """All that was known before the cutoff.

    Attributes:
        items: Everything before the cutoff. Those before `since` serve only to keep trees whole.
    """

    subreddit: str | None
    items: pd.DataFrame
    since: float
    cutoff: float
    _people: dict[str | None, bool] = field(default_factory=dict, init=False, repr=False)

    @property
    def recent(self) -> pd.DataFrame:
        """The items from `since` on."""
        return self.items.iloc[len(before(self.items, self.since)) :]

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage.of(self.recent, self.since, self.cutoff)

    @cached_property
    def bots(self) -> frozenset[str]:
        """Accounts that sign most of their items as bots, whatever their names."""
        signs = pd.Series(list(map(_is_signed, cells(self.items["text"], ""))), self.items.index)
        signed = signs.groupby(self.items["author"], sort=False).mean()
        return frozenset(signed.index[signed > 0.5])

    @property
    def left_out(self) -> dict[str, float]:
        """The days taken for missing data, and the share of items by bots and deleted accounts."""
        by_people = self.by_people(self.recent)
        return {
            "gap_days": (self.cutoff - self.since - self.coverage.duration) / DAY,
            "not_by_people": float(1 - by_people.mean()),
        }

    def is_person(self, author: str | None) -> bool:
        if author not in self._people:
            self._people[author] = author is not None and author not in self.bots and not is_bot(author)
        return self._people[author]

    def by_people(self, items: pd.DataFrame) -> pd.Series:
        """Which items are by neither a bot nor a deleted account."""
        codes, authors = items["author"].factorize()
        return pd.Series(np.array([*map(self.is_person, authors.tolist()), False])[codes], items.index, name="author")

    @cached_property
    def actions(self) -> pd.DataFrame:
        """What people did in covered time: the items that rates are learned from, without their words."""
        items = self.items.drop(columns=["title", "text"])
        return items[self.by_people(items) & self.coverage.holds(items["time"].to_numpy())]


def _is_signed(text: str) -> bool:
    # A plain search is many times as fast, and rules out nearly every text.
    lower = text.lower()
    return ("m a bot" in lower or "performed auto" in lower) and _BOT_SIGNATURE.search(text) is not None


def before(items: pd.DataFrame, time: float) -> pd.DataFrame:
    """Of items in order of time. Unlike a mask, a slice copies no text."""
    return items.iloc[: items["time"].searchsorted(time)]


def choose_cutoff(trace: Trace, hours: float) -> float:
    """The cutoff that holds out the last `hours` of the whole days that both posts and comments cover."""
    return math.floor(covered_until(trace.items) / DAY) * DAY - hours * HOUR


def _missing_kind(items: pd.DataFrame) -> str | None:
    """The kind of item that is missing, if any."""
    posts = items["parent_id"].isna()
    return "posts" if not posts.any() else "comments" if posts.all() else None


@lru_cache(maxsize=2)
def split(trace: Trace, since: float | None, cutoff: float) -> Training:
    """The part of the trace before the cutoff, or an `InputError` if a simulation cannot learn from it."""
    times = trace.items["time"]
    first, last = float(times.iloc[0]), float(times.iloc[-1])
    extent = f"The data runs from {as_text(first)} to {as_text(last)}."
    if missing := _missing_kind(trace.items):
        raise InputError(f"The data has no {missing}. Give both the posts and the comments.")
    if not (times % DAY).any():
        raise InputError("The data has dates but no times of day, and a simulation needs both.")
    if not first < cutoff <= last + DAY:
        place = "before the data" if cutoff <= first else "more than a day past the data's end"
        raise InputError(f"The cutoff, {as_text(cutoff)}, lies {place}. {extent}")
    since = first if since is None else max(since, first)
    if since >= cutoff:
        raise InputError(
            f"Training would start at {as_text(since)}, which is not before the cutoff, {as_text(cutoff)}."
        )
    training = Training(trace.subreddit, with_depths(before(trace.items, cutoff)), since, cutoff)
    period = f"from {as_text(since)} to the cutoff, {as_text(cutoff)}"
    if missing := _missing_kind(training.recent):
        raise InputError(f"The data has no {missing} {period}. Give both the posts and the comments. {extent}")
    if training.coverage.duration < DAY or training.actions.empty:
        raise InputError(f"Training needs a day of posts and comments by known authors, and has less {period}.")
    if (whole := training.items["depth"][training.items["parent_id"].notna()].notna().mean()) < _LEAST_WHOLE:
        raise InputError(
            f"Only {whole:.0%} of the comments have their post and all their parents in the data, too few to learn "
            "threads from. Give the posts and the comments of the same period."
        )
    return training
