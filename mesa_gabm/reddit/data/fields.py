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
    "title": ("title",),
    "selftext": ("selftext", "self_text", "text", "body", "content"),
    "body": ("body", "text", "content", "comment"),
    "score": ("score", "up_votes"),
    "subreddit": ("subreddit", "subreddit_name", "subreddit_name_prefixed", "community_name", "community"),
}
# Fields that say what a record is or holds. They have these names only.
_TRAITS = {
    "kind": ("kind", "data_type", "type"),
    "permalink": ("permalink", "comment_permalink", "post_permalink", "submission_permalink"),
    "url": ("url_overridden_by_dest", "link", "external_url", "url", "post_url", "submission_url"),
    "is_self": ("is_self",),
    "removed": ("removed_by_category", "post_removed_by_category"),
    "deleted_later": ("was_deleted_later", "_meta_was_deleted_later", "meta_was_deleted_later"),
    "retrieved": (
        "retrieved",
        "retrieved_on",
        "retrieved_utc",
        "retrieved_at",
        "retrieved_2nd_on",
        "_meta_retrieved_2nd_on",
        "meta_retrieved_2nd_on",
    ),
    "meta": ("_meta", "meta"),
    "replies": ("comments", "replies"),
    "depth": ("depth", "level"),
}
_AFFIXES = {"post": ("post", "submission"), "comment": ("comment",)}

Renames = tuple[tuple[str, str], ...]


def _affixed(field: str, kind: str) -> list[str]:
    # A post_name is no id.
    names = _NAMES[field][: 1 if field == "id" else None]
    return [form for name in names for affix in _AFFIXES[kind] for form in (f"{affix}_{name}", f"{name}_{affix}")]


FIELDS = [field for field in _NAMES if field != "date"]
NAMEABLE = {*FIELDS, *(f"{kind}_{field}" for kind in _AFFIXES for field in FIELDS)}
_KNOWN = {name for field in FIELDS for kind in _AFFIXES for name in (*_NAMES[field], *_affixed(field, kind))}
AUTHOR_NAMES = {name for kind in _AFFIXES for name in (*_NAMES["author"], *_affixed("author", kind))}
_SPELLED = _KNOWN.union(*_TRAITS.values())
_BY_LETTERS = {name.replace("_", ""): name for name in sorted(_SPELLED) if not name.startswith("_")}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """The name in lower case with underscores. One that we know is spelled our way, so `parentId` is `parent_id`."""
    words = "_".join(re.findall(r"\w+", name.lower()))
    return words if words in _SPELLED or words.startswith("_") else _BY_LETTERS.get(words.replace("_", ""), words)


def is_known(name: str, renames: Renames = ()) -> bool:
    return plain(name) in _KNOWN or any(plain(name) == plain(theirs) for _, theirs in renames)


@dataclass(frozen=True)
class Layout:
    """The key under which a record has each field, if it is a post and if it is a comment.

    Attributes:
        post_ids: Where a post's id may be. In a table of both kinds, some of these are filled for comments alone.
        marked: For each kind, the fields whose names say that they are its own, as `comment_author` does.
        every: All the keys for each field and trait, since a table of both kinds may fill one for each.
        is_item: Whether these are enough fields for a post or a comment.
    """

    post: dict[str, str]
    comment: dict[str, str]
    post_ids: tuple[str, ...]
    marked: dict[str, set[str]]
    every: dict[str, tuple[str, ...]]
    is_item: bool


@lru_cache(maxsize=2048)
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
    every = {
        field: tuple(
            dict.fromkeys(
                [own[field] for own in found.values() if field in own]
                + [present[name] for name in names if name in present]
            )
        )
        for field, names in (_NAMES | _TRAITS).items()
    }
    has = {field for field, own in every.items() if own}
    is_item = bool(has & {"title", "selftext", "body", "parent_id"}) and len(has & {"id", "author", "created_utc"}) > 1
    post_ids = (chosen["id"],) if "id" in chosen else post_ids
    return Layout(found["post"], found["comment"], post_ids, marked, every, is_item)
