"""What a decision is made in: a forum, its pages, and what was learned before the cutoff."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits import Habits, learn_habits
from mesa_gabm.reddit.text.pages import Pages, View
from mesa_gabm.reddit.text.thread_pages import ThreadPages
from mesa_gabm.reddit.times import DAY
from mesa_gabm.reddit.training import Training
from mesa_gabm.turns import KeyedRandom

_PERSONA = "newcomer like "


@dataclass(frozen=True, eq=False)
class Scene:
    """The simulation has one on its own forum, and real cases have one on the real forum.

    Attributes:
        known_until: How far the forum's real items run on.
        personas: For each simulated newcomer, the real user whom they take after.
        pinned_histories: Calibrations for people whom the model does not know, with the history that they show.
    """

    training: Training
    pages: Pages
    feed_length: int
    known_until: float
    personas: Mapping[str, str] = field(default_factory=dict)
    pinned_histories: dict[str, list[Item]] = field(default_factory=dict)

    @property
    def forum(self) -> Forum:
        return self.pages.forum

    @cached_property
    def thread_pages(self) -> ThreadPages:
        return ThreadPages(self.forum, self.pages.layout)

    @cached_property
    def habits(self) -> Habits:
        return learn_habits(self.training, self.feed_length)

    def calibration(self, user: str) -> str:
        """Whose history at the cutoff stands for this user's."""
        return _PERSONA + self.personas[user] if user in self.personas else user

    def history(self, user: str, at: float) -> list[Item]:
        """What a user's prompts show of them. A simulated newcomer starts with their persona's first day."""
        if user in self.pinned_histories:
            return self.pinned_histories[user]
        persona = self.calibration(user)
        if not persona.startswith(_PERSONA):
            return self.forum.history(user, at)
        real = self.forum.history(persona.removeprefix(_PERSONA), self.training.cutoff)
        return [item for item in real if item.time < real[0].time + DAY] + self.forum.history(user, at)

    def history_before(self, item: Item) -> list[Item]:
        """That of a real item's author. As in the simulation, somebody new has a persona's."""
        history, arrivals = self.history(item.author or "", item.time), self.habits.activity.arrivals
        if history or not arrivals:
            return history
        persona, _ = KeyedRandom.of("persona", item.id).pick(arrivals)
        return self.history(f"{_PERSONA}{persona.author}", item.time)

    def real_feed(self, history: Sequence[Item], at: float) -> View:
        """The newest posts, whatever the run's own feed is, so that a change of feed can show an effect."""
        return self.pages.feed(history, self.forum.newest_posts(at, self.feed_length), at)
