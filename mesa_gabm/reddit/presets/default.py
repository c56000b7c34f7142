"""The default community's decisions, and the real contexts that calibrate them."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import pandas as pd

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits import learn_habits
from mesa_gabm.reddit.habits.attention import TARGET_CLASSES
from mesa_gabm.reddit.habits.conversations import Notification, notification_of
from mesa_gabm.reddit.presets.member import Member
from mesa_gabm.reddit.presets.preset import Community, Event
from mesa_gabm.reddit.presets.schedule import Schedule
from mesa_gabm.reddit.text.pages import ASK_THREAD, Page, numbers
from mesa_gabm.reddit.text.thread_pages import ANSWERS, ASK_ANSWER, LivingPrompts, ask_target, letter
from mesa_gabm.reddit.times import DAY
from mesa_gabm.selection import Decision, Probes
from mesa_gabm.turns import KeyedRandom

if TYPE_CHECKING:
    from mesa_gabm.reddit.model import RedditModel

T = TypeVar("T")
_PERSONA = "newcomer like "
_MOST_PROBES = 512
_FEWEST_PROBES = 5
_KINDS = ("depth 1", "depth 2", "depth 3-4", "depth 5 or more")


class LivingCommunity(Community):
    prompts: LivingPrompts

    def __init__(self, model: "RedditModel") -> None:
        super().__init__(model)
        self.prompts = LivingPrompts(
            model.forum, model.training.subreddit, model.settings, model.language, model.counts
        )
        self.habits = learn_habits(model.training, model.settings.feed_length)
        # Calibrations for people whom the model does not know, by the history that they are shown with.
        self.pinned_histories: dict[str, list[Item]] = {}
        self.schedule = Schedule(self.habits, model.training.cutoff, model.noise)
        self._last_view: tuple[int, list[str]] | None = None
        self._last_rates: list[float] = []

    def agent(self, name: str) -> Member:
        return Member(self, name)

    def due(self, until: float) -> Sequence[Event]:
        return self.schedule.due(until)

    def by_members(self, items: pd.DataFrame) -> pd.Series:
        return self.model.training.by_people(items)

    def options_by_decision(self) -> dict[str, Sequence[str]]:
        threads, targets = numbers(1, self.model.settings.feed_length), list(map(letter, range(TARGET_CLASSES)))
        return super().options_by_decision() | {"thread": threads, "target": targets, "answer": ANSWERS}

    def hear_of(self, item: Item) -> None:
        if notification := notification_of(item, self.model.forum):
            self.schedule.send(notification)

    def calibration(self, user: str) -> str:
        return _PERSONA + self.schedule.personas[user] if user in self.schedule.personas else user

    def history(self, user: str, at: float) -> list[Item]:
        """A simulated newcomer starts with what their persona wrote on their first day."""
        if user in self.pinned_histories:
            return self.pinned_histories[user]
        forum, persona = self.model.forum, self.calibration(user)
        if not persona.startswith(_PERSONA):
            return forum.history(user, at)
        real = forum.history(persona.removeprefix(_PERSONA), self.model.training.cutoff)
        return [item for item in real if item.time < real[0].time + DAY] + forum.history(user, at)

    def thread(self, feed: Page, at: float) -> Decision:
        forum, ids = self.model.forum, [post.id for post in feed.shown]
        # Most visitors of a step see the same threads at the same sizes.
        view = (len(forum.items), ids) if forum.all_in_view(at) else None
        if view is None or view != self._last_view:
            self._last_view, self._last_rates = view, self.habits.attention.thread_rates(forum, feed.shown, at)
        return Decision("thread", feed.asking(ASK_THREAD), numbers(1, len(ids)), self._last_rates, identities=ids)

    def target(
        self, history: Sequence[Item], post: Item, user: str, at: float, noise: KeyedRandom
    ) -> tuple[Decision, dict[str, Item]]:
        """The choice of what to reply to, and the item behind each option."""
        targets = self.habits.attention.targets(self.model.forum, post, user, at, noise)
        page = self.prompts.targets(history, user, targets)
        classes = list(targets)[: len(page.shown)]
        items = {letter(depth): targets[depth] for depth in classes}
        rates = self.habits.attention.target_rates(classes)
        # A lone comment draws a model differently from a list of them, so each has its own offsets.
        return Decision("target", page.asking(ask_target(list(items))), list(items), rates, len(items) > 2), items

    def answer(self, page: Page, notification: Notification, rate: float | None) -> Decision:
        rates = None if rate is None else (rate, 1 - rate)
        return Decision("answer", page.asking(ASK_ANSWER), ANSWERS, rates, kind_of(notification))

    def probes(self, name: str) -> Probes:
        kinds = {"thread": self._thread_probes, "target": self._target_probes, "answer": self._answer_probes}
        return kinds[name]() if name in kinds else super().probes(name)

    def _thread_probes(self) -> Probes:
        forum = self.model.forum
        comments = _shuffled([item for item in self.habits.attention.comments if forum.newest_posts(item.time, 1)])

        def context(calibration: None, index: int) -> Decision:
            comment = comments[index]
            return self.thread(self.real_feed(self._history_before(comment), comment.time), comment.time)

        return Probes(context, len(comments))

    def _target_probes(self) -> Probes:
        forum = self.model.forum

        def offer(comment: Item) -> tuple[Item, str, float, KeyedRandom]:
            return (forum.items[comment.thread_id], comment.author or "", comment.time, KeyedRandom.of(comment.id))

        offers = {
            item: len(self.habits.attention.targets(forum, *offer(item)))
            for item in _shuffled(self.habits.attention.comments)
        }
        with_choice = [item for item, count in offers.items() if count > 1]

        def context(several: bool, index: int) -> Decision:
            alike = [item for item in with_choice if (offers[item] > 2) == bool(several)]
            comments = alike if len(alike) >= _FEWEST_PROBES else with_choice
            comment = comments[index % len(comments)]
            return self.target(self._history_before(comment), *offer(comment))[0]

        return Probes(context, len(with_choice))

    def _answer_probes(self) -> Probes:
        settled = self.habits.conversations.settled
        kinds = {kind: _shuffled([case for case in settled if kind_of(case) == kind]) for kind in _KINDS}

        def context(kind: str, index: int) -> Decision:
            # Where few conversations got this deep, the nearest shallower kind stands in.
            shallower = (kinds[other] for other in _KINDS[_KINDS.index(kind) :: -1])
            cases = next((own for own in shallower if len(own) >= _FEWEST_PROBES), settled)
            case = cases[index % len(cases)]
            page = self.prompts.conversation(self.history(case.user, case.reply.time), case.user, case.reply)
            return self.answer(page, case, None)

        return Probes(context, max(map(len, kinds.values())))

    def _history_before(self, item: Item) -> list[Item]:
        """As in the simulation, somebody new has a persona's."""
        history, arrivals = self.history(item.author or "", item.time), self.habits.activity.arrivals
        if history or not arrivals:
            return history
        persona, _ = KeyedRandom.of("persona", item.id).pick(arrivals)
        return self.history(f"{_PERSONA}{persona.author}", item.time)


def kind_of(notification: Notification) -> str:
    """Rates already differ by depth, so each depth has its own offsets, or depth would count twice."""
    return _KINDS[bisect_right((2, 3, 5), notification.reply.depth or 0)]


def _shuffled(cases: Sequence[T]) -> list[T]:
    return [cases[index] for index in KeyedRandom.of("probes").generator().permutation(len(cases))[:_MOST_PROBES]]
