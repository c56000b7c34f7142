"""A file or DataFrame of human play, as a table of text."""

import io
import os
import unicodedata
from collections import Counter
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mesa_gabm.core.delimited import decoded, read_rows
from mesa_gabm.errors import InputError
from mesa_gabm.games.humans import excel, otree, ztree
from mesa_gabm.games.humans.columns import Columns
from mesa_gabm.games.humans.stata import read_stata

HumanData: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def name_of(data: HumanData) -> str:
    return "the DataFrame" if isinstance(data, pd.DataFrame) else Path(data).name


def read_cells(data: HumanData, columns: Columns, app: str | None, notes: Counter[str]) -> pd.DataFrame:
    """Every cell as stripped text, under lower-case names, and indexed by line.

    Args:
        app: Which sheet or z-Tree treatment to read, where several hold answers.
    """
    try:
        if isinstance(data, pd.DataFrame):
            return _from_frame(data, columns)
        return _from_file(Path(data).expanduser(), columns, app, notes)
    except InputError as error:
        raise InputError(f"{name_of(data)}: {error}") from None
    # Each library has errors of its own for a damaged file.
    except Exception as error:
        raise InputError(f"{name_of(data)} cannot be read as CSV, Excel, Stata or Parquet: {error}") from error


def _from_file(path: Path, columns: Columns, app: str | None, notes: Counter[str]) -> pd.DataFrame:
    if path.suffix.lower() == ".parquet":
        return _from_frame(pd.read_parquet(path), columns)
    content = path.read_bytes()
    if path.suffix.lower() == ".dta":
        return _from_frame(read_stata(content, columns), columns)
    # The content tells a workbook, since z-Tree and others give the name .xls to text.
    if excel.is_workbook(content):
        sheets = {name: _from_text(text, columns, app, notes) for name, text in excel.sheets(content).items()}
        return _sheet_of_play(sheets, columns, app)
    return _from_text(decoded(content)[0], columns, app, notes)


def _from_frame(table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    table = table.reset_index(drop=table.index.name is None or table.index.name in table)
    return _tidied(table.astype("str").fillna("").set_axis(range(1, len(table) + 1)), columns)


def _from_text(text: str, columns: Columns, app: str | None, notes: Counter[str]) -> pd.DataFrame:
    if ztree.is_ztree(text):
        return _tidied(ztree.from_ztree(text, columns, app, notes), columns)
    header, rows = read_rows(io.StringIO(text, newline=""), lambda name: columns.knows(name) or otree.is_mark(name))
    if any(unicodedata.category(character) == "Cc" and not character.isspace() for character in "".join(header)):
        raise ValueError("it is in another format, or compressed. Save it as one of these.")
    by_line = dict(rows)
    return _tidied(pd.DataFrame(list(by_line.values()), list(by_line), header, dtype="str"), columns)


def _tidied(table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    table.columns = [unicodedata.normalize("NFKC", str(name)).strip().lower() for name in table.columns]
    for name in table.columns[table.columns.duplicated()]:
        if columns.knows(name) or columns.knows(name.rpartition(".")[2]):
            raise InputError(f"there are two columns named {name!r}.")
    table = table.loc[:, (table.columns != "") & ~table.columns.duplicated()]
    table = otree.with_own_names(table).apply(lambda column: column.str.normalize("NFKC").str.strip())
    return table[(table != "").any(axis="columns")]


def _sheet_of_play(sheets: dict[str, pd.DataFrame], columns: Columns, app: str | None) -> pd.DataFrame:
    fitting = {
        name: table
        for name, table in sheets.items()
        if len(table)
        and (otree.MARK in table or (columns.found(["subject"], table) and columns.found(columns.answers, table)))
    }
    if chosen := [table for name, table in fitting.items() if app and name.strip().lower() == app.strip().lower()]:
        return chosen[0]
    if len(fitting) > 1:
        raise InputError(
            f"several sheets hold answers. Put them in one table, or choose one with --app: {', '.join(fitting)}."
        )
    # Where none fits, the nearest is the one whose missing column is worth naming.
    return max((fitting or sheets).values(), key=lambda table: (sum(map(columns.knows, table)), table.size))
