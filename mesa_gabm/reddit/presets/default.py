"""The default community, whose people arrive, converse and fade as the real ones did."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.interventions import Timeline
from mesa_gabm.reddit.decisions import Action, Answer, OlderThread, Reach, Return, Scene, Target, Thread
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits import learn_habits
from mesa_gabm.reddit.habits.conversations import notification_of
from mesa_gabm.reddit.platform.events import Delivery, Event, Proposal
from mesa_gabm.reddit.presets.preset import Community
from mesa_gabm.reddit.presets.redditor import Browser, Redditor
from mesa_gabm.reddit.presets.schedule import Schedule
from mesa_gabm.reddit.text.pages import Layout, Pages, View
from mesa_gabm.reddit.text.plain_writing import PlainWriting
from mesa_gabm.reddit.text.writing import Words, Writer
from mesa_gabm.reddit.training import Training
from mesa_gabm.selection import ActionSelector, Bayesian, Puppeteered
from mesa_gabm.selection.learning import Learning
from mesa_gabm.turns import KeyedRandom, Turn


class DefaultCommunity(Community):
    def __init__(self, training: Training, forum: Forum, layout: Layout, feed_length: int, noise: KeyedRandom) -> None:
        self.habits = learn_habits(training, feed_length)
        self.schedule = Schedule(self.habits, training.cutoff, noise)
        self.writing = PlainWriting(forum, layout, self.habits.lengths, noise)
        pages, writes = Pages(forum, layout), layout.count_tokens is not None
        self.scene = scene = Scene(training, pages, feed_length, training.cutoff, writes, self.schedule.personas)
        self.action, self.thread, self.target, self.answer = Action(scene), Thread(scene), Target(scene), Answer(scene)
        self.reach, self.older_thread, self.visit = Reach(scene), OlderThread(scene), Return(scene)
        self.decisions = self.action, self.thread, self.target, self.answer, self.reach, self.older_thread, self.visit

    def agent(self, model: GenerativeModel, name: str, browser: Browser) -> Redditor:
        return Member(model, name, browser, self)

    def propose_returns(self, now: float) -> None:
        self.schedule.propose_returns(now)

    def begin_step(self, selector: ActionSelector, learning: Learning, timeline: Timeline, now: float) -> Turn:
        """Returns are proposed only once something can move them. Until then the visits are the same without."""
        if self.schedule.proposes:
            return
        moved = False
        if isinstance(selector, Bayesian) and selector.signals_in_use:
            response = yield from selector.response(self.visit.name, learning)
            moved = bool(response.on_cases or response.on_probes)
        if timeline.adjustments:
            typical = self.visit.put(self.visit.news("", now))
            moved |= timeline.adjusted(typical).rates != typical.rates
        if moved:
            self.propose_returns(now)

    def due(self, until: float) -> Sequence[Event]:
        return self.schedule.due(until)

    def by_members(self, items: pd.DataFrame) -> pd.Series:
        return self.scene.training.by_people(items)

    def hear_of(self, item: Item) -> None:
        if notification := notification_of(item, self.scene.forum):
            self.schedule.send(notification)


class Member(Redditor):
    """A user whose every choice goes through the selector, and who hears of replies."""

    def __init__(self, model: GenerativeModel, name: str, browser: Browser, community: DefaultCommunity) -> None:
        super().__init__(model, name, browser)
        self._community = community

    def comment(self, feed: View, history: list[Item], time: float) -> Turn:
        target = self._community.target
        post = (yield from self._older_post(feed, history, time)) or (yield from self._post_in(feed, history, time))
        targets = target.skim(post, self.name, time, self.noise("skim"))
        self.memories.read(*targets.values())
        decision = target.put(history, self.name, targets, time)
        parent = targets[target.options.index((yield from self.decide(decision)))] if decision.options[1:] else post
        self._reply(parent, time)

    def _post_in(self, feed: View, history: list[Item], time: float) -> Turn[Item]:
        return feed.shown[int((yield from self.decide(self._community.thread.put(self.name, history, feed, time)))) - 1]

    def _older_post(self, feed: View, history: list[Item], time: float) -> Turn[Item | None]:
        """None for a visitor who stays with the feed, or finds nothing beyond it."""
        reach, older = self._community.reach, self._community.older_thread
        if not reach.is_open or (yield from self.decide(reach.put(self.name, feed, time))) != "older":
            return None
        noticed = older.notice(time, self.noise("notice"))
        if not noticed.posts:
            return None
        page = older.page(history, noticed, time)
        decision = older.put(self.name, history, noticed, page, time, self.model.noise)
        return page.shown[int((yield from self.decide(decision))) - 1]

    def consider(self, delivery: Delivery) -> Turn:
        answer, notification = self._community.answer, delivery.notification
        self.memories.read(notification.reply)
        view = answer.view(self._history(delivery.time), notification)
        rate = self._scene.habits.conversations.rate(notification)
        if (yield from self.decide(answer.put(view, notification, rate))) == "answer":
            self._reply(notification.reply, delivery.time, "answer")

    def weigh(self, proposal: Proposal) -> Turn:
        visit, selector = self._community.visit, self.selector or self.model.selector
        news = visit.news(self.name, proposal.time)
        # A language model cannot know how often it is asked, so its word alone says nothing of how often to come.
        selector = selector if selector.signals_in_use else Puppeteered()
        proposal.taken = (yield from self.decide(visit.put(news), selector, proposal.draw)) == "visit"

    def write_post(self, feed: View, writer: Writer) -> Turn[Words]:
        return self._community.writing.post(self.name, writer)

    def _reply(self, parent: Item, time: float, kind: str = "comment") -> None:
        self._have_written(self.make(parent, time), partial(self._community.writing.reply, self.name, parent, kind))
