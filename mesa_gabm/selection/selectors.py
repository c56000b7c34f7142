"""The four ways to turn a decision into probabilities."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from operator import add, countOf
from typing import Any, Literal

import numpy as np
from scipy.special import log_softmax

from mesa_gabm.backends.protocol import CANNOT_SCORE
from mesa_gabm.errors import InputError
from mesa_gabm.selection.decision import Decision, Probes
from mesa_gabm.selection.estimators import CountedPrior, Estimator, SolvedOffsets, corrected
from mesa_gabm.selection.learning import Assumed, Learning, Response
from mesa_gabm.selection.reading import ProbeReader, read_logits
from mesa_gabm.selection.signals import Features, Meaning, Opinion, Signal, make_signals
from mesa_gabm.turns import KeyedRandom, Turn, together

ESTIMATORS: dict[str, Estimator] = {"solved": SolvedOffsets(), "counted": CountedPrior()}
# Among the pushes, the offsets that several signals share.
OFFSETS = "Offsets"
# The labels of signals, and what each adds to the log of each option's rate.
Pushes = tuple[list[str], list[list[float]]]


@dataclass(slots=True)
class Situation:
    """What the Mesa model lends a selector for one decision.

    Attributes:
        noise: Random numbers that belong to this decision.
        run_noise: Random numbers that belong to the run.
        probes: The probe contexts for a decision's name.
        learning: What the run has learned from real decisions.
        pushes: Here the Bayesian selector leaves how its signals moved the decision.
    """

    noise: KeyedRandom
    run_noise: KeyedRandom
    probes: Callable[[str], Probes]
    learning: Learning = field(default_factory=Learning)
    pushes: Pushes | None = None


class ActionSelector(ABC):
    """Turns a decision into probabilities. The agent does the sampling.

    Attributes:
        needs_language: Whether it cannot do without a language model.
        needs_scores: Whether that model must score options, and not only write. Default: `needs_language`.
        uses_rates: Whether a decision's rates can move its probabilities.
        gives_rates: Whether its probabilities are the rates, whatever the agent sees.
        gives_pushes: Whether the rates and the pushes that it leaves in the situation make its probabilities.
        signals_in_use: The signals that it weighs, or None if it has no such thing.
    """

    @property
    def signals_in_use(self) -> tuple[Signal, ...] | None:
        return None

    @property
    def needs_language(self) -> bool:
        return False

    @property
    def needs_scores(self) -> bool:
        return self.needs_language

    @property
    def uses_rates(self) -> bool:
        return True

    @property
    def gives_rates(self) -> bool:
        return False

    @property
    def gives_pushes(self) -> bool:
        return False

    def require_no_language(self) -> None:
        if self.needs_language:
            name = type(self).__name__.lower()
            raise InputError(f"The {name} selector needs a language model. With llm none, use puppeteered.")

    def require_no_scores(self) -> None:
        if self.needs_scores:
            raise InputError(
                f"The {type(self).__name__.lower()} selector, as it is set, needs the language model's scores, and "
                f"{CANNOT_SCORE}. Use another engine, puppeteered, or bayesian with no number for beta, no reasoning, "
                "and neither Opinion nor Question among its signals."
            )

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
        situation.learning.assume(Autonomous, decision.name, 1.0)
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
    """softmax(log rate + sum of weight * signal + offsets): context moves the choice, and offsets anchor it.

    Attributes:
        beta: `fit` weighs each signal as far as real decisions support it. A number, from 0 (puppeteered)
            upward, is the assumed weight of the language model's opinion, as in the paper.
        estimator: For offsets on probes: `solved`, `counted` or an `Estimator`. Default: solved, unless a
            preset says otherwise.
        reasoning: Whether the model writes a rationale before each choice and each probe.
        signals: Default: `Features`, `Meaning` and `Opinion`, or with a number for beta `Opinion` alone.
    """

    beta: float | Literal["fit"] = "fit"
    estimator: str | Estimator | None = None
    reasoning: bool = False
    signals: Sequence[Signal] | None = None

    def __post_init__(self) -> None:
        if self.beta != "fit" and not (isinstance(self.beta, Real) and math.isfinite(self.beta) and self.beta >= 0):
            raise InputError(f"beta must be fit or a number from 0 upward, not {self.beta!r}.")
        if not isinstance(self.estimator, Estimator | None) and self.estimator not in ESTIMATORS:
            raise InputError(f"Unknown estimator {self.estimator!r}. Choose from: {', '.join(ESTIMATORS)}.")
        if self.signals is not None:
            object.__setattr__(self, "signals", signals := make_signals(self.signals))
            if self.beta != "fit" and any(isinstance(signal, Opinion) for signal in signals):
                raise InputError("beta is the weight of Opinion, so give either a number for beta or that signal.")

    @property
    def signals_in_use(self) -> tuple[Signal, ...] | None:
        return self._signals

    @cached_property
    def _signals(self) -> tuple[Signal, ...] | None:
        if self.signals is None:
            return (Features(), Meaning(), Opinion(reasoning=self.reasoning)) if self.beta == "fit" else None
        opinion = [] if self.beta == "fit" else [Opinion(weight=self.beta, reasoning=self.reasoning)]
        return (*self.signals, *opinion)

    @property
    def needs_language(self) -> bool:
        asks = any(signal.needs_language and signal.weight != 0 for signal in self.signals or ())
        return asks or self.beta not in ("fit", 0)

    @property
    def needs_scores(self) -> bool:
        return self.needs_language or (self.reasoning and not self.gives_rates)

    @property
    def gives_rates(self) -> bool:
        return not self.signals and (self.beta == 0 or (self.beta == "fit" and self.signals is not None))

    @property
    def gives_pushes(self) -> bool:
        # A subclass may change the decision beforehand, or the probabilities afterwards.
        return type(self).probabilities is Bayesian.probabilities

    def with_estimator(self, estimator: Estimator) -> "Bayesian":
        return self if self.estimator else replace(self, estimator=estimator)

    @property
    def estimator_in_use(self) -> Estimator:
        return self.estimator if isinstance(self.estimator, Estimator) else ESTIMATORS[self.estimator or "solved"]

    def probabilities(self, decision: Decision, situation: Situation) -> Turn[np.ndarray]:
        rates = decision.target.tolist()
        if self.gives_rates or countOf(rates, 0) == len(rates) - 1:
            return decision.target
        if self.beta != "fit" and self.signals is None:
            situation.learning.assume(self, decision.name, self.beta)
            probabilities, situation.pushes = yield from self._on_probes(decision, situation, self.beta, (Opinion(),))
            return probabilities
        learning = situation.learning
        response = learning.responses.get((self, decision.name)) or (yield from self.response(decision.name, learning))
        earlier = None
        if assumed := response.on_probes:
            probabilities, earlier = yield from self._on_probes(decision, situation, 1.0, assumed)
            rates = probabilities.tolist()
        if not response.on_cases:
            situation.pushes = earlier
            return np.array(rates)
        pushes = yield from response.pushes(decision, learning.draw)
        situation.pushes = (earlier[0] + response.labels, earlier[1] + pushes) if earlier else (response.labels, pushes)
        return _tilted(rates, pushes)

    def response(self, name: str, learning: Learning) -> Turn[Response]:
        """The signals that the decision of that name responds to, with their weights."""
        budget = getattr(self.estimator_in_use, "max_probes", SolvedOffsets.max_probes)
        return learning.response(self, name, self.signals_in_use or (), budget)

    def _on_probes(
        self, decision: Decision, situation: Situation, beta: float, signals: tuple[Signal, ...]
    ) -> Turn[tuple[np.ndarray, Pushes | None]]:
        scorer = None if self.signals is None else Assumed(signals)
        reader = ProbeReader(situation.probes(decision.name), self.reasoning, scorer)
        if reader.probes.count == 0:
            return decision.target, None
        turns: list[Turn[Any]] = [
            self.estimator_in_use.offsets(decision, beta, reader, situation.run_noise),
            scorer.parts(decision) if scorer else read_logits(decision, situation.noise, self.reasoning),
        ]
        offsets, read = yield from together(turns)
        probabilities = corrected(log_softmax(sum(read)) if scorer else read, beta, offsets, decision.target)
        whole, labels = _push_between(decision.target, probabilities), [signal.label for signal in signals]
        if len(signals) == 1:
            return probabilities, (labels, [whole.tolist()])
        # Their offsets are solved together, so no part of these belongs to one signal.
        return probabilities, ([*labels, OFFSETS], np.array([*read, whole - sum(read)]).tolist())


def _push_between(rates: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """0 for an impossible option."""
    with np.errstate(divide="ignore"):
        return np.log(np.divide(probabilities, rates, out=np.ones(len(rates)), where=rates > 0))


def _tilted(rates: Iterable[float], pushes: Sequence[Sequence[float]]) -> np.ndarray:
    """softmax(log rate + sum of pushes). On so few numbers, plain Python is faster than numpy."""
    scores = pushes[0]
    for push in pushes[1:]:
        scores = list(map(add, scores, push))
    logits = [score if rate else -math.inf for rate, score in zip(rates, scores, strict=True)]
    top = max(logits)
    weights = [rate * math.exp(logit - top) for rate, logit in zip(rates, logits, strict=True)]
    total = sum(weights)
    return np.array([weight / total for weight in weights])


def describe(part: ActionSelector | Estimator | Signal) -> dict[str, Any]:
    """A selector's name and its public attributes that are plain values, for the record of a run."""
    settings = {name: _plain(value) for name, value in vars(part).items() if not name.startswith("_")}
    kind = {"kind" if isinstance(part, Signal) else "name": type(part).__name__}
    return kind | {name: value for name, value in settings.items() if value is not None}


def _plain(value: object) -> Any:
    """JSON values, or None for what has none."""
    if isinstance(value, ActionSelector | Estimator | Signal):
        return describe(value)
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float) else None


def make_selector(name: str, bayesian: Bayesian) -> ActionSelector:
    """The selector of that name, with those settings that apply to it."""
    selectors = {
        "puppeteered": Puppeteered(),
        "autonomous": Autonomous(bayesian.reasoning),
        "informed": Informed(bayesian.reasoning),
        "bayesian": bayesian,
    }
    if name not in selectors:
        raise InputError(f"Unknown selector {name!r}. Choose from: {', '.join(selectors)}.")
    return selectors[name]
