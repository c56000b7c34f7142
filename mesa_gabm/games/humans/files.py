"""A file or DataFrame of human play, as a table of text."""

import os
from collections import Counter
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mesa_gabm.delimited import read_rows
from mesa_gabm.errors import InputError

HumanData: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def name_of(data: HumanData) -> str:
    return "the DataFrame" if isinstance(data, pd.DataFrame) else Path(data).name


def read_cells(data: HumanData, wanted: set[str]) -> pd.DataFrame:
    """Every cell as stripped text, under lower-case names, and indexed by line.

    Args:
        wanted: Column names by which the header is known from any title above it.
    """
    try:
        if isinstance(data, pd.DataFrame) or Path(data).suffix.lower() == ".parquet":
            table = data if isinstance(data, pd.DataFrame) else pd.read_parquet(data)
            table = table.reset_index(drop=table.index.name is None or table.index.name in table)
            table = table.astype("str").fillna("").set_axis(range(1, len(table) + 1))
        else:
            table = _parse(Path(data), wanted)
    except (OSError, ValueError) as error:
        raise InputError(f"{name_of(data)} cannot be read as Parquet or as CSV in UTF-8: {error}") from error
    table.columns = [str(name).strip().lower() for name in table.columns]
    if twice := [name for name, count in Counter(table.columns).items() if name and count > 1]:
        raise InputError(f"{name_of(data)} has two columns named {twice[0]!r}.")
    table = table.loc[:, table.columns != ""].apply(lambda column: column.str.normalize("NFKC").str.strip())
    return table[(table != "").any(axis="columns")]


def _parse(path: Path, wanted: set[str]) -> pd.DataFrame:
    with path.expanduser().open(encoding="utf-8-sig", newline="") as file:
        header, rows = read_rows(file, lambda name: name.lower() in wanted)
        by_line = dict(rows)
    return pd.DataFrame(list(by_line.values()), list(by_line), header, dtype="str")
