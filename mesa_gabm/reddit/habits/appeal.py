"""How much threads differ in an appeal that no count shows, which is what makes a few of them go viral."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.turns import KeyedRandom

_SPREADS = (0.0, 0.5, 1.0, 1.5, 2.0)

# Takes the forum so far, a real visitor's comment and a spread, and gives the post that the visitor goes to, if any.
Visitor = Callable[[Forum, Item, float], Item | None]


def appeal_of(post: Item, run: KeyedRandom) -> float:
    """A standard normal draw for a simulated post. A real one has 0, since its comments speak for it."""
    return _normal(run.key, post.id) if post.simulated else 0.0


@lru_cache(maxsize=4096)
def _normal(run: str, post_id: str) -> float:
    return NormalDist().inv_cdf(KeyedRandom(run).at("appeal", post_id).uniform())


def fit_spread(forum: Forum, visits: Sequence[Item], visitor: Visitor) -> float:
    """The spread of appeal at which a replay of the visits crowds them into as few threads as they were.

    Choices one at a time cannot show it: there, a thread's comments so far stand in for its appeal.
    """
    posts = {item.id for item in forum.items.values() if item.is_post and item.time >= visits[0].time}
    items = [item for item in forum.items.values() if item.thread_id in posts and item.depth is not None]
    items = [item for item in items if item.is_post or forum.is_person(item.author)]
    judged = [comment for comment in visits if comment.thread_id in posts]

    def crowding(threads: Sequence[str]) -> float:
        return sum(count for _, count in Counter(threads).most_common(len(posts) // 20 + 1)) / max(1, len(threads))

    real, reached = crowding([comment.thread_id for comment in judged]), []
    visited = {comment.id for comment in visits}
    for spread in _SPREADS:
        replayed = _replay(forum.blank(), items, visited, visitor, spread).items
        reached.append(crowding([replayed[comment.id].thread_id for comment in judged if comment.id in replayed]))
        if reached[-1] >= real:
            break
    return float(np.interp(real, np.maximum.accumulate(reached), _SPREADS[: len(reached)]))


def _replay(forum: Forum, items: Sequence[Item], visits: set[str], visitor: Visitor, spread: float) -> Forum:
    """Everything keeps its time. Visitors choose their threads anew, and answers follow what they answer."""
    for item in items:
        if item.is_post:
            forum.add(replace(item, simulated=True))
        elif place := visitor(forum, item, spread) if item.id in visits else forum.parent(item):
            forum.add(Item(item.id, place.thread_id, place.thread_id, item.author, item.time, None, "", 1))
    return forum
