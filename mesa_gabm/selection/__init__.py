"""Decisions, the selectors that turn them into probabilities, and the estimators behind Bayesian."""

from mesa_gabm.selection.decision import Case, Decision, Probes, Situation
from mesa_gabm.selection.estimators import CountedPrior, Estimator, SolvedOffsets
from mesa_gabm.selection.selectors import (
    ActionSelector,
    Autonomous,
    Bayesian,
    Informed,
    Puppeteered,
    describe,
    make_selector,
)

__all__ = [
    "ActionSelector",
    "Autonomous",
    "Bayesian",
    "Case",
    "CountedPrior",
    "Decision",
    "Estimator",
    "Informed",
    "Probes",
    "Puppeteered",
    "Situation",
    "SolvedOffsets",
    "describe",
    "make_selector",
]
