"""RedditExtractoR's two tables. They name a thread by its URL, and a comment by its path in it, such as 2_1_1."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from mesa_gabm.reddit.data.fields import plain
from mesa_gabm.reddit.data.names import hashed

_URL = re.compile(r"/r/([^/]+)/comments/([0-9a-z]+)")
_PATH = re.compile(r"\d+(?:_\d+)*")
# It keeps only the low byte of dashes and curly quotes.
_PUNCTUATION = {code: 0x2000 + code for code in (0x13, 0x14, 0x18, 0x19, 0x1C, 0x1D)}


def fits(header: Collection[str]) -> bool:
    names = set(map(plain, header))
    has_ids = names & {"id", "name", "post_id", "submission_id", "link_id", "thread_id", "parent_id", "permalink"}
    is_comments = {"comment", "comment_id"} <= names and "parent_id" not in names
    return "url" in names and (is_comments or ("title" in names and not has_ids))


def only_lists_threads(header: Collection[str]) -> bool:
    """Whether it is the table of `find_thread_urls`, which has no authors."""
    return {"date_utc", "url"} <= set(header) and "author" not in header


def with_ids(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row with ids like Reddit's. A comment's real id is not in the table, so it gets a hash of its place."""
    row = {plain(name): cell.translate(_PUNCTUATION) if isinstance(cell, str) else cell for name, cell in row.items()}
    if not (url := _URL.search(str(row["url"]))):
        raise ValueError("the table has no column 'id', and its url is not that of a Reddit thread")
    subreddit, post = url.groups()
    path = str(row.pop("comment_id", None) or "").strip().removesuffix(".0")
    if "title" in row and path in ("", "NA"):
        return {**row, "subreddit": subreddit, "id": f"t3_{post}"}
    if not _PATH.fullmatch(path):
        raise ValueError(f"the table has no column 'parent_id', and its comment_id {path!r} is no path such as 2_1")
    above = path.rpartition("_")[0]
    own, parent = (f"t1_{hashed(f'{post}/{place}')}" if place else f"t3_{post}" for place in (path, above))
    return {**row, "subreddit": subreddit, "id": own, "parent_id": parent, "link_id": post}
