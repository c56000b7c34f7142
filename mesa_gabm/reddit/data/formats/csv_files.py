"""CSV, and the tab-separated text that spreadsheets save."""

import csv
from collections.abc import Callable
from pathlib import Path

from mesa_gabm.core.delimited import read_rows
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.archives import RECORD_LIMIT, text_lines
from mesa_gabm.reddit.data.tables import Rows, require_distinct


def csv_table(
    path: Path, is_known: Callable[[str], bool], on_encoding: Callable[[str], None]
) -> tuple[list[str], Rows]:
    """The header and the rows. Every cell stays text, so that `NA` is a name and `4e21` an id."""
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_LIMIT))
    header, rows = read_rows(text_lines(path, on_encoding), is_known)

    def named() -> Rows:
        require_distinct(header, path)
        try:
            yield from ((line, dict(zip(header, row, strict=True))) for line, row in rows)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{path}, {error}.") from None

    return header, named()
