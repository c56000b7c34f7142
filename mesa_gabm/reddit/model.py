"""The Reddit model."""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import mesa
import networkx as nx
import pandas as pd

from mesa_gabm.backends import DEFAULT_LLM, Backend
from mesa_gabm.core import GenerativeAgent, GenerativeModel
from mesa_gabm.core.interventions import Interventions, name_of
from mesa_gabm.core.language import is_null, require_scores_of
from mesa_gabm.core.model import Seed
from mesa_gabm.core.surveys import Respondent
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import Data, read_trace, thread_graph
from mesa_gabm.reddit.data.values import parse_time
from mesa_gabm.reddit.decisions import RedditDecision, Return
from mesa_gabm.reddit.evaluation import Comparison, Simulation
from mesa_gabm.reddit.evaluation.accounts import account_outcomes
from mesa_gabm.reddit.evaluation.outcomes import cannot_respond, omissions, outcomes_of, range_of
from mesa_gabm.reddit.evaluation.scores import SCORE_OUTCOMES
from mesa_gabm.reddit.forum import Forum, Item, table_of
from mesa_gabm.reddit.habits.scores import score_hash
from mesa_gabm.reddit.platform.campaign import CampaignAccount
from mesa_gabm.reddit.platform.events import Event, Proposal, Visit
from mesa_gabm.reddit.platform.feeds import FEEDS, require_scores
from mesa_gabm.reddit.platform.interventions import KINDS
from mesa_gabm.reddit.platform.log import ACTION_COLUMNS, ActionLog, collect_without_agents
from mesa_gabm.reddit.platform.moderation import Moderation
from mesa_gabm.reddit.platform.panel import SurveyPages, users_by_activity
from mesa_gabm.reddit.platform.site import WakeUp
from mesa_gabm.reddit.platform.votes import Votes, Voting
from mesa_gabm.reddit.presets.default import DefaultCommunity
from mesa_gabm.reddit.presets.paper import PaperCommunity
from mesa_gabm.reddit.presets.pilot import findings_of, pilot_decisions
from mesa_gabm.reddit.presets.preset import Community
from mesa_gabm.reddit.presets.publishing import Publisher
from mesa_gabm.reddit.presets.redditor import Browser, Redditor
from mesa_gabm.reddit.report.domain import RedditDomain
from mesa_gabm.reddit.settings import RedditSettings
from mesa_gabm.reddit.text.backlog import Backlog
from mesa_gabm.reddit.text.pages import Layout
from mesa_gabm.reddit.times import HOUR, TICK, as_datetime, as_timestamps
from mesa_gabm.reddit.training import choose_cutoff, split
from mesa_gabm.selection import ActionSelector, Case, Decision, Probes, Rewording
from mesa_gabm.selection.fitting import Finding
from mesa_gabm.turns import Turn

_LONGEST_BACKLOG = 64
_COUNTS = (
    "empty_texts_retried",
    "copied_texts_retried",
    "texts_from_a_bare_page",
    "histories_shortened",
    "feeds_shortened",
    "threads_shortened",
    "comments_without_a_feed",
)


