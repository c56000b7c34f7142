"""The Reddit model."""

from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from mesa_gabm.backends import DEFAULT_LLM, Backend
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.model import Seed
from mesa_gabm.reddit.agents import Redditor
from mesa_gabm.reddit.community import Community
from mesa_gabm.reddit.data import Data, read_trace, thread_graph
from mesa_gabm.reddit.feeds import posts_from
from mesa_gabm.reddit.forum import Forum, Item, table_of
from mesa_gabm.reddit.living import LivingCommunity
from mesa_gabm.reddit.log import ActionLog
from mesa_gabm.reddit.paper import PaperCommunity
from mesa_gabm.reddit.settings import RedditSettings
from mesa_gabm.reddit.times import HOUR, TICK, as_datetime
from mesa_gabm.reddit.training import choose_cutoff, split
from mesa_gabm.reddit.validation import Comparison
from mesa_gabm.selection import ActionSelector, Probes
from mesa_gabm.turns import Turn

_COUNTS = (
    "empty_texts_retried",
    "copied_texts_retried",
    "histories_shortened",
    "feeds_shortened",
    "threads_shortened",
    "comments_without_a_feed",
)


class RedditModel(GenerativeModel):
    """A subreddit from a cutoff onward, in steps of five minutes.

    Args:
        data: Files and folders of Reddit data, or a `Trace`. Default: the synthetic sample.
        **parameters: Any field of `RedditSettings`, such as `cutoff`, `hours`, `preset` or `beta`.

    The other arguments are those of `GenerativeModel`.
    """

    settings: RedditSettings

    def __init__(
        self,
        data: Data = None,
        selector: str | ActionSelector | None = None,
        llm: str | Path | Backend | None = DEFAULT_LLM,
        backend: str | None = None,
        engine: Mapping[str, Any] | None = None,
        rng: Seed = None,
        **parameters: Any,
    ) -> None:
        settings = RedditSettings.check(parameters)
        self.trace = read_trace(data, settings.subreddit, settings.keep_usernames)
        self.now = settings.cutoff or choose_cutoff(self.trace, settings.ticks * TICK / HOUR)
        self.training = split(self.trace, settings.since, self.now)
        super().__init__(selector, llm, backend, engine, rng, settings)
        self.counts.update(dict.fromkeys(_COUNTS, 0))
        self.forum = Forum.of(self.training)
        self.community: Community = (PaperCommunity if settings.preset == "paper" else LivingCommunity)(self)
        self.simulated: list[Item] = []
        # For each simulated item's id, the share of its text that was in its prompt.
        self.copied: dict[str, float | None] = {}
        self._redditors: dict[str, Redditor] = {}
        self._log = ActionLog(self)
        self.datacollector = self._log.datacollector

    def tick(self) -> Turn:
        self.now += TICK
        # A quick answer can fall in the same five minutes as the reply that prompted it.
        while events := self.community.due(self.now):
            for event in events:
                self._redditor(event.user).agenda.append(event)
            written = yield from self.take_turns(map(self._redditor, dict.fromkeys(event.user for event in events)))
            for item in sorted((item for items in written for item in items), key=attrgetter("time")):
                self._publish(item)
        self._log.collect()
        self.running = self.step_number < self.settings.ticks

    def feed_for(self, user: str, time: float) -> list[Item]:
        return posts_from(self.settings.feed, self.forum, user, time, self.settings.feed_length)

    def probe_contexts(self, name: str) -> Probes:
        return self.community.probes(name)

    def items(self) -> pd.DataFrame:
        """The simulated items and their real ancestors, so that every tree is whole."""
        table = table_of(self.forum.with_ancestors(self.simulated))
        microseconds = (table["time"] * 1e6).round().astype("int64")
        return table.assign(time=pd.to_datetime(microseconds, unit="us", utc=True))

    def thread_graph(self) -> nx.DiGraph:
        """`items` as a forest, with an edge from each item to each of its replies."""
        return thread_graph(self.items())

    def comparison(self) -> Comparison:
        """The time simulated so far, beside the real data of the same time."""
        return Comparison(self)

    def metrics(self) -> dict[str, Any]:
        return self.comparison().summary()

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"items": self.items()}

    def description(self) -> dict[str, Any]:
        description = super().description()
        period = {name: as_datetime(getattr(self.training, name)).isoformat() for name in ("since", "cutoff")}
        description["parameters"] |= {"subreddit": self.training.subreddit, **period}
        return description | {"data_hash": self.trace.digest}

    def _redditor(self, name: str) -> Redditor:
        """Users become Mesa agents when they first have something to decide."""
        if name not in self._redditors:
            self._redditors[name] = self.community.agent(name)
        return self._redditors[name]

    def _publish(self, item: Item) -> None:
        self.forum.add(item)
        self.simulated.append(item)
        self.community.hear_of(item)
        self._log.add(item, self._redditor(item.author or ""))
