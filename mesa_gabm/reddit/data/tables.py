"""CSV, Parquet and DataFrames, as PRAW scripts and `mesa-gabm import` write them."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mesa_gabm.delimited import read_rows
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.archives import RECORD_LIMIT, lines_of, opened
from mesa_gabm.reddit.data.fields import plain

Rows = Iterator[tuple[int, dict[str, Any]]]
IMPORT_VERSION = 1
# Where an imported file keeps its format version and its subreddit.
METADATA = "mesa_gabm"
_ROWS_AT_ONCE = 8192


def csv_rows(path: Path, is_known: Callable[[str], bool]) -> Rows:
    """Every cell stays text, so that `NA` is a name and `4e21` an id."""
    csv.field_size_limit(max(csv.field_size_limit(), RECORD_LIMIT))
    with opened(path) as file:
        try:
            header, rows = read_rows(lines_of(io.TextIOWrapper(file, "utf-8-sig", newline=""), path), is_known)
            _require_distinct(header, path)
            yield from ((line, dict(zip(header, row, strict=True))) for line, row in rows)
        except InputError:
            raise
        except UnicodeError:
            raise InputError(f"{path} is not in UTF-8. Save it as CSV UTF-8.") from None
        except ValueError as error:
            raise InputError(f"{path}, {error}.") from None


def parquet_rows(path: Path) -> Rows:
    try:
        with pq.ParquetFile(path) as file:
            # A partitioned data set keeps some columns in its folders' names.
            stated = dict(unquote(part).split("=", 1) for part in path.parent.parts if "=" in part)
            stated |= _stated(file.schema_arrow.empty_table().to_pandas().attrs, path)
            rows = (row for batch in file.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
            yield from enumerate((stated | row for row in rows), start=1)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read to its end as Parquet: {error}") from error


def frame_rows(table: pd.DataFrame) -> Rows:
    stated = _stated(table.attrs, "The DataFrame")
    table = table.reset_index(drop=any(name is None or name in table for name in table.index.names))
    _require_distinct(map(str, table.columns), "The DataFrame")
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table.iloc[start : start + _ROWS_AT_ONCE].astype(object)
        rows = part.where(part.notna(), None).rename(columns=str).to_dict("records")
        yield from enumerate((stated | row for row in rows), start=start + 1)


def _stated(attributes: Mapping[Any, Any], source: object) -> dict[str, Any]:
    """What an imported file says of all its rows."""
    stated = attributes.get(METADATA, {})
    if stated.get("format_version", 0) > IMPORT_VERSION:
        raise InputError(f"{source} was written by a later release of mesa-gabm. Upgrade to open it.")
    return {"subreddit": stated["subreddit"]} if stated.get("subreddit") else {}


def _require_distinct(header: Iterable[str], source: object) -> None:
    if twice := [name for name, count in Counter(map(plain, header)).items() if name and count > 1]:
        raise InputError(f"{source} has two columns named {twice[0]!r}.")