class RedditModel(GenerativeModel):
    """A subreddit from a cutoff onward, in steps of five minutes.

    Args:
        data: Files, folders and DataFrames of Reddit data, or a `Trace`. Default: the synthetic sample.
        accounts: Subclasses of `Account`, or functions that take the model and add agents to it.
        decisions: Subclasses of `RedditDecision`, which users make on each visit.
        **kwargs: Any field of `RedditSettings`, such as `cutoff`, `hours`, `preset` or `beta`.

    The other arguments are those of `GenerativeModel`.
    """

    settings: RedditSettings
    domain = RedditDomain()
    intervention_kinds = (*GenerativeModel.intervention_kinds, *KINDS)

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
        accounts: Callable[[Any], object] | Iterable[Callable[[Any], object]] = (),
        decisions: type[RedditDecision] | Iterable[type[RedditDecision]] = (),
        **kwargs: Any,  # SolaraViz takes these for a required parameter under any other name.
    ) -> None:
        settings = RedditSettings.check(kwargs)
        self.trace = read_trace(data, settings.subreddit, settings.keep_usernames)
        self.now = settings.cutoff or choose_cutoff(self.trace, settings.ticks * TICK / HOUR)
        self.training = split(self.trace, settings.since or float(self.trace.items["time"].iloc[0]), self.now)
        self._log = ActionLog()
        if settings.preset == "paper" and is_null(llm):
            selector = selector or "puppeteered"
        if settings.preset == "paper":
            require_scores_of(llm, backend, "The paper's set-up", "Use another engine, or the default preset.")
        super().__init__(selector, llm, backend, engine, rng, settings, server, interventions)
        self.counts.update(dict.fromkeys(_COUNTS, 0))
        self.forum = Forum.of(self.training)
        self.moderation = Moderation(self.forum, settings.feed, settings.feed_length)
        self.backlog = Backlog(self.carry_out)
        wait_for = self.backlog.wait_for if self.language else None
        self.forum.votes = self.votes = Votes(self.training, settings.voting, self.noise, wait_for)
        require_scores(settings.feed, self.votes)
        preset = PaperCommunity if settings.preset == "paper" else DefaultCommunity
        self.community: Community = preset(self.training, self.forum, self._layout(), settings.feed_length, self.noise)
        self._additions = {"accounts": _listed(accounts), "decisions": _listed(decisions)}
        further = [kind(self.community.scene) for kind in self._additions["decisions"]]
        self._kinds = {kind.name: kind for kind in (*self.community.decisions, *further)}
        if len(self._kinds) < len(self.community.decisions) + len(further):
            raise InputError(f"A decision of your own needs a name of its own, beside {', '.join(self._kinds)}.")
        self._browser = Browser(self.community.action, self.feed_for, self.backlog, further)
        self.simulated: list[Item] = []
        self._publisher = Publisher(self.forum, self.moderation, self.community)
        self.by_accounts = self._publisher.by_accounts
        self.wake_ups: list[WakeUp] = []
        self.visits = 0
        self._texts_can_wait = False
        self._comparison: tuple[int, Comparison] | None = None
        for add in self._additions["accounts"]:
            add(self)
        self.timeline.check()

    def __getstate__(self) -> dict[str, Any]:
        if self.backlog:
            self.carry_out(self.backlog.write_all())
        return super().__getstate__() | {"_comparison": None, "_texts_can_wait": False}

    def make_datacollector(self, tables: Mapping[str, list[str]] | None = None, **reporters: Any) -> mesa.DataCollector:
        """Reddit's own tables and reporters, and these besides."""
        ours = {kind: own | reporters.get(kind, {}) for kind, own in self._log.reporters().items()}
        return super().make_datacollector({"actions": ACTION_COLUMNS, **(tables or {})}, **reporters | ours)

    def run_model(self, progress: Callable[[], object] = lambda: None) -> None:
        """Run to the end. Unless code of your own may read them meanwhile, texts wait to fill larger batches."""
        ours = self._log.reporters()
        self._texts_can_wait = (
            type(self) is RedditModel
            and self.moderation.feed in FEEDS.values()
            and not (self.timeline.interventions or self._further_agents() or self._browser.further)
            and all(getattr(self.datacollector, kind).keys() <= ours[kind].keys() for kind in ours)
        )
        try:
            while self.running:
                self.step()
                progress()
        finally:
            self._texts_can_wait = False

    def tick(self) -> Turn:
        yield from self.community.begin_step(self.selector, self.learning, self.timeline, self.now)
        self.now += TICK
        if further := [*self._further_agents(), *(agent for due in self.wake_ups for agent in due(self.now))]:
            yield from self._let_act(further)
        # A quick answer can fall in the same five minutes as the reply that prompted it.
        while due := self.community.due(self.now):
            events = list(filter(self.moderation.allows, due))
            for event in events:
                self.visits += isinstance(event, Visit)
                self._hand_over(event)
            yield from self._let_act([self._redditor(user) for user in dict.fromkeys(one.user for one in events)])
        self.running = self.step_number < self.settings.ticks
        if self.backlog and not (self.running and self._texts_can_wait):
            yield from self.backlog.write_all()
        # Agents can be many, so they are reported hourly. Mesa 3.3's batch_run reads those of the last step but one.
        if self.step_number % (HOUR // TICK) == 0 or self.step_number >= self.settings.ticks - 1:
            self.datacollector.collect(self)
        else:
            collect_without_agents(self.datacollector, self)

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
        return {name: kind.options for name, kind in self._kinds.items()}

    def decision_kinds(self) -> list[type[RedditDecision]]:
        return [type(kind) for kind in self._kinds.values()]

    def probe_contexts(self, name: str) -> Probes:
        return self._kinds[name].probes() if name in self._kinds else super().probe_contexts(name)

    def cases(self, name: str) -> Sequence[Case] | None:
        return self._kinds[name].cases(-math.inf, self.training.cutoff) if name in self._kinds else None

    def pilot(self, name: str) -> Sequence[Decision]:
        past = self.trace, self.training, self.settings.feed_length, self.settings.voting
        return pilot_decisions(RedditModel, *past).get(name, ())

    def kept_findings(self, name: str) -> dict[Hashable, Finding]:
        if type(self) is not RedditModel or self._kinds.get(name) not in self.community.decisions:
            return {}
        past = self.training, self.settings.feed_length, bool(self.language), self.settings.voting
        return findings_of(*past).setdefault(name, {})

    def rewordings(self, name: str) -> Sequence[Rewording]:
        return self._kinds[name].rewordings if name in self._kinds else ()

    def survey_population(self) -> Sequence[str]:
        """The users of the training period, who are the same in every arm, whether or not they act in the run."""
        return users_by_activity(self.training)

    def survey_respondents(self, names: Collection[str]) -> Mapping[str, Respondent]:
        scene, agents, users = self.community.scene, self._generative_agents(), set(self.survey_population())
        pages = SurveyPages(scene.pages)
        memories = {name: agents[name].memories if name in agents else None for name in names}
        known = (name for name in names if name in users or name in agents)
        return {name: pages.respondent(scene.history(name, self.training.cutoff), memories[name]) for name in known}

    def items(self) -> pd.DataFrame:
        """The simulated items and their real ancestors, so that every tree is whole."""
        items = self.forum.with_ancestors([*self.simulated, *self.by_accounts, *self.moderation.injected])
        scores = [self.votes.score(item, self.forum, self.now) for item in items]
        table = table_of(items).assign(score=pd.array(scores, dtype="Int64"))
        if self.timeline.interventions:
            removed = table["id"].map(self.forum.removed).astype(float).clip(lower=table["time"])
            table["removed"] = as_timestamps(removed.where(removed < self.now))
        if self._has_accounts():
            table["account"] = table["author"].isin(self.forum.accounts)
        return table.assign(time=as_timestamps(table["time"]))

    def thread_graph(self) -> nx.DiGraph:
        """`items` as a forest, with an edge from each item to each of its replies."""
        return thread_graph(self.items())

    def comparison(self) -> Comparison:
        """The time simulated so far, beside the real data of the same time."""
        if self._comparison is None or self._comparison[0] != self.step_number:
            made = self.forum, self.simulated, self.now, self.backlog.copied, self.votes
            run = Simulation(
                self.trace, self.training, *made, self.community.by_members, self.settings.preset == "paper"
            )
            self._comparison = self.step_number, Comparison(run)
        return self._comparison[1]

    def metrics(self) -> dict[str, Any]:
        return self.comparison().summary()

    def outcomes(self) -> dict[str, float | None]:
        removed = sum(not self.forum.in_view(item, self.now) for item in self.simulated)
        apart = account_outcomes(self.by_accounts, self.simulated, self.forum, self.now) if self._has_accounts() else {}
        return outcomes_of(self.comparison(), self.visits, removed) | apart

    def outcome_range(self, outcome: str) -> tuple[float, float]:
        return range_of(outcome) or super().outcome_range(outcome)

    def assumptions(self, outcome: str) -> list[str]:
        if self.votes.were_seen:
            return list(Voting.model_fields)
        return ["vote_feedback"] if outcome in SCORE_OUTCOMES else super().assumptions(outcome)

    def probe_basis(self) -> object:
        data = self.trace.digest, score_hash(self.training)
        return data, self.training.since, self.training.cutoff, self.settings.preset

    def cannot_respond(self, outcome: str) -> str | None:
        paper, deaf = self.settings.preset == "paper", not self.responds_to_words()
        return cannot_respond(outcome, paper, deaf, bool(self.language), self.learning.in_use(Return.name))

    def omissions(self) -> list[str]:
        return omissions(bool(self.forum.removed), self.learning.in_use(Return.name))

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"items": self.items()}

    def description(self) -> dict[str, Any]:
        description = super().description()
        period = {name: as_datetime(getattr(self.training, name)).isoformat() for name in ("since", "cutoff")}
        description["parameters"] |= {"subreddit": self.training.subreddit, **period}
        description["parameters"] |= {name: list(map(name_of, own)) for name, own in self._additions.items() if own}
        return description | {"data_hash": self.trace.digest, "score_hash": score_hash(self.training)}

    def defaults(self) -> dict[str, Any]:
        """A run that recorded no hash of the scores used none, so any scores fit it."""
        return super().defaults() | {"score_hash": score_hash(self.training)}

    def _layout(self) -> Layout:
        limits = self.settings.token_budget, self.settings.history_tokens
        count_tokens = self.language.count_tokens if self.language else None
        # Signals mostly do without prompts, so the room in one is no limit to them.
        shown_only = self.selector.signals_in_use is None
        return Layout(self.training.subreddit, *limits, count_tokens, shown_only, self.counts, self.backlog.wait_for)

    def _redditor(self, name: str) -> Redditor:
        if not isinstance(agent := self._publisher.authors.get(name), Redditor):
            agent = self._publisher.authors[name] = self.community.agent(self, name, self._browser)
            self.deregister_agent(agent)
        return agent

    def _hand_over(self, event: Event) -> None:
        """Users join the model's agents when they first come to the forum. Most who get a proposal never do."""
        agent = self._redditor(event.user)
        agent.agenda.append(event)
        if not isinstance(event, Proposal) and agent not in self.agents:
            self.register_agent(agent)

    def _has_accounts(self) -> bool:
        return bool(self.forum.accounts or self.wake_ups)

    def _further_agents(self) -> list[GenerativeAgent]:
        """Those that take a turn at every step."""
        kinds = (kind for kind in self.agent_types if issubclass(kind, GenerativeAgent))
        unscheduled = (kind for kind in kinds if not issubclass(kind, Redditor | CampaignAccount))
        return [agent for kind in unscheduled for agent in self.agents_by_type[kind]]

    def _let_act(self, agents: Sequence[GenerativeAgent]) -> Turn:
        yield from self.take_turns(agents)
        if self.backlog and (not self._texts_can_wait or len(self.backlog) >= _LONGEST_BACKLOG):
            yield from self.backlog.write_all()
        for item, is_answer, occasion in self._publisher.publish(agents):
            self.simulated.append(item)
            self.datacollector.add_table_row("actions", self._log.add(item, is_answer, self.step_number, occasion))


def _listed(given: Any) -> list[Any]:
    return [given] if callable(given) else list(given)
