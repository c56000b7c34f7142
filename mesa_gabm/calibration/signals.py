"""The signal test: fitted on earlier real decisions, how much better than the rates do signals predict later ones?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.calibration.bench import Bench, Progress
from mesa_gabm.calibration.scoring import case_table, estimate, log_losses
from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.selection import Case, Situation
from mesa_gabm.selection.evidence import evidence_of
from mesa_gabm.selection.fitting import Finding
from mesa_gabm.selection.learning import Learning, Response
from mesa_gabm.turns import together

DEAR_CASES = 40
# What a signal reads of a case can be large, so only so many are held at once.
_CASES_AT_ONCE = 500

# Each option's probability, by the place of the test case.
Predictions = Mapping[int, np.ndarray]


@dataclass(frozen=True)
class SignalTest:
    """The outcome of `signal_test`.

    Attributes:
        findings: For each name of decision, the JSON values that docs/reference/metrics.md describes.
        signals: What the training cases made of each signal, as in a run's table of that name.
        weights: The weights of the signals in use, as in a run's table of that name.
        cases: A row for each test case, in their order, with the probabilities of the real choice.
    """

    findings: dict[str, dict[str, Any]]
    signals: pd.DataFrame
    weights: pd.DataFrame
    cases: pd.DataFrame


def signal_test(
    model: GenerativeModel,
    training: Sequence[Case],
    test: Sequence[Case],
    dear_cases: int = DEAR_CASES,
    progress: Progress | None = None,
) -> SignalTest:
    """Fit the selector's signals on the training cases as a run would, and score them on the test cases.

    Args:
        model: Its Bayesian selector says which signals. One that names none has the default ones tested.
        training: In order of time.
        dear_cases: How many test cases of each decision a signal that asks the language model reads.
    """
    if dear_cases < 0:
        raise InputError(f"dear_cases must be at least 0, not {dear_cases!r}.")
    places: dict[str, list[int]] = {case.decision.name: [] for case in (*training, *test)}
    for place, case in enumerate(test):
        places[case.decision.name].append(place)
    scorer = _Scorer(Bench(model, progress, needs_language=False), training, test, dear_cases)
    scorer.require_decisions([*places, *(model.options_by_decision() or ())])
    findings, table = {}, case_table(test).assign(puppeteered=np.nan, bayesian=np.nan)
    for name, own in places.items():
        rates = {place: test[place].decision.target for place in own}
        whole, steps = dict(rates), []
        for finding, predictions in scorer.steps(name, own):
            steps.append(_step(finding, test, predictions, rates, whole))
            whole |= predictions
            _enter(table, f"with {finding.signal.label}", test, predictions)
        _enter(table, "puppeteered", test, rates)
        _enter(table, "bayesian", test, whole)
        findings[name] = _findings(test, rates, whole) | {"steps": steps}
    prompts = pd.Series({place: test[place].decision.prompt for place in scorer.read}, dtype="str")
    evidence = evidence_of(scorer.learning)
    return SignalTest(findings, evidence["signals"], evidence["weights"], table.assign(prompt=prompts))


class _Scorer:
    """Fits apart from the model's own learning, which it leaves as it is.

    Attributes:
        read: The places of the test cases that a language model was asked about.
    """

    def __init__(self, bench: Bench, training: Sequence[Case], test: Sequence[Case], dear_cases: int) -> None:
        self._bench, self._training, self._test, self._dear_cases = bench, training, test, dear_cases
        self._selector = bench.selector if bench.selector.signals is not None else replace(bench.selector, beta="fit")
        self.learning = Learning(self._training_of, bench.model.language.why_no_scores)
        self.read: set[int] = set()

    def _training_of(self, name: str) -> list[Case]:
        return [case for case in self._training if case.decision.name == name]

    def require_decisions(self, known: Sequence[str]) -> None:
        """A signal for a misspelt decision would pass for one with no effect."""
        for signal in self._selector.signals_in_use or ():
            if signal.decision not in (None, *known):
                choices = ", ".join(dict.fromkeys(known))
                raise InputError(f"{signal.label} is for {signal.decision!r}. Choose from: {choices}.")

    def steps(self, name: str, places: Sequence[int]) -> list[tuple[Finding, Predictions]]:
        """Each signal, with the predictions of those up to it. One that is not in use makes none."""
        findings = self._bench.run(f"Fitting {name}", self._selector.response(name, self.learning)).findings
        few = self._bench.model.noise.at("dear cases", name).generator().permutation(places)[: self._dear_cases]
        steps: list[tuple[Finding, Predictions]] = []
        for count, finding in enumerate(findings, start=1):
            scored = places if finding.status in ("fitted", "assumed") else []
            if scored and finding.signal.needs_language:
                scored = sorted(few.tolist())
                self.read.update(scored)
            steps.append((finding, self._predict(Response(findings[:count]), name, scored)))
        return steps

    def _predict(self, response: Response, name: str, places: Sequence[int]) -> Predictions:
        cases, stage = [self._test[place] for place in places], f"Testing {name}"
        if cases:
            response.findings[-1].signal.prepare([case.decision for case in cases])
        found: list[np.ndarray] = []
        for start in range(0, len(cases), _CASES_AT_ONCE):
            part = cases[start : start + _CASES_AT_ONCE]
            if response.on_probes:
                found += self._on_probes(response, stage, part)
            else:
                found += map(np.exp, self._bench.run(stage, response.log_probabilities(part)))
        return dict(zip(places, found, strict=True))

    def _on_probes(self, response: Response, stage: str, cases: Sequence[Case]) -> list[np.ndarray]:
        """Assumed signals with too few training cases get their offsets from the model's probes."""
        model, selector = self._bench.model, replace(self._selector, beta="fit", signals=response.on_probes)
        learning = Learning(self._training_of, model.language.why_no_scores)
        situation = Situation(model.noise, model.noise, model.probes, learning)
        return self._bench.run(stage, together(selector.probabilities(case.decision, situation) for case in cases))


