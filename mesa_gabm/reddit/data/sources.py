"""Finding the files in DATA, and the reader for each."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import convokit, extractor, ndjson, tables
from mesa_gabm.reddit.data.archives import inner_suffix, is_compressed
from mesa_gabm.reddit.data.fields import Renames, is_known

Source: TypeAlias = Path | pd.DataFrame
_CSV = {".csv", ".tsv"}
_TABLES = {*_CSV, ".parquet"}
# Academic Torrents dumps have no suffix once they are unpacked.
_RECORDS = {".jsonl", ".ndjson", ".json", ""}
_UNREADABLE = {".zip", ".tar", ".tgz", ".7z", ".xlsx", ".xls", ".rds", ".rdata", ".pkl"}
_NEVER_DATA = (".", "~$", "__MACOSX", "_SUCCESS", "README", "LICENSE")
_UNFINISHED = {".part", ".crdownload", ".!qb"}
# A table in a folder with fewer of our columns is something else, such as a code book.
_FEWEST_COLUMNS = 3


def find_sources(
    given: Iterable[str | os.PathLike[str] | pd.DataFrame], renames: Renames
) -> tuple[list[Source], list[Path]]:
    """The DataFrames and files to read, and the other files that lie in the folders."""
    frames, files, others = [], [], []
    for one in given:
        if isinstance(one, pd.DataFrame):
            frames.append(one)
        elif not isinstance(one, str | os.PathLike):
            raise InputError(f"Data is files, folders and DataFrames, not {one!r}.")
        elif not (path := Path(one).expanduser()).exists():
            raise InputError(f"{path} does not exist.")
        elif not path.is_dir():
            files.append(path)
        else:
            found = {file: _holds_items(file, renames) for file in _files_under(path)}
            if not any(found.values()):
                raise InputError(f"{path} holds no Reddit data: no JSON lines, CSV, Parquet or ConvoKit corpus.")
            files += [file for file, wanted in found.items() if wanted]
            others += [file for file, wanted in found.items() if not wanted]
    return [*{file.resolve(): file for file in files}.values(), *frames], others


def _files_under(folder: Path) -> Iterator[Path]:
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith(_NEVER_DATA))
    names = {path.name for path in paths}
    # A simulation's own results must never come back as real data.
    if names & {"run.json", "study.json"}:
        return
    for path in paths:
        if path.is_dir():
            yield from _files_under(path)
        elif not (convokit.UTTERANCES in names and any(map(path.match, convokit.COMPANIONS))):
            yield path


def _holds_items(file: Path, renames: Renames) -> bool:
    if file.suffix.lower() in _UNFINISHED:
        raise InputError(f"{file} is an unfinished download. Finish it or remove it.")
    if inner_suffix(file) in _TABLES:
        _, first = next(_rows(file, renames), (0, {}))
        return _is_record(first, renames) and not extractor.only_lists_threads(first)
    if (value := ndjson.whole_json(file)) is not None:
        return _is_record(value[0] if isinstance(value, list) and value else value, renames)
    return inner_suffix(file) in _RECORDS or is_compressed(file)


def _is_record(value: object, renames: Renames) -> bool:
    return isinstance(value, dict) and sum(is_known(name, renames) for name in value) >= _FEWEST_COLUMNS


def place(source: Source, number: int) -> str:
    """Where a record is, for a message."""
    if isinstance(source, pd.DataFrame):
        return f"The DataFrame, row {number}"
    return f"{source}, {'row' if inner_suffix(source) == '.parquet' else 'line'} {number}"


def is_table(source: Source) -> bool:
    return isinstance(source, pd.DataFrame) or inner_suffix(source) in _TABLES


def read_source(source: Source, renames: Renames) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line or row."""
    if isinstance(source, pd.DataFrame) or is_table(source):
        return _with_ids(_rows(source, renames), source, renames)
    if inner_suffix(source) in _UNREADABLE:
        raise InputError(f"{source} cannot be read as it is. Unpack an archive, and save a table as CSV or Parquet.")
    return (convokit if source.name == convokit.UTTERANCES else ndjson).read_records(source)


def _rows(source: Source, renames: Renames) -> tables.Rows:
    if isinstance(source, pd.DataFrame):
        return tables.frame_rows(source)
    if inner_suffix(source) in _CSV:
        return tables.csv_rows(source, partial(is_known, renames=renames))
    return tables.parquet_rows(source)


def _with_ids(rows: tables.Rows, source: Source, renames: Renames) -> tables.Rows:
    if (first := next(rows, None)) is None:
        return
    needs_ids = extractor.fits([*first[1], *(ours for ours, _ in renames)])
    for number, row in chain([first], rows):
        try:
            yield number, extractor.with_ids(row) if needs_ids else row
        except ValueError as error:
            raise InputError(f"{place(source, number)}: {error}.") from None
