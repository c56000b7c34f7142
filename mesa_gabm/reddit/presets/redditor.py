"""What all simulated users do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from mesa_gabm.core import GenerativeModel
from mesa_gabm.reddit.decisions import Action, RedditDecision
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.platform.account import Author
from mesa_gabm.reddit.platform.events import Delivery, Event, Proposal, Visit
from mesa_gabm.reddit.text.backlog import Backlog
from mesa_gabm.reddit.text.pages import View
from mesa_gabm.reddit.text.writing import Words, Writer
from mesa_gabm.turns import Turn


@dataclass(frozen=True)
class Browser:
    """What a user is handed to get about.

    Attributes:
        feed_for: Gives a user's feed at a time.
        further: The researcher's own decisions.
    """

    action: Action
    feed_for: Callable[[str, float], list[Item]]
    backlog: Backlog
    further: Sequence[RedditDecision]


class Redditor(Author, ABC):
    """A user who, on each visit, posts or comments. Each event is an occasion, and they are numbered in each step."""

    def __init__(self, model: GenerativeModel, name: str, browser: Browser) -> None:
        super().__init__(model, name)
        self.agenda: list[Event] = []
        self._browser, self._scene = browser, browser.action.scene
        self._writer: Writer | None = None
        self._step_of_occasions = self._occasions = 0
        # By time, the occasions of the proposals that were taken, and by id those of the items in the outbox.
        self._carried: dict[float | str, int] = {}

    def turn(self) -> Turn:
        while self.agenda:
            self._begin(event := self.agenda.pop(0))
            match event:
                case Visit():
                    yield from self.visit(event)
                case Delivery():
                    yield from self.consider(event)
                case Proposal():
                    yield from self.weigh(event)
                    if event.taken:
                        self._carried[event.time] = self._occasion

    def _begin(self, event: Event) -> None:
        """A visit goes on with the occasion on which the user decided to make it."""
        if (step := self.model.step_number) != self._step_of_occasions:
            self._step_of_occasions, self._occasions = step, 0
            self._carried.clear()
        if isinstance(event, Visit) and event.time in self._carried:
            self._occasion = self._carried.pop(event.time)
        else:
            self._occasion = self._occasions = self._occasions + 1

    def make(self, parent: Item | None, time: float, title: str = "", text: str = "") -> Item:
        item = super().make(parent, time, title, text)
        self._carried[item.id] = self._occasion
        return item

    def occasion_of(self, item: Item) -> int | None:
        """That of an item in the outbox. It can be asked once."""
        return self._carried.pop(item.id, None)

    def visit(self, visit: Visit) -> Turn:
        browser, time = self._browser, visit.time
        history, posts = self._history(time), browser.feed_for(self.name, time)
        for kind in browser.further:
            yield from kind.on_visit(self, posts, time)
        feed = self._scene.pages.feed(history, posts, time)
        if (yield from self.decide(browser.action.put(self.name, feed, time, visit.post_rate))) == "post":
            self._have_written(self.make(None, time), partial(self.write_post, feed))
        elif feed.shown:
            yield from self.comment(feed, history, time)
        else:
            self.model.counts["comments_without_a_feed"] += 1

    @abstractmethod
    def comment(self, feed: View, history: list[Item], time: float) -> Turn:
        """Choose a thread and something in it, and reply."""

    @abstractmethod
    def write_post(self, feed: View, writer: Writer) -> Turn[Words]:
        """The words of a post that the user makes after seeing this feed."""

    def consider(self, delivery: Delivery) -> Turn:
        """Answer a reply, or ignore it."""
        yield from ()

    def weigh(self, proposal: Proposal) -> Turn:
        """Come back now, or stay away."""
        yield from ()

    def _history(self, time: float) -> list[Item]:
        """Nothing under the null model, which has no prompts."""
        return self._scene.history(self.name, time) if self.model.language else []

    def _have_written(self, item: Item, words: Callable[[Writer], Turn[Words]]) -> None:
        if self.model.language:
            if self._writer is None or self._writer.step != self.model.step_number:
                self._writer = Writer(self)
            self._browser.backlog.add(item, self._writer, partial(words, self._writer))
