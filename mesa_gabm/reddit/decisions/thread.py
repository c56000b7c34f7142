"""`thread`: which post of the feed a visitor comments on."""

import math
from bisect import bisect_left
from collections import Counter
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
        return Decision(
            self.name,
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
        visited, last = Counter(item.thread_id for item in recent if not item.is_post), recent[-1:]
        rows = []
        for post in posts:
            times = forum.comment_times(post.id, at)
            count = bisect_left(times, at)
            lately = (count - bisect_left(times, at - span) for span in (HOUR / 2, 2 * HOUR, 8 * HOUR))
            own = post.author == user, visited[post.id], bool(last) and last[0].thread_id == post.id
            rows.append((post.time, times[count - 1] if count else post.time, count, *lately, *own))
        posted, stirred, comments, half_hour, two_hours, eight_hours, own_post, own_comments, was_last = np.array(
            rows, float
        ).T
        age, away = np.log1p((at - posted) / MINUTE), at - last[0].time if last else math.inf
        return {
            "log of age in minutes": age,
            "the same, squared": age**2,
            "log of comments": np.log1p(comments),
            "has no comment": comments == 0,
            "log of comments in the last half hour": np.log1p(half_hour),
            "log of comments in the last two hours": np.log1p(two_hours),
            "log of comments in the last eight hours": np.log1p(eight_hours),
            "log of minutes since its last item": np.log1p((at - stirred) / MINUTE),
            "is own post": own_post,
            "has commented there": own_comments > 0,
            "log of own comments there": np.log1p(own_comments),
            "holds own last item": was_last,
            "holds own item of the last quarter hour": was_last * (away < HOUR / 4),
            "is newer than own last item": at - posted < away,
            "log of age, for somebody new": age * (not recent),
            "log of age, by log of own items": age * math.log1p(len(recent)),
            "log of comments, by log of own items": np.log1p(comments) * math.log1p(len(recent)),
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
