"""A user of the default community."""

from typing import TYPE_CHECKING

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.presets.preset import Delivery, Event
from mesa_gabm.reddit.presets.redditor import Redditor
from mesa_gabm.reddit.text.pages import Page
from mesa_gabm.reddit.text.thread_pages import ASK_COMMENT, ASK_REPLY
from mesa_gabm.turns import KeyedRandom, Turn

if TYPE_CHECKING:
    from mesa_gabm.reddit.presets.default import LivingCommunity


class Member(Redditor):
    """A user whose every choice goes through the selector, and who hears of replies."""

    # Small models often parrot what they reply to.
    drafts = 3

    def __init__(self, community: "LivingCommunity", name: str) -> None:
        super().__init__(community.model, name)
        self._community = community

    def attend(self, event: Event) -> Turn[Item | None]:
        return self.consider(event) if isinstance(event, Delivery) else super().attend(event)

    def comment(self, feed: Page, history: list[Item], time: float) -> Turn[Item]:
        community = self._community
        post = feed.shown[int((yield from self.decide(community.thread(feed, time)))) - 1]
        target, items = community.target(history, post, self.name, time, self.noise("skim"))
        parent = items[(yield from self.decide(target))] if len(items) > 1 else post
        page = community.prompts.conversation(history, self.name, parent)
        return self.reply(page.asking(ASK_COMMENT if parent.is_post else ASK_REPLY), parent, time)

    def consider(self, delivery: Delivery) -> Turn[Item | None]:
        """Answer a reply, or ignore it."""
        community, notification = self._community, delivery.notification
        page = community.prompts.conversation(self.history_shown(delivery.time), self.name, notification.reply)
        rate = community.habits.conversations.rate(notification)
        if (yield from self.decide(community.answer(page, notification, rate))) == "ignore":
            return None
        return self.reply(page.asking(ASK_REPLY), notification.reply, delivery.time, "answer")

    def example(self, kind: str, noise: KeyedRandom) -> str | None:
        return self._community.habits.lengths.example(self.name, kind, noise)
