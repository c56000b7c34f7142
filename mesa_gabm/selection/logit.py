"""The conditional logit: probabilities = softmax(base + numbers * weights), over each choice's options."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from mesa_gabm.selection.decision import Case
from mesa_gabm.selection.solver import solve_offsets

# The offsets of all decisions together, for a calibration that has too few cases of its own.
POOLED = ("all calibrations",)
_FEWEST_OF_A_CALIBRATION = 100
_MOST_CALIBRATIONS = 32
_FEWEST_CLUSTERS = 20

Offsets = dict[Hashable, dict[str, float]]


@dataclass(frozen=True)
class Choices:
    """Real choices, with a row for each option of each. `base` holds the log-probabilities so far."""

    cases: Sequence[Case]
    base: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(case.decision.options) for case in self.cases])

    @cached_property
    def starts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def chosen(self) -> np.ndarray:
        return self.starts + [case.chosen for case in self.cases]

    @cached_property
    def weights(self) -> np.ndarray:
        weights = np.array([case.weight for case in self.cases])
        return weights / weights.mean()

    @cached_property
    def labels(self) -> tuple[np.ndarray, list[str]]:
        """Each row's number in the list of labels, and that list."""
        codes, names = pd.factorize(np.array([one for case in self.cases for one in case.decision.options], object))
        return codes, list(names)

    def part(self, start: int, end: int) -> tuple["Choices", slice]:
        """Those cases, and their rows."""
        rows = slice(self.starts[start], self.starts[end - 1] + self.sizes[end - 1])
        return Choices(self.cases[start:end], self.base[rows]), rows

    def log_probabilities(self, scores: np.ndarray | float) -> np.ndarray:
        logits = self.base + scores
        logits -= np.maximum.reduceat(logits, self.starts).repeat(self.sizes)
        return logits - np.log(self.totals(np.exp(logits))).repeat(self.sizes)

    def totals(self, rows: np.ndarray) -> np.ndarray:
        return np.add.reduceat(rows, self.starts)

    def gains(self, scores: np.ndarray) -> np.ndarray:
        """By how many nats the scores lower each case's log loss."""
        return self.log_probabilities(scores)[self.chosen] - self.log_probabilities(0)[self.chosen]

    def slopes(self, scores: np.ndarray) -> np.ndarray:
        """How far each real choice's score lies above the one to expect if the scores said nothing."""
        return scores[self.chosen] - self.totals(np.exp(self.log_probabilities(0)) * scores)

    def mean(self, values: np.ndarray) -> tuple[float, float]:
        """The weighted mean over cases, and its standard error: by user or by case, whichever is larger."""
        mean = float(self.weights @ values / len(values))
        errors = self.weights * (values - mean) / len(values)
        return mean, float(max(np.linalg.norm(errors), np.linalg.norm(self.by_user(errors))))

    def by_user(self, values: np.ndarray) -> np.ndarray:
        """Sums over each user's cases, unless the users are too few to show their spread."""
        users, names = pd.factorize(pd.Series([case.user for case in self.cases]), use_na_sentinel=False)
        return pd.DataFrame(values).groupby(users).sum().to_numpy() if len(names) >= _FEWEST_CLUSTERS else values

    def centred(self, numbers: np.ndarray) -> np.ndarray:
        """The numbers less their label's mean. What sets labels apart on average is in the rates already."""
        codes, names = self.labels
        probabilities = np.exp(self.log_probabilities(0))
        information = self.weights.repeat(self.sizes) * probabilities * (1 - probabilities) + 1e-12
        sums = [np.bincount(codes, information * column, len(names)) for column in numbers.T]
        means = (np.column_stack(sums) / np.bincount(codes, information)[:, None])[codes]
        return np.subtract(numbers, means, out=means)

    def offsets(self, scores: np.ndarray) -> Offsets:
        """By calibration and label, what keeps the mean probability where it was without the scores."""
        codes, names = self.labels
        before, case_of = self.log_probabilities(0), np.arange(len(self.cases)).repeat(self.sizes)
        rates, logits = np.full((2, len(self.cases), len(names)), -np.inf)
        rates[case_of, codes], logits[case_of, codes] = before, before + scores
        found: Offsets = {}
        for calibration, members in self._calibrations.items():
            target = np.average(np.exp(rates[members]), axis=0, weights=self.weights[members])
            solved = solve_offsets(logits[members][:, target > 0], target[target > 0], self.weights[members])
            solved -= solved @ target[target > 0]
            found[calibration] = dict(zip(np.array(names)[target > 0].tolist(), solved.tolist(), strict=True))
        return found

    def spread_out(self, offsets: Offsets) -> np.ndarray:
        """The offsets, a row an option."""
        codes, names = self.labels
        by_name = {name: np.array([own.get(label, 0.0) for label in names]) for name, own in offsets.items()}
        kinds, calibrations = self._calibration_of
        return np.array([by_name.get(name, by_name[POOLED]) for name in calibrations])[kinds.repeat(self.sizes), codes]

    @cached_property
    def _calibration_of(self) -> tuple[np.ndarray, list[Hashable]]:
        """Each case's number in the list of calibrations, and that list."""
        numbers: dict[Hashable, int] = {}
        kinds = [numbers.setdefault(case.decision.calibration, len(numbers)) for case in self.cases]
        return np.array(kinds), list(numbers)

    @cached_property
    def _calibrations(self) -> dict[Hashable, np.ndarray]:
        kinds, names = self._calibration_of
        apart = enumerate(names if 1 < len(names) <= _MOST_CALIBRATIONS else ())
        members = {name: np.flatnonzero(kinds == kind) for kind, name in apart}
        large = {name: own for name, own in members.items() if len(own) >= _FEWEST_OF_A_CALIBRATION}
        return {POOLED: np.arange(len(self.cases)), **large}


