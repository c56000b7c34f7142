"""Evidence of agency: does reading the context predict what real people did?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.calibration.bench import Bench, Progress
from mesa_gabm.calibration.cases import Scored, replay
from mesa_gabm.calibration.scoring import brier_scores, case_table, estimate, information, log_losses
from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.selection import Case, Probes, Rewording
from mesa_gabm.turns import Turn, together

BETAS = (0.0, 0.125, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0, 8.0)
_CONTEXTS_SHOWN = 3


@dataclass(frozen=True)
class BetaChoice:
    """The chosen `beta`, and the validation log loss of each candidate."""

    beta: float
    log_loss: dict[float, float]


@dataclass(frozen=True)
class AgencyTest:
    """The outcome of `agency_test`.

    Attributes:
        choice: The one beta for all decisions together, for a simulation with the paper's selector.
        findings: For each name of decision, the JSON values that docs/reference/metrics.md describes.
        cases: A row for each test case, in their order, with each selector's probability of the real choice.
    """

    choice: BetaChoice
    findings: dict[str, dict[str, Any]]
    cases: pd.DataFrame


@dataclass(frozen=True)
class _Trial:
    case: Case
    real: Scored
    control: np.ndarray
    informed: np.ndarray
    reworded: dict[str, Scored]


def choose_beta(model: GenerativeModel, cases: Sequence[Case], progress: Progress | None = None) -> BetaChoice:
    """The beta with the least log loss on these cases, or 0 if that gains under one standard error."""
    return _choose(cases, _replay_all(Bench(model, progress), cases))


def _replay_all(bench: Bench, cases: Sequence[Case]) -> list[Scored]:
    if not cases:
        raise InputError("There are no validation cases to choose beta on.")
    replays = (replay(bench, case.decision, bench.model.probes(case.decision.name), BETAS) for case in cases)
    return bench.run("Choosing beta", together(replays))


def _choose(cases: Sequence[Case], replays: Sequence[Scored]) -> BetaChoice:
    losses = {beta: log_losses(cases, [own.bayesian(beta) for own in replays]) for beta in BETAS}
    means = {beta: float(np.average(own, weights=[case.weight for case in cases])) for beta, own in losses.items()}
    best = min(BETAS, key=means.__getitem__)
    error = estimate(cases, losses[0] - losses[best])["standard_error"]
    return BetaChoice(best if error is not None and means[0] - means[best] > error else 0.0, means)


def agency_test(
    model: GenerativeModel,
    validation: Sequence[Case],
    test: Sequence[Case],
    rewordings: Sequence[Rewording] = (),
    progress: Progress | None = None,
) -> AgencyTest:
    """Choose beta on the validation cases, and score every selector on the test cases."""
    bench = Bench(model, progress)
    names = list(dict.fromkeys(case.decision.name for case in test))
    if (
        not test
        or any(case.control is None for case in test)
        or set(names) - {case.decision.name for case in validation}
    ):
        raise InputError("The agency test needs test cases with controls, and validation cases of each decision.")
    replays = _replay_all(bench, validation)
    choices = {}
    for name in names:
        own = [index for index, case in enumerate(validation) if case.decision.name == name]
        choices[name] = _choose([validation[index] for index in own], [replays[index] for index in own])
    probes = {name: {way.name: way.probes(model.probes(name)) for way in rewordings} for name in names}
    trials = bench.run(
        "Real decisions",
        together(
            _try(bench, case, choices[case.decision.name].beta, rewordings, probes[case.decision.name]) for case in test
        ),
    )
    findings, tables = {}, []
    for name in names:
        places = [place for place, case in enumerate(test) if case.decision.name == name]
        group = [trials[place] for place in places]
        predictions = _predictions(group, bench.beta, choices[name].beta)
        findings[name] = _findings(group, predictions, bench.beta, choices[name])
        tables.append(_table([trial.case for trial in group], predictions).set_axis(places))
    return AgencyTest(_choose(validation, replays), findings, pd.concat(tables).sort_index())


def _try(
    bench: Bench, case: Case, best: float, rewordings: Sequence[Rewording], probes: dict[str, Probes]
) -> Turn[_Trial]:
    decision, beta = case.decision, bench.beta
    turns: list[Turn[Any]] = [
        replay(bench, decision, bench.model.probes(decision.name), [beta, best]),
        bench.logits(replace(decision, prompt=case.control or "")),
        bench.informed(decision),
        *(replay(bench, rewording(decision), probes[rewording.name], [beta]) for rewording in rewordings),
    ]
    real, control, informed, *reworded = yield from together(turns)
    return _Trial(case, real, control, informed, dict(zip(probes, reworded, strict=True)))


def _predictions(trials: Sequence[_Trial], beta: float, best: float) -> dict[str, list[np.ndarray]]:
    return {
        "puppeteered": [trial.case.decision.target for trial in trials],
        "autonomous": [np.exp(trial.real.logits) for trial in trials],
        "informed": [trial.informed for trial in trials],
        "bayesian": [trial.real.bayesian(beta) for trial in trials],
        "bayesian_shuffled": [trial.real.bayesian(beta, trial.control) for trial in trials],
        "best": [trial.real.bayesian(best) for trial in trials],
        "best_shuffled": [trial.real.bayesian(best, trial.control) for trial in trials],
    }


def _findings(
    trials: Sequence[_Trial], predictions: dict[str, list[np.ndarray]], beta: float, choice: BetaChoice
) -> dict[str, Any]:
    cases = [trial.case for trial in trials]
    losses = {selector: log_losses(cases, own) for selector, own in predictions.items()}
    gains = {
        selector: {
            "over_puppeteered": estimate(cases, losses["puppeteered"] - losses[selector]),
            "over_shuffled": estimate(cases, losses[f"{selector}_shuffled"] - losses[selector]),
        }
        for selector in ("bayesian", "best")
    }
    bits = information(cases, predictions["bayesian"])
    return {
        "cases": len(cases),
        "users": len({case.user for case in cases}),
        "best_beta": choice.beta,
        "validation_log_loss": {f"{beta:g}": loss for beta, loss in choice.log_loss.items()},
        "agency": all((gain["low"] or 0) > 0 for gain in gains["best"].values()),
        "log_loss": {selector: estimate(cases, own) for selector, own in losses.items()},
        "brier": {selector: estimate(cases, brier_scores(cases, own)) for selector, own in predictions.items()},
        "gains": gains,
        "mutual_information_bits": estimate(cases, bits),
        "most_moved": [
            _moved(cases[index], predictions["bayesian"][index]) for index in np.argsort(-bits)[:_CONTEXTS_SHOWN]
        ],
        "robustness": {name: _robustness(trials, name, beta) for name in trials[0].reworded},
    }


def _moved(case: Case, prediction: np.ndarray) -> dict[str, Any]:
    decision = case.decision
    return {
        "prompt": decision.prompt,
        "options": list(decision.options),
        "target": decision.target.tolist(),
        "probabilities": prediction.tolist(),
        "choice": case.choice,
    }


def _robustness(trials: Sequence[_Trial], rewording: str, beta: float) -> dict[str, Any]:
    """How much probability moves when the question is put another way and calibrated afresh."""
    cases, pairs = ([trial.case for trial in trials], [(trial.real, trial.reworded[rewording]) for trial in trials])

    def moved(changes: list[np.ndarray]) -> float | None:
        return estimate(cases, np.array([np.abs(change).sum() / 2 for change in changes]))["mean"]

    return {
        "autonomous_shift": moved([np.exp(one.logits) - np.exp(other.logits) for one, other in pairs]),
        "bayesian_shift": moved([one.bayesian(beta) - other.bayesian(beta) for one, other in pairs]),
        "context_shift": moved([one.bayesian(beta) - one.decision.target for one, _ in pairs]),
        "log_loss": estimate(cases, log_losses(cases, [other.bayesian(beta) for _, other in pairs])),
    }


def _table(cases: Sequence[Case], predictions: dict[str, list[np.ndarray]]) -> pd.DataFrame:
    # In tables of cases, `bayesian` is the selector with its fitted signals.
    given = {name.replace("bayesian", "opinion"): np.exp(-log_losses(cases, own)) for name, own in predictions.items()}
    return case_table(cases).assign(prompt=[case.decision.prompt for case in cases], **given)
