"""Decisions, the selectors that turn them into probabilities, and the estimators behind Bayesian."""

from mesa_gabm.selection.decision import Case, Decision, Probes
from mesa_gabm.selection.estimators import CountedPrior, Estimator, SolvedOffsets
from mesa_gabm.selection.rewording import Rewording
from mesa_gabm.selection.selectors import (
    ActionSelector,
    Autonomous,
    Bayesian,
    Informed,
    Puppeteered,
    Situation,
    describe,
    make_selector,
)
from mesa_gabm.selection.signals import Features, Meaning, Opinion, Question, Signal

__all__ = [
    "ActionSelector",
    "Autonomous",
    "Bayesian",
    "Case",
    "CountedPrior",
    "Decision",
    "Estimator",
    "Features",
    "Informed",
    "Meaning",
    "Opinion",
    "Probes",
    "Puppeteered",
    "Question",
    "Rewording",
    "Signal",
    "Situation",
    "SolvedOffsets",
    "describe",
    "make_selector",
]
