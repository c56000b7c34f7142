"""`thread`: which post of the feed a visitor comments on."""

from functools import partial

from mesa_gabm.reddit.decisions.kind import RedditDecision, drawn_for_probes
from mesa_gabm.reddit.decisions.scene import Scene
from mesa_gabm.reddit.text.pages import View, numbers
from mesa_gabm.selection import Decision, Probes

ASK = "Which of the posts do you comment on? Answer with its number."


class Thread(RedditDecision):
    name = "thread"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.options = numbers(1, scene.feed_length)
        self._last_view: tuple[int, list[str]] | None = None
        self._last_rates: list[float] = []

    def put(self, feed: View, at: float) -> Decision:
        forum, ids = self.scene.forum, [post.id for post in feed.shown]
        # Most visitors of a step see the same threads at the same sizes.
        view = (len(forum.items), ids) if forum.all_in_view(at) else None
        if view is None or view != self._last_view:
            self._last_view, self._last_rates = view, self.scene.habits.attention.thread_rates(forum, feed.shown, at)
        return Decision(self.name, partial(feed.asking, ASK), numbers(1, len(ids)), self._last_rates, identities=ids)

    def probes(self) -> Probes:
        scene = self.scene
        comments = [item for item in scene.habits.attention.comments if scene.forum.newest_posts(item.time, 1)]
        comments = drawn_for_probes(comments)

        def context(calibration: None, index: int) -> Decision:
            comment = comments[index]
            return self.put(scene.real_feed(scene.history_before(comment), comment.time), comment.time)

        return Probes(context, len(comments))
