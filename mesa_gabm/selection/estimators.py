"""Two ways to find the b in softmax(beta * logit + b)."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mesa_gabm.errors import InputError
from mesa_gabm.selection.decision import Decision
from mesa_gabm.selection.reading import ProbeReader
from mesa_gabm.selection.sampling import ProbeSample, ProbeSampler
from mesa_gabm.selection.solver import solve_offsets
from mesa_gabm.turns import KeyedRandom, Turn


class Estimator(ABC):
    """Measures a language model's leanings on probe contexts, and gives the offsets that cancel them."""

    @abstractmethod
    def offsets(self, decision: Decision, beta: float, reader: ProbeReader, noise: KeyedRandom) -> Turn[np.ndarray]:
        """An offset for each option: -inf for an impossible one, NaN for one that no probe offered."""


@dataclass(frozen=True)
class CountedPrior(Estimator):
    """The estimator of Lazzaroni, Prattes and Lasser: b = log rate - beta * log prior.

    A choice is sampled on each of `probes` contexts, and prior = (count + 1) / (probes + options).
    """

    probes: int = 10

    def __post_init__(self) -> None:
        if self.probes < 1:
            raise InputError(f"The counted prior needs at least one probe, not {self.probes}.")

    def offsets(self, decision: Decision, beta: float, reader: ProbeReader, noise: KeyedRandom) -> Turn[np.ndarray]:
        contexts = reader.probes.count
        readings = yield from reader.read((decision.calibration, index % contexts) for index in range(self.probes))
        chosen: Counter[str] = Counter()
        offered: Counter[str] = Counter()
        for index, reading in enumerate(readings):
            labels = reading.decision.options
            draw = noise.at("counted prior", decision.name, decision.calibration, index)
            chosen[labels[draw.choose(labels, np.exp(reading.logits))]] += 1
            offered.update(labels)
        prior = [(chosen[label] + 1) / (offered[label] + len(decision.options)) for label in decision.options]
        return _log(decision.target) - beta * np.log(prior)


@dataclass(frozen=True)
class SolvedOffsets(Estimator):
    """Solves b so that the mean probability over the probes equals the rates.

    Attributes:
        tolerance: The standard error, in log-odds, at which probing stops.
        max_probes: The most contexts read for one calibration.
    """

    tolerance: float = 0.1
    max_probes: int = 128

    def __post_init__(self) -> None:
        if not (self.tolerance > 0 and self.max_probes >= 1):
            raise InputError("Solved offsets need a tolerance above 0, and max_probes of at least 1.")

    def sample(self, decision: Decision, reader: ProbeReader) -> Turn[ProbeSample]:
        """The probe logits on which this decision's offsets are solved."""
        return ProbeSampler(reader, self.tolerance, self.max_probes).sample(decision.calibration)

    def offsets(self, decision: Decision, beta: float, reader: ProbeReader, noise: KeyedRandom) -> Turn[np.ndarray]:
        sample = yield from self.sample(decision, reader)
        aim = (decision.options, decision.rates) if sample.rates is None else None
        memory, key = reader.probes.memory, (self, reader.way, decision.calibration, beta, aim)
        if key not in memory:
            memory[key] = _shifts(sample, _rates_for(decision, sample) if sample.rates is None else sample.rates, beta)
        return _log(decision.target) + np.array([memory[key].get(label, np.nan) for label in decision.options])


def _shifts(sample: ProbeSample, rates: np.ndarray, beta: float) -> dict[str, float]:
    """What each label needs on top of its log rate, for the probes to meet their mean rate."""
    target = rates.mean(axis=0)
    possible = target > 0
    logits = np.nan_to_num(beta * sample.logits) + _log(rates)
    labels = [label for label, keep in zip(sample.labels, possible, strict=True) if keep]
    return dict(zip(labels, solve_offsets(logits[:, possible], target[possible]), strict=True))


def corrected(logits: np.ndarray, beta: float, offsets: np.ndarray, target: np.ndarray) -> np.ndarray:
    """softmax(beta * logits + offsets). An option with no offset cannot be corrected, and keeps its rate."""
    known = np.isfinite(offsets)
    probabilities = target.copy()
    if known.any():
        probabilities[known] = softmax((beta * logits + offsets)[known]) * target[known].sum()
    return probabilities


def _rates_for(decision: Decision, sample: ProbeSample) -> np.ndarray:
    """The decision's rates, as those of every probe."""
    if set(sample.labels) != set(decision.options):
        raise InputError(f"Probes for {decision.name!r} need its very options, or else rates of their own.")
    rates = dict(zip(decision.options, decision.target, strict=True))
    return np.tile([rates[label] for label in sample.labels], (len(sample.logits), 1))


def _log(rates: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(rates)
