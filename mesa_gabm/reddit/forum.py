"""The platform: every item, and what could be seen of them at any moment."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, fields
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Protocol

import pandas as pd

from mesa_gabm.reddit.data.columns import cells, shared_cells
from mesa_gabm.reddit.data.shelves import Shelves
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
    repeated = ("parent_id", "thread_id", "author")
    return list(map(Item, *((shared_cells if name in repeated else cells)(table[name]) for name in ITEM_COLUMNS[:-1])))


def table_of(items: Iterable[Item], strings: object = "str") -> pd.DataFrame:
    types = dict.fromkeys(ITEM_COLUMNS, strings) | {"time": "float", "depth": "Int64", "simulated": "bool"}
    rows = list(items)
    return pd.DataFrame({name: pd.Series(list(map(attrgetter(name), rows)), dtype=types[name]) for name in types})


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
        self._admitted: set[str] = set()
        self.accounts: set[str] = set()
        self.items: dict[str, Item] = {}
        self.removed: dict[str, float] = {}
        self.votes: Scorer | None = None
        self._moderated: set[str] = set()
        self._latest = -math.inf
        self._posts: list[Item] = []
        self._comments: Shelves[Item] = Shelves(_TIME)
        self._peoples_comments: Shelves[Item] = Shelves(_TIME)
        self._comment_times: Shelves[float] = Shelves()
        self._before_their_parents: set[str] = set()
        self._threads: dict[str, _Thread] = {}
        self._all_times: list[float] = []
        self._all_threads: list[str] = []
        self._by_author: Shelves[Item] = Shelves(_TIME)
        self._by_addressee: Shelves[Item] = Shelves(_TIME)
        for item in items:
            self.add(item)

    @classmethod
    def of(cls, training: Training) -> "Forum":
        """The forum as it stood at the cutoff, to be changed at will."""
        forum = copy(past := _past(training))
        vars(forum).update({name: copy(part) for name, part in vars(past).items()}, _training=training, _threads={})
        return forum

    def blank(self) -> "Forum":
        """A forum of the same community, with nothing on it."""
        return Forum((), self._training)

    def admit(self, account: str) -> None:
        """Have users take the account for a person, whatever it is called."""
        self._admitted.add(account)

    def is_person(self, author: str | None) -> bool:
        return self._training.is_person(author) or author in self._admitted

    def add(self, item: Item) -> None:
        time, author, parent = item.time, item.author, self.parent(item)
        self.items[item.id] = item
        if time > self._latest:
            self._latest = time
        if item.parent_id in self.removed:
            self.removed[item.id] = self.removed[item.parent_id or ""]
        if item.depth:
            self._comments.put(item.thread_id, item)
        if item.depth and self.is_person(author):
            self._index_comment(item, parent)
        if time >= self._since and item.parent_id is None:
            insort(self._posts, item, key=_TIME)
        if time >= self._since and author is not None:
            self._by_author.put(author, item)
        if parent and parent.author is not None and parent.author != author:
            self._by_addressee.put(parent.author, item)

    def _index_comment(self, comment: Item, parent: Item | None) -> None:
        thread_id, time, times = comment.thread_id, comment.time, self._all_times
        self._peoples_comments.put(thread_id, comment)
        self._comment_times.put(thread_id, time)
        if parent is None:
            self._before_their_parents.add(comment.id)
        if thread_id in self._threads:
            self._threads[thread_id].add(comment, parent)
        place = bisect_right(times, time) if time < self._latest else len(times)
        times.insert(place, time)
        self._all_threads.insert(place, thread_id)

    def _thread(self, thread_id: str) -> "_Thread":
        """Made when first asked for, since nobody opens most of the past's threads."""
        if thread_id not in self._threads:
            thread = self._threads[thread_id] = _Thread()
            for comment in self._peoples_comments.get(thread_id, ()):
                thread.add(comment, None if comment.id in self._before_their_parents else self.parent(comment))
        return self._threads[thread_id]

    def remove(self, item: Item, at: float) -> None:
        """From that time on, take the item out of view, with all that is or will be under it."""
        self._moderated.add(item.thread_id)
        branch = {item.id}
        for comment in sorted(self._comments.get(item.thread_id, []), key=attrgetter("depth")):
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
        levels = self._thread(thread_id).levels
        if thread_id in self._moderated:
            return {level: [item for item in own if self.in_view(item, at)] for level, own in levels.items()}
        return levels

    def comments_by_or_to(self, user: str | None, thread_id: str, at: float) -> list[Item]:
        """A user's comments in a thread and people's replies to them, oldest first."""
        comments = self._thread(thread_id).by_or_to.get(user, ())
        return [item for item in comments if item.time < at and self.in_view(item, at)]

    def posts_since(self, start: float, at: float) -> list[Item]:
        """The posts from `start` on, newest first."""
        posts = self._posts[bisect_left(self._posts, start, key=_TIME) : bisect_left(self._posts, at, key=_TIME)]
        return [post for post in reversed(posts) if self.in_view(post, at)]

    def score(self, item: Item, at: float) -> int | None:
        """What the item's score was then, or None if the data has no scores of its kind to learn from."""
        return self.votes.seen(item, self, at) if self.votes else None

    def comments(self, thread_id: str, at: float, by_people: bool = False) -> list[Item]:
        """A thread's comments, oldest first, without those whose chain of parents is broken."""
        comments = _last(
            (self._peoples_comments if by_people else self._comments).get(thread_id, []), at, len(self.items)
        )
        return [item for item in comments if self.in_view(item, at)] if thread_id in self._moderated else comments

    def comment_count(self, thread_id: str, at: float, by_people: bool = False) -> int:
        if thread_id in self._moderated:
            return len(self.comments(thread_id, at, by_people))
        comments = (self._peoples_comments if by_people else self._comments).get(thread_id, ())
        return len(comments) if not comments or comments[-1].time < at else bisect_left(comments, at, key=_TIME)

    def sizes(self, posts: Iterable[Item], at: float) -> list[int]:
        """How many comments by people each post's thread had."""
        if self.all_in_view(at):
            times = self._comment_times.get
            return [len(times(post.id, ())) for post in posts]
        return [bisect_left(self.comment_times(post.id, at), at) for post in posts]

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


@dataclass(slots=True)
class _Thread:
    """People's comments in one thread, by level and by who wrote or got them."""

    levels: dict[int, list[Item]] = field(default_factory=dict)
    by_or_to: dict[str | None, list[Item]] = field(default_factory=dict)

    def add(self, comment: Item, parent: Item | None) -> None:
        insort(self.levels.setdefault(level_of(comment.depth or 0), []), comment, key=_TIME)
        for user in {comment.author, (parent or comment).author}:
            insort(self.by_or_to.setdefault(user, []), comment, key=_TIME)


@lru_cache(maxsize=2)
def _past(training: Training) -> Forum:
    return Forum(items_of(training.items), training)


def _last(items: list[Item], at: float, count: int) -> list[Item]:
    end = len(items) if items and items[-1].time < at else bisect_left(items, at, key=_TIME)
    return items[max(0, end - count) : end]
