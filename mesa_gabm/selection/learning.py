"""A run's response to context: for each kind of decision, the signals in use and their weights."""

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from scipy.special import log_softmax

from mesa_gabm.backends.embedding import DEFAULT_EMBEDDINGS, EmbeddingsUnavailable
from mesa_gabm.errors import InputError
from mesa_gabm.selection.decision import Case, Decision
from mesa_gabm.selection.fitting import FEWEST_CASES, Finding, assumed_weights, read_cases, weigh
from mesa_gabm.selection.logit import Choices
from mesa_gabm.selection.pilot import anchored
from mesa_gabm.selection.signals import Features, Meaning, Opinion, Signal
from mesa_gabm.selection.terms import Columns
from mesa_gabm.turns import Turn, together
from mesa_gabm.turns.waves import Shared

_MOST_CASES = 32_000
# A table of so many numbers takes 240 MB.
_MOST_NUMBERS = 30_000_000


@dataclass(frozen=True)
class Assumed:
    """Signals at assumed weights where there are no cases, so that their offsets are solved on probes."""

    signals: tuple[Signal, ...]

    def __call__(self, decision: Decision) -> Turn[np.ndarray]:
        return log_softmax(sum((yield from self.parts(decision))))

    def parts(self, decision: Decision) -> Turn[list[np.ndarray]]:
        """Each signal's numbers times their weights."""
        parts = []
        readings = yield from together(signal.read(decision) for signal in self.signals)
        for signal, values in zip(self.signals, readings, strict=True):
            columns = Columns([values])
            if columns.width > len(values.widths):
                raise InputError(f"{signal.label} gives a vector, whose direction only real cases can show.")
            given = 1.0 if signal.weight is None else signal.weight
            weights = assumed_weights(
                signal, given, columns, np.full(columns.width, not isinstance(given, Mapping), float)
            )
            parts.append(columns.table(values) @ weights)
        return parts


class Recurring(dict[str, Any]):
    """Features that many decisions with the same options share, and that never change. They are scored once."""

    def __init__(self, features: Mapping[str, Any]) -> None:
        super().__init__(features)
        self.scores: dict[Hashable, list[float]] = {}


@dataclass(frozen=True, eq=False)
class Response:
    """How one kind of decision responds to its context."""

    findings: Sequence[Finding] = ()
    _unprepared: list[Decision] = field(default_factory=list, repr=False)

    @cached_property
    def on_cases(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.terms]

    @cached_property
    def on_probes(self) -> tuple[Signal, ...]:
        return tuple(one.signal for one in self.findings if one.status == "assumed" and not one.terms)

    @cached_property
    def labels(self) -> list[str]:
        """Those of the signals in `on_cases`."""
        return [finding.signal.label for finding in self.on_cases]

    def pushes(self, decision: Decision, draw: int = 0) -> Turn[list[list[float]]]:
        """What each signal that was weighed on cases adds to the log of the rates."""
        pushes = []
        if self._preparing:
            yield from self._prepare_together(decision)
        for place, finding in enumerate(self.on_cases):
            features = decision.features if type(finding.signal) is Features else None
            known = features.scores if isinstance(features, Recurring) else {}
            if (key := (self, place, draw, decision.calibration)) not in known:
                known[key] = finding.term(draw).score(decision, (yield from finding.signal.read(decision)))
            pushes.append(known[key])
        return pushes

    @cached_property
    def _preparing(self) -> list[Signal]:
        return [one.signal for one in self.on_cases if type(one.signal).prepare is not Signal.prepare]

    def _prepare_together(self, decision: Decision) -> Turn:
        """An empty wave lets the step's other agents catch up. The first to go on prepares for them all."""
        self._unprepared.append(decision)
        yield []
        if decisions := self._unprepared.copy():
            self._unprepared.clear()
            for signal in self._preparing:
                signal.prepare(decisions)

    def log_probabilities(self, cases: Sequence[Case]) -> Turn[list[np.ndarray]]:
        """Under the fitted weights."""
        with np.errstate(divide="ignore"):
            logits = [np.log(case.decision.target) for case in cases]
        for finding in self.on_cases:
            readings = yield from read_cases(finding.signal, cases)
            for own, case, values in zip(logits, cases, readings, strict=True):
                own += finding.terms[0].score(case.decision, values)
        return [own - np.logaddexp.reduce(own) for own in logits]


def _no_cases(name: str) -> None:
    return None


