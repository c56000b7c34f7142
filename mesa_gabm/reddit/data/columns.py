"""Between a table's columns and plain values, without holding a large column twice."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")
_BATCH = 2**14
# Such a column holds Python's own strings, so whatever takes them from it needs no copy of them.
SHARED_TEXT = pd.StringDtype("python", na_value=np.nan)


def batches(values: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, _BATCH)):
        yield batch


def cells(column: pd.Series, missing: object = None) -> Iterator[Any]:
    parts = (column.iloc[start : start + _BATCH] for start in range(0, len(column), _BATCH))
    return chain.from_iterable(part.to_numpy(object, na_value=missing).tolist() for part in parts)


def shared_cells(column: pd.Series) -> list[Any]:
    """Equal cells are one object, and missing ones are None."""
    codes, values = column.factorize()
    return np.append(values.to_numpy(object), [None])[codes].tolist()
