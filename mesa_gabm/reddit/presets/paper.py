"""The set-up of Lazzaroni, Prattes and Lasser: a fixed core of users, who pick threads and targets unaided."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from mesa_gabm.core import GenerativeModel
from mesa_gabm.reddit.decisions import Action, Scene
from mesa_gabm.reddit.decisions.thread import ASK as ASK_THREAD
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.platform.events import Visit
from mesa_gabm.reddit.presets.core_population import CorePopulation
from mesa_gabm.reddit.presets.preset import Community
from mesa_gabm.reddit.presets.redditor import Browser, Redditor
from mesa_gabm.reddit.text.pages import Layout, View, numbers
from mesa_gabm.reddit.text.paper_pages import PaperPages
from mesa_gabm.reddit.text.paper_writing import ask_for_post, ask_for_reply
from mesa_gabm.reddit.text.writing import Words, Writer
from mesa_gabm.reddit.training import Training
from mesa_gabm.selection import Autonomous, Decision, Puppeteered
from mesa_gabm.turns import KeyedRandom, Turn

_ASK_TARGET = "What do you reply to? Answer with a comment's number, or 00 for the post."


class PaperCommunity(Community):
    def __init__(self, training: Training, forum: Forum, layout: Layout, feed_length: int, noise: KeyedRandom) -> None:
        self._pages = PaperPages(forum, replace(layout, shown_only=True, whole_answers=True))
        self.scene = Scene(training, self._pages, feed_length, training.cutoff, has_text=False)
        self.action = Action(self.scene)
        self.decisions = (self.action,)
        self.population = CorePopulation(training, noise)

    def agent(self, model: GenerativeModel, name: str, browser: Browser) -> Redditor:
        return PaperRedditor(model, name, browser, self._pages)

    def due(self, until: float) -> Sequence[Visit]:
        return self.population.due(until)

    def by_members(self, items: pd.DataFrame) -> pd.Series:
        return items["author"].isin(self.population.users)


class PaperRedditor(Redditor):
    def __init__(self, model: GenerativeModel, name: str, browser: Browser, pages: PaperPages) -> None:
        super().__init__(model, name, browser)
        self._pages = pages

    def comment(self, feed: View, history: list[Item], time: float) -> Turn:
        post = yield from self._pick_unaided("thread", feed, ASK_THREAD, first_number=1)
        comments = self._pages.forum.comments(post.id, time)
        thread = self._pages.thread(history, post, comments)
        self.memories.read(*thread.shown)
        parent = yield from self._pick_unaided("target", thread, _ASK_TARGET, first_number=0)
        prompt = thread.asking(self._pages.ask_reply(parent))
        self._have_written(self.make(parent, time), partial(ask_for_reply, prompt))

    def write_post(self, feed: View, writer: Writer) -> Turn[Words]:
        return ask_for_post(feed, writer)

    def _pick_unaided(self, name: str, view: View, question: str, first_number: int) -> Turn[Item]:
        """The language model's own pick under every selector, or an even chance under the null model."""
        labels = numbers(first_number, len(view.shown))
        reads = self.model.language and len(labels) > 1
        rates = None if reads else [1 / len(labels)] * len(labels)
        decision = Decision(name, view.asking(question), labels, rates, identities=[item.id for item in view.shown])
        choice = yield from self.decide(decision, Autonomous() if reads else Puppeteered())
        return view.shown[labels.index(choice)]
