"""The four ways to turn a decision into probabilities."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mesa_gabm.errors import InputError
from mesa_gabm.selection.decision import Decision, Situation
from mesa_gabm.selection.estimators import CountedPrior, Estimator, SolvedOffsets, corrected
from mesa_gabm.selection.reading import ProbeReader, read_logits
from mesa_gabm.turns import Turn, together

ESTIMATORS: dict[str, Estimator] = {"solved": SolvedOffsets(), "counted": CountedPrior()}


class ActionSelector(ABC):
    """Turns a decision into probabilities. The agent does the sampling.

    Attributes:
        needs_language: Whether it cannot do without a language model.
        uses_rates: Whether a decision's rates can move its probabilities.
        gives_rates: Whether its probabilities are the rates, whatever the agent sees.
    """

    @property
    def needs_language(self) -> bool:
        return False

    @property
    def uses_rates(self) -> bool:
        return True

    @property
    def gives_rates(self) -> bool:
        return False

    def require_no_language(self) -> None:
        if self.needs_language:
            name = type(self).__name__.lower()
            raise InputError(f"The {name} selector needs a language model. With llm none, use puppeteered.")

    def with_estimator(self, estimator: Estimator) -> "ActionSelector":
        """The selector with the model's estimator, if it needs one and has none."""
        return self

    @abstractmethod
    def probabilities(self, decision: Decision, situation: Situation) -> Turn[np.ndarray]:
        """One probability an option. A generator, so that it can ask the language model."""


@dataclass(frozen=True)
class Puppeteered(ActionSelector):
    """The agent's empirical rates, whatever it sees."""

    gives_rates = True

    def probabilities(self, decision: Decision, situation: Situation) -> Turn[np.ndarray]:
        yield from ()
        return decision.target


@dataclass(frozen=True)
class Autonomous(ActionSelector):
    """The language model's own probabilities, after it has written a rationale if `reasoning`."""

    reasoning: bool = False
    needs_language = True
    uses_rates = False

    def probabilities(self, decision: Decision, situation: Situation) -> Turn[np.ndarray]:
        return np.exp((yield from read_logits(decision, situation.noise, self.reasoning)))


@dataclass(frozen=True)
class Informed(Autonomous):
    """As `Autonomous`, with the rates written into the prompt as percentages."""

    uses_rates = True

    def probabilities(self, decision: Decision, situation: Situation) -> Turn[np.ndarray]:
        pairs = zip(decision.options, decision.target, strict=True)
        habits = "; ".join(f"{label}: {100 * rate:.3g}%" for label, rate in pairs)
        prompt = f"{decision.prompt}\n\nHow often you give each answer: {habits}.\nGive the answer alone."
        return super().probabilities(replace(decision, prompt=prompt), situation)


@dataclass(frozen=True)
class Bayesian(ActionSelector):
    """softmax(beta * logit + b): context moves the choice, and the offsets b anchor it to the rates.

    Attributes:
        beta: The weight of context, from 0 (puppeteered) upward.
        estimator: `solved`, `counted` or an `Estimator`. Default: solved, unless a preset says otherwise.
        reasoning: Whether the model writes a rationale before each choice and each probe.
    """

    beta: float = 1.0
    estimator: str | Estimator | None = None
    reasoning: bool = False

    def __post_init__(self) -> None:
        if not (math.isfinite(self.beta) and self.beta >= 0):
            raise InputError(f"beta must be a number from 0 upward, not {self.beta}.")
        if not isinstance(self.estimator, Estimator | None) and self.estimator not in ESTIMATORS:
            raise InputError(f"Unknown estimator {self.estimator!r}. Choose from: {', '.join(ESTIMATORS)}.")

    @property
    def needs_language(self) -> bool:
        return self.beta > 0

    @property
    def gives_rates(self) -> bool:
        return self.beta == 0

    def with_estimator(self, estimator: Estimator) -> "Bayesian":
        return self if self.estimator else replace(self, estimator=estimator)

    @property
    def estimator_in_use(self) -> Estimator:
        return self.estimator if isinstance(self.estimator, Estimator) else ESTIMATORS[self.estimator or "solved"]

    def probabilities(self, decision: Decision, situation: Situation) -> Turn[np.ndarray]:
        target = decision.target
        if self.beta == 0 or np.count_nonzero(target) == 1:
            return target
        reader = ProbeReader(situation.probes(decision.name), self.reasoning)
        if reader.probes.count == 0:
            return target
        offsets, logits = yield from together(
            [
                self.estimator_in_use.offsets(decision, self.beta, reader, situation.run_noise),
                read_logits(decision, situation.noise, self.reasoning),
            ]
        )
        return corrected(logits, self.beta, offsets, target)


def describe(part: ActionSelector | Estimator) -> dict[str, Any]:
    """A selector's name and its public attributes that are plain values, for the record of a run."""
    settings = {name: _plain(value) for name, value in vars(part).items() if not name.startswith("_")}
    return {"name": type(part).__name__, **{name: value for name, value in settings.items() if value is not None}}


def _plain(value: object) -> Any:
    """JSON values, or None for what has none."""
    if isinstance(value, ActionSelector | Estimator):
        return describe(value)
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float) else None


def make_selector(name: str, beta: float, estimator: Estimator, reasoning: bool) -> ActionSelector:
    """The selector of that name, with those settings that apply to it."""
    selectors = {
        "puppeteered": Puppeteered(),
        "autonomous": Autonomous(reasoning),
        "informed": Informed(reasoning),
        "bayesian": Bayesian(beta, estimator, reasoning),
    }
    if name not in selectors:
        raise InputError(f"Unknown selector {name!r}. Choose from: {', '.join(selectors)}.")
    return selectors[name]
