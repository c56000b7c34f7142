"""Weighing one signal on real decisions, and deciding whether it stays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from mesa_gabm.errors import InputError
from mesa_gabm.selection.decision import Case
from mesa_gabm.selection.logit import Choices
from mesa_gabm.selection.signals import Signal, Values
from mesa_gabm.selection.terms import Columns, Regression, Term
from mesa_gabm.turns import KeyedRandom, Turn, together
from mesa_gabm.turns.waves import as_probes

FEWEST_CASES = 60
# With no effect at all, one signal in a hundred would come this many standard errors out.
_CONVINCING = 2.33
# After so many cases, a dear signal that is fewer standard errors out than this is read no further.
_LOOKS = {32: 1.0, 64: 1.4}


@dataclass(frozen=True)
class Finding:
    """What became of one signal for one kind of decision.

    Attributes:
        status: `fitted` or `assumed` if it is in use, `dropped` if the cases did not bear it out, or `absent`.
        gain: The fall in log loss, in nats a case, on cases that its weights had not seen.
        gain_error: That gain's standard error.
        weights: By name, each number's weight and standard error. A vector has the spread of its part instead.
        terms: The term at the fitted weights, and at each draw of them.
        terms_in_a_run: The same with offsets for simulated contexts, where the model has a pilot.
    """

    signal: Signal
    status: str
    cases: int = 0
    gain: float | None = None
    gain_error: float | None = None
    note: str = ""
    weights: Mapping[str, tuple[float, float | None]] = field(default_factory=dict)
    terms: Sequence[Term] = ()
    terms_in_a_run: Sequence[Term] = ()
    failed: bool = False

    def term(self, draw: int) -> Term:
        terms = self.terms_in_a_run or self.terms
        return terms[draw if len(terms) > 1 else 0]


def read_cases(signal: Signal, cases: Sequence[Case]) -> Turn[list[Values]]:
    signal.prepare([case.decision for case in cases])
    return (yield from as_probes(together(signal.read(case.decision) for case in cases)))


def weigh(signal: Signal, choices: Choices, may_stop: bool) -> Turn[Finding]:
    """The signal's finding, on top of the choices' base. The earlier cases fit it, and the later ones judge it."""
    readings: list[Values] = []
    for count, least in _LOOKS.items() if may_stop else ():
        if count < len(choices.cases):
            readings += yield from read_cases(signal, choices.cases[len(readings) : count])
            if _promise(choices.part(0, count)[0], readings) < least:
                return Finding(signal, "dropped", count, note="It showed no promise on the first cases.")
    readings += yield from read_cases(signal, choices.cases[len(readings) :])
    columns, table = _tabulate(choices, readings)
    del readings
    if not columns.width:
        return Finding(signal, "absent", note="The decision carries nothing for it to read.")
    if signal.weight is None:
        return _without_unseen(_judged(signal, choices, columns, table), columns, table)
    return _without_unseen(_assumed(signal, signal.weight, choices, columns, table), columns, table)


def _without_unseen(finding: Finding, columns: Columns, table: np.ndarray) -> Finding:
    """A number that is 0 in every case has no known weight, and must not pass for one that was found to be 0."""
    blank = [name for name, place in columns.places.items() if not table[:, place].any()]
    unseen = [name for name in blank if name in finding.weights and finding.weights[name][0] == 0]
    if not unseen:
        return finding
    weights = {name: weight for name, weight in finding.weights.items() if name not in unseen}
    return replace(finding, weights=weights, note=f"No case shows these, so they have no weight: {'; '.join(unseen)}.")


def fit(signal: Signal, choices: Choices) -> Turn[Finding]:
    """The signal's weights on all the cases, with none held out to judge them."""
    return _fitted(signal, choices, *_tabulate(choices, (yield from read_cases(signal, choices.cases))))


def _tabulate(choices: Choices, readings: Sequence[Values]) -> tuple[Columns, np.ndarray]:
    columns = Columns(readings)
    table = np.empty((len(choices.base), columns.width))
    for values, start, size in zip(readings, choices.starts, choices.sizes, strict=True):
        table[start : start + size] = columns.table(values)
    return columns, table


