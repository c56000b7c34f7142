"""The one step that turns a record of any format into items."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from mesa_gabm.reddit.data.fields import Renames, layout, plain
from mesa_gabm.reddit.data.values import is_blank, parse_author, parse_id, parse_score, parse_text, parse_time

COLUMNS = ["id", "parent_id", "thread_id", "author", "time", "title", "text"]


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
        key = keys["post"].get("subreddit") or keys["comment"].get("subreddit")
        return key and raw[key]

    def records(self, raw: Mapping[str, Any]) -> Iterator[Record]:
        """One item, or two where a row holds a comment beside its post."""
        keys = layout(tuple(raw), self.renames)
        post, comment = ({field: raw[key] for field, key in keys[kind].items()} for kind in ("post", "comment"))
        if not _is_comment(post, comment):
            yield self._post(
                post | {"id": comment["id"]} if is_blank(post.get("id")) and "id" in comment else post, raw
            )
            return
        yield self._comment(comment, raw)
        apart = all(
            keys["post"].get(field) not in (None, keys["comment"].get(field)) for field in ("author", "created_utc")
        )
        if apart and post.get("title"):
            same_text = keys["post"].get("selftext") == keys["comment"].get("body")
            yield self._post(post | {"id": comment.get("link_id")} | ({"selftext": ""} if same_text else {}), raw)

    def _post(self, post: Mapping[str, Any], raw: Mapping[str, Any]) -> Record:
        own = _full_id(post["id"], "t3_")
        return Record(own, None, own, *self._content(post, raw, post["title"] or "", post.get("selftext")))

    def _comment(self, comment: Mapping[str, Any], raw: Mapping[str, Any]) -> Record:
        own = _full_id(comment["id"], "t1_")
        thread = None if is_blank(comment.get("link_id")) else _full_id(comment["link_id"], "t3_")
        content = self._content(comment, raw, None, comment["body"])
        if not (parent := parse_id(comment["parent_id"]) or thread):
            raise ValueError("the record has neither a title, a parent_id nor a link_id")
        return Record(own, parent, thread, *content)

    def _content(
        self, fields: Mapping[str, Any], raw: Mapping[str, Any], title: object, text: object
    ) -> tuple[str | None, float, str | None, str, int | None, tuple[Any, ...]]:
        # Our own tables were unescaped when they were made.
        escaped = not ("thread_id" in raw and "time" in raw)
        return (
            parse_author(fields["author"], self.keep_usernames),
            parse_time(fields["created_utc"]),
            None if title is None else parse_text(title, self.keep_usernames, escaped),
            parse_text(text, self.keep_usernames, escaped),
            parse_score(fields.get("score")),
            self._kept(raw) if self.keep else (),
        )

    def _kept(self, raw: Mapping[str, Any]) -> tuple[Any, ...]:
        by_name = {plain(key): value for key, value in raw.items()}
        return tuple(self._harmless(plain(name), by_name.get(plain(name))) for name in self.keep)

    def _harmless(self, name: str, value: Any) -> Any:
        """A kept value without the usernames that we can find in it."""
        if value is None or isinstance(value, int | float):
            return value
        if name.endswith(("author", "author_name", "username", "_by")):
            return parse_author(value, self.keep_usernames)
        if isinstance(value, list | dict) and value and not self.keep_usernames:
            raise ValueError(f"{name} holds nested values, in which usernames cannot be hidden, so it cannot be kept")
        text = json.dumps(value, default=str) if isinstance(value, list | dict) else value
        return parse_text(text, self.keep_usernames, escaped=False)


def _is_comment(post: Mapping[str, Any], comment: Mapping[str, Any]) -> bool:
    own, thread, parent = (parse_id(comment.get(field)) for field in ("id", "link_id", "parent_id"))
    if own and own.startswith(("t1_", "t3_")):
        return own.startswith("t1_")
    if own and thread:
        is_its_thread = thread.removeprefix("t3_") == own
        # In Reddit's first years a comment could have the same bare id as its post.
        return not (is_its_thread and post.get("title") is not None)
    titled = post.get("title") is not None and (str(post["title"]).strip() or is_blank(comment.get("body")))
    return bool(parent) or not (titled or ("title" not in post and "body" not in comment))


def _full_id(value: object, prefix: str) -> str:
    if (name := parse_id(value)) is None:
        raise ValueError("an id is empty")
    return name if name.startswith(("t1_", "t3_")) else prefix + name
