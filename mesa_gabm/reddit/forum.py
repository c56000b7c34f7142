"""The platform: every item, and what could be seen of them at any moment."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Protocol

import pandas as pd

from mesa_gabm.core.tables import with_nones
from mesa_gabm.reddit.training import Training

_TIME = attrgetter("time")
DEEPEST_LEVEL = 5


@dataclass(frozen=True, slots=True)
class Item:
    """A post or a comment.

    Attributes:
        author: None for a deleted account.
        time: Unix seconds.
        depth: 0 for a post, and None where the chain of parents is broken.
    """

    id: str
    parent_id: str | None
    thread_id: str
    author: str | None
    time: float
    title: str | None
    text: str
    depth: int | None
    simulated: bool = False

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def is_post(self) -> bool:
        return self.parent_id is None


ITEM_COLUMNS = [column.name for column in fields(Item)]


def level_of(depth: int) -> int:
    """0 for a post, then one level each for the depths 1, 2, 3-4, 5-8 and 9 or more."""
    return depth and min(DEEPEST_LEVEL, (depth - 1).bit_length() + 1)


def items_of(table: pd.DataFrame) -> list[Item]:
    return list(map(Item, *(column.tolist() for _, column in with_nones(table[ITEM_COLUMNS[:-1]]).items())))


@lru_cache(maxsize=2)
def _items_known(training: Training) -> list[Item]:
    return items_of(training.items)


def table_of(items: Iterable[Item]) -> pd.DataFrame:
    types = dict.fromkeys(ITEM_COLUMNS, "str") | {"time": "float", "depth": "Int64", "simulated": "bool"}
    return pd.DataFrame(map(attrgetter(*ITEM_COLUMNS), items), columns=ITEM_COLUMNS).astype(types)


class Scorer(Protocol):
    def seen(self, item: Item, forum: "Forum", at: float) -> int | None: ...

    def score(self, item: Item, forum: "Forum", at: float) -> int | None: ...


class Forum:
    """Items by thread and author. Every view takes a time, and shows only what came before it.

    Items from before the start of training appear in no feed and no history.

    Attributes:
        removed: When each removed item went out of view. Its author still has it in their history.
        accounts: The names of the researcher's own accounts.
        votes: What gives the scores.
    """

    def __init__(self, items: Iterable[Item], training: Training) -> None:
        self._since = training.since
        self._training = training
        self._people: dict[str | None, bool] = {}
        self.accounts: set[str] = set()
        self.items: dict[str, Item] = {}
        self.removed: dict[str, float] = {}
        self.votes: Scorer | None = None
        self._moderated: set[str] = set()
        self._latest = -math.inf
        self._posts: list[Item] = []
        self._comments: dict[tuple[str, bool], list[Item]] = defaultdict(list)
        self._comment_times: dict[str, list[float]] = defaultdict(list)
        self._levels: dict[str, dict[int, list[Item]]] = defaultdict(dict)
        self._by_or_to: dict[tuple[str | None, str], list[Item]] = defaultdict(list)
        self._all_times: list[float] = []
        self._all_threads: list[str] = []
        self._by_author: dict[str, list[Item]] = defaultdict(list)
        self._by_addressee: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            self.add(item)

    @classmethod
    def of(cls, training: Training) -> "Forum":
        """The forum as it stood at the cutoff."""
        return cls(_items_known(training), training)

    def blank(self) -> "Forum":
        """A forum of the same community, with nothing on it."""
        return Forum((), self._training)

    def admit(self, account: str) -> None:
        """Have users take the account for a person, whatever it is called."""
        self._people[account] = True

    def is_person(self, author: str | None) -> bool:
        if author not in self._people:
            self._people[author] = self._training.is_person(author)
        return self._people[author]

    def add(self, item: Item) -> None:
        self.items[item.id] = item
        self._latest = max(self._latest, item.time)
        if item.parent_id in self.removed:
            self.removed[item.id] = self.removed[item.parent_id or ""]
        if item.depth:
            insort(self._comments[item.thread_id, False], item, key=_TIME)
        if item.depth and self.is_person(item.author):
            self._index_comment(item)
        if item.time >= self._since and item.is_post:
            insort(self._posts, item, key=_TIME)
        if item.time >= self._since and item.author is not None:
            insort(self._by_author[item.author], item, key=_TIME)
        if (parent := self.parent(item)) and parent.author not in (None, item.author):
            insort(self._by_addressee[parent.author or ""], item, key=_TIME)

    def _index_comment(self, comment: Item) -> None:
        thread_id, parent = comment.thread_id, self.parent(comment)
        insort(self._comments[thread_id, True], comment, key=_TIME)
        insort(self._comment_times[thread_id], comment.time)
        insort(self._levels[thread_id].setdefault(level_of(comment.depth or 0), []), comment, key=_TIME)
        for user in {comment.author, (parent or comment).author}:
            insort(self._by_or_to[user, thread_id], comment, key=_TIME)
        place = bisect_right(self._all_times, comment.time)
        self._all_times.insert(place, comment.time)
        self._all_threads.insert(place, thread_id)

    def remove(self, item: Item, at: float) -> None:
        """From that time on, take the item out of view, with all that is or will be under it."""
        self._moderated.add(item.thread_id)
        branch = {item.id}
        for comment in sorted(self._comments.get((item.thread_id, False), []), key=attrgetter("depth")):
            if comment.parent_id in branch:
                branch.add(comment.id)
        self.removed.update({member: min(at, self.removed.get(member, at)) for member in branch})

    def in_view(self, item: Item, at: float) -> bool:
        return at <= self.removed.get(item.id, math.inf)

    def all_in_view(self, at: float) -> bool:
        """Whether nothing is removed, and nothing is as late as that."""
        return at > self._latest and not self.removed

    def newest_posts(self, at: float, count: int) -> list[Item]:
        """The last `count` posts, newest first."""
        if not self.removed:
            return _last(self._posts, at, count)[::-1]
        earlier = (self._posts[index] for index in reversed(range(bisect_left(self._posts, at, key=_TIME))))
        return list(islice((post for post in earlier if self.in_view(post, at)), count))

    def edge_of_newest(self, at: float, count: int) -> float:
        """The time before which a post is not among the `count` newest."""
        posts = self.newest_posts(at, count)
        return posts[-1].time if len(posts) == count else self._since

    def is_in_older_thread(self, comment: Item, count: int) -> bool:
        """Whether its post was no longer among the `count` newest. A missing post is not known to be."""
        post = self.items.get(comment.thread_id)
        return post is not None and post.time < self.edge_of_newest(comment.time, count)

    def posts_between(self, start: float, end: float) -> int:
        return bisect_left(self._posts, end, key=_TIME) - bisect_left(self._posts, start, key=_TIME)

    def post_at_rank(self, rank: int, at: float) -> Item | None:
        """The newest post has rank 1. Removed ones count too."""
        index = bisect_left(self._posts, at, key=_TIME) - rank
        return self._posts[index] if index >= 0 and rank > 0 else None

    def threads_of_latest_comments(self, at: float, count: int) -> list[str]:
        """For each of people's last `count` comments, its thread, newest first. Removed ones count too."""
        end = bisect_left(self._all_times, at)
        return self._all_threads[max(0, end - count) : end][::-1]

    def comments_by_level(self, thread_id: str, at: float) -> dict[int, list[Item]]:
        """People's comments in a thread, oldest first. Do not change the lists, which may run on past `at`."""
        levels = self._levels.get(thread_id, {})
        if thread_id in self._moderated:
            return {level: [item for item in own if self.in_view(item, at)] for level, own in levels.items()}
        return levels

    def comments_by_or_to(self, user: str | None, thread_id: str, at: float) -> list[Item]:
        """A user's comments in a thread and people's replies to them, oldest first."""
        return [item for item in self._by_or_to.get((user, thread_id), ()) if item.time < at and self.in_view(item, at)]

    def posts_since(self, start: float, at: float) -> list[Item]:
        """The posts from `start` on, newest first."""
        posts = self._posts[bisect_left(self._posts, start, key=_TIME) : bisect_left(self._posts, at, key=_TIME)]
        return [post for post in reversed(posts) if self.in_view(post, at)]

    def score(self, item: Item, at: float) -> int | None:
        """What the item's score was then, or None if the data has no scores of its kind to learn from."""
        return self.votes.seen(item, self, at) if self.votes else None

    def comments(self, thread_id: str, at: float, by_people: bool = False) -> list[Item]:
        """A thread's comments, oldest first, without those whose chain of parents is broken."""
        comments = _last(self._comments.get((thread_id, by_people), []), at, len(self.items))
        return [item for item in comments if self.in_view(item, at)] if thread_id in self._moderated else comments

    def comment_count(self, thread_id: str, at: float, by_people: bool = False) -> int:
        if thread_id in self._moderated:
            return len(self.comments(thread_id, at, by_people))
        comments = self._comments.get((thread_id, by_people), ())
        return len(comments) if not comments or comments[-1].time < at else bisect_left(comments, at, key=_TIME)

    def comment_times(self, thread_id: str, at: float) -> list[float]:
        """When people commented in a thread, oldest first. Do not change the list, which may run on past `at`."""
        if thread_id in self._moderated:
            return [item.time for item in self.comments(thread_id, at, by_people=True)]
        return self._comment_times.get(thread_id, [])

    def history(self, author: str, at: float, count: int | None = None) -> list[Item]:
        """An author's items, or the last `count` of them, oldest first."""
        return _last(self._by_author.get(author, []), at, count or len(self.items))

    def replies_to(self, user: str, since: float, at: float) -> list[Item]:
        """The replies from `since` on that are in view, oldest first. A bot's and the user's own do not count."""
        replies = self._by_addressee.get(user, [])
        between = replies[bisect_left(replies, since, key=_TIME) : bisect_left(replies, at, key=_TIME)]
        return [one for one in between if self.in_view(one, at) and (one.author is None or self.is_person(one.author))]

    def item_count(self, author: str | None, at: float) -> int:
        return bisect_left(self._by_author.get(author or "", ()), at, key=_TIME)

    def first_seen(self, author: str) -> float:
        return self._by_author[author][0].time

    def is_answer(self, item: Item) -> bool:
        """Whether the item replies to somebody else's reply to its own author."""
        parent = self.parent(item)
        grandparent = parent and self.parent(parent)
        return bool(parent and grandparent and grandparent.author == item.author != parent.author)

    def parent(self, item: Item) -> Item | None:
        return None if item.parent_id is None else self.items.get(item.parent_id)

    def with_ancestors(self, items: Iterable[Item]) -> list[Item]:
        """The items and their chains of parents, in order of time."""
        found: dict[str, Item] = {}
        for start in items:
            item: Item | None = start
            while item is not None and item.id not in found:
                found[item.id] = item
                item = self.parent(item)
        return sorted(found.values(), key=attrgetter("time", "id"))


def _last(items: list[Item], at: float, count: int) -> list[Item]:
    end = bisect_left(items, at, key=_TIME)
    return items[max(0, end - count) : end]
