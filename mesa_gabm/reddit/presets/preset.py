"""What a preset supplies: who acts when, what they see, and what they decide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pandas as pd

from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.interventions import Timeline
from mesa_gabm.reddit.decisions import Action, RedditDecision, Scene
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.platform.events import Event
from mesa_gabm.reddit.presets.redditor import Browser, Redditor
from mesa_gabm.selection import ActionSelector
from mesa_gabm.selection.learning import Learning
from mesa_gabm.turns import Turn


class Community(ABC):
    """A subreddit's users as a whole.

    Attributes:
        decisions: Those that go through the selector.
    """

    scene: Scene
    action: Action
    decisions: Sequence[RedditDecision]

    @abstractmethod
    def agent(self, model: GenerativeModel, name: str, browser: Browser) -> Redditor:
        """A new agent for a user."""

    @abstractmethod
    def due(self, until: float) -> Sequence[Event]:
        """The events before that time that have not been handed out yet."""

    @abstractmethod
    def by_members(self, items: pd.DataFrame) -> pd.Series:
        """Which real items are by the kind of user that this community simulates."""

    def propose_returns(self, now: float) -> None:  # noqa: B027
        """From now on, let users decide on coming back, if this community has such a decision."""

    def begin_step(self, selector: ActionSelector, learning: Learning, timeline: Timeline, now: float) -> Turn:
        """Get ready for a step's events."""
        yield from ()

    def hear_of(self, item: Item) -> None:  # noqa: B027
        """Take note of a newly published item."""
