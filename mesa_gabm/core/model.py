"""The Mesa model whose agents share batches."""

import math
import secrets
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Set
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import mesa
import numpy as np
import pandas as pd

from mesa_gabm.backends import DEFAULT_LLM, Backend
from mesa_gabm.core.interventions import Call, Intervention, Interventions, ScaleRates, Timeline
from mesa_gabm.core.language import Language, require_served
from mesa_gabm.core.settings import Settings
from mesa_gabm.core.surveys import Respondent, Survey, SurveyLog
from mesa_gabm.core.tables import number_or_none
from mesa_gabm.errors import InputError
from mesa_gabm.selection import ActionSelector, Case, Decision, Probes, Rewording, Situation, describe
from mesa_gabm.selection.evidence import evidence_of
from mesa_gabm.selection.fitting import Finding
from mesa_gabm.selection.learning import Learning
from mesa_gabm.selection.terms import draw_of
from mesa_gabm.turns import KeyedRandom, Turn, Usage, drive, metered, together

DECISION_COLUMNS = ["step", "agent", "decision", "options", "target", "probabilities", "choice", "prompt", "raw"]
DECISION_COLUMNS += ["signals", "pushes", "occasion"]
# Room beyond the token budget for the chat template, a rationale and the informed selector's rates.
_CONTEXT_MARGIN = 1024
_STANDARD = "standard"

T = TypeVar("T")
Seed = int | np.integer | np.random.Generator | np.random.SeedSequence | None


class TakesTurns(Protocol):
    def turn(self) -> Turn[Any]: ...


