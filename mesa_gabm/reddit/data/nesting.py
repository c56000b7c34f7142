"""Finding the posts and comments in a record, however deep and under whatever names they are nested."""

import ast
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mesa_gabm.reddit.data.fields import Layout, Renames, is_known, layout, plain
from mesa_gabm.reddit.data.links import own_page
from mesa_gabm.reddit.data.names import hashed
from mesa_gabm.reddit.data.records import NO_ITEMS, identify, stated_kind, subreddit_of
from mesa_gabm.reddit.data.values import first_filled, is_blank, parse_id, parse_score

_CONTAINERS = {dict, list, tuple, np.ndarray}


class _Within(NamedTuple):
    """What the records around a value say of it.

    Attributes:
        parent: The id of the item that holds it.
        level: How many items hold it.
        is_reply: Whether it stands under a name such as `comments`.
    """

    subreddit: Any = None
    thread: str | None = None
    parent: str | None = None
    level: int = 0
    is_reply: bool = False


def records_in(outermost: dict[str, Any], renames: Renames) -> list[tuple[dict[str, Any], Layout]]:
    """The records of items, and of stated kinds that are none, with their layouts.

    Each has the fields that its place implies. A record in which nothing is found comes back as it is, so that
    what it lacks can be named.
    """
    keys = layout(tuple(outermost), renames)
    found = []
    if _may_hold_items(outermost.values()) or any(_is_packed(outermost[key]) for key in keys.every["replies"]):
        found = [(raw, layout(tuple(raw), renames)) for raw in _walk(outermost, renames)]
    return found or [(outermost, keys)]


def _may_hold_items(values: Iterable[Any]) -> bool:
    """Spares most of a dump's records the walk. What they nest, such as a flair, has no field of ours."""
    stack = [values]
    while stack:
        for value in [value for value in stack.pop() if type(value) in _CONTAINERS and len(value)]:
            if type(value) is dict and any(map(is_known, map(str, value))):
                return True
            stack.append(value.values() if type(value) is dict else value)
    return False


def _walk(outermost: dict[str, Any], renames: Renames) -> Iterator[dict[str, Any]]:
    # A stack, since threads can be deeper than Python's recursion goes.
    stack: list[tuple[Any, _Within]] = [(outermost, _Within())]
    while stack:
        value, within = stack.pop()
        if not isinstance(value, dict):
            stack += [(one, within) for one in reversed(value) if type(one) in _CONTAINERS]
            continue
        raw = _unwrapped(value)
        keys = layout(tuple(raw), renames)
        kind = stated_kind(raw, keys)
        if kind in NO_ITEMS:
            yield raw
        elif _is_item(raw, keys, within):
            is_post = not within.is_reply and first_filled(raw, keys.every["title"])
            # A post in a post is only quoted there, as the original of a crosspost is.
            if is_post and within.parent and within.parent == within.thread and within.level:
                continue
            raw = _placed(raw, keys, within, renames) if within.parent and not is_post else raw
            raw, within = _entered(raw, within, renames)
            yield raw
        else:
            within = _around(raw, keys, within)
            raw = _joined(raw, keys, renames)
        if kind != "more":
            stack += reversed(list(_inner(raw, keys, within)))


def _unwrapped(value: dict[Any, Any]) -> dict[str, Any]:
    """Reddit's API puts each thing's fields under `data`, beside its `kind`."""
    if "kind" in value and isinstance(value.get("data"), dict):
        value = value["data"] | {"kind": value["kind"]}
    return {str(key): one for key, one in value.items()}


def _is_item(raw: dict[str, Any], keys: Layout, within: _Within) -> bool:
    """Awards, polls and previews have some of an item's fields too, but fewer.

    Among replies and above them less is enough, so that an item with too few fields is refused and not passed over.
    """
    plain_fields = {field for field, key in keys.comment.items() if type(raw[key]) not in _CONTAINERS}
    if within.is_reply and plain_fields & {"body", "author", "created_utc"}:
        return True
    return keys.is_item or bool(keys.every["replies"] and "title" in plain_fields)


def _entered(raw: dict[str, Any], within: _Within, renames: Renames) -> tuple[dict[str, Any], _Within]:
    """An item with its subreddit, and the place of what it holds."""
    keys = layout(tuple(raw), renames)
    if not (subreddit := subreddit_of(raw, keys)) and (subreddit := within.subreddit):
        raw = raw | {"subreddit": subreddit}
    own, thread = identify(raw, keys)
    return raw, _Within(subreddit, thread, own, within.level + 1)


def _around(raw: dict[str, Any], keys: Layout, within: _Within) -> _Within:
    """A wrapper may name the subreddit of what it holds, and the post of its comments."""
    within = within._replace(subreddit=subreddit_of(raw, keys) or within.subreddit)
    if within.parent or not keys.every["replies"]:
        return within
    post = parse_id(first_filled(raw, keys.every["link_id"])) or own_page(raw, keys).post
    return within._replace(thread=(own := f"t3_{post.removeprefix('t3_')}"), parent=own) if post else within


def _joined(raw: dict[str, Any], keys: Layout, renames: Renames) -> dict[str, Any]:
    """A wrapper that has one item beside its replies, with the replies moved into the item."""
    if not (replies := {key: raw[key] for key in keys.every["replies"]}):
        return raw
    others = {key: value for key, value in raw.items() if key not in replies}
    beside = {key: _unwrapped(value) for key, value in others.items() if type(value) is dict}
    items = [key for key, one in beside.items() if layout(tuple(one), renames).is_item]
    return others | {items[0]: beside[items[0]] | replies} if len(items) == 1 else raw


def _placed(raw: dict[str, Any], keys: Layout, within: _Within, renames: Renames) -> dict[str, Any]:
    """A nested comment with its thread and parent. Its own count first, since a thread's comments may be one list."""
    id_key, parent_key, thread_key = (keys.comment.get(field, field) for field in ("id", "parent_id", "link_id"))
    placed = raw | {"kind": "comment"}
    if is_blank(raw.get(thread_key)):
        placed[thread_key] = within.thread
    parent = parse_id(raw.get(parent_key))
    if not parent and (parse_score(first_filled(raw, keys.every["depth"])) or 0) > max(within.level, 1):
        raise ValueError("a comment has no parent_id, and by its depth it does not answer the item that holds it")
    if not parent or (within.is_reply and within.thread in (parent, f"t3_{parent}")):
        placed[parent_key] = within.parent
    if not identify(placed, layout(tuple(placed), renames))[0]:
        content = [raw[keys.comment[field]] for field in ("created_utc", "body") if field in keys.comment]
        placed[id_key] = f"t1_{hashed(ascii([placed[parent_key], *content]))}"
    return placed


def _inner(raw: dict[str, Any], keys: Layout, within: _Within) -> Iterator[tuple[Any, _Within]]:
    for key, value in raw.items():
        if key in keys.every["replies"]:
            value = _unpacked(value, key) if _is_packed(value) else value
            if type(value) in _CONTAINERS:
                yield value, within._replace(is_reply=True)
        elif type(value) in _CONTAINERS and len(value) and not plain(key).startswith(("crosspost", "parent")):
            yield value, within


def _is_packed(value: object) -> bool:
    """Whether it is a table's cell that holds a list of records as text."""
    return isinstance(value, str) and value.startswith("[") and value[1:].lstrip().startswith("{")


def _unpacked(cell: str, column: str) -> Any:
    # pandas writes such a list as Python would.
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(cell)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
    raise ValueError(f"the records in {column!r} cannot be read. A spreadsheet may have cut the cell short")
