"""The Reddit model."""

import math
from collections.abc import Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from mesa_gabm.backends import DEFAULT_LLM, Backend
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.interventions import Interventions
from mesa_gabm.core.model import Seed
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import Data, read_trace, thread_graph
from mesa_gabm.reddit.data.values import parse_time
from mesa_gabm.reddit.evaluation import Comparison
from mesa_gabm.reddit.evaluation.metrics import DISTANCES, MEASURES
from mesa_gabm.reddit.evaluation.outcomes import cannot_respond, outcomes_of
from mesa_gabm.reddit.forum import Forum, Item, table_of
from mesa_gabm.reddit.platform import interventions as kinds
from mesa_gabm.reddit.platform.log import ActionLog
from mesa_gabm.reddit.platform.moderation import Moderation
from mesa_gabm.reddit.presets.default import LivingCommunity
from mesa_gabm.reddit.presets.paper import PaperCommunity
from mesa_gabm.reddit.presets.preset import Community, Visit
from mesa_gabm.reddit.presets.redditor import Redditor
from mesa_gabm.reddit.report.domain import RedditDomain
from mesa_gabm.reddit.settings import RedditSettings
from mesa_gabm.reddit.text.backlog import Backlog
from mesa_gabm.reddit.times import HOUR, TICK, as_datetime, as_timestamps
from mesa_gabm.reddit.training import choose_cutoff, split
from mesa_gabm.selection import ActionSelector, Probes
from mesa_gabm.turns import Turn

_LONGEST_BACKLOG = 64
_OUTCOMES = {*MEASURES, *(f"{name}_distance" for name in DISTANCES), "posts", "visits", "removed_items"}
_OUTCOMES |= {"post_rate_mae", "post_rate_js_divergence"}
_SHARES = ("_share", "_retention", "reciprocity", "_gini", "_text", "_mae", "_divergence", "profile_distance")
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
        data: Files, folders and DataFrames of Reddit data, or a `Trace`. Default: the synthetic sample.
        **kwargs: Any field of `RedditSettings`, such as `cutoff`, `hours`, `preset` or `beta`.

    The other arguments are those of `GenerativeModel`.
    """

    settings: RedditSettings
    domain = RedditDomain()
    intervention_kinds = (*GenerativeModel.intervention_kinds, *kinds.KINDS)

    def __init__(
        self,
        data: Data = None,
        selector: str | ActionSelector | None = None,
        llm: str | Path | Backend | None = DEFAULT_LLM,
        backend: str | None = None,
        engine: Mapping[str, Any] | None = None,
        rng: Seed = None,
        server: str | None = None,
        interventions: Interventions = None,
        **kwargs: Any,  # SolaraViz takes these for a required parameter under any other name.
    ) -> None:
        settings = RedditSettings.check(kwargs)
        self.trace = read_trace(data, settings.subreddit, settings.keep_usernames)
        self.now = settings.cutoff or choose_cutoff(self.trace, settings.ticks * TICK / HOUR)
        self.training = split(self.trace, settings.since, self.now)
        super().__init__(selector, llm, backend, engine, rng, settings, server, interventions)
        self.counts.update(dict.fromkeys(_COUNTS, 0))
        self.forum = Forum.of(self.training)
        self.community: Community = (PaperCommunity if settings.preset == "paper" else LivingCommunity)(self)
        self.moderation = Moderation(self.forum, settings.feed, settings.feed_length)
        self.backlog = Backlog(self)
        self.simulated: list[Item] = []
        self.visits = 0
        # For each simulated item's id, the share of its text that was in its prompt.
        self.copied: dict[str, float | None] = {}
        self._redditors: dict[str, Redditor] = {}
        self.log = ActionLog(self)
        self.datacollector = self.log.datacollector
        self.timeline.check()

    def __getstate__(self) -> dict[str, Any]:
        self.backlog.finish()
        return super().__getstate__()

    def tick(self) -> Turn:
        self.now += TICK
        # A quick answer can fall in the same five minutes as the reply that prompted it.
        while due := self.community.due(self.now):
            events = list(filter(self.moderation.allows, due))
            for event in events:
                self.visits += isinstance(event, Visit)
                self._redditor(event.user).agenda.append(event)
            written = yield from self.take_turns(map(self._redditor, dict.fromkeys(event.user for event in events)))
            # In a study other runs fill the batch, and a text that is put off would be written apart from theirs.
            if self.shares_batches or len(self.backlog) >= _LONGEST_BACKLOG:
                yield from self.backlog.write_all()
            for item in sorted((item for items in written for item in items), key=attrgetter("time")):
                self._publish(item)
        self.log.collect()
        self.running = self.step_number < self.settings.ticks
        if not self.running:
            yield from self.backlog.write_all()

    def feed_for(self, user: str, time: float) -> list[Item]:
        return self.moderation.feed_for(user, time)

    def steps_until(self, at: float | str) -> int:
        """An intervention's time is in hours after the cutoff, or a date. It acts when the next step begins."""
        try:
            seconds = parse_time(at) - self.training.cutoff if isinstance(at, str) else at * HOUR
        except ValueError as error:
            raise InputError(f"An intervention's time is in hours after the cutoff, or a date: {error}.") from None
        steps = math.ceil(round(seconds / TICK, 6))
        if seconds < 0 or steps >= self.settings.ticks:
            raise InputError(f"An intervention at {at!r} lies outside the {self.settings.hours:g} hours of the run.")
        return steps

    def options_by_decision(self) -> Mapping[str, Sequence[str]]:
        return self.community.options_by_decision()

    def probe_contexts(self, name: str) -> Probes:
        return self.community.probes(name)

    def items(self) -> pd.DataFrame:
        """The simulated items and their real ancestors, so that every tree is whole."""
        table = table_of(self.forum.with_ancestors([*self.simulated, *self.moderation.injected]))
        if self.timeline.interventions:
            removed = table["id"].map(self.forum.removed).astype(float).clip(lower=table["time"])
            table["removed"] = as_timestamps(removed.where(removed < self.now))
        return table.assign(time=as_timestamps(table["time"]))

    def thread_graph(self) -> nx.DiGraph:
        """`items` as a forest, with an edge from each item to each of its replies."""
        return thread_graph(self.items())

    def comparison(self) -> Comparison:
        """The time simulated so far, beside the real data of the same time."""
        return Comparison(self)

    def metrics(self) -> dict[str, Any]:
        return self.comparison().summary()

    def outcomes(self) -> dict[str, float | None]:
        return outcomes_of(self)

    def outcome_range(self, outcome: str) -> tuple[float, float]:
        if outcome not in _OUTCOMES:
            return super().outcome_range(outcome)
        return 0, 1 if outcome.endswith(_SHARES) else math.inf

    def probe_basis(self) -> object:
        return self.trace.digest, self.training.since, self.training.cutoff, self.settings.preset

    def cannot_respond(self, outcome: str) -> str | None:
        return cannot_respond(self, outcome)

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
        self.moderation.review(item)
        self.community.hear_of(item)
        self.log.add(item, self._redditor(item.author or ""))
