"""What all tables share, and what one that `mesa-gabm import` wrote says of itself."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.fields import plain

Rows = Iterator[tuple[int | str, dict[str, Any]]]
IMPORT_VERSION = 1
# Where an imported file keeps its format version and its subreddit.
METADATA = "mesa_gabm"


def stated_by(attributes: Mapping[Any, Any], source: object) -> dict[str, Any]:
    """What an imported file says of all its rows."""
    stated = attributes.get(METADATA, {})
    if stated.get("format_version", 0) > IMPORT_VERSION:
        raise InputError(f"{source} was written by a later release of mesa-gabm. Upgrade to open it.")
    return {"subreddit": stated["subreddit"]} if stated.get("subreddit") else {}


def require_distinct(header: Iterable[str], source: object) -> None:
    if twice := [name for name, count in Counter(map(plain, header)).items() if name and count > 1]:
        raise InputError(f"{source} has two columns named {twice[0]!r}.")
