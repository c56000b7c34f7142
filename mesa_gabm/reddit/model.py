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
from mesa_gabm.reddit.data import Data, read_trace, thread_graph
from mesa_gabm.reddit.forum import Forum, Item, items_of, table_of
from mesa_gabm.reddit.population import CorePopulation
from mesa_gabm.reddit.probes import action_probes
from mesa_gabm.reddit.prompts import PaperPrompts, Prompts
from mesa_gabm.reddit.settings import RedditSettings
from mesa_gabm.reddit.times import HOUR, TICK, as_datetime
from mesa_gabm.reddit.training import choose_cutoff, split
from mesa_gabm.reddit.validation import validate
from mesa_gabm.selection import ActionSelector, Probes
from mesa_gabm.turns import Turn

ACTION_COLUMNS = ["step", "time", "agent", "action", "id", "parent_id", "thread_id", "depth"]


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
        self._trace = read_trace(data, settings.subreddit, settings.keep_usernames)
        cutoff = settings.cutoff or choose_cutoff(self._trace, settings.ticks * TICK / HOUR)
        self.training = split(self._trace, settings.since, cutoff)
        super().__init__(selector, llm, backend, engine, rng, settings)
        self.now = cutoff
        self.counts.update(
            empty_texts_retried=0, histories_shortened=0, feeds_shortened=0, threads_shortened=0
        )
        self.forum = Forum(items_of(self.training.items), self.training.since)
        layout = PaperPrompts if settings.preset == "paper" else Prompts
        self.prompts = layout(self.forum, self.training.subreddit, settings, self.language, self.counts)
        self.population = CorePopulation(self.training, self.noise)
        self.simulated: list[Item] = []
        self._redditors: dict[str, Redditor] = {}
        self.datacollector = self.make_datacollector(
            {"actions": ACTION_COLUMNS}, model_reporters={"actions": lambda model: len(model.simulated)}
        )

    def tick(self) -> Turn:
        self.now += TICK
        active = {}
        for visit in self.population.due(self.now):
            active[visit.user] = self._redditor(visit.user)
            active[visit.user].agenda.append(visit)
        written = yield from self.take_turns(active.values())
        for item in sorted((item for items in written for item in items), key=attrgetter("time")):
            self._publish(item)
        self.datacollector.collect(self)
        self.running = self.step_number < self.settings.ticks

    def probe_contexts(self, name: str) -> Probes:
        return action_probes(self.training, self.prompts, self.settings.feed_length)

    def items(self) -> pd.DataFrame:
        """The simulated items and their real ancestors, so that every tree is whole."""
        table = table_of(self.forum.with_ancestors(self.simulated))
        return table.assign(
            time=pd.to_datetime((table["time"] * 1e6).round().astype("int64"), unit="us", utc=True)
        )

    def thread_graph(self) -> nx.DiGraph:
        """`items` as a forest, with an edge from each item to each of its replies."""
        return thread_graph(self.items())

    def metrics(self) -> dict[str, Any]:
        """The time simulated so far, beside the real data of the same time."""
        return validate(
            table_of(self.simulated), self._trace, self.population.users, self.training.cutoff, self.now
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"items": self.items()}

    def description(self) -> dict[str, Any]:
        description = super().description()
        period = {name: as_datetime(getattr(self.training, name)).isoformat() for name in ("since", "cutoff")}
        description["parameters"] |= {"subreddit": self.training.subreddit, **period}
        return description | {"data_hash": self._trace.digest}

    def _redditor(self, name: str) -> Redditor:
        """Users become Mesa agents when they first act."""
        if name not in self._redditors:
            self._redditors[name] = Redditor(self, name)
        return self._redditors[name]

    def _publish(self, item: Item) -> None:
        self.forum.add(item)
        self.simulated.append(item)
        action = "post" if item.is_post else "comment"
        row = [self.step_number, as_datetime(item.time), item.author, action]
        row += [item.id, item.parent_id, item.thread_id, item.depth]
        self.datacollector.add_table_row("actions", dict(zip(ACTION_COLUMNS, row, strict=True)))
