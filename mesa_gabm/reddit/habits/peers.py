"""The comments that a visitor could reply to, found without reading the whole thread."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from mesa_gabm.reddit.forum import Forum, Item, level_of

_TIME = attrgetter("time")


@dataclass(slots=True)
class Peers:
    """The first `end` of the comments, less those at the places in `skipped`, which rise."""

    comments: list[Item]
    end: int
    skipped: list[int]

    def __len__(self) -> int:
        return self.end - len(self.skipped)

    def __getitem__(self, index: int) -> Item:
        place = range(len(self))[index]
        for skipped in self.skipped:
            place += skipped <= place
        return self.comments[place]

    def __iter__(self) -> Iterator[Item]:
        for last, following in zip([-1, *self.skipped], [*self.skipped, self.end], strict=True):
            yield from self.comments[last + 1 : following]


def joinable(forum: Forum, thread_id: str, user: str | None, at: float) -> dict[int, Peers]:
    """Other people's comments by level, oldest first. Replies to the user come as notifications instead."""
    levels = {
        level: Peers(comments, bisect_left(comments, at, key=_TIME), [])
        for level, comments in forum.comments_by_level(thread_id, at).items()
    }
    for own in forum.comments_by_or_to(user, thread_id, at):
        peers = levels[level_of(own.depth or 0)]
        peers.skipped.append(peers.comments.index(own, bisect_left(peers.comments, own.time, key=_TIME)))
    return {level: peers for level, peers in levels.items() if peers}
