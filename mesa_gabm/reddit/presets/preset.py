"""What a preset supplies: who acts when, what they see, and the contexts that calibrate them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.conversations import Notification
from mesa_gabm.reddit.text.pages import ACTIONS, ASK_ACTION, Page, Prompts
from mesa_gabm.selection import Decision, Probes
from mesa_gabm.turns import KeyedRandom

if TYPE_CHECKING:
    from mesa_gabm.reddit.model import RedditModel
    from mesa_gabm.reddit.presets.redditor import Redditor

_PROBE_FEEDS = 1000
_PANEL = 3


@dataclass(frozen=True)
class Visit:
    """A user's coming to post or comment."""

    time: float
    user: str
    post_rate: float


@dataclass(frozen=True)
class Delivery:
    """A reply's reaching the author of its parent."""

    time: float
    user: str
    notification: Notification


Event = Visit | Delivery


class Community(ABC):
    """A subreddit's users as a whole."""

    prompts: Prompts

    def __init__(self, model: "RedditModel") -> None:
        self.model = model

    @abstractmethod
    def agent(self, name: str) -> "Redditor":
        """A new agent for a user."""

    @abstractmethod
    def due(self, until: float) -> Sequence[Event]:
        """The events before that time that have not been handed out yet."""

    @abstractmethod
    def by_members(self, items: pd.DataFrame) -> pd.Series:
        """Which real items are by the kind of user that this community simulates."""

    def options_by_decision(self) -> dict[str, Sequence[str]]:
        return {"action": ACTIONS}

    def hear_of(self, item: Item) -> None:  # noqa: B027
        """Take note of a newly published item."""

    def history(self, user: str, at: float) -> list[Item]:
        return self.model.forum.history(user, at)

    def calibration(self, user: str) -> str:
        """Whose history at the cutoff stands for this user's."""
        return user

    def action(self, user: str, feed: Page, post_rate: float | None) -> Decision:
        rates = None if post_rate is None else (post_rate, 1 - post_rate)
        return Decision("action", feed.asking(ASK_ACTION), ACTIONS, rates, self.calibration(user))

    def probes(self, name: str) -> Probes:
        """For `action`: a user's history at the cutoff, with feeds from all over the training period."""
        training = self.model.training

        def context(user: str, index: int) -> Decision:
            at = training.coverage.after(KeyedRandom.of("feed", index).uniform() * training.coverage.duration)
            return self.action(user, self.real_feed(self.history(user, training.cutoff), at), None)

        # Drawn by action, so that the panel is like the users who act.
        drawn = KeyedRandom.of("panel").generator().permutation(training.actions["author"].to_numpy())
        return Probes(context, _PROBE_FEEDS, panel=list(dict.fromkeys(drawn))[:_PANEL])

    def real_feed(self, history: Sequence[Item], at: float) -> Page:
        """The newest posts, whatever the run's own feed is, so that a change of feed can show an effect."""
        return self.prompts.feed(history, self.model.forum.newest_posts(at, self.model.settings.feed_length), at)
