"""How many seeds an effect needs."""

import math
from collections.abc import Mapping
from numbers import Real

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.selection.terms import DRAWS
from mesa_gabm.studies.inference.intervals import MOST_SEEDS, seeds_for, tells_draws_from_chance

Precision = float | Mapping[str, float]
OUT_OF_REACH = "The uncertainty of the fitted weights puts it out of reach. More real data would help, and seeds not."
TOO_SOON = f"Run {2 * DRAWS} seeds first, to tell the uncertainty of the fitted weights from chance."
_NO_SPREAD = "There is no spread between seeds to go by."
_TOO_MANY = f"It takes more than {MOST_SEEDS:,} seeds."


def checked(precision: Precision) -> Precision:
    for one in precision.values() if isinstance(precision, Mapping) else [precision]:
        if isinstance(one, bool) or not isinstance(one, Real) or not 0 < float(one) < math.inf:
            raise InputError(f"A precision is half the width of an interval, so it is a number above 0, not {one!r}")
    return precision


def seeds_needed(differences: pd.Series, fitted: bool, precision: float) -> tuple[int | None, str]:
    """From an effect's differences by seed: the seeds that it needs in all, or else why there is no such number."""
    if differences.nunique() < 2:
        return None, _NO_SPREAD
    if fitted and not tells_draws_from_chance(differences.index):
        return None, TOO_SOON
    if count := seeds_for(differences, fitted, precision):
        return count, ""
    return None, OUT_OF_REACH if fitted and seeds_for(differences, False, precision) else _TOO_MANY