@dataclass
class Learning:
    """Learns each response when its first decision comes up, and keeps it for the rest of the run.

    Attributes:
        cases: Gives the real decisions of a name from before the cutoff, in order of time, or None.
        why_no_scores: The reason to go without the signals that ask a language model, if there is one.
        draw: Which draw of the fitted weights the run uses.
        kept: Findings that runs with the same cases share, of the signals that ask no language model.
        pilot: Gives the decisions of a name from an untreated run with no text, on which `Features` is anchored.
        responses: By selector and name of decision.
    """

    cases: Callable[[str], Sequence[Case] | None] = _no_cases
    why_no_scores: str | None = None
    draw: int = 0
    kept: Callable[[str], dict[Hashable, Finding]] | None = None
    pilot: Callable[[str], Sequence[Decision]] | None = None
    responses: dict[tuple[Any, str], Response] = field(default_factory=dict)
    _under_way: dict[tuple[Any, str], Shared[Response]] = field(default_factory=dict)

    def assume(self, selector: Any, name: str, weight: float) -> None:
        """Note that a selector goes by the language model's opinion alone."""
        if (selector, name) not in self.responses:
            self.responses[selector, name] = Response([_on_probes(Opinion(weight=weight))])

    def in_use(self, name: str | None = None) -> list[Finding]:
        """The findings so far of the signals that move the decision of that name, or any decision."""
        responses = (response for (_, own), response in self.responses.items() if name in (None, own))
        return [one for response in responses for one in response.findings if one.status in ("fitted", "assumed")]

    def response(self, selector: Any, name: str, signals: Sequence[Signal], budget: int) -> Turn[Response]:
        """`budget` is how many cases a signal that asks the language model may read, unless it says."""
        if (key := (selector, name)) not in self.responses:
            if key not in self._under_way:
                self._under_way[key] = Shared(self._learn(name, signals, budget))
            try:
                self.responses[key] = yield from self._under_way[key].wait()
            finally:
                self._under_way.pop(key, None)
        return self.responses[key]

    def _learn(self, name: str, signals: Sequence[Signal], budget: int) -> Turn[Response]:
        # The cheap ones come first, so that a language model must earn its place on top of them.
        ordered = sorted((one for one in signals if one.decision in (None, name)), key=lambda one: one.needs_language)
        kept, cases = self.kept(name) if self.kept else {}, cache(partial(self.cases, name))
        findings: list[Finding] = []
        for index, signal in enumerate(ordered):
            key = tuple(ordered[: index + 1])
            if signal.needs_language and self.why_no_scores:
                findings.append(Finding(signal, "absent", note=self.why_no_scores))
            elif key in kept:
                findings.append(kept[key])
            else:
                findings.append((yield from self._find(signal, cases(), Response(tuple(findings)), budget)))
                if self.pilot and isinstance(signal, Features) and findings[-1].terms:
                    findings[-1] = yield from anchored(findings[-1], self.pilot(name))
                # A download may succeed next time, and a signal of the user's may have changed by then.
                if all(type(one.signal) in (Features, Meaning) and not one.failed for one in findings):
                    kept[key] = findings[-1]
        return Response(findings)

    def _find(self, signal: Signal, cases: Sequence[Case] | None, earlier: Response, budget: int) -> Turn[Finding]:
        if signal.weight == 0:
            return Finding(signal, "absent", note="Its weight is set to 0.")
        if cases is None or len(cases) < FEWEST_CASES:
            if signal.weight is not None or (cases is None and isinstance(signal, Opinion)):
                return _on_probes(signal)
            few = f"only {len(cases)} real decisions, and a fit takes {FEWEST_CASES}" if cases else "no real decisions"
            return Finding(signal, "absent", note=f"There are {few}.")
        count = max(FEWEST_CASES, signal.max_cases or (budget if signal.needs_language else _MOST_CASES))
        # An assumed weight is no response of the real people, so the others are fitted without it.
        fitted = Response([one for one in earlier.findings if one.status == "fitted"])
        try:
            (values,) = yield from read_cases(signal, cases[-1:])
            size = max(1, values.table.size)
            latest = cases[-min(count, max(FEWEST_CASES, _MOST_NUMBERS // size)) :]
            base = yield from (fitted if signal.weight is None else earlier).log_probabilities(latest)
            may_stop = isinstance(signal, Opinion) and signal.weight is None and signal.max_cases is None
            return (yield from weigh(signal, Choices(latest, np.concatenate(base)), may_stop))
        except EmbeddingsUnavailable as error:
            if signal.weight is not None or getattr(signal, "model", None) != DEFAULT_EMBEDDINGS:
                raise
            warnings.warn(f"{error} The run goes on without Meaning.", stacklevel=1)
            return Finding(signal, "absent", note=str(error), failed=True)


def _on_probes(signal: Signal) -> Finding:
    given = signal.weight if isinstance(signal.weight, Mapping) else {signal.label: signal.weight or 1.0}
    return Finding(signal, "assumed", weights={name: (float(weight), None) for name, weight in given.items()})
