"""The many names that files give to the same fields."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

_NAMES = {
    "id": ("id", "name", "fullname"),
    "link_id": ("link_id", "post_id", "submission_id", "thread_id"),
    "parent_id": ("parent_id", "parent"),
    "author": ("author", "author_name", "username", "user"),
    "created_utc": (
        "created_utc",
        "created_at",
        "created_time",
        "created_date",
        "created",
        "timestamp",
        "time",
        "datetime",
        "date",
    ),
    "date": ("date",),
    "kind": ("type", "kind"),
    "title": ("title",),
    "selftext": ("selftext", "self_text", "text", "body", "content"),
    "body": ("body", "text", "content", "comment"),
    "score": ("score",),
    "subreddit": ("subreddit", "subreddit_name", "subreddit_name_prefixed"),
}
_AFFIXES = {"post": ("post", "submission"), "comment": ("comment",)}

Renames = tuple[tuple[str, str], ...]


def _affixed(field: str, kind: str) -> list[str]:
    # A post_name is no id, and a comment_type no kind.
    names = _NAMES[field][: {"id": 1, "kind": 0}.get(field)]
    return [form for name in names for affix in _AFFIXES[kind] for form in (f"{affix}_{name}", f"{name}_{affix}")]


FIELDS = [field for field in _NAMES if field not in ("date", "kind")]
NAMEABLE = {*FIELDS, *(f"{kind}_{field}" for kind in _AFFIXES for field in FIELDS)}
_KNOWN = {name for field in FIELDS for kind in _AFFIXES for name in (*_NAMES[field], *_affixed(field, kind))}
AUTHOR_NAMES = {name for kind in _AFFIXES for name in (*_NAMES["author"], *_affixed("author", kind))}


def plain(name: str) -> str:
    return "_".join(re.findall(r"\w+", name.lower()))


def is_known(name: str, renames: Renames = ()) -> bool:
    return plain(name) in _KNOWN or any(plain(name) == plain(theirs) for _, theirs in renames)


@dataclass(frozen=True)
class Layout:
    """The key under which a record has each field, if it is a post and if it is a comment.

    Attributes:
        post_ids: Where a post's id may be. In a table of both kinds, some of these are filled for comments alone.
        marked: For each kind, the fields whose names say that they are its own, as `comment_author` does.
    """

    post: dict[str, str]
    comment: dict[str, str]
    post_ids: tuple[str, ...]
    marked: dict[str, set[str]]


@lru_cache(maxsize=256)
def layout(keys: tuple[str, ...], renames: Renames) -> Layout:
    present = {plain(key): key for key in keys}
    chosen = {ours: present[plain(theirs)] for ours, theirs in renames if plain(theirs) in present}
    present = {name: key for name, key in present.items() if key not in chosen.values()} | chosen
    found: dict[str, dict[str, str]] = {kind: {} for kind in _AFFIXES}
    marked: dict[str, set[str]] = {kind: set() for kind in _AFFIXES}
    for kind, field in product(_AFFIXES, _NAMES):
        own = [name for name in _affixed(field, kind) if name in present]
        names = [*own, *(name for name in _NAMES[field] if name in present)]
        if names:
            found[kind][field] = present[min(names, key=lambda name: name not in chosen)]
        marked[kind] |= {field} if own else set()
    post_ids = tuple(
        present[name] for name in (*_affixed("id", "post"), *_NAMES["id"], "comment_id") if name in present
    )
    return Layout(found["post"], found["comment"], (chosen["id"],) if "id" in chosen else post_ids, marked)
