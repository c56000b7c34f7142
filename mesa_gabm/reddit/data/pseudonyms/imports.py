"""Keeping apart the data whose pseudonyms were given at different times."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pyarrow import ArrowException
from pyarrow.parquet import read_schema

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.tables import METADATA


def require_one_import(sources: Sequence[Path | pd.DataFrame]) -> None:
    """Beside other data, each person of an imported file would count as two."""
    marks = list(map(_import_of, sources))
    if len(set(marks)) > 1:
        source = next(source for source, mark in zip(sources, marks, strict=True) if mark)
        raise InputError(
            f"{source if isinstance(source, Path) else 'An imported table'} has pseudonyms of its own, so its people "
            "cannot be matched with those of the other data. Give it alone, or import the original files together."
        )


def _import_of(source: Path | pd.DataFrame) -> str | None:
    if isinstance(source, pd.DataFrame):
        attributes = source.attrs
    else:
        try:
            attributes = json.loads((read_schema(source).metadata or {}).get(b"PANDAS_ATTRS", "{}"))
        except (ArrowException, OSError):
            return None
    return attributes.get(METADATA, {}).get("pseudonyms_of")
