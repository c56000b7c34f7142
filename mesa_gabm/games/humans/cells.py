"""What the text in a cell stands for."""

from collections.abc import Mapping
from typing import Any, get_args, get_origin

import pandas as pd

from mesa_gabm.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-"}
YES = ("true", "yes", "c", "cooperate", "cooperated", "cooperation", "accept", "accepted")
NO = ("false", "no", "d", "defect", "defected", "defection", "reject", "rejected")
WORDS = dict.fromkeys(YES, "1") | dict.fromkeys(NO, "0")


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.isna() | cells.str.lower().isin(MISSING)


def numbers_in(cells: pd.Series, words: Mapping[str, str] | None = None) -> pd.Series:
    text = cells.str.lower().replace(words or {})
    if (grouped := text.str.fullmatch(r"[1-9]\d{0,2},\d{3}")).any():
        raise InputError(f"line {text[grouped].index[0]}: {text[grouped].iloc[0]!r} could be a fraction or a thousand.")
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    if (bad := numbers.isna() & ~is_missing(text)).any():
        raise InputError(f"line {cells[bad].index[0]}: {cells[bad].iloc[0]!r} in {cells.name} is not a number.")
    return numbers


def spelt_alike(cells: pd.Series, annotation: Any) -> pd.Series:
    """The values of a parameter of that type with one spelling for each, so that 0.3 and 0,30 are one treatment."""
    given = cells.mask(is_missing(cells), "")
    if any((get_origin(kind) or kind) in (str, tuple) for kind in (annotation, *get_args(annotation))):
        return given
    text = given.str.lower()
    numbers = numbers_in(text, WORDS)
    # Stata keeps seven digits.
    rounded = numbers.map({number: f"{number:.7g}" for number in numbers.dropna().unique()}).fillna("")
    return text.str.replace(",", ".").groupby(rounded.to_numpy()).transform("first")
