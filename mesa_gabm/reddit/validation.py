"""Setting a simulation beside the real window that it never saw."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from mesa_gabm.reddit import metrics
from mesa_gabm.reddit.coverage import covered_until
from mesa_gabm.reddit.data import Trace
from mesa_gabm.reddit.times import HOUR, as_datetime


def _measure(actions: pd.DataFrame, start: float, end: float) -> dict[str, float | None]:
    return {
        "actions": len(actions),
        "post_share": metrics.post_share(actions),
        "fano_factor": metrics.fano_factor(actions, start, end),
        "mean_depth": metrics.mean_depth(actions),
    }


def validate(
    simulated: pd.DataFrame, trace: Trace, users: Collection[str], start: float, end: float
) -> dict[str, Any]:
    """The same users and hours on both sides. With no real window, the simulated side alone."""
    covered = min(end, covered_until(trace.items))
    has_real = covered > start and trace.items["time"].iloc[-1] >= start
    end = covered if has_real else end
    real = trace.items[trace.items["author"].isin(users) & trace.items["time"].between(start, end, "left")]
    simulated = simulated[simulated["time"] < end]
    ours, theirs = _measure(simulated, start, end), _measure(real, start, end) if has_real else {}
    return {
        "window": {
            "start": as_datetime(start).isoformat(),
            "hours": (end - start) / HOUR,
            "real": bool(has_real),
        },
        "measures": {name: {"simulated": value, "real": theirs.get(name)} for name, value in ours.items()},
        "per_user": metrics.per_user_errors(simulated, real) if has_real else None,
    }
