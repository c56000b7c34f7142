"""Feeds: functions that choose and order the posts which a user sees."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from mesa_gabm.core.interventions import name_of
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.times import HOUR

Feed = Callable[[Forum, str, float, int], Iterable[Item]]
_RIVALS = 5


def newest(forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """The newest posts first."""
    return forum.newest_posts(time, length)


def most_active(forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """The newest posts in groups of five, and in each group those with most comments in the last six hours first.

    A high place draws comments, so a thread that could keep its place by them alone would never give it up.
    """

    def recent_comments(post: Item) -> int:
        return sum(comment.time >= time - 6 * HOUR for comment in forum.comments(post.id, time))

    posts = forum.newest_posts(time, length)
    groups = (posts[first : first + _RIVALS] for first in range(0, len(posts), _RIVALS))
    return [post for group in groups for post in sorted(group, key=recent_comments, reverse=True)]


FEEDS: dict[str, Feed] = {"newest": newest, "most-active": most_active}


def posts_from(feed: Feed, forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """The feed's first `length` posts, checked unless the feed is ours."""
    if feed in (newest, most_active):
        return list(feed(forum, user, time, length))
    offered = feed(forum, user, time, length)
    posts = list(islice((post for post in offered if not isinstance(post, Item) or forum.in_view(post, time)), length))
    valid = all(
        isinstance(post, Item) and post.is_post and post.id in forum.items and post.time < time for post in posts
    )
    if not valid or len({post.id for post in posts}) < len(posts):
        raise InputError("A feed must return distinct posts of the forum, from before the time it is given.")
    return posts


def _feed(feed: object) -> Feed:
    if callable(feed):
        return feed
    if not isinstance(feed, str) or (name := feed.replace("_", "-")) not in FEEDS:
        raise ValueError(f"choose from {', '.join(FEEDS)}, or in Python give a function")
    return FEEDS[name]


def _feed_name(feed: Feed) -> str:
    shipped = (name for name, function in FEEDS.items() if function is feed)
    return next(shipped, name_of(feed))


NamedFeed = Annotated[Feed, BeforeValidator(_feed), PlainSerializer(_feed_name, str, "json")]
