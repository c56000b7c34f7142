"""`reach`: whether a visitor comments in the feed, or in an older thread."""

import math
from collections.abc import Sequence
from functools import partial

from mesa_gabm.reddit.decisions.kind import RECENT, RedditDecision, drawn_for_probes, log_minutes
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.pages import View
from mesa_gabm.reddit.times import DAY
from mesa_gabm.selection import Case, Decision, Probes

_ASK = "Do you comment on one of these posts, or look for an older one? Answer with one word: older or these."
_LATEST_COMMENTS = 50


class Reach(RedditDecision):
    name = "reach"
    options = ("older", "these")

    @property
    def is_open(self) -> bool:
        """Whether any real visitor went to an older thread."""
        return self.scene.habits.attention.older_share > 0

    def put(self, user: str, feed: View, at: float) -> Decision:
        share, features = self.scene.habits.attention.older_share, partial(self._features, user, feed.shown, at)
        return self.decision(partial(feed.asking, _ASK), self.options, (share, 1 - share), features=features)

    def _features(self, user: str, posts: Sequence[Item], at: float) -> dict[str, float]:
        forum, in_feed = self.scene.forum, {post.id for post in posts}
        recent, latest = forum.history(user, at, RECENT), forum.threads_of_latest_comments(at, _LATEST_COMMENTS)
        inside = sum(map(in_feed.__contains__, latest))
        was_here = bool(recent) and at - recent[-1].time < DAY
        return {
            "log-odds of the latest comments being outside the feed": math.log(
                (len(latest) - inside + 1) / (inside + 1)
            ),
            "log of own items": math.log1p(len(recent)),
            "log of minutes since own last item": log_minutes(at - recent[-1].time) if recent else 0,
            "is new": not recent,
            "was in a thread of the feed in the last day": was_here and recent[-1].thread_id in in_feed,
            "was in another thread in the last day": was_here and recent[-1].thread_id not in in_feed,
        }

    def probes(self) -> Probes:
        comments = drawn_for_probes(self.scene.habits.attention.comments)
        return Probes(lambda calibration, index: self._as_it_was(comments[index]), len(comments))

    def cases(self, start: float, end: float) -> list[Case]:
        scene = self.scene
        if not 0 < scene.habits.attention.older_share < 1:
            return []
        comments = self.within_reason([visit for visit, _ in scene.visits(start, end) if visit.depth], end)
        choices = ("older" if scene.forum.is_in_older_thread(one, scene.feed_length) else "these" for one in comments)
        return [Case(self._as_it_was(one), choice, one.author) for one, choice in zip(comments, choices, strict=True)]

    def _as_it_was(self, comment: Item) -> Decision:
        feed = self.scene.real_feed(self.scene.history_before(comment), comment.time)
        return self.put(comment.author or "", feed, comment.time)
