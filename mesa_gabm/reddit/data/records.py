"""The one step that turns a record of any format into items."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mesa_gabm.reddit.data.fields import Layout, Renames, layout, plain
from mesa_gabm.reddit.data.values import is_blank, parse_author, parse_id, parse_score, parse_text, parse_time

COLUMNS = ["id", "parent_id", "thread_id", "author", "time", "title", "text"]
_CLOCK = re.compile(r"\d\d?:\d\d.*")
_KINDS = {"post": False, "submission": False, "t3": False, "comment": True, "t1": True}


class Record(NamedTuple):
    """A post or comment. A post has no parent, a deleted account no author, and `time` is Unix seconds.

    A comment's `parent_id` is still as the file had it, and its `thread_id` is None if the file had none.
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


@dataclass(frozen=True)
class Normaliser:
    """Raises `KeyError` for a missing field, and `ValueError` for a bad value.

    Attributes:
        renames: Pairs of our name for a field and the data's.
        keep: More fields to carry along.
    """

    keep_usernames: bool = False
    renames: Renames = ()
    keep: tuple[str, ...] = ()

    def subreddit(self, raw: Mapping[str, Any]) -> Any:
        keys = layout(tuple(raw), self.renames)
        key = keys.post.get("subreddit") or keys.comment.get("subreddit")
        return key and raw[key]

    def records(self, raw: Mapping[str, Any]) -> Iterator[Record]:
        """One item, or two where a row holds a comment beside its post."""
        keys = layout(tuple(raw), self.renames)
        post, comment = ({field: raw[key] for field, key in own.items()} for own in (keys.post, keys.comment))
        if keys.post_ids:
            post["id"] = next((raw[key] for key in keys.post_ids if not is_blank(raw[key])), None)
        if not _is_comment(post, comment, keys):
            yield self._post({"title": ""} | post if "parent_id" in post else post, raw)
        elif not is_blank(post.get("title")) and _holds_its_post(keys):
            thread = post.get("id") if is_blank(comment.get("link_id")) else comment["link_id"]
            yield self._comment(comment | {"link_id": thread}, raw)
            same_text = keys.post.get("selftext") == keys.comment.get("body")
            yield self._post(post | {"id": thread} | ({"selftext": ""} if same_text else {}), raw)
        else:
            yield self._comment(comment, raw)

    def _post(self, post: Mapping[str, Any], raw: Mapping[str, Any]) -> Record:
        own = _full_id(post["id"], "t3_")
        return Record(own, None, own, *self._content(post, raw, post["title"] or "", post.get("selftext")))

    def _comment(self, comment: Mapping[str, Any], raw: Mapping[str, Any]) -> Record:
        own = _full_id(comment["id"], "t1_")
        thread = None if is_blank(comment.get("link_id")) else _full_id(comment["link_id"], "t3_")
        content = self._content(comment, raw, None, comment["body"])
        if not (parent := parse_id(comment["parent_id"]) or thread):
            raise ValueError("the comment has neither a parent_id nor a link_id")
        return Record(own, parent, thread, *content)

    def _content(
        self, fields: Mapping[str, Any], raw: Mapping[str, Any], title: object, text: object
    ) -> tuple[str | None, float, str | None, str, int | None, tuple[Any, ...]]:
        author, time = fields["author"], fields["created_utc"]
        # Our own tables were unescaped when they were made.
        escaped = not ("thread_id" in raw and "time" in raw)
        return (
            parse_author(author),
            parse_time(f"{fields['date']} {time}" if "date" in fields and _CLOCK.fullmatch(str(time)) else time),
            None if title is None else parse_text(title, escaped),
            parse_text(text, escaped),
            parse_score(fields.get("score")),
            self._kept(raw) if self.keep else (),
        )

    def _kept(self, raw: Mapping[str, Any]) -> tuple[Any, ...]:
        by_name = {plain(key): value for key, value in raw.items()}
        return tuple(self._flat(name, by_name.get(plain(name))) for name in self.keep)

    def _flat(self, name: str, value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list | dict) and value and not self.keep_usernames:
            raise ValueError(f"{name} holds nested values, in which usernames cannot be hidden, so it cannot be kept")
        return parse_text(json.dumps(value, default=str) if isinstance(value, list | dict) else value, escaped=False)


def _is_comment(post: Mapping[str, Any], comment: Mapping[str, Any], keys: Layout) -> bool:
    own, thread, parent = (parse_id(comment.get(field)) for field in ("id", "link_id", "parent_id"))
    titled = bool(str(post.get("title") or "").strip())
    if (stated := _KINDS.get(str(post.get("kind")).lower())) is not None:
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
