"""The Mesa model whose agents share batches."""

import secrets
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mesa
import numpy as np
import pandas as pd

from mesa_gabm.backends import DEFAULT_LLM, Backend
from mesa_gabm.core.language import Language, is_null
from mesa_gabm.core.settings import Settings
from mesa_gabm.errors import InputError
from mesa_gabm.selection import ActionSelector, Autonomous, Bayesian, Probes, describe
from mesa_gabm.turns import KeyedRandom, Turn, Usage, drive, metered, together

if TYPE_CHECKING:
    from mesa_gabm.core.agent import GenerativeAgent

DECISION_COLUMNS = ["step", "agent", "decision", "options", "target", "probabilities", "choice"]
# Room beyond the token budget for the chat template, a rationale and the informed selector's rates.
_CONTEXT_MARGIN = 1024

Seed = int | np.integer | np.random.Generator | np.random.SeedSequence | None


class GenerativeModel(mesa.Model):
    """A Mesa model whose `step` drives one `tick`, and sends each wave of requests as one batch.

    Args:
        selector: A name or an `ActionSelector`. Default: `bayesian`, or `puppeteered` with no language model.
        llm: A hub name, a folder, a `Backend`, or `none` for the null model.
        backend: `transformers` or `vllm`. Default: vLLM where it is installed and has a GPU.
        engine: Settings passed to the engine.
        rng: The seed. None draws a fresh one, which is kept in `seed`.
        settings: A subclass's own checked settings, in place of `parameters`.
        **parameters: Any field of `Settings`, such as `beta`.
    """

    def __init__(
        self,
        selector: str | ActionSelector | None = None,
        llm: str | Path | Backend | None = DEFAULT_LLM,
        backend: str | None = None,
        engine: Mapping[str, Any] | None = None,
        rng: Seed = None,
        settings: Settings | None = None,
        **parameters: Any,
    ) -> None:
        self.seed = _whole_seed(rng)
        super().__init__(rng=self.seed)
        self.settings = settings or Settings.check(parameters)
        self.selector = self.settings.selector(selector or ("puppeteered" if is_null(llm) else "bayesian"))
        if is_null(llm):
            refuse_without_language(self.selector)
        context = self.settings.token_budget + self.settings.max_tokens + _CONTEXT_MARGIN
        self.language = Language(llm, backend, engine, context)
        self.noise = KeyedRandom.of(self.seed)
        self.usage = Usage()
        self.counts = Counter(texts_cut_off=0, decisions_without_probes=0)
        self.datacollector = self.make_datacollector()
        self._probes: dict[str, Probes] = {}

    @staticmethod
    def make_datacollector(tables: Mapping[str, list[str]] | None = None, **reporters: Any) -> mesa.DataCollector:
        """A `DataCollector` that has the `decisions` table, besides these tables and reporters."""
        return mesa.DataCollector(tables={"decisions": DECISION_COLUMNS, **(tables or {})}, **reporters)

    @property
    def step_number(self) -> int:
        """The step in progress, from 1."""
        return self.steps

    def step(self) -> None:
        drive(metered(self.tick(), self.usage), self.language.answer)

    def tick(self) -> Turn:
        """One step as a generator. By default every agent takes a turn, and the data is collected."""
        yield from self.take_turns(self.agents)
        self.datacollector.collect(self)

    def take_turns(self, agents: Iterable["GenerativeAgent"]) -> Turn[list[Any]]:
        """The agents' turns side by side, and what each returned."""
        return together([agent.turn() for agent in agents])

    def probe_contexts(self, name: str) -> Probes:
        """Typical contexts for the decision of that name. The Bayesian selector needs them."""
        raise InputError(f"To calibrate {name!r}, {type(self).__name__} must implement probe_contexts.")

    def probes(self, name: str) -> Probes:
        """The probe contexts, frozen at their first use."""
        if name not in self._probes:
            self._probes[name] = self.probe_contexts(name)
        self.counts["decisions_without_probes"] += self._probes[name].count == 0
        return self._probes[name]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that a run folder keeps."""
        return {name: self.datacollector.get_table_dataframe(name) for name in self.datacollector.tables}

    def metrics(self) -> dict[str, Any]:
        """The comparison with real behaviour that a run folder keeps, as JSON values."""
        return {}

    def description(self) -> dict[str, Any]:
        """Everything that makes this run the run it is, as JSON values."""
        return {
            "model": type(self).__name__,
            "parameters": {"seed": self.seed, "selector": describe(self.selector), **self.settings.recorded()},
            "engine": self.language.identity,
        }


def _whole_seed(rng: Seed) -> int:
    if rng is None:
        return secrets.randbits(32)
    if isinstance(rng, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**32))
    if not isinstance(rng, Integral) or rng < 0:
        raise InputError(f"The seed must be a whole number from 0 upward, not {rng!r}.")
    return int(rng)


def refuse_without_language(selector: ActionSelector) -> None:
    if isinstance(selector, Autonomous) or (isinstance(selector, Bayesian) and selector.beta > 0):
        name = type(selector).__name__.lower()
        raise InputError(f"The {name} selector needs a language model. With llm none, use puppeteered.")
