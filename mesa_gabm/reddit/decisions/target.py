"""`target`: whether a visitor replies to the post, or to one of the comments that catch their eye."""

from collections.abc import Mapping, Sequence
from functools import partial

from mesa_gabm.reddit.decisions.kind import FEWEST_PROBES, RedditDecision, drawn_for_probes
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.attention import TARGET_CLASSES
from mesa_gabm.reddit.text.thread_pages import letter
from mesa_gabm.selection import Decision, Probes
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

    def put(self, history: Sequence[Item], user: str, targets: Mapping[int, Item]) -> Decision:
        view = self.scene.thread_pages.targets(history, user, targets)
        classes = list(targets)[: len(view.shown)]
        letters, rates = list(map(letter, classes)), self.scene.habits.attention.target_rates(classes)
        # A lone comment draws a model differently from a list of them, so each has its own offsets.
        return Decision(self.name, partial(view.asking, _question(letters)), letters, rates, len(letters) > 2)

    def probes(self) -> Probes:
        offers = {item: self._skimmed_for(item) for item in drawn_for_probes(self.scene.habits.attention.comments)}
        with_choice = [item for item, targets in offers.items() if len(targets) > 1]

        def context(several: bool, index: int) -> Decision:
            alike = [item for item in with_choice if (len(offers[item]) > 2) == bool(several)]
            comments = alike if len(alike) >= FEWEST_PROBES else with_choice
            comment = comments[index % len(comments)]
            return self.put(self.scene.history_before(comment), comment.author or "", offers[comment])

        return Probes(context, len(with_choice))

    def _skimmed_for(self, comment: Item) -> dict[int, Item]:
        post = self.scene.forum.items[comment.thread_id]
        return self.skim(post, comment.author or "", comment.time, KeyedRandom.of(comment.id))