class GenerativeModel(mesa.Model):
    """A Mesa model whose `step` drives one `tick`, and sends each wave of requests as one batch.

    Args:
        selector: A name or an `ActionSelector`. Default: `bayesian`.
        llm: A hub name, a folder, a `Backend`, or `none` for the null model.
        backend: `transformers` or `vllm`. Default: vLLM where it is installed and has a GPU.
        engine: Settings passed to the engine.
        rng: The seed. None draws a fresh one, which is kept in `seed`.
        settings: A subclass's own checked settings, in place of `kwargs`.
        server: The URL of a vLLM server that runs `llm`.
        interventions: What is done to the model, and when.
        **kwargs: Any field of `Settings`, such as `beta`.
    """

    intervention_kinds: ClassVar[Sequence[type[Intervention]]] = (ScaleRates, Call, Survey)

    def __init__(
        self,
        selector: str | ActionSelector | None = None,
        llm: str | Path | Backend | None = DEFAULT_LLM,
        backend: str | None = None,
        engine: Mapping[str, Any] | None = None,
        rng: Seed = None,
        settings: Settings | None = None,
        server: str | None = None,
        interventions: Interventions = None,
        **kwargs: Any,  # SolaraViz takes these for a required parameter under any other name.
    ) -> None:
        self.seed = _whole_seed(rng)
        self._agents_made = 0
        self.namesakes: Counter[str] = Counter()
        super().__init__(rng=self.seed)
        self.settings = settings or Settings.check(kwargs)
        selector = selector or "bayesian"
        self.selector = self.settings.selector(selector)
        self.unused_settings = self.settings.unused(self.populations_given(selector))
        require_served(self.selector, llm, backend)
        context = self.settings.token_budget + self.settings.max_tokens + _CONTEXT_MARGIN
        self.language = Language(
            llm, backend, engine, context, server, self.settings.own_writer, self.settings.token_cap
        )
        self.noise = KeyedRandom.of(self.seed)
        self.usage = Usage()
        self.counts = Counter(texts_cut_off=0, decisions_without_probes=0)
        self.datacollector = self.make_datacollector()
        self.timeline = Timeline(self, interventions)
        self.survey_log = SurveyLog()
        self._probes: dict[str, Probes] = {}
        self._probe_source: Callable[[], GenerativeModel] | None = None
        self._control: GenerativeModel | None = None
        self.learning = Learning(
            self._cases, self.language.why_no_scores, draw_of(self.seed), self._kept_findings, self._pilot
        )
        self._only_the_clock = False

    def populations_given(self, selector: str | ActionSelector) -> Iterable[object]:
        return [selector]

    def register_agent(self, agent: mesa.Agent) -> None:
        super().register_agent(agent)
        # Mesa 3.3 numbers agents in a table of all models, which would keep each of them alive for ever.
        if getattr(mesa.Agent, "_ids", {}).pop(self, None):
            agent.unique_id = self._agents_made = self._agents_made + 1

    def __getstate__(self) -> dict[str, Any]:
        """Probes are functions that hold this very model, so a copy makes its own."""
        return vars(self) | {"_probes": {}}

    def make_datacollector(self, tables: Mapping[str, list[str]] | None = None, **reporters: Any) -> mesa.DataCollector:
        """A `DataCollector` that has the `decisions` table, besides these tables and reporters."""
        return mesa.DataCollector(tables={"decisions": DECISION_COLUMNS, **(tables or {})}, **reporters)

    @property
    def step_number(self) -> int:
        """The step in progress, from 1."""
        return self.steps

    def step(self) -> None:
        if not self._only_the_clock:
            drive(self._whole_tick(), self.language.answer)

    def carry_out(self, turn: Turn[T]) -> T:
        """Run a turn to its end on the language model, outside the batches of a step."""
        return drive(metered(turn, self.usage), self.language.answer)

    def stepping(self) -> Turn:
        """`step` as a generator, so that a study can put the requests of many models into one batch."""
        if type(self).step is not GenerativeModel.step:
            # What a subclass does around the tick must keep its order, so it steps alone.
            self.step()
            return
        self._only_the_clock = True
        self.step()
        self._only_the_clock = False
        yield from self._whole_tick()

    def _whole_tick(self) -> Turn:
        if self.step_number == 1:
            self._check_names()
        self.timeline.apply_due()
        yield from metered(self.tick(), self.usage)
        self.timeline.review(ended=not self.running)

    def _check_names(self) -> None:
        """A signal or a wording that fits no decision would pass for one with no effect."""
        if (known := self.options_by_decision()) is None:
            return
        for signal in (one for selector in self.selectors_in_use() for one in selector.signals_in_use or ()):
            if signal.decision not in (None, *known):
                raise InputError(f"{signal.label} is for {signal.decision!r}. Choose from: {', '.join(known)}.")
        wordings = sorted({way.name for name in known for way in self.rewordings(name)})
        if self.settings.wording not in (None, _STANDARD, *wordings):
            raise InputError(
                f"Unknown wording {self.settings.wording!r}. Choose from: {', '.join([_STANDARD, *wordings])}."
            )

    def steps_until(self, at: float | str) -> int:
        """How many steps pass before an intervention's time, which by default is that very number."""
        if isinstance(at, str) or at % 1:
            raise InputError(f"An intervention's time is the whole number of steps before it, not {at!r}.")
        return int(at)

    def options_by_decision(self) -> Mapping[str, Sequence[str]] | None:
        """The decisions that have rates, with their options, if the model knows them beforehand."""
        return None

    def tick(self) -> Turn:
        """One step as a generator. By default every agent takes a turn, and the data is collected."""
        yield from self.take_turns(self.agents)
        self.datacollector.collect(self)

    def take_turns(self, agents: Iterable[TakesTurns]) -> Turn[list[Any]]:
        """The agents' turns side by side, and what each returned."""
        return together([agent.turn() for agent in agents])

    def survey(self, question: str, options: Iterable[object] = (), **fields: Any) -> pd.DataFrame:
        """Ask agents a question now, and leave the run as it was. `fields` takes those of `Survey`, such as `rates`."""
        if "at" in fields:
            raise InputError("This survey is held now. For another time, give a Survey among the interventions.")
        return Survey.check({"question": question, "options": options, **fields}).ask(self, self.step_number)

    def survey_population(self) -> Sequence[str]:
        """The names of those whom a survey asks by default."""
        return list(self._generative_agents())

    def survey_respondents(self, names: Collection[str]) -> Mapping[str, Respondent]:
        """Those of these names that the model knows."""
        agents = self._generative_agents()
        return {name: agents[name].as_respondent() for name in names if name in agents}

    def _generative_agents(self) -> dict[str, Any]:
        return {agent.key: agent for agent in self.agents if hasattr(agent, "as_respondent")}

    def probe_contexts(self, name: str) -> Probes:
        """Typical contexts for the decision of that name. The Bayesian selector needs them."""
        raise InputError(f"To calibrate {name!r}, {type(self).__name__} must implement probe_contexts.")

    def cases(self, name: str) -> Sequence[Case] | None:
        """Real decisions of that name from before the run, in order of time. The signals are weighed on them."""
        return None

    def pilot(self, name: str) -> Sequence[Decision]:
        """Decisions of that name from a run that is the same for all seeds and arms. They anchor `Features`."""
        return ()

    def kept_findings(self, name: str) -> dict[Hashable, Finding]:
        """Where the fit of that decision is kept. Models with the same cases can give the same dictionary."""
        return {}

    def rewordings(self, name: str) -> Sequence[Rewording]:
        """Other ways to ask that decision, of which the setting `wording` picks one."""
        return ()

    def _rewording(self, name: str) -> Rewording | None:
        if (wanted := self.settings.wording) in (None, _STANDARD):
            return None
        found = next((way for way in self.rewordings(name) if way.name == wanted), None)
        if found is None and self.options_by_decision() is None:
            raise InputError(f"{type(self).__name__} has no wording {wanted!r} among the rewordings of {name!r}.")
        return found

    def as_asked(self, decision: Decision) -> Decision:
        rewording = self._rewording(decision.name)
        return rewording(decision) if rewording else decision

    def situation(self, noise: KeyedRandom) -> Situation:
        return Situation(noise, self.noise, self.probes, self.learning)

    def _cases(self, name: str) -> Sequence[Case] | None:
        cases, rewording = self._calibrated_on().cases(name), self._rewording(name)
        return list(map(rewording.case, cases)) if cases and rewording else cases

    def _pilot(self, name: str) -> Sequence[Decision]:
        return list(map(self.as_asked, self._calibrated_on().pilot(name)))

    def _kept_findings(self, name: str) -> dict[Hashable, Finding]:
        return {} if self._rewording(name) else self._calibrated_on().kept_findings(name)

    def evidence(self) -> dict[str, pd.DataFrame]:
        """The tables `signals` and `weights`: what each decision made so far rested on."""
        return evidence_of(self.learning)

    def take_probes_from(self, build: Callable[[], "GenerativeModel"]) -> None:
        """Calibrate on the contexts of a control, which is built when needed, if it has the same data.

        On contexts that hold the treatment, the offsets would cancel the treatment's effect.
        """
        self._probe_source = build

    def compare_across(self, varied: Set[str]) -> None:
        """Before the first step, a study says in which arguments its arms differ."""

    def probe_basis(self) -> object:
        """What two models must have in common for one to use the other's probes."""
        return self.description().get("data_hash")

    def _calibrated_on(self) -> "GenerativeModel":
        if self._probe_source:
            control, self._probe_source = self._probe_source(), None
            if control.probe_basis() == self.probe_basis():
                self._control = control
                if self.language:
                    control.language.engine = self.language.backend
                    control.language.spending = self.language.spending
        return self._control or self

    def probes(self, name: str) -> Probes:
        """The probe contexts, frozen at their first use."""
        if name not in self._probes:
            probes, rewording = self._calibrated_on().probe_contexts(name), self._rewording(name)
            self._probes[name] = rewording.probes(probes) if rewording else probes
        self.counts["decisions_without_probes"] += self._probes[name].count == 0
        return self._probes[name]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that a run folder keeps."""
        tables = {name: self.datacollector.get_table_dataframe(name) for name in self.datacollector.tables}
        tables |= self.timeline.tables() | self.survey_log.tables()
        return tables | (self.evidence() if self.learning.responses else {})

    def outcomes(self) -> dict[str, float | None]:
        """The numbers that a study compares. By default, the last value of each numeric model reporter."""
        last = {name: values[-1] for name, values in self.datacollector.model_vars.items() if values}
        numbers = {name: value for name, value in last.items() if isinstance(value, Real | np.bool_ | None)}
        return {name: number_or_none(value) for name, value in numbers.items()}

    def outcome_range(self, outcome: str) -> tuple[float, float]:
        """The least and the most that an outcome can be. A study keeps its intervals within them."""
        return -math.inf, math.inf

    def cannot_respond(self, outcome: str) -> str | None:
        """Why the outcome cannot respond to what agents read, if this model builds that in."""
        return None if self.responds_to_words() else "No signal in use reads words, so no words can move it."

    def assumptions(self, outcome: str) -> list[str]:
        """The settings that the outcome rests on in this run, and that no data could fit."""
        return []

    def goes_by_signals(self, outcome: str) -> bool:
        """False for an outcome of agents who neither weigh the run's signals nor meet any who do."""
        return True

    def omissions(self) -> list[str]:
        """What happened in this run that agents had no way to respond to. A study says so beside each effect."""
        return []

    def responds_to_words(self) -> bool:
        """Whether what a text says could move any of the decisions so far."""
        if any(not one.gives_rates and one.signals_in_use is None for one in self.selectors_in_use()):
            return True
        return any(one.signal.reads_words for one in self.learning.in_use())

    def selectors_in_use(self) -> list[ActionSelector]:
        return [getattr(agent, "selector", None) or self.selector for agent in self.agents] or [self.selector]

    def metrics(self) -> dict[str, Any]:
        """The comparison with real behaviour that a run folder keeps, as JSON values."""
        return {}

    def description(self) -> dict[str, Any]:
        """Everything besides the engine that makes this run the run it is, as JSON values."""
        parameters = {"seed": self.seed, "selector": describe(self.selector), **self.settings.recorded()}
        return {"model": type(self).__name__, "parameters": parameters | self.timeline.recorded()}

    def defaults(self) -> dict[str, Any]:
        """The part of `description` that has defaults. A record from before a parameter existed had its default."""
        return {"parameters": self.settings.model_construct().recorded()}


def _whole_seed(rng: Seed) -> int:
    if rng is None:
        return secrets.randbits(32)
    if isinstance(rng, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**32))
    if not isinstance(rng, Integral) or isinstance(rng, bool) or rng < 0:
        raise InputError(f"The seed must be a whole number from 0 upward, not {rng!r}.")
    return int(rng)
