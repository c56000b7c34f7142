"""Excel's workbooks, old and new."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

_NEW, _OLD = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((_NEW, _OLD))


def sheets(content: bytes) -> dict[str, str]:
    """Each sheet as tab-separated text with a line for each row, so that it is read as any saved table is."""
    new = content.startswith(_NEW)
    # Only with these options do the libraries tell which cells are merged.
    options: dict[str, Any] = {"read_only": False} if new else {"formatting_info": True, "logfile": io.StringIO()}
    found = {}
    # The warnings are about styles and extensions, which hold no data.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        pd.ExcelFile(io.BytesIO(content), "openpyxl" if new else "xlrd", engine_kwargs=options) as file,
    ):
        for name in file.sheet_names:
            cells = pd.read_excel(file, name, header=None, dtype=object, na_filter=False).astype("str").fillna("")
            for top, bottom, left in _merged(file.book, name, new):
                if top < len(cells) and left < cells.shape[1]:
                    cells.iloc[top:bottom, left] = cells.iloc[top, left]
            found[name] = cells.replace(r"[\r\n]+", " ", regex=True).to_csv(sep="\t", header=False, index=False)
    return found


def _merged(book: Any, sheet: str, new: bool) -> Iterator[tuple[int, int, int]]:
    """The rows and the first column of each merged cell, whose value holds for all of those rows."""
    if new:
        return ((area.min_row - 1, area.max_row, area.min_col - 1) for area in book[sheet].merged_cells.ranges)
    return (area[:3] for area in book.sheet_by_name(sheet).merged_cells)
