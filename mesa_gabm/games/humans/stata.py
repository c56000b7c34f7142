"""Stata's files, in which a number may have a label."""

import io
import re

import pandas as pd

from mesa_gabm.games.humans.cells import WORDS
from mesa_gabm.games.humans.columns import Columns


def read_stata(content: bytes, columns: Columns) -> pd.DataFrame:
    table = pd.read_stata(io.BytesIO(content), convert_dates=False, convert_categoricals=False)
    for name in filter(columns.knows, table.select_dtypes("number")):
        table[name] = _meant(table[name], _labels(content, name, table[name]), columns.roles)
    return table


def _labels(content: bytes, name: str, codes: pd.Series) -> dict[float, str]:
    """Pandas tells which labels are a column's only by applying them."""
    try:
        labelled = pd.read_stata(io.BytesIO(content), convert_dates=False, columns=[name])[name]
    except ValueError:  # It refuses a label that two numbers share.
        return {}
    return {code: label.strip().lower() for code, label in zip(codes, labelled, strict=True) if isinstance(label, str)}


def _meant(codes: pd.Series, labels: dict[float, str], roles: tuple[str, ...]) -> pd.Series:
    """The labels where they are answers, roles or amounts, since 1 may stand for defect. Otherwise the numbers."""
    # Negative numbers are missing answers, and `numlabel` puts each number before its label.
    labels = {code: re.sub(r"^\d+\. ", "", label) for code, label in labels.items() if code >= 0}
    named = any(label in WORDS or label in roles for label in labels.values())
    amounts = labels and all(re.fullmatch(r"\d*[.,]?\d+", label) for label in labels.values())
    return codes.map(labels).fillna(codes.astype("str")) if named or amounts else codes
