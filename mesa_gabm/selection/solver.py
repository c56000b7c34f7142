"""Solving for the offsets that give a wanted mean probability."""

import math

import numpy as np

_TOLERANCE = 1e-9
_MAX_STEPS = 200


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    # On arrays this small, scipy's checks would take most of the time.
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def solve_offsets(logits: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The b for which softmax(logits + b), averaged over rows, equals `target`.

    It minimises the convex mean(logsumexp(logits + b)) - target . b.

    Args:
        logits: A row for each context and a column for each option, -inf where it is unavailable.
        target: The mean over rows of positive rates for the available options, so a solution exists.
        weights: How much each row counts in the means. Default: all alike.
    """
    shares = np.full(len(logits), 1 / len(logits)) if weights is None else weights / weights.sum()
    centres = np.nanmean(np.where(np.isfinite(logits), logits, np.nan), axis=0)
    centred = logits - centres
    # Far-flung logits leave the objective flat, so approach them from a milder problem.
    halvings = math.ceil(math.log2(max(np.abs(centred[np.isfinite(centred)]).max() / 4, 1)))
    offsets = np.zeros(len(target))
    for remaining in range(halvings, -1, -1):
        offsets = _descend(centred / 2**remaining, target, shares, 2 * offsets)
    error = np.abs(shares @ np.exp(_log_softmax(centred + offsets)) - target).max()
    if not error < 1e-6:
        raise FloatingPointError(f"The offsets miss their target by {error:.2g}.")
    return offsets - centres


def _descend(logits: np.ndarray, target: np.ndarray, shares: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    def normalised(candidate: np.ndarray) -> tuple[np.ndarray, float]:
        """The log-probabilities and the objective, which share their dearest part."""
        shifted = logits + candidate
        totals = np.logaddexp.reduce(shifted, axis=1)
        return shifted - totals[:, None], shares @ totals - target @ candidate

    log_shares, (logs, _) = np.log(shares)[:, None], normalised(offsets)
    for _ in range(_MAX_STEPS):
        # Rescaling in log space gets tiny rates right, and Newton's step then converges fast.
        shortfall = np.log(target) - np.logaddexp.reduce(logs + log_shares, axis=0)
        if np.abs(shortfall).max() < _TOLERANCE:
            break
        offsets = offsets + shortfall
        logs, current = normalised(offsets)
        probabilities = np.exp(logs)
        mean = shares @ probabilities
        hessian = np.diag(mean + 1e-10 * target) - probabilities.T * shares @ probabilities
        step = np.linalg.solve(hessian, target - mean)
        step /= max(np.abs(step).max() / 8, 1)
        for trial in (offsets + step / 2**halved for halved in range(12)):
            trial_logs, objective = normalised(trial)
            if objective <= current + 1e-14:
                offsets, logs = trial, trial_logs
                break
    return offsets
