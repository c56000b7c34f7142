"""`target`: whether a visitor replies to the post, or to one of the comments that catch their eye."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from mesa_gabm.reddit.decisions.kind import FEWEST_PROBES, RECENT, RedditDecision, drawn_for_probes, log_minutes
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.attention import TARGET_CLASSES, class_of_target
from mesa_gabm.reddit.habits.peers import joinable
from mesa_gabm.reddit.text.thread_pages import letter
from mesa_gabm.selection import Case, Decision, Probes
from mesa_gabm.turns import KeyedRandom


def _question(letters: Sequence[str]) -> str:
    listed = f"{', '.join(letters[:-1])} or {letters[-1]}"
    return f"Do you reply to the post (A), or to one of the comments? Answer with one letter: {listed}."


class Target(RedditDecision):
    name = "target"
    options = tuple(map(letter, range(TARGET_CLASSES)))

    def skim(self, post: Item, user: str, at: float, noise: KeyedRandom) -> dict[int, Item]:
        """By class of depth, the post and the comments that the user looks at."""
        return self.scene.habits.attention.targets(self.scene.forum, post, user, at, noise)

    def put(self, history: Sequence[Item], user: str, targets: Mapping[int, Item], at: float) -> Decision:
        view = self.scene.thread_pages.targets(history, user, targets)
        classes = list(targets)[: len(view.shown)]
        letters, rates = list(map(letter, classes)), self.scene.habits.attention.target_rates(classes)
        # A lone comment draws a model differently from a list of them, so each has its own offsets.
        return self.decision(
            partial(view.asking, _question(letters)),
            letters,
            rates,
            len(letters) > 2,
            features=partial(self._features, user, {depth: targets[depth] for depth in classes}, at),
            texts=partial(self.scene.texts, view.shown),
        )

    def _features(self, user: str, targets: Mapping[int, Item], at: float) -> dict[str, float | list[float]]:
        forum, post = self.scene.forum, targets[0]
        recent = [item for item in forum.history(user, at, RECENT) if item.parent_id]
        joined = [item for item in recent if item.thread_id == post.id]
        classes = joinable(forum, post.id, user, at)
        peers = [classes[depth] for depth in targets if depth]
        return {
            "is own post": post.author == user,
            "has commented there": bool(joined),
            "has replied to the post": any(item.depth == 1 for item in joined),
            "log of the post's age in minutes": log_minutes(at - post.time),
            "log of own comments": math.log1p(len(recent)),
            "share of own comments under a post": (sum(item.depth == 1 for item in recent) + 1) / (len(recent) + 2),
            "log of comments at that depth": [0, *(math.log(len(own)) for own in peers)],
            "log of minutes since one at that depth": [0, *(log_minutes(at - own[-1].time) for own in peers)],
            "is by the poster": [0, *(item.author == post.author for depth, item in targets.items() if depth)],
        }

    def probes(self) -> Probes:
        offers = {item: self._skimmed_for(item) for item in drawn_for_probes(self.scene.habits.attention.comments)}
        with_choice = [item for item, targets in offers.items() if len(targets) > 1]

        def context(several: bool, index: int) -> Decision:
            alike = [item for item in with_choice if (len(offers[item]) > 2) == bool(several)]
            comments = alike if len(alike) >= FEWEST_PROBES else with_choice
            comment = comments[index % len(comments)]
            return self._as_it_was(comment, offers[comment])

        return Probes(context, len(with_choice))

    def cases(self, start: float, end: float) -> list[Case]:
        """A case is the choice of a depth. The comments on offer are drawn blind, so that they cannot give it away."""
        comments = [visit for visit, _ in self.scene.visits(start, end) if visit.depth]
        offers = ((comment, self._skimmed_for(comment)) for comment in self.within_reason(comments, end))
        return [
            Case(self._as_it_was(comment, targets), letter(class_of_target(comment)), comment.author)
            for comment, targets in offers
            if len(targets) > 1 and class_of_target(comment) in targets
        ]

    def _as_it_was(self, comment: Item, targets: Mapping[int, Item]) -> Decision:
        return self.put(self.scene.history_before(comment), comment.author or "", targets, comment.time)

    def _skimmed_for(self, comment: Item) -> dict[int, Item]:
        post = self.scene.forum.items[comment.thread_id]
        return self.skim(post, comment.author or "", comment.time, KeyedRandom.of(comment.id))
