"""How many comments the data lacks, and how many real ones each that is left stands for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import sub

import numpy as np
from scipy.optimize import least_squares

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.times import DAY
from mesa_gabm.reddit.training import Training
from mesa_gabm.turns import KeyedRandom

# How the simulated users who stand for missing accounts are named. No real username has a space in it.
STAND_IN = "stand-in "
_LEAST_KEPT = 0.4
# Or one long chain that came through by luck would outweigh all others.
_MOST_WEIGHT = 100.0
# Threads that first show this soon after the data's start may well be older than it.
_OLD_THREADS = 3 * DAY


@dataclass(frozen=True)
class Missing:
    """The chances with which things got into the data. All are 1 where nothing is missing.

    Attributes:
        account: That an account's comments were not all lost together.
        single: That a comment of such an account was kept.
        post: That a post was kept, which is below 1 where lost accounts took their posts along.
        orphans: How many comments reply to a missing one.
    """

    account: float = 1.0
    single: float = 1.0
    post: float = 1.0
    orphans: int = 0

    @property
    def share(self) -> float:
        return 1 - self.account * self.single

    def weight(self, item: Item, forum: Forum, ancestors: int | None = None) -> float:
        """One over the chance that the item was kept, with so many of its ancestors or all of them."""
        if not self.orphans:
            return 1.0
        chain = [item]
        for _ in range((item.depth or 0) if ancestors is None else ancestors):
            if parent := forum.parent(chain[-1]):
                chain.append(parent)
        return min(_MOST_WEIGHT, 1 / self.chance(_risks(chain)))

    def chance(self, risks: Sequence[int]) -> float:
        return float(self.account ** risks[0] * self.single ** risks[1] * self.post ** risks[2])

    def answer_chance(self, reply: Item) -> float:
        """That an answer to this reply was kept. A comment vouches for its author's account, and a post may not."""
        return self.single * (self.account / self.post if reply.depth == 1 else 1)

    def keeps(self, item: Item) -> bool:
        """A fixed draw of whether the item would come through such a loss."""
        account = KeyedRandom.of("lost account", item.author or item.id).uniform()
        if item.is_post:
            return account < self.post
        return account < self.account and KeyedRandom.of("lost comment", item.id).uniform() < self.single

    def whole_after_loss(self, items: Iterable[Item]) -> set[str]:
        """The ids of the items that would keep their chain of parents, if as much were lost again."""
        whole: set[str] = set()
        for item in sorted(items, key=lambda item: item.depth or 0):
            if item.is_post or (item.parent_id in whole and (not self.orphans or self.keeps(item))):
                whole.add(item.id)
        return whole


def _risks(items: Sequence[Item]) -> tuple[int, int, int]:
    """How many accounts, single comments and other people's posts had to be kept for all of these to be."""
    accounts = [item.author or item.id for item in items if not item.is_post]
    return len(set(accounts)), len(accounts), sum(item.is_post and item.author not in accounts for item in items)


@lru_cache(maxsize=2)
def estimate_missing(training: Training) -> Missing:
    """The chances under which the parents that were kept, weighted, add up to all that comments name.

    Grandparents give a second such equation. They are often by the comment's own author, and so go
    missing as often as parents where single comments were lost, but far less often where accounts were.
    """
    forum = Forum.of(training)
    comments = [item for item in forum.items.values() if not item.is_post and item.time >= training.since]
    # Only where the data has run unbroken since the post must every parent be in it.
    nested = [item for item in comments if item.parent_id != item.thread_id and item.thread_id in forum.items]
    posted = np.array([forum.items[item.thread_id].time for item in nested])
    unbroken = training.coverage.holds(posted, np.array([item.time for item in nested]) - posted)
    named = [0, 0]
    links: list[list[list[Item]]] = [[], []]
    for item in (item for item, is_unbroken in zip(nested, unbroken, strict=True) if is_unbroken):
        chain = [forum.items[item.thread_id], item]
        for step in range(2):
            if chain[-1].parent_id in (None, item.thread_id):
                break
            named[step] += 1
            if (parent := forum.parent(chain[-1])) is None:
                break
            links[step].append([*chain, parent])
            chain.append(parent)
    if not (orphans := named[0] - len(links[0])):
        return Missing()
    kept = [Counter(tuple(map(sub, _risks(chain), _risks(chain[:-1]))) for chain in own) for own in links]
    posts = _posts_kept(forum, comments, training.since + _OLD_THREADS)

    def missing(chances: np.ndarray) -> Missing:
        account, single = chances.tolist()
        return Missing(account, single, max(account, posts), orphans)

    def gaps(chances: np.ndarray) -> list[float]:
        weighted = (sum(count / missing(chances).chance(risks) for risks, count in own.items()) for own in kept)
        return [(total - wanted) / max(1, wanted) ** 0.5 for total, wanted in zip(weighted, named, strict=True)]

    start = (1, max(_LEAST_KEPT, 1 - orphans / named[0]))
    # Rounded, so that the solver's last digits cannot make runs differ between machines.
    return missing(least_squares(gaps, start, bounds=(_LEAST_KEPT, 1), method="dogbox").x.round(4))


def _posts_kept(forum: Forum, comments: Sequence[Item], since: float) -> float:
    """The share of top-level comments whose post is there, in the threads that first show from that time on."""
    old = {item.thread_id for item in comments if item.time < since}
    top = [item for item in comments if item.parent_id == item.thread_id and item.thread_id not in old]
    return sum(item.thread_id in forum.items for item in top) / len(top) if top else 1.0
