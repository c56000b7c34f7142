"""The paper's community: a fixed core of users, who pick threads and targets unaided."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.presets.core_population import CorePopulation
from mesa_gabm.reddit.presets.preset import Community, Visit
from mesa_gabm.reddit.presets.redditor import Redditor
from mesa_gabm.reddit.text.pages import ASK_THREAD, Page, numbers
from mesa_gabm.reddit.text.paper_pages import ASK_TARGET, PaperPrompts
from mesa_gabm.selection import Autonomous, Decision, Puppeteered
from mesa_gabm.turns import Turn

if TYPE_CHECKING:
    from mesa_gabm.reddit.model import RedditModel


class PaperCommunity(Community):
    prompts: PaperPrompts

    def __init__(self, model: "RedditModel") -> None:
        super().__init__(model)
        self.prompts = PaperPrompts(model.forum, model.training.subreddit, model.settings, model.language, model.counts)
        self.population = CorePopulation(model.training, model.noise)

    def agent(self, name: str) -> Redditor:
        return PaperRedditor(self, name)

    def due(self, until: float) -> Sequence[Visit]:
        return self.population.due(until)

    def by_members(self, items: pd.DataFrame) -> pd.Series:
        return items["author"].isin(self.population.users)


class PaperRedditor(Redditor):
    def __init__(self, community: PaperCommunity, name: str) -> None:
        super().__init__(community.model, name)
        self._prompts = community.prompts

    def comment(self, feed: Page, history: list[Item], time: float) -> Turn[Item]:
        post = yield from self._pick_unaided("thread", feed, ASK_THREAD, first_number=1)
        thread = self._prompts.thread(history, post, self.model.forum.comments(post.id, time))
        parent = yield from self._pick_unaided("target", thread, ASK_TARGET, first_number=0)
        return self.reply(thread.asking(self._prompts.ask_reply(parent)), parent, time)

    def _pick_unaided(self, name: str, page: Page, question: str, first_number: int) -> Turn[Item]:
        """The language model's own pick under every selector, or an even chance under the null model."""
        labels = numbers(first_number, len(page.shown))
        reads = self.model.language and len(labels) > 1
        rates = None if reads else [1 / len(labels)] * len(labels)
        decision = Decision(name, page.asking(question), labels, rates, identities=[item.id for item in page.shown])
        choice = yield from self.decide(decision, Autonomous() if reads else Puppeteered())
        return page.shown[labels.index(choice)]
