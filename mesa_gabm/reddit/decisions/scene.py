"""What a decision is made in: a forum, its pages, and what was learned before the cutoff."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits import Habits, is_visit, learn_habits
from mesa_gabm.reddit.habits.activity import Standing
from mesa_gabm.reddit.habits.conversations import Notification, real_answers
from mesa_gabm.reddit.text.budget import body_of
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
        has_text: Whether decisions carry texts. Under the null model nobody writes, so none do.
        personas: For each simulated newcomer, the real user whom they take after.
        pinned_histories: Calibrations for people whom the model does not know, with the history that they show.
    """

    training: Training
    pages: Pages
    feed_length: int
    known_until: float
    has_text: bool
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

    def texts(self, items: Sequence[Item]) -> list[str]:
        if not self.has_text:
            return []
        self.pages.layout.wait_for(items)
        return [f"{item.title or ''}\n{body_of(item)}".strip() for item in items]

    def visits(self, start: float, end: float) -> list[tuple[Item, float | None]]:
        """The real visits of that time, each with the post rate that the model gave it then, if any."""
        known = self.habits.activity.visits + (self._later_visits if end > self.training.cutoff else [])
        return [(visit, rate) for visit, rate in known if start <= visit.time < end]

    @cached_property
    def later_answers(self) -> dict[Notification, Item | None]:
        """The real notifications, those after the cutoff too, each with its answer."""
        return real_answers(self.forum, self.training.since, self.habits.conversations.horizon)

    @cached_property
    def _later_visits(self) -> list[tuple[Item, float | None]]:
        forum, cutoff, activity = self.forum, self.training.cutoff, self.habits.activity
        answers = {item.id for item in self.later_answers.values() if item}
        last = {user: (standing, cutoff) for user, standing in activity.standings.items()}
        visits: list[tuple[Item, float | None]] = []
        for item in forum.items.values():
            if item.time >= cutoff and forum.is_person(item.author) and is_visit(item, forum, answers):
                user = item.author or ""
                before, since = last.get(user, (Standing(), item.time))
                standing = activity.after_absence(before, activity.clock.between(since, item.time))
                visits.append((item, activity.post_rate(user, standing)))
                last[user] = activity.after_visit(standing), item.time
        return visits

    def real_feed(self, history: Sequence[Item], at: float) -> View:
        """The newest posts, whatever the run's own feed is, so that a change of feed can show an effect."""
        return self.pages.feed(history, self.forum.newest_posts(at, self.feed_length), at)
