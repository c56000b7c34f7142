"""Community time, which runs fast in busy hours, slowly at night, and not at all through gaps in the data."""

from collections.abc import Sequence

import numpy as np

from mesa_gabm.reddit.times import DAY, HOUR, TICK, WEEK
from mesa_gabm.reddit.training.coverage import Coverage

_HOUR_MARKS = np.arange(7 * 24 + 1) * HOUR
# Each hour of the day starts from this many visits at the average pace, and each weekday from one such day.
_PSEUDO_VISITS = 5


class Clock:
    """Its pace is a factor for the hour times a factor for the weekday, and averages 1 over a week."""

    def __init__(self, coverage: Coverage, times: Sequence[float], start: float) -> None:
        self._coverage = coverage
        stretches = coverage.stretches.clip(min=start)
        ticks = np.concatenate([np.arange(first, last, TICK) for first, last in stretches])
        observed, visits = (
            np.bincount((np.asarray(moments) % WEEK // HOUR).astype(int), minlength=7 * 24).reshape(7, 24)
            for moments in (ticks, times)
        )
        expected = observed * visits.sum() / observed.sum()
        by_hour = (visits.sum(axis=0) + _PSEUDO_VISITS) / (expected.sum(axis=0) + _PSEUDO_VISITS)
        day = visits.sum() / (observed.sum() * TICK / DAY) + _PSEUDO_VISITS
        by_weekday = (visits.sum(axis=1) + day) / (expected @ by_hour + day)
        pace = np.outer(by_weekday, by_hour).ravel()
        self._readings = np.concatenate([[0], pace.cumsum()]) * WEEK / pace.sum()

    def observed(self, times: np.ndarray) -> np.ndarray:
        """The community time that the data has covered by each of these times."""
        edges = self._reading(self._coverage.stretches)
        passed = np.concatenate([[0], np.diff(edges)[:, 0].cumsum()])
        return np.interp(self._reading(times), edges.ravel(), passed.repeat(2)[1:-1])

    def between(self, earlier: float, later: float) -> float:
        return float(self._reading(later) - self._reading(earlier))

    def pace(self, time: float, span: float) -> float:
        """How busy the community is in the span from that time on, where 1 is its average."""
        return self.between(time, time + span) / span

    def later(self, time: float, span: float) -> float:
        """The time at which `span` of community time will have passed."""
        weeks, rest = divmod(float(self._reading(time)) + span, WEEK)
        return max(time, weeks * WEEK + float(np.interp(rest, self._readings, _HOUR_MARKS)))

    def _reading(self, times: np.ndarray | float) -> np.ndarray:
        return times // WEEK * WEEK + np.interp(times % WEEK, _HOUR_MARKS, self._readings)