@dataclass(frozen=True)
class Likelihood:
    """The penalised log loss of weights for these numbers, with its derivatives."""

    choices: Choices
    numbers: np.ndarray
    offsets: np.ndarray
    penalties: np.ndarray

    def best(self, start: np.ndarray) -> np.ndarray:
        return minimize(self._loss, start, jac=True, hess=self.hessian, method="trust-exact", tol=1e-3).x

    def covariance(self, weights: np.ndarray) -> np.ndarray:
        """The sandwich estimate, which allows for one user's decisions being alike."""
        bread = np.linalg.inv(self.hessian(weights))
        residuals = self.numbers[self.choices.chosen] - self._expected(self._probabilities(weights))
        sums = self.choices.by_user(self.choices.weights[:, None] * residuals)
        return bread @ (sums.T @ sums + np.diag(self.penalties)) @ bread

    def hessian(self, weights: np.ndarray) -> np.ndarray:
        counts, probabilities = self.choices.weights, self._probabilities(weights)
        rows = self.numbers * np.sqrt(counts.repeat(self.choices.sizes) * probabilities)[:, None]
        means = self._expected(probabilities) * np.sqrt(counts)[:, None]
        return rows.T @ rows - means.T @ means + np.diag(self.penalties)

    def _loss(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        choices = self.choices
        logs = choices.log_probabilities(self.offsets + self.numbers @ weights)
        errors = np.exp(logs) * choices.weights.repeat(choices.sizes)
        errors[choices.chosen] -= choices.weights
        loss = self.penalties @ weights**2 / 2 - choices.weights @ logs[choices.chosen]
        return loss, errors @ self.numbers + self.penalties * weights

    def _probabilities(self, weights: np.ndarray) -> np.ndarray:
        return np.exp(self.choices.log_probabilities(self.offsets + self.numbers @ weights))

    def _expected(self, probabilities: np.ndarray) -> np.ndarray:
        return self.choices.totals(self.numbers * probabilities[:, None])
