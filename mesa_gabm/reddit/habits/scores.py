"""How final scores spread, and what they go with, in items whose voting was over before the cutoff."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from operator import mul
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mesa_gabm.reddit.data.columns import cells
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.times import DAY, HOUR, MINUTE
from mesa_gabm.reddit.training import Training

# No vote is assumed to come later than this.
VOTING = 3 * DAY
# A score that was retrieved sooner is far from final. Arctic Shift retrieves them after 36 hours.
_LEAST_AGE_WHEN_READ = DAY
# The ages up to which the comments that followed an item are counted.
AGES = (0, HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, 16 * HOUR, 32 * HOUR, VOTING)
_DEEPEST_CLASS = 4
_LEAST_ITEMS, _LEAST_IN_A_GROUP, _MOST_ITEMS = 20, 50, 12_000

TextTraits = Callable[[Item], Sequence[float]]


def final_scores(items: pd.DataFrame) -> dict[str, int]:
    """By id, the scores that were not retrieved too soon. A comment with no time of retrieval has its post's."""
    known = items["score"].notna()
    if "retrieved" in items:
        dated = items[["id", "retrieved"]].dropna()
        of_the_post = items["thread_id"].map(dated.set_index("id")["retrieved"])
        retrieved = items["retrieved"].fillna(of_the_post.where(of_the_post >= items["time"]))
        known &= ~(retrieved < items["time"] + _LEAST_AGE_WHEN_READ)
    return dict(zip(items["id"][known].tolist(), items["score"][known].tolist(), strict=True))


@lru_cache(maxsize=2)
def settled_scores(training: Training) -> dict[str, int]:
    """The only real scores that a run may know."""
    return final_scores(training.items.iloc[: (training.items["time"] + VOTING <= training.cutoff).sum()])


@lru_cache(maxsize=2)
def score_hash(training: Training) -> str | None:
    scores = settled_scores(training)
    return sha256(ascii(scores).encode()).hexdigest() if scores else None


def class_of(item: Item) -> int:
    """Its depth, up to a limit. A comment whose chain is broken is most often at depth 2."""
    return 2 if item.depth is None else min(item.depth, _DEEPEST_CLASS)


def circumstances(item: Item, forum: Forum) -> list[float]:
    """When an item was written, and what it found there."""
    angle = 2 * math.pi * (item.time % DAY) / DAY
    numbers = [math.sin(angle), math.cos(angle)]
    if item.is_post:
        return numbers
    post, parent = forum.items.get(item.thread_id, item), forum.parent(item) or item
    age, delay = (math.log1p(max(0, item.time - earlier.time) / MINUTE) for earlier in (post, parent))
    place = math.log1p(bisect_left(forum.comment_times(item.thread_id, item.time), item.time))
    return [*numbers, age, age**2, delay, place, post is not item and item.author == post.author]


def audience(item: Item, forum: Forum, until: float) -> float:
    """The log of the comments that followed it in its thread. A dump has no other trace of who saw it."""
    times = forum.comment_times(item.thread_id, until)
    return math.log1p(max(0, bisect_left(times, until) - bisect_right(times, item.time)))


