"""Turning a record with Pushshift's field names into an item."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mesa_gabm.reddit.data.names import hide_mentions, is_deleted, pseudonym

_REMOVED_TEXTS = {"[deleted]", "[removed]", "[ removed by reddit ]", "[deleted by user]"}
# Reddit escapes these three and no others.
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ENTITY = re.compile("|".join(_ENTITIES))
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (2005, 2200))


class Record(NamedTuple):
    """A post or comment. A post has no parent, a deleted account no author, and `time` is Unix seconds."""

    id: str
    parent_id: str | None
    thread_id: str
    author: str | None
    time: float
    title: str | None
    text: str


def normalise(raw: Mapping[str, Any], keep_usernames: bool) -> Record:
    """The record as an item. Raises `KeyError` for a missing field and `ValueError` for a bad value."""
    author = None if raw["author"] is None else str(raw["author"]).strip()
    if author is None or is_deleted(author):
        author = None
    elif not keep_usernames:
        author = pseudonym(author)
    time = parse_time(raw["created_utc"])
    if raw.get("title") is not None and raw.get("link_id") is None:
        post = _full_id(raw["id"], "t3_")
        title, text = (_text(raw.get(field), keep_usernames) for field in ("title", "selftext"))
        return Record(post, None, post, author, time, title, text)
    thread = _full_id(raw["link_id"], "t3_")
    parent = raw["parent_id"]
    if isinstance(parent, int):
        raise ValueError(f"parent_id is the number {parent}, and not an id such as 't1_abc'")
    parent = thread if not parent or f"t3_{parent}" == thread else _full_id(parent, "t1_")
    return Record(_full_id(raw["id"], "t1_"), parent, thread, author, time, None, _text(raw["body"], keep_usernames))


def parse_time(value: object) -> float:
    """Unix seconds from seconds, milliseconds or an ISO date, which is UTC unless it has an offset."""
    try:
        number = float(str(value))
    except ValueError:
        try:
            moment = datetime.fromisoformat(str(value).strip())
        except ValueError:
            raise ValueError(f"{value!r} is neither Unix time nor a date such as 2021-12-06T14:30") from None
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    seconds = number / 1000 if number > _LATEST else number
    if not _EARLIEST <= seconds <= _LATEST:
        raise ValueError(f"{value!r} is not a Unix time from Reddit's lifetime, nor a date such as 2021-12-06")
    return seconds


def _full_id(value: object, prefix: str) -> str:
    if value is None or value == "":
        raise ValueError("an id is empty")
    name = str(value).strip()
    return name if name.startswith(("t1_", "t3_")) else prefix + name


def _text(value: object, keep_usernames: bool) -> str:
    # Dumps hold halves of emoji, which cannot be encoded.
    text = "" if value is None else str(value).encode(errors="replace").decode()
    if text.strip().lower() in _REMOVED_TEXTS:
        return ""
    text = _ENTITY.sub(lambda entity: _ENTITIES[entity[0]], text)
    return text if keep_usernames else hide_mentions(text)
