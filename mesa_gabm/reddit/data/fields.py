"""The many names that files give to the same fields."""

import re
from functools import lru_cache

_NAMES = {
    "id": ("id", "name", "fullname"),
    "link_id": ("link_id", "post_id", "submission_id", "thread_id"),
    "parent_id": ("parent_id", "parent"),
    "author": ("author", "author_name", "username", "user"),
    "created_utc": ("created_utc", "timestamp", "time", "created_at", "created", "datetime", "date"),
    "title": ("title",),
    "selftext": ("selftext", "text", "body", "content"),
    "body": ("body", "text", "content", "comment"),
    "score": ("score",),
    "subreddit": ("subreddit", "subreddit_name", "subreddit_name_prefixed"),
}
FIELDS = tuple(_NAMES)
_PREFIXES = {"post": ("post_", "submission_"), "comment": ("comment_",)}
_KNOWN = {
    prefix + name for names in _NAMES.values() for name in names for prefix in ("", "post_", "submission_", "comment_")
}

Renames = tuple[tuple[str, str], ...]


def plain(name: str) -> str:
    return re.sub(r"\W+", "_", name.lower()).strip("_")


def is_known(name: str, renames: Renames = ()) -> bool:
    return plain(name) in _KNOWN or any(plain(name) == plain(theirs) for _, theirs in renames)


@lru_cache(maxsize=256)
def layout(keys: tuple[str, ...], renames: Renames) -> dict[str, dict[str, str]]:
    """For a post and for a comment, the key under which a record has each field.

    A name such as `post_author` or `comment_author` goes before a bare one. In a table of both kinds a
    post's `body` may be its text, but never where there is a `selftext`.
    """
    present = {plain(key): key for key in keys}
    chosen = {ours: present[plain(theirs)] for ours, theirs in renames if plain(theirs) in present}
    found: dict[str, dict[str, str]] = {}
    for kind, prefixes in _PREFIXES.items():
        found[kind] = {}
        for field, names in _NAMES.items():
            # Only ids are known by their bare names alone: a `post_name` is no id.
            own = [prefix + name for name in (names[:1] if field == "id" else names) for prefix in prefixes]
            if key := next((present[name] for name in (*own, *names) if name in present), None):
                found[kind][field] = key
        found[kind] |= chosen
    return found
