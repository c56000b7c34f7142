"""The platform's present rules: the feed, pinned posts, suspensions, and who removes what."""

from collections.abc import Callable

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.platform.events import Delivery, Event
from mesa_gabm.reddit.platform.feeds import Feed, posts_from

Rule = Callable[[Item], float | None]


class Moderation:
    """Interventions change this, and never what probes are made from.

    Attributes:
        pinned: Posts that head every feed, each with the time at which that ends.
        suspended: By user, the time until which they can do nothing.
        rules: Each gives the time at which a new item is to be removed, or None.
    """

    def __init__(self, forum: Forum, feed: Feed, feed_length: int) -> None:
        self._forum, self.feed, self._feed_length = forum, feed, feed_length
        self.injected: list[Item] = []
        self.pinned: dict[Item, float] = {}
        self.suspended: dict[str, float] = {}
        self.rules: list[Rule] = []

    def feed_for(self, user: str, time: float) -> list[Item]:
        posts = posts_from(self.feed, self._forum, user, time, self._feed_length)
        pinned = [post for post, until in self.pinned.items() if time < until and self._forum.in_view(post, time)]
        return list(dict.fromkeys([*pinned, *posts]))[: self._feed_length] if pinned else posts

    def allows(self, event: Event) -> bool:
        """A suspended user's visit is lost, and so is the notification of a removed reply."""
        if self.suspended and event.time < self.suspended.get(event.user, 0):
            return False
        return not isinstance(event, Delivery) or self._forum.in_view(event.notification.reply, event.time)

    def add_rule(self, rule: Rule, now: float) -> None:
        """It covers the posts injected at this very moment, so the order of a step's interventions does not matter."""
        self.rules.append(rule)
        for post in self.injected:
            if post.time == now:
                self._enforce(rule, post)

    def review(self, item: Item) -> None:
        for rule in self.rules:
            self._enforce(rule, item)

    def _enforce(self, rule: Rule, item: Item) -> None:
        if (time := rule(item)) is not None:
            self._forum.remove(item, time)
