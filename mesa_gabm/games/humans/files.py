"""A file or DataFrame of human play, as a table of text."""

import csv
import io
import os
from collections import Counter
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mesa_gabm.errors import InputError

HumanData: TypeAlias = pd.DataFrame | str | os.PathLike[str]
_DELIMITERS = ",;\t"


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
            table = _parse(Path(data).expanduser().read_text(encoding="utf-8-sig"), wanted)
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"{name_of(data)} cannot be read as Parquet or as CSV in UTF-8: {error}") from error
    table.columns = [str(name).strip().lower() for name in table.columns]
    if twice := [name for name, count in Counter(table.columns).items() if name and count > 1]:
        raise InputError(f"{name_of(data)} has two columns named {twice[0]!r}.")
    table = table.loc[:, table.columns != ""].apply(lambda column: column.str.normalize("NFKC").str.strip())
    return table[(table != "").any(axis="columns")]


def _parse(text: str, wanted: set[str]) -> pd.DataFrame:
    def fit(line: str, delimiter: str) -> tuple[int, int]:
        cells = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter), [])]
        return len(wanted.intersection(cells)), sum(map(bool, cells))

    lines = text.split("\n")
    starts = [(number, delimiter) for number in range(min(len(lines), 20)) for delimiter in _DELIMITERS]
    skipped, delimiter = max(starts, key=lambda start: fit(lines[start[0]], start[1]))
    reader = csv.reader(io.StringIO("\n".join(lines[skipped:])), delimiter=delimiter, strict=True)
    header = next(reader, [])
    rows = {}
    for row in reader:
        if any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(f"line {skipped + reader.line_num} has more cells than the header")
        if row != header:
            rows[skipped + reader.line_num] = (row + [""] * len(header))[: len(header)]
    return pd.DataFrame(list(rows.values()), list(rows), header, dtype="str")
