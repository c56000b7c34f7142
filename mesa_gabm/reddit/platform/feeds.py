"""Feeds: functions that choose and order the posts which a user sees."""

import math
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import Annotated
from weakref import WeakKeyDictionary

from pydantic import BeforeValidator, PlainSerializer

from mesa_gabm.core.interventions import name_of
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.platform.votes import Votes
from mesa_gabm.reddit.times import DAY, HOUR, TICK

Feed = Callable[[Forum, str, float, int], Iterable[Item]]
_RIVALS = 5
# Of every five places in a feed that ranks by votes, the third is kept for a new post.
_PLACES, _PLACE_OF_THE_NEW = 5, 2
# Reddit's own constant: so many seconds of recency are worth ten times the score.
_TENFOLD = 45_000

Order = Callable[[int, float], float]
_last_ranking: WeakKeyDictionary[Forum, tuple[object, list[Item]]] = WeakKeyDictionary()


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


def hot(forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """By Reddit's published formula, which weighs the order of a post's score against its time."""
    at = _last_count(time)
    # To outrank posts that are three days newer, one would need 575,000 times their score.
    start = min((post.time for post in forum.newest_posts(at, length)), default=at) - 3 * DAY
    return _with_new_posts(_ranking(forum, _hotness, start, at), forum, time, length)


def top(forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """The posts of the last 24 hours, highest score first. Older ones fill up the feed, newest first."""
    at = _last_count(time)
    return _with_new_posts(_ranking(forum, _height, at - DAY, at), forum, time, length)


def _hotness(score: int, time: float) -> float:
    return math.copysign(math.log10(max(abs(score), 1)), score) + time / _TENFOLD


def _height(score: int, time: float) -> float:
    return score


def _last_count(time: float) -> float:
    """Rankings are renewed every five minutes, from a time by which no item can still be on its way."""
    return (time // TICK - 1) * TICK


def _ranking(forum: Forum, order: Order, start: float, at: float) -> list[Item]:
    key, posts = _last_ranking.get(forum, (None, []))
    if key != (order, start, at):
        posts = sorted(forum.posts_since(start, at), key=lambda post: -order(forum.score(post, at) or 0, post.time))
        _last_ranking[forum] = (order, start, at), posts
    return posts


def _with_new_posts(ranking: list[Item], forum: Forum, time: float, length: int) -> list[Item]:
    """A post starts with one vote, so in a busy community it would never be seen by its rank alone."""
    latest = forum.newest_posts(time, length)
    ranked, new = chain((post for post in ranking if forum.in_view(post, time)), latest), iter(latest)
    shown: dict[Item, None] = {}
    for place in range(len(latest)):
        source = new if place % _PLACES == _PLACE_OF_THE_NEW else ranked
        shown[next(post for post in source if post not in shown)] = None
    return list(shown)


FEEDS: dict[str, Feed] = {"newest": newest, "most-active": most_active, "hot": hot, "top": top}


def require_scores(feed: Feed, votes: Votes) -> None:
    if feed in (hot, top) and not votes.of_posts:
        raise InputError(
            f"The feed {_feed_name(feed)!r} ranks by votes, and the data has no scores to learn them from. That takes "
            "20 posts from three days or more before the cutoff, whose scores differ and were not retrieved in "
            "their first day. Give data with scores, or choose newest or most-active."
        )


def posts_from(feed: Feed, forum: Forum, user: str, time: float, length: int) -> list[Item]:
    """The feed's first `length` posts, checked unless the feed is ours."""
    if feed in FEEDS.values():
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
