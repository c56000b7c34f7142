"""Which stretches of time a trace really covers. Silence and missing data must not be confused."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mesa_gabm.reddit.times import DAY, HOUR, WEEK

_SHORTEST_GAP = 12 * HOUR
# A Poisson stream is silent for ten times its 90th percentile once in 10^10 silences.
_GAP_FACTOR = 10


def _streams(items: pd.DataFrame) -> list[np.ndarray]:
    """The times of posts and of comments. They come in separate files, so either can be missing."""
    posts = items["parent_id"].isna()
    return [times.to_numpy() for times in (items["time"][posts], items["time"][~posts]) if len(times)]


def _usual_silence(times: np.ndarray, quantile: float) -> float:
    return float(np.quantile(np.diff(times), quantile, method="lower")) if len(times) > 1 else 0.0


def covered_until(items: pd.DataFrame) -> float:
    """Where posts or comments end. A last day is whole if it ends in no more than a usual silence."""
    ends = []
    for times in _streams(items):
        midnight = math.ceil(times[-1] / DAY) * DAY
        ends.append(midnight if midnight - times[-1] <= _usual_silence(times, 0.99) else times[-1])
    return min(ends)


@dataclass(frozen=True)
class Coverage:
    """The covered stretches, as rows of start and end. Observed time passes only inside them."""

    stretches: np.ndarray

    @classmethod
    def of(cls, items: pd.DataFrame, start: float, end: float) -> "Coverage":
        """The time from `start` to `end`, less any silence of posts or comments too long to be real."""
        gaps = []
        for times in _streams(items):
            # Between active hours, or a small community's bursts would make its quiet days look like gaps.
            longest = max(_SHORTEST_GAP, _GAP_FACTOR * _usual_silence(np.unique(times // HOUR) * HOUR, 0.9))
            edges = np.concatenate([[start], times, [end]])
            silences = np.diff(edges)
            long, short = silences > longest, silences < WEEK
            # A silence that comes back most weeks is the community's rhythm, as where people meet on game days.
            if (long & short).sum() >= max(3, silences[short].sum() / WEEK / 2):
                long &= ~short
            gaps += [(edges[index], edges[index + 1]) for index in np.flatnonzero(long)]
        stretches = []
        for gap_start, gap_end in [*sorted(gaps), (end, end)]:
            if gap_start > start:
                stretches.append((start, gap_start))
            start = max(start, gap_end)
        return cls(np.array(stretches).reshape(-1, 2))

    @property
    def duration(self) -> float:
        return float(np.diff(self.stretches).sum())

    def holds(self, starts: np.ndarray, length: np.ndarray | float = 0) -> np.ndarray:
        """Whether each time, and `length` seconds after it, lie in one stretch."""
        index = np.searchsorted(self.stretches[:, 0], starts, side="right") - 1
        return (index >= 0) & (starts + length <= np.append(self.stretches[:, 1], -np.inf)[index])

    def after(self, observed: float) -> float:
        """The time at which so many seconds have been observed."""
        passed = np.concatenate([[0], np.diff(self.stretches)[:, 0].cumsum()])
        index = int(np.clip(np.searchsorted(passed, observed) - 1, 0, len(self.stretches) - 1))
        return float(self.stretches[index, 0] + observed - passed[index])


def unbroken_until(items: pd.DataFrame, start: float) -> float:
    """How far from `start` the data runs on without a gap."""
    times = items["time"]
    end = covered_until(items) if times.iloc[-1] >= start else start
    stretches = Coverage.of(items, times.iloc[0], max(end, times.iloc[-1])).stretches
    return min(end, max((float(last) for first, last in stretches if first <= start), default=start))
