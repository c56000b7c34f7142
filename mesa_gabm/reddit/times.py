"""Time, which inside the simulation is Unix seconds."""

from datetime import UTC, datetime

import pandas as pd

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
TICK = 5 * MINUTE


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def as_timestamps(seconds: pd.Series) -> pd.Series:
    return pd.to_datetime((seconds * 1e6).round().astype("Int64"), unit="us", utc=True).dt.as_unit("us")


def as_text(seconds: float) -> str:
    return f"{as_datetime(seconds):%Y-%m-%d %H:%M} UTC"
