"""`older_thread`: which of the older threads that catch their eye a visitor comments in."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from mesa_gabm.reddit.decisions.kind import RECENT, RedditDecision, drawn_for_probes
from mesa_gabm.reddit.decisions.thread import ASK, Thread, own_texts
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.older_threads import MOST_NOTICED, Noticed
from mesa_gabm.reddit.text.pages import View, numbers
from mesa_gabm.selection import Case, Decision, Probes
from mesa_gabm.turns import KeyedRandom


class OlderThread(RedditDecision):
    name = "older_thread"
    options = numbers(1, MOST_NOTICED)
    rewordings = Thread.rewordings

    def notice(self, at: float, noise: KeyedRandom) -> Noticed:
        return self.scene.habits.attention.older.noticed(self.scene.forum, at, noise)

    def page(self, history: Sequence[Item], noticed: Noticed, at: float) -> View:
        """Newest first, so that a thread's place does not tell how it came to be noticed."""
        posts = sorted(noticed.posts, key=attrgetter("time", "id"), reverse=True)
        return self.scene.pages.feed(history, posts, at, "Some older posts:")

    def put(
        self, user: str, history: Sequence[Item], noticed: Noticed, page: View, at: float, run: KeyedRandom
    ) -> Decision:
        scene, ids = self.scene, [post.id for post in page.shown]
        attention = scene.habits.attention
        rates = attention.older.rates(scene.forum, noticed, at, attention.appeal_spread, run)
        by_id = {post.id: rate for post, rate in zip(noticed.posts, rates, strict=True)}
        total = sum(map(by_id.__getitem__, ids))
        return self.decision(
            partial(page.asking, ASK),
            numbers(1, len(ids)),
            [by_id[one] / total for one in ids],
            identities=ids,
            features=partial(self._features, user, page.shown, at),
            texts=partial(scene.texts, page.shown),
            own_texts=partial(own_texts, scene, user, history),
        )

    def _features(self, user: str, posts: Sequence[Item], at: float) -> dict[str, list[bool]]:
        """Age, size and activity are in the rates already."""
        recent = self.scene.forum.history(user, at, RECENT)
        visited, last = (
            {item.thread_id for item in recent if not item.is_post},
            recent[-1].thread_id if recent else None,
        )
        return {
            "is own post": [post.author == user for post in posts],
            "has commented there": [post.id in visited for post in posts],
            "holds own last item": [post.id == last for post in posts],
        }

    def probes(self) -> Probes:
        cases = self._cases_of(drawn_for_probes(self.scene.habits.attention.older.comments))
        return Probes(lambda calibration, index: cases[index].decision, len(cases))

    def cases(self, start: float, end: float) -> list[Case]:
        scene = self.scene
        if not scene.habits.attention.older_share:
            return []
        visits = (visit for visit, _ in scene.visits(start, end) if visit.depth)
        comments = [visit for visit in visits if scene.forum.is_in_older_thread(visit, scene.feed_length)]
        return self._cases_of(self.within_reason(comments, end))

    def _cases_of(self, comments: Sequence[Item]) -> list[Case]:
        """A real thread that was not noticed takes the place of a quiet one, which was drawn to be like it."""
        cases = []
        for comment in comments:
            post, at, history = (
                self.scene.forum.items[comment.thread_id],
                comment.time,
                self.scene.history_before(comment),
            )
            noticed = self.notice(at, KeyedRandom.of(comment.id)).including(post)
            page = self.page(history, noticed, at)
            if post in page.shown and len(page.shown) > 1:
                decision = self.put(comment.author or "", history, noticed, page, at, KeyedRandom.of())
                cases.append(Case(decision, self.options[page.shown.index(post)], comment.author))
        return cases
