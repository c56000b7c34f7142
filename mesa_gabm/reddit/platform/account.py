"""Accounts: whoever can put something on the forum."""

from typing import cast

from mesa_gabm.core import GenerativeAgent, GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.platform.site import Site
from mesa_gabm.reddit.times import TICK
from mesa_gabm.selection import ActionSelector


class Author(GenerativeAgent):
    """An agent with items of their own. `posts`, `comments` and `answers` count those that are published.

    Attributes:
        outbox: What they have made and the model has yet to publish.
    """

    def __init__(self, model: GenerativeModel, name: str | None = None, selector: ActionSelector | None = None) -> None:
        super().__init__(model, name, selector)
        self.outbox: list[Item] = []
        self.posts = self.comments = self.answers = 0

    def make(self, parent: Item | None, time: float, title: str = "", text: str = "") -> Item:
        # Longer than any real id.
        own = f"{'t1' if parent else 't3'}_sim{self.noise('id').bits():016x}"
        if parent is None:
            item = Item(own, None, own, self.key, time, title, text, 0, simulated=True)
        else:
            depth = (parent.depth or 0) + 1
            item = Item(own, parent.id, parent.thread_id, self.key, time, None, text, depth, simulated=True)
        self.outbox.append(item)
        self.memories.wrote(item)
        return item


class Account(Author):
    """An account of the researcher's own, such as a bot. Its `turn` comes at the start of every step.

    Users see what it writes and reply to it, but the measures of a run count their actions alone.

    Attributes:
        inbox: The replies to its items, oldest first.
    """

    def __init__(self, model: GenerativeModel, name: str | None = None, selector: ActionSelector | None = None) -> None:
        super().__init__(model, name, selector)
        self._site = cast(Site, model)
        self.inbox: list[Item] = []
        if self._site.forum.history(self.key, self._site.now):
            raise InputError(f"The data has a user named {self.key!r}, so give the account another name.")
        self._site.forum.accounts.add(self.key)

    @property
    def time(self) -> float:
        """The start of the step in progress."""
        return self._site.now - TICK

    def receive(self, reply: Item) -> None:
        """Take note of somebody else's reply to one of its items."""
        self.inbox.append(reply)
        self.memories.read(reply)

    def feed(self) -> list[Item]:
        """The posts that the account sees now."""
        return self._site.moderation.feed_for(self.key, self.time)

    def post(self, title: str, text: str = "") -> Item:
        """Start a thread. It is published when the turn ends."""
        return self.make(None, self.time, title, text)

    def reply(self, parent: Item, text: str) -> Item:
        """Comment on a post or a comment. It is published when the turn ends."""
        return self.make(parent, self.time, text=text)
