"""Feeds: functions that choose and order the posts which a user sees."""

from collections.abc import Callable, Iterable
from itertools import islice

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.times import HOUR

Feed = Callable[[Forum, str, float, int], Iterable[Item]]


def newest(forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """The newest posts first."""
    return forum.newest_posts(time, length)


def most_active(forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """Of the last four feeds' worth of posts, those with most comments in the last six hours first."""

    def recent_comments(post: Item) -> int:
        return forum.comment_count(post.id, time) - forum.comment_count(post.id, time - 6 * HOUR)

    return sorted(forum.newest_posts(time, 4 * length), key=recent_comments, reverse=True)[:length]


FEEDS: dict[str, Feed] = {"newest": newest, "most-active": most_active}


def posts_from(feed: Feed, forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """The feed's first `length` posts, checked, since the feed may be anyone's."""
    posts = list(islice(feed(forum, user, time, length), length))
    valid = all(
        isinstance(post, Item) and post.is_post and post.id in forum.items and post.time < time for post in posts
    )
    if not valid or len({post.id for post in posts}) < len(posts):
        raise InputError("A feed must return distinct posts of the forum, from before the time it is given.")
    return posts
