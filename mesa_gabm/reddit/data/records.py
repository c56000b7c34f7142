"""The one step that turns a record of any format into items."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from mesa_gabm.reddit.data.fields import Layout, Renames, plain
from mesa_gabm.reddit.data.links import outside_link, own_page
from mesa_gabm.reddit.data.values import (
    first_filled,
    is_blank,
    is_true,
    name_in,
    parse_author,
    parse_id,
    parse_score,
    parse_text,
    parse_time,
)

COLUMNS = ["id", "parent_id", "thread_id", "author", "time", "title", "text"]
_CLOCK = re.compile(r"\d\d?:\d\d.*")
_KINDS = {"post": False, "submission": False, "t3": False, "comment": True, "t1": True}
# Kinds of record that scrapers and Reddit's API put among the items. A `more` stands for comments left on Reddit.
NO_ITEMS = {"community", "subreddit", "user", "listing", "more", "t2", "t4", "t5"}
_NO_TIME = {"0", "0.0", "-1"}
# Arctic Shift's `_meta`, as a record or as a table's cell.
_DELETED_LATER = re.compile(r"""(?i)was_deleted_later["']: ?true""")
_RETRIEVED_AGAIN = re.compile(r"""retrieved_2nd_on["']: ?(\d+)""")


class Record(NamedTuple):
    """A post or comment. A post has no parent, a deleted account no author, and `time` is Unix seconds.

    A comment's `parent_id` is still as the file had it, and its `thread_id` is None if the file had none.
    Its `time` is NaN if the file had none, and `removed` says that its author or a moderator took it away.
    `retrieved` is when its score was read, or NaN.
    """

    id: str
    parent_id: str | None
    thread_id: str | None
    author: str | None
    time: float
    title: str | None
    text: str
    score: int | None
    kept: tuple[Any, ...]
    removed: bool
    retrieved: float


@dataclass(frozen=True)
class Normaliser:
    """Raises `KeyError` for a missing field, and `ValueError` for a bad value.

    Attributes:
        renames: Pairs of our name for a field and the data's.
        keep: More fields to carry along.
        day_first: The order of dates such as 01/02/2024, once it is known.
    """

    keep_usernames: bool = False
    renames: Renames = ()
    keep: tuple[str, ...] = ()
    day_first: bool | None = None

    def records(self, raw: Mapping[str, Any], keys: Layout) -> Iterator[Record]:
        """One item, or two where a row holds a comment beside its post."""
        post, comment = _fields(raw, keys)
        if not _is_comment(post, comment, keys):
            yield self._post({"title": ""} | post if "parent_id" in post else post, raw, keys)
        elif not is_blank(post.get("title")) and _holds_its_post(keys):
            thread = post.get("id") if is_blank(comment.get("link_id")) else comment["link_id"]
            # The marks of removal in such a row are the post's.
            yield self._comment(comment | {"link_id": thread}, raw, keys)._replace(removed=False)
            same_text = keys.post.get("selftext") == keys.comment.get("body")
            yield self._post(post | {"id": thread} | ({"selftext": ""} if same_text else {}), raw, keys)
        else:
            yield self._comment(comment, raw, keys)

    def _post(self, post: Mapping[str, Any], raw: Mapping[str, Any], keys: Layout) -> Record:
        own, text = _full_id(post["id"], "t3_"), post.get("selftext")
        link = None if _is_ours(raw) else outside_link(raw, keys, own)
        # A text such as [removed] says that the link is gone too.
        if link and (is_blank(text) or (parse_text(text) and link not in str(text))):
            text = link if is_blank(text) else f"{link}\n\n{text}"
        content = self._content(post, raw, post["title"] or "", text)
        return Record(own, None, own, *content, _is_removed(raw, keys), _retrieved(raw, keys))

    def _comment(self, comment: Mapping[str, Any], raw: Mapping[str, Any], keys: Layout) -> Record:
        own, thread = _full_id(comment["id"], "t1_"), _thread(comment, raw, keys)
        content = self._content(comment, raw, None, comment["body"])
        if not (parent := parse_id(comment["parent_id"]) or thread):
            raise ValueError("the comment has neither a parent_id nor a link_id")
        return Record(own, parent, thread, *content, _is_removed(raw, keys), _retrieved(raw, keys))

    def _content(
        self, fields: Mapping[str, Any], raw: Mapping[str, Any], title: object, text: object
    ) -> tuple[str | None, float, str | None, str, int | None, tuple[Any, ...]]:
        # Our own tables were unescaped when they were made.
        escaped = not _is_ours(raw)
        return (
            parse_author(fields["author"]),
            self._time(fields),
            None if title is None else parse_text(title, escaped),
            parse_text(text, escaped),
            parse_score(fields.get("score")),
            self._kept(raw) if self.keep else (),
        )

    def _time(self, fields: Mapping[str, Any]) -> float:
        time = str(fields["created_utc"])
        if "date" in fields and _CLOCK.fullmatch(time):
            time = "" if is_blank(fields["date"]) else f"{fields['date']} {time}"
        return math.nan if is_blank(time) or time in _NO_TIME else parse_time(time, self.day_first)

    def _kept(self, raw: Mapping[str, Any]) -> tuple[Any, ...]:
        by_name = {plain(key): value for key, value in raw.items()}
        return tuple(self._flat(name, by_name.get(plain(name))) for name in self.keep)

    def _flat(self, name: str, value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list | dict) and value and not self.keep_usernames:
            raise ValueError(f"{name} holds nested values, in which usernames cannot be hidden, so it cannot be kept")
        return parse_text(json.dumps(value, default=str) if isinstance(value, list | dict) else value, escaped=False)


