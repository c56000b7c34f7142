"""Parquet and DataFrames, whose cells have types."""

from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mesa_gabm.core.tables import rows_of
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.tables import Rows, require_distinct, stated_by

_ROWS_AT_ONCE = 8192


def parquet_rows(path: Path) -> Rows:
    try:
        with pq.ParquetFile(path) as file:
            # A partitioned data set keeps some columns in its folders' names.
            stated = dict(unquote(part).split("=", 1) for part in path.parent.parts if "=" in part)
            stated |= stated_by(file.schema_arrow.empty_table().to_pandas().attrs, path)
            rows = (row for batch in file.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
            yield from enumerate((stated | row for row in rows), start=1)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read to its end as Parquet: {error}") from error


def frame_rows(table: pd.DataFrame) -> Rows:
    stated = stated_by(table.attrs, "The DataFrame")
    table = table.reset_index(drop=any(name is None or name in table for name in table.index.names))
    require_distinct(map(str, table.columns), "The DataFrame")
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        rows = rows_of(part.rename(columns=str))
        yield from enumerate((stated | row for row in rows), start=start + 1)