def _losses(test: Sequence[Case], predictions: Predictions, places: Sequence[int]) -> np.ndarray:
    return log_losses([test[place] for place in places], [predictions[place] for place in places])


def _enter(table: pd.DataFrame, column: str, test: Sequence[Case], predictions: Predictions) -> None:
    if places := list(predictions):
        table.loc[places, column] = np.exp(-_losses(test, predictions, places))


def _gain(test: Sequence[Case], predictions: Predictions, over: Predictions) -> dict[str, float | None] | None:
    if not (places := list(predictions)):
        return None
    return estimate([test[place] for place in places], _losses(test, over, places) - _losses(test, predictions, places))


def _step(
    finding: Finding, test: Sequence[Case], predictions: Predictions, rates: Predictions, before: Predictions
) -> dict[str, Any]:
    return {
        "signal": finding.signal.label,
        "status": finding.status,
        "note": finding.note,
        "training_cases": finding.cases,
        "cases": len(predictions),
        "gain": _gain(test, predictions, rates),
        "added": _gain(test, predictions, before),
    }


def _findings(test: Sequence[Case], rates: Predictions, whole: Predictions) -> dict[str, Any]:
    places = list(rates)
    cases, selectors = [test[place] for place in places], {"puppeteered": rates, "bayesian": whole}
    return {
        "cases": len(cases),
        "users": len({case.user for case in cases}),
        "log_loss": {name: estimate(cases, _losses(test, own, places)) for name, own in selectors.items() if cases},
        "gain": _gain(test, whole, rates),
        "shares": _shares(cases, [whole[place] for place in places]),
    }


def _shares(cases: Sequence[Case], predictions: Sequence[np.ndarray]) -> dict[str, dict[str, float]]:
    """By option, its mean probability, its mean rate, and the share of people who took it."""
    total, shares = sum(case.weight for case in cases), dict[str, dict[str, float]]()
    for case, prediction in zip(cases, predictions, strict=True):
        rows = zip(case.decision.options, prediction.tolist(), case.decision.target.tolist(), strict=True)
        for option, probability, rate in rows:
            own = shares.setdefault(option, {"probability": 0.0, "rate": 0.0, "real": 0.0})
            for name, value in zip(own, (probability, rate, option == case.choice), strict=True):
                own[name] += value * case.weight / total
    return shares