@dataclass(frozen=True)
class Peers:
    """Real scores, grouped by what a regression expects of their items. This is predictive mean matching.

    Attributes:
        weights: Of an item's traits, and last of its audience.
        limits: The expectations at which one group ends and the next begins.
        groups: Each group's scores in rising order.
    """

    weights: list[float]
    limits: list[float]
    groups: list[list[int]]

    @classmethod
    def of(cls, traits: np.ndarray, audiences: np.ndarray, scores: np.ndarray, feedback: float) -> Self:
        both, ranks = np.column_stack([traits, audiences]), _normal_scores(scores)
        weights = feedback * _slopes(both, ranks) + (1 - feedback) * np.append(_slopes(traits, ranks), 0)
        count = max(1, min(len(scores) // _LEAST_IN_A_GROUP, math.isqrt(len(scores)) // 2))
        expected = (both @ weights)[len(scores) % count :]
        order = np.argsort(expected, kind="stable").reshape(count, -1)
        groups = np.sort(scores[len(scores) % count :][order], axis=1)
        # Each quantile is made to run one way across the groups, so that chance does not make a score jump about.
        steady = np.sort(groups, axis=0)
        groups = np.sort(np.where(groups[-1] >= groups[0], steady, steady[::-1]), axis=1)
        return cls(weights.tolist(), expected[order[1:, 0]].tolist(), groups.tolist())

    def like(self, traits: Sequence[float], audience: float) -> list[int]:
        return self.groups[bisect_right(self.limits, sum(map(mul, self.weights, (*traits, audience))))]


def _normal_scores(values: np.ndarray) -> np.ndarray:
    return ndtri((pd.Series(values).rank().to_numpy() - 0.5) / len(values))


def _slopes(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Least squares, with a little ridge for a trait that never varies."""
    centred = numbers - numbers.mean(axis=0)
    return np.linalg.solve(centred.T @ centred + np.eye(numbers.shape[1]), centred.T @ values)


@dataclass(frozen=True)
class Scores:
    """What was learned of scores.

    Attributes:
        peers: By class, and for each of `AGES`. A class is absent if the data has no scores of its kind.
        shared_luck: The correlation of a comment's and its post's places among their peers.
    """

    peers: dict[int, list[Peers]]
    shared_luck: float


@lru_cache(maxsize=2)
def scored_items(training: Training) -> dict[int, list[str]]:
    """By class, the ids to learn from. A class with too few takes those of all comments."""
    settled = settled_scores(training)
    actions = training.actions[["id", "depth"]].assign(final=list(map(settled.get, cells(training.actions["id"]))))
    actions = actions.dropna(subset=["final", "depth"])
    classes, found = actions["depth"].clip(upper=_DEEPEST_CLASS), {}
    for depth in range(_DEEPEST_CLASS + 1):
        own = actions[classes == depth]
        own = (actions[classes > 0] if depth and len(own) < _LEAST_ITEMS else own).tail(_MOST_ITEMS)
        # Some archives took every item at once, and so hold a 1 for each.
        if len(own) >= _LEAST_ITEMS and (own["final"].nunique() > 1 or (depth > 1 and 1 in found)):
            found[depth] = own["id"].tolist()
    return found


@lru_cache(maxsize=4)
def learn_scores(training: Training, text_traits: TextTraits, feedback: float) -> Scores:
    """`feedback` is the share of the association between audience and score that is kept."""
    if not scored_items(training):
        return Scores({}, 0)
    forum, real = Forum.of(training), settled_scores(training)
    peers: dict[int, list[Peers]] = {}
    luck: dict[str, float] = {}
    for depth, ids in scored_items(training).items():
        items, scores = [forum.items[one] for one in ids], np.array([real[one] for one in ids])
        traits = np.array([[*circumstances(item, forum), *text_traits(item)] for item in items], float)
        audiences = [np.array([audience(item, forum, item.time + age) for item in items]) for age in AGES]
        peers[depth] = [Peers.of(traits, own, scores, feedback) for own in audiences]
        groups = map(peers[depth][-1].like, traits.tolist(), audiences[-1].tolist())
        luck.update(zip(ids, ndtri(list(map(_place_in, groups, scores.tolist()))).tolist(), strict=True))
    threads = ((one, forum.items[one].thread_id) for one in luck)
    pairs = np.array([(luck[one], luck[post]) for one, post in threads if post != one and post in luck])
    varies = len(pairs) >= _LEAST_IN_A_GROUP and np.ptp(pairs, axis=0).all()
    return Scores(peers, float(np.corrcoef(pairs.T)[0, 1]) if varies else 0)


def _place_in(group: list[int], score: int) -> float:
    return (bisect_left(group, score) + bisect_right(group, score) + 1) / (2 * len(group) + 2)