def stated_kind(raw: Mapping[str, Any], keys: Layout) -> str | None:
    for key in keys.every["kind"]:
        if (kind := str(raw[key]).strip().lower()) in _KINDS or kind in NO_ITEMS:
            return kind
    return None


def subreddit_of(raw: Mapping[str, Any], keys: Layout) -> Any:
    return name_in(first_filled(raw, keys.every["subreddit"])) or own_page(raw, keys).subreddit


def identify(raw: Mapping[str, Any], keys: Layout) -> tuple[str | None, str | None]:
    """An item's id and its thread's, as far as the record has them."""
    post, comment = _fields(raw, keys)
    if _is_comment(post, comment, keys):
        return None if is_blank(comment.get("id")) else _full_id(comment["id"], "t1_"), _thread(comment, raw, keys)
    own = None if is_blank(post.get("id")) else _full_id(post["id"], "t3_")
    return own, own


def _fields(raw: Mapping[str, Any], keys: Layout) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record's fields under our names, if it is a post and if it is a comment."""
    post = {field: raw[key] for field, key in keys.post.items()}
    comment = {field: raw[key] for field, key in keys.comment.items()}
    post["kind"] = stated_kind(raw, keys)
    if keys.post_ids:
        post["id"] = first_filled(raw, keys.post_ids)
    if is_blank(comment.get("id")) and (page := own_page(raw, keys)).post:
        post["id"] = post.get("id") or page.post
        comment |= {"id": f"t1_{page.comment}"} if page.comment else {}
    return post, comment


def _thread(comment: Mapping[str, Any], raw: Mapping[str, Any], keys: Layout) -> str | None:
    thread = parse_id(comment.get("link_id")) or own_page(raw, keys).post
    return thread and (thread if thread.startswith(("t1_", "t3_")) else f"t3_{thread}")


def _is_ours(raw: Mapping[str, Any]) -> bool:
    return "thread_id" in raw and "time" in raw


def _is_removed(raw: Mapping[str, Any], keys: Layout) -> bool:
    marks = keys.every
    return bool(
        (marks["removed"] and first_filled(raw, marks["removed"]))
        or (marks["deleted_later"] and is_true(first_filled(raw, marks["deleted_later"])))
        or (marks["meta"] and _DELETED_LATER.search(str(raw[marks["meta"][0]])))
    )


def _retrieved(raw: Mapping[str, Any], keys: Layout) -> float:
    """The last time at which the record was fetched. Files without one have -1, 0 or nothing there."""
    if not (keys.every["retrieved"] or keys.every["meta"]):
        return math.nan
    values = [raw[key] for key in keys.every["retrieved"]]
    values += [time for key in keys.every["meta"] for time in _RETRIEVED_AGAIN.findall(str(raw[key]))]
    times = []
    for value in values:
        with suppress(ValueError):
            times += [] if is_blank(value) else [parse_time(value)]
    return max(times, default=math.nan)


def _is_comment(post: Mapping[str, Any], comment: Mapping[str, Any], keys: Layout) -> bool:
    own, thread, parent = map(parse_id, map(comment.get, ("id", "link_id", "parent_id")))
    titled = bool(str(post.get("title") or "").strip())
    if (stated := _KINDS.get(post["kind"])) is not None:
        return stated
    if own and own.startswith("t1_"):
        return True
    if own and (own.startswith("t3_") or own == (thread or "").removeprefix("t3_")):
        # In Reddit's first years a comment could have the same bare id as its post.
        return bool(parent) and not titled and not own.startswith("t3_")
    if parent or any(field in keys.marked["comment"] and not is_blank(comment[field]) for field in ("id", "body")):
        return True
    if own and thread:
        return "parent_id" in comment or not titled or "selftext" not in post or post["selftext"] is comment.get("body")
    return not titled and not is_blank(comment.get("body")) and ("parent_id" in comment or "title" not in post)


def _holds_its_post(keys: Layout) -> bool:
    """Whether a comment's row that has a title has the whole post too. If so, each needs fields of its own."""
    shared = [field for field in ("id", "author", "created_utc") if keys.post.get(field) == keys.comment.get(field)]
    bare_is_the_posts = "title" not in keys.marked["post"] and keys.marked["comment"] & {
        "author",
        "created_utc",
        "body",
    }
    if bare_is_the_posts and (missing := [field for field in shared or ["id"] if field not in keys.marked["comment"]]):
        raise KeyError(f"comment_{missing[0]}")
    return all(field in keys.post and field not in shared for field in ("author", "created_utc"))


def _full_id(value: object, prefix: str) -> str:
    if (name := parse_id(value)) is None:
        raise ValueError("an id is empty")
    return name if name.startswith(("t1_", "t3_")) else prefix + name
