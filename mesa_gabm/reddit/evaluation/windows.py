"""A stretch of actions, real or simulated, with what the measures need to know of each."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from mesa_gabm.reddit.data.columns import SHARED_TEXT
from mesa_gabm.reddit.forum import Forum, Item, table_of
from mesa_gabm.reddit.habits.missing import STAND_IN, Missing
from mesa_gabm.reddit.text.tidying import copied_share, repeated_share
from mesa_gabm.reddit.times import DAY

# Repetition and copying are measured on at most so many texts, evenly spread over the window.
_TEXTS_READ = 400
_OWN_ITEMS_IN_VIEW = 5
_ANCESTORS_IN_VIEW = 25
# Whatever a run's own feed is, so that runs with different feeds can be compared.
_NEWEST_POSTS = 25
_OF_THE_PARENT = ("parent_author", "delay")


@dataclass(frozen=True)
class Window:
    """The actions from `start` to `end`: the items' own columns, and the facts that `of` adds.

    An action stands for `weight` real ones, and for `chain_weight` among those whose depth is known.
    """

    actions: pd.DataFrame
    start: float
    end: float

    @classmethod
    def of(
        cls,
        items: Sequence[Item],
        forum: Forum,
        start: float,
        end: float,
        copied: Callable[[Item], float | None],
        missing: Missing,
        final_score: Callable[[Item], int | None],
    ) -> "Window":
        items = [item for item in items if start <= item.time < end]
        parents = [forum.parent(item) for item in items]
        read = {item.id for item in items[:: len(items) // _TEXTS_READ + 1] if item.text}
        facts = {
            "parent_author": pd.Series([parent and parent.author for parent in parents], dtype=SHARED_TEXT),
            "delay": [parent and item.time - parent.time for item, parent in zip(items, parents, strict=True)],
            "answer": [forum.is_answer(item) if item.depth else None for item in items],
            "newcomer": [_by_newcomer(item, forum) for item in items],
            "welcomed": [_welcomed(item, forum) for item in items],
            "in_older_thread": [_in_older_thread(item, forum) for item in items],
            "weight": [missing.weight(item, forum, ancestors=0) for item in items],
            "chain_weight": [missing.weight(item, forum) for item in items],
            "score": list(map(final_score, items)),
            "words": [len(item.text.split()) or None for item in items],
            "repeated": [repeated_share(item.text) if item.id in read else None for item in items],
            "copied": [copied(item) if item.id in read else None for item in items],
        }
        columns = {
            name: pd.Series(values, dtype="float") if isinstance(values, list) else values
            for name, values in facts.items()
        }
        return cls(pd.concat([table_of(items, SHARED_TEXT), pd.DataFrame(columns)], axis=1), start, end)

    def part(self, start: float, length: float) -> "Window":
        end = min(start + length, self.end)
        return Window(self.actions[self.actions["time"].between(start, end, "left")], start, end)

    def without(self, lost: Collection[str]) -> "Window":
        """As data that lacks these items would show who replied to whom, and when."""
        kept = self.actions[~self.actions["id"].isin(lost)]
        orphans = kept["parent_id"].isin(lost)
        return Window(kept.assign(**{name: kept[name].mask(orphans) for name in _OF_THE_PARENT}), self.start, self.end)

    @cached_property
    def comments(self) -> pd.DataFrame:
        return self.actions[self.actions["parent_id"].notna()]

    @cached_property
    def posts(self) -> pd.DataFrame:
        return self.actions[self.actions["parent_id"].isna()]


def _in_older_thread(item: Item, forum: Forum) -> bool | None:
    return forum.is_in_older_thread(item, _NEWEST_POSTS) if item.thread_id in forum.items else None


def _by_newcomer(item: Item, forum: Forum) -> bool:
    author = item.author or ""
    return item.time < forum.first_seen(author) + DAY and not author.startswith(STAND_IN)


def _welcomed(item: Item, forum: Forum) -> bool | None:
    """For a newcomer's first item, whether they had a reply a day later. For any other item, None."""
    if item.time > forum.first_seen(item.author or "") or not _by_newcomer(item, forum):
        return None
    return bool(forum.replies_to(item.author or "", item.time, item.time + DAY))


def copied_from_view(item: Item, forum: Forum) -> float | None:
    """A real person had no prompt, so take what it would have held: their last items and the parents."""
    in_view = forum.history(item.author or "", item.time, _OWN_ITEMS_IN_VIEW)
    parent = forum.parent(item)
    while parent and len(in_view) < _ANCESTORS_IN_VIEW:
        in_view.append(parent)
        parent = forum.parent(parent)
    return copied_share(
        item.text, item.title or "", *(part for seen in in_view for part in (seen.title or "", seen.text))
    )
