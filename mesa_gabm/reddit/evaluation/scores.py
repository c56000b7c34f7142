"""Measures of final scores by depth. Scores have long tails, so they are compared by their order of magnitude."""

import math
from functools import partial

import numpy as np
import scipy

from mesa_gabm.reddit.evaluation.windows import Window

LEVELS = {"posts": (0, 0), "depth_1": (1, 1), "depth_2": (2, 2), "deeper": (3, math.inf)}
# The least score of each bin but the first.
_BINS = (1, 2, 3, 5, 10, 30, 100)


def scores_at(level: str, window: Window) -> np.ndarray:
    if "score" not in window.actions:
        return np.empty(0)
    depths, scores = (window.actions[name].to_numpy(float, na_value=np.nan) for name in ("depth", "score"))
    least, most = LEVELS[level]
    return scores[(least <= depths) & (depths <= most) & ~np.isnan(scores)]


def _logs(level: str, window: Window) -> np.ndarray:
    scores = scores_at(level, window)
    return np.sign(scores) * np.log10(1 + np.abs(scores))


def mean_log_score(level: str, window: Window) -> float | None:
    """The mean of log10(1 + |score|), with the score's sign."""
    logs = _logs(level, window)
    return float(logs.mean()) if len(logs) else None


def score_distance(level: str, first: Window, second: Window) -> float | None:
    """The Wasserstein distance between those logarithms."""
    samples = _logs(level, first), _logs(level, second)
    return float(scipy.stats.wasserstein_distance(*samples)) if all(map(len, samples)) else None


def score_counts(level: str, window: Window) -> np.ndarray:
    """Items with a score up to 0, of 1, 2, 3-4, 5-9, 10-29, 30-99, and 100 or more."""
    return np.bincount(np.digitize(scores_at(level, window), _BINS), minlength=len(_BINS) + 1)


SCORE_MEASURES = {f"log_score_{level}": partial(mean_log_score, level) for level in LEVELS}
SCORE_DISTANCES = {f"scores_{level}": partial(score_distance, level) for level in LEVELS}
SCORE_DISTRIBUTIONS = {f"scores_{level}": partial(score_counts, level) for level in LEVELS}
SCORE_OUTCOMES = {*SCORE_MEASURES, *(f"{name}_distance" for name in SCORE_DISTANCES)}
