"""Excel workbooks, which may hold posts and comments on different sheets."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time
from pathlib import Path

import pandas as pd

from mesa_gabm.core.delimited import TITLE_LINES
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.tables import Rows, require_distinct

# Excel keeps 15 digits of a number.
_EXACT_BELOW = 10**15


def sheets(path: Path, is_known: Callable[[str], bool]) -> Iterator[tuple[str, list[str], Rows]]:
    """The name, header and rows of each sheet that is not empty."""
    try:
        tables = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    # Its engines raise many kinds of error for a damaged file.
    except Exception as error:
        raise InputError(f"{path} cannot be read as an Excel workbook: {error}") from error
    for name, table in tables.items():
        if cells := [list(map(_as_text, row)) for row in table.itertuples(index=False)]:
            top = max(range(min(len(cells), TITLE_LINES)), key=lambda number: sum(map(is_known, set(cells[number]))))
            yield name, cells[top], _rows(cells, top, name, path)


def _rows(cells: Sequence[list[str]], top: int, sheet: str, path: Path) -> Rows:
    require_distinct(header := cells[top], f"{path}, sheet {sheet!r}")
    for number, row in enumerate(cells[top + 1 :], start=top + 2):
        if row != header and any(cell.strip() for cell in row):
            yield f"{number} of the sheet {sheet!r}", dict(zip(header, row, strict=True))


def _as_text(cell: object) -> str:
    """The cell as CSV would hold it, so that the same checks apply."""
    if isinstance(cell, str) and "_x" in cell:
        from openpyxl.utils.escape import unescape

        return unescape(cell)
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, int) and cell >= _EXACT_BELOW:
        return f"{cell:.14e}"
    return "" if pd.isna(cell) else str(cell)
