"""Solving for the offsets that give a wanted mean probability."""

import math

import numpy as np

_TOLERANCE = 1e-9
_MAX_STEPS = 200


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    # On arrays this small, scipy's checks would take most of the time.
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def solve_offsets(logits: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The b for which softmax(logits + b), averaged over rows, equals `target`.

    It minimises the convex mean(logsumexp(logits + b)) - target . b.

    Args:
        logits: A row for each context and a column for each option, -inf where it is unavailable.
        target: The mean over rows of positive rates for the available options, so a solution exists.
    """
    centres = np.nanmean(np.where(np.isfinite(logits), logits, np.nan), axis=0)
    centred = logits - centres
    # Far-flung logits leave the objective flat, so approach them from a milder problem.
    halvings = math.ceil(math.log2(max(np.abs(centred[np.isfinite(centred)]).max() / 4, 1)))
    offsets = np.zeros(len(target))
    for remaining in range(halvings, -1, -1):
        offsets = _descend(centred / 2**remaining, target, 2 * offsets)
    error = np.abs(np.exp(_log_softmax(centred + offsets)).mean(axis=0) - target).max()
    if not error < 1e-6:
        raise FloatingPointError(f"The offsets miss their target by {error:.2g}.")
    return offsets - centres


def _descend(logits: np.ndarray, target: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    def objective(candidate: np.ndarray) -> float:
        return np.logaddexp.reduce(logits + candidate, axis=1).mean() - target @ candidate

    for _ in range(_MAX_STEPS):
        # Rescaling in log space gets tiny rates right, and Newton's step then converges fast.
        shortfall = np.log(target * len(logits)) - np.logaddexp.reduce(_log_softmax(logits + offsets), axis=0)
        if np.abs(shortfall).max() < _TOLERANCE:
            break
        offsets = offsets + shortfall
        probabilities = np.exp(_log_softmax(logits + offsets))
        mean = probabilities.mean(axis=0)
        hessian = np.diag(mean + 1e-10 * target) - probabilities.T @ probabilities / len(logits)
        step = np.linalg.solve(hessian, target - mean)
        step /= max(np.abs(step).max() / 8, 1)
        current = objective(offsets)
        trials = (offsets + step / 2**halved for halved in range(12))
        offsets = next((trial for trial in trials if objective(trial) <= current + 1e-14), offsets)
    return offsets