def _promise(choices: Choices, readings: Sequence[Values]) -> float:
    """In standard errors, how far the signal's best number goes with the real choices."""
    _, table = _tabulate(choices, readings)
    centred = choices.centred(table)
    return max(abs(_standard_score(choices, column)) for column in centred.T)


def _standard_score(choices: Choices, scores: np.ndarray) -> float:
    mean, error = choices.mean(choices.slopes(scores))
    return mean / error if error > 1e-9 else 0.0


def _judged(signal: Signal, choices: Choices, columns: Columns, table: np.ndarray) -> Finding:
    """The second third of the cases judges weights from the first, and the last third those from the other two."""
    count, scores, directions, varies = len(choices.cases), [], [], False
    for start, end in pairwise([count // 3, 2 * count // 3, count]):
        (earlier, fitted_rows), (later, judged_rows) = choices.part(0, start), choices.part(start, end)
        known = table[fitted_rows]
        regression = Regression(earlier, columns, known)
        own = table[judged_rows].clip(known.min(axis=0), known.max(axis=0)) @ regression.weights
        scores.append(own + later.spread_out(earlier.offsets(known @ regression.weights)))
        directions.append(later.centred(own[:, None])[:, 0])
        varies |= regression.varies
    if not varies:
        return Finding(signal, "dropped", count, note="Its numbers do not vary.")
    judges, _ = choices.part(count // 3, count)
    gain, error = judges.mean(judges.gains(np.concatenate(scores)))
    if gain <= 0 or _standard_score(judges, np.concatenate(directions)) < _CONVINCING:
        return Finding(signal, "dropped", count, gain, error, "It did not clearly help on the later cases.")
    return replace(_fitted(signal, choices, columns, table), gain=gain, gain_error=error)


def _fitted(signal: Signal, choices: Choices, columns: Columns, table: np.ndarray) -> Finding:
    regression = Regression(choices, columns, table)
    errors, steps = regression.uncertainty(
        KeyedRandom.of("weights", choices.cases[0].decision.name, choices.chosen.sum())
    )
    bounds = table.min(axis=0), table.max(axis=0)
    draws = regression.weights + np.vstack([np.zeros(columns.width), steps])
    terms = [Term(signal, columns, weights, bounds, choices.offsets(table @ weights)) for weights in draws]
    weights = _by_name(choices, columns, table, draws[0], errors)
    return Finding(signal, "fitted", len(choices.cases), weights=weights, terms=terms)


def _assumed(
    signal: Signal, given: float | Mapping[str, float], choices: Choices, columns: Columns, table: np.ndarray
) -> Finding:
    fitted = Regression(choices, columns, table).weights if columns.width > 1 else np.ones(1)
    weights = assumed_weights(signal, given, columns, fitted)
    term = Term(signal, columns, weights, None, choices.offsets(table @ weights))
    # Only a weight that owes nothing to the cases can be judged on them.
    scores = table @ weights + choices.spread_out(term.offsets)
    gain, error = choices.mean(choices.gains(scores)) if columns.width == 1 else (None, None)
    by_name = _by_name(choices, columns, table, weights, None)
    return Finding(signal, "assumed", len(choices.cases), gain, error, weights=by_name, terms=[term])


def assumed_weights(
    signal: Signal, given: float | Mapping[str, float], columns: Columns, otherwise: np.ndarray
) -> np.ndarray:
    if not isinstance(given, Mapping):
        return given * otherwise
    if unknown := sorted(given.keys() - columns.places.keys()):
        raise InputError(f"{signal.label} has no number {unknown[0]!r} here. Choose from: {', '.join(columns.places)}.")
    weights = otherwise.copy()
    for name, weight in given.items():
        weights[columns.places[name]] = weight
    return weights


def _by_name(
    choices: Choices, columns: Columns, table: np.ndarray, weights: np.ndarray, errors: np.ndarray | None
) -> dict[str, tuple[float, float | None]]:
    found: dict[str, tuple[float, float | None]] = {}
    for name, place in columns.places.items():
        if place.stop - place.start == 1:
            found[name] = float(weights[place.start]), None if errors is None else float(errors[place.start])
        else:
            part = (table[:, place] @ weights[place])[:, None]
            deviations = choices.centred(part)[table[:, place].any(axis=1)]
            found[name] = float(deviations.std()) if len(deviations) else 0.0, None
    return found
