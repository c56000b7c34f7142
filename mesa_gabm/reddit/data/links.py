"""What a record's addresses say: its own page on Reddit, and what a link post points to."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from mesa_gabm.reddit.data.fields import Layout
from mesa_gabm.reddit.data.values import first_filled, is_true

_PAGE = re.compile(
    r"(?:(?:https?://)?(?:\w+\.)?reddit\.com)?/?(?:r/([^/]+)/|(?:u|user)/([^/]+)/)?"
    r"comments/([0-9a-z]+)(?:/[^/?#]*/([0-9a-z]+))?"
)


class Page(NamedTuple):
    subreddit: str | None = None
    post: str | None = None
    comment: str | None = None


def _page(address: object) -> Page:
    if not (found := _PAGE.match(str(address).strip())):
        return Page()
    subreddit, profile, post, comment = found.groups()
    return Page(f"u_{profile}" if profile else subreddit, post, comment)


def own_page(raw: Mapping[str, Any], keys: Layout) -> Page:
    """A post's `url` is its own page only if it has the post's id, since a crosspost's is another thread."""
    for key in keys.every["permalink"]:
        if (page := _page(raw[key])).post:
            return page
    post = first_filled(raw, keys.post_ids) if first_filled(raw, keys.every["title"]) else None
    for key in keys.every["url"]:
        if (page := _page(raw[key])).post and (post is None or str(post).removeprefix("t3_") == page.post):
            return page
    return Page()


def outside_link(raw: Mapping[str, Any], keys: Layout, post_id: str) -> str | None:
    """What a link post points to."""
    if is_true(first_filled(raw, keys.every["is_self"])):
        return None
    own = post_id.removeprefix("t3_")
    for address in (str(raw[key]).strip() for key in keys.every["url"]):
        if _page(address).post == own or address.endswith(f"//redd.it/{own}"):
            continue
        if address.startswith(("http://", "https://", "/r/")):
            return f"https://www.reddit.com{address}" if address.startswith("/") else address
    return None
