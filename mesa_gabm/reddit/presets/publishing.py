"""Putting what agents made on the forum, and telling those whom it concerns."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.platform.account import Account, Author
from mesa_gabm.reddit.platform.moderation import Moderation
from mesa_gabm.reddit.presets.preset import Community
from mesa_gabm.reddit.presets.redditor import Redditor


class Publisher:
    """Empties the authors' outboxes, in order of time.

    Attributes:
        authors: By name, the agents who have been on the forum.
        by_accounts: The items of the researcher's own accounts.
    """

    def __init__(self, forum: Forum, moderation: Moderation, community: Community) -> None:
        self._forum, self._moderation, self._community = forum, moderation, community
        self.authors: dict[str, Author] = {}
        self.by_accounts: list[Item] = []

    def publish(self, agents: Sequence[GenerativeAgent]) -> Iterator[tuple[Item, bool, int | None]]:
        """Gives each item of a simulated user, whether it is an answer, and the occasion on which it was made."""
        authors = {agent.key: agent for agent in agents if isinstance(agent, Author) and agent.outbox}
        self.authors |= authors
        items = sorted((item for author in authors.values() for item in author.outbox), key=attrgetter("time"))
        for author in authors.values():
            author.outbox.clear()
        for item in items:
            author = authors[item.author or ""]
            self._forum.add(item)
            self._moderation.review(item)
            self._notify(item, author)
            is_answer = self._forum.is_answer(item)
            author.posts += item.is_post
            author.comments += not item.is_post
            author.answers += is_answer
            if isinstance(author, Account):
                self.by_accounts.append(item)
            else:
                yield item, is_answer, author.occasion_of(item) if isinstance(author, Redditor) else None

    def _notify(self, item: Item, author: Author) -> None:
        parent = self._forum.parent(item)
        if not (parent and isinstance(addressee := self.authors.get(parent.author or ""), Account)):
            self._community.hear_of(item)
        elif addressee is not author:
            addressee.receive(item)
