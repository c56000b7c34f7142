"""What all Reddit users do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.presets.preset import Visit
from mesa_gabm.reddit.text.pages import Page
from mesa_gabm.reddit.text.writing import Words, Writer
from mesa_gabm.turns import KeyedRandom, Turn

if TYPE_CHECKING:
    from mesa_gabm.reddit.model import RedditModel


class Redditor(GenerativeAgent, ABC):
    """A user who, on each visit, posts or comments. `posts`, `comments` and `answers` are their counts."""

    model: "RedditModel"
    drafts = 1

    def __init__(self, model: "RedditModel", name: str) -> None:
        super().__init__(model, name)
        self.agenda: list[Any] = []
        self.posts = self.comments = self.answers = 0
        self._writer: Writer | None = None

    def turn(self) -> Turn[list[Item]]:
        written = []
        while self.agenda:
            if item := (yield from self.attend(self.agenda.pop(0))):
                written.append(item)
        return written

    def attend(self, visit: Visit) -> Turn[Item | None]:
        community, time = self.model.community, visit.time
        history = self.history_shown(time)
        feed = community.prompts.feed(history, self.model.feed_for(self.name, time), time)
        if (yield from self.decide(community.action(self.name, feed, visit.post_rate))) == "post":
            return self.post(feed, time)
        if not feed.shown:
            self.model.counts["comments_without_a_feed"] += 1
            return None
        return (yield from self.comment(feed, history, time))

    @abstractmethod
    def comment(self, feed: Page, history: list[Item], time: float) -> Turn[Item]:
        """Choose a thread and something in it, and reply."""

    def history_shown(self, time: float) -> list[Item]:
        """Nothing under the null model, which has no prompts."""
        return self.model.community.history(self.name, time) if self.model.language else []

    def example(self, kind: str, noise: KeyedRandom) -> str | None:
        """A real text as long as the next one of this kind should be, or None to leave that open."""
        return None

    def post(self, feed: Page, time: float) -> Item:
        post_id = self._new_id("t3_")
        blank = Item(post_id, None, post_id, self.name, time, "", "", 0, simulated=True)
        return self._written(blank, lambda writer: writer.post(post_id, feed))

    def reply(self, prompt: str, parent: Item, time: float, kind: str = "comment") -> Item:
        reply_id, depth = self._new_id("t1_"), (parent.depth or 0) + 1
        blank = Item(reply_id, parent.id, parent.thread_id, self.name, time, None, "", depth, simulated=True)
        return self._written(blank, lambda writer: writer.reply(reply_id, prompt, kind))

    def _written(self, blank: Item, words: Callable[[Writer], Turn[Words]]) -> Item:
        if not self.model.language:
            return blank
        if self._writer is None or self._writer.step != self.model.step_number:
            self._writer = Writer(self)
        return self.model.backlog.add(blank, self._writer, partial(words, self._writer))

    def _new_id(self, prefix: str) -> str:
        # Longer than any real id.
        return f"{prefix}sim{self.noise('id').bits():016x}"
