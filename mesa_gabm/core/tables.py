"""From pandas, where a missing value is NaN, to plain values, where it is None."""

from typing import Any

import pandas as pd


def number_or_none(value: Any) -> float | None:
    return None if pd.isna(value) else float(value)


def with_nones(table: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    return table.astype(object).where(table.notna(), None)


def rows_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    return with_nones(table).to_dict("records")
