"""Real decisions, and what each selector would have made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mesa_gabm.calibration.bench import Bench
from mesa_gabm.selection import Decision, Probes
from mesa_gabm.selection.estimators import corrected
from mesa_gabm.turns import Turn, together


@dataclass(frozen=True)
class Scored:
    """The language model's logits on a decision, and the offsets for it at each beta."""

    decision: Decision
    logits: np.ndarray
    offsets: dict[float, np.ndarray]

    def bayesian(self, beta: float, logits: np.ndarray | None = None) -> np.ndarray:
        target = self.decision.target
        return (
            corrected(self.logits if logits is None else logits, beta, self.offsets[beta], target) if beta else target
        )


def replay(bench: Bench, decision: Decision, probes: Probes, betas: Sequence[float]) -> Turn[Scored]:
    estimator, reader = bench.selector.estimator_in_use, bench.reader(probes)

    def fit() -> Turn[dict[float, np.ndarray]]:
        offsets = {}
        for beta in filter(None, betas):
            offsets[beta] = yield from estimator.offsets(decision, beta, reader, bench.model.noise)
        return offsets

    turns: list[Turn[Any]] = [bench.logits(decision), fit()]
    logits, offsets = yield from together(turns)
    return Scored(decision, logits, offsets)
