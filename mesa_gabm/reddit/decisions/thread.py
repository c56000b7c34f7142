"""`thread`: which post of the feed a visitor comments on."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial

import numpy as np

from mesa_gabm.reddit.decisions.kind import RECENT, RedditDecision, drawn_for_probes
from mesa_gabm.reddit.decisions.scene import Scene
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.pages import View, numbers
from mesa_gabm.reddit.times import HOUR, MINUTE
from mesa_gabm.selection import Case, Decision, Probes, Rewording

ASK = "Which of the posts do you comment on? Answer with its number."
_OWN_TEXTS = 3


def own_texts(scene: Scene, user: str, history: Sequence[Item]) -> list[str]:
    return scene.texts([item for item in history[-_OWN_TEXTS:] if item.author == user])


class Thread(RedditDecision):
    name = "thread"
    rewordings = (Rewording("reordered", {ASK: "Answer with a number: on which of the posts do you comment?"}),)

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.options = numbers(1, scene.feed_length)
        self._last_view: tuple[int, list[str]] | None = None
        self._last_rates: list[float] = []

    def put(self, user: str, history: Sequence[Item], feed: View, at: float) -> Decision:
        forum, ids = self.scene.forum, [post.id for post in feed.shown]
        # Most visitors of a step see the same threads at the same sizes.
        view = (len(forum.items), ids) if forum.all_in_view(at) else None
        if view is None or view != self._last_view:
            self._last_view, self._last_rates = view, self.scene.habits.attention.thread_rates(forum, feed.shown, at)
        return self.decision(
            partial(feed.asking, ASK),
            numbers(1, len(ids)),
            self._last_rates,
            identities=ids,
            features=partial(self._features, user, feed.shown, at),
            texts=partial(self.scene.texts, feed.shown),
            own_texts=partial(own_texts, self.scene, user, history),
        )

    def _features(self, user: str, posts: Sequence[Item], at: float) -> dict[str, np.ndarray]:
        forum = self.scene.forum
        recent = forum.history(user, at, RECENT)
        last, experience = recent[-1] if recent else None, math.log1p(len(recent))
        visited = [item.thread_id for item in recent if item.parent_id]
        # Most of a run's time goes here, so all logs are taken in one call.
        rows: list[float] = []
        for post in posts:
            times = forum.comment_times(post.id, at)
            count = bisect_left(times, at)
            stirred, lately = times[count - 1] if count else post.time, (0, 0, 0)
            if stirred >= (earliest := at - 8 * HOUR):
                lately = (
                    count - bisect_left(times, at - HOUR / 2),
                    count - bisect_left(times, at - 2 * HOUR),
                    count - bisect_left(times, earliest),
                )
            rows += ((at - post.time) / MINUTE, (at - stirred) / MINUTE, count, *lately, visited.count(post.id))
        age, silence, comments, half_hour, two_hours, eight_hours, own = np.log1p(rows).reshape(len(posts), -1).T
        away, never = at - last.time if last else math.inf, np.zeros(len(posts))
        was_last = np.array([post.id == last.thread_id for post in posts], float) if last else never
        return {
            "log of age in minutes": age,
            "the same, squared": age * age,
            "log of comments": comments,
            "has no comment": comments == 0,
            "log of comments in the last half hour": half_hour,
            "log of comments in the last two hours": two_hours,
            "log of comments in the last eight hours": eight_hours,
            "log of minutes since its last item": silence,
            "is own post": np.array([post.author == user for post in posts], float),
            "has commented there": own > 0,
            "log of own comments there": own,
            "holds own last item": was_last,
            "holds own item of the last quarter hour": was_last if away < HOUR / 4 else never,
            "is newer than own last item": np.array([at - post.time < away for post in posts], float),
            "log of age, for somebody new": never if recent else age,
            "log of age, by log of own items": age * experience,
            "log of comments, by log of own items": comments * experience,
        }

    def probes(self) -> Probes:
        scene = self.scene
        comments = [item for item in scene.habits.attention.comments if scene.forum.newest_posts(item.time, 1)]
        comments = drawn_for_probes(comments)

        def context(calibration: None, index: int) -> Decision:
            comment = comments[index]
            return self._as_it_was(comment)

        return Probes(context, len(comments))

    def cases(self, start: float, end: float) -> list[Case]:
        """A comment outside the feed is a case of `older_thread` instead."""
        comments = [visit for visit, _ in self.scene.visits(start, end) if visit.depth]
        cases = []
        for comment in self.within_reason(comments, end):
            offered = [post.id for post in self.scene.forum.newest_posts(comment.time, self.scene.feed_length)]
            if comment.thread_id in offered and len(offered) > 1:
                choice = self.options[offered.index(comment.thread_id)]
                cases.append(Case(self._as_it_was(comment), choice, comment.author))
        return cases

    def _as_it_was(self, comment: Item) -> Decision:
        history = self.scene.history_before(comment)
        return self.put(comment.author or "", history, self.scene.real_feed(history, comment.time), comment.time)
