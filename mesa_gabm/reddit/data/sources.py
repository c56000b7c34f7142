"""Finding the files in DATA, and the reader for each."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.archives import inner_suffix, is_compressed
from mesa_gabm.reddit.data.fields import Renames, is_known
from mesa_gabm.reddit.data.formats import convokit, csv_files, extractor, frames, json_files, workbooks
from mesa_gabm.reddit.data.nesting import records_in
from mesa_gabm.reddit.data.tables import Rows

Source: TypeAlias = Path | pd.DataFrame
# Takes something that the user should know of a source.
Note: TypeAlias = Callable[[str], None]
_WORKBOOKS = {".xlsx", ".xlsm", ".xls"}
_TABLES = {".csv", ".tsv", ".tab", ".parquet", *_WORKBOOKS}
# Academic Torrents dumps have no suffix once they are unpacked.
_RECORDS = {".jsonl", ".ndjson", ".json", ""}
_UNREADABLE = {".zip", ".tar", ".tgz", ".7z", ".ods", ".rds", ".rdata", ".pkl"}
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
                raise InputError(f"{path} holds no Reddit data: no JSON, CSV, Excel, Parquet or ConvoKit corpus.")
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
    suffix = inner_suffix(file)
    if suffix == ".txt" and not file.stat().st_size:
        return False
    if is_table(file):
        return any(_is_of_items(header, renames) for _, header, _ in _tables(file, renames, lambda _: None))
    if suffix not in (".json", ".txt"):
        return suffix in _RECORDS or is_compressed(file)
    try:
        found = (raw for _, outermost in json_files.read_records(file) for raw, _ in records_in(outermost, renames))
        return any(_is_of_items(raw, renames) for raw in found)
    except ValueError:
        # Reading it names the fault and its place.
        return True


def _is_of_items(names: Collection[str], renames: Renames) -> bool:
    return sum(is_known(name, renames) for name in names) >= _FEWEST_COLUMNS and not extractor.only_lists_threads(names)


def place(source: Source, number: int | str) -> str:
    """Where a record is, for a message."""
    if isinstance(source, pd.DataFrame):
        return f"The DataFrame, row {number}"
    if inner_suffix(source) in (".parquet", *_WORKBOOKS):
        return f"{source}, row {number}"
    return f"{source}, {'record' if not is_table(source) and json_files.is_document(source) else 'line'} {number}"


def is_table(source: Source) -> bool:
    if isinstance(source, pd.DataFrame):
        return True
    # Excel saves "Unicode Text" as .txt, and scripts save JSON so.
    return not json_files.is_json(source) if inner_suffix(source) == ".txt" else inner_suffix(source) in _TABLES


def read_source(source: Source, renames: Renames, note: Note) -> Rows:
    """Each outermost record with its line or row."""
    if isinstance(source, pd.DataFrame) or is_table(source):
        found = list(_tables(source, renames, note))
        wanted = [rows for _, header, rows in found if _is_of_items(header, renames)]
        if wanted and len(wanted) < len(found):
            others = [repr(name) for name, header, _ in found if not _is_of_items(header, renames)]
            note(f"Read without the sheets that hold no posts or comments ({', '.join(others)})")
        return chain.from_iterable(_with_ids(rows, source, renames) for rows in wanted or [rows for *_, rows in found])
    if inner_suffix(source) in _UNREADABLE:
        raise InputError(f"{source} cannot be read as it is. Unpack an archive, and save a table as CSV or Parquet.")
    return (convokit if source.name == convokit.UTTERANCES else json_files).read_records(source)


def _tables(source: Source, renames: Renames, note: Note) -> Iterator[tuple[str, list[str], Rows]]:
    """The name, header and rows of each table. Only a workbook has several."""

    def on_encoding(encoding: str) -> None:
        if not encoding.startswith("utf"):
            note(f"Read as {encoding.title()}, since the text is not in UTF-8")

    known = partial(is_known, renames=renames)
    if isinstance(source, pd.DataFrame) or inner_suffix(source) == ".parquet":
        rows = frames.frame_rows(source) if isinstance(source, pd.DataFrame) else frames.parquet_rows(source)
        if first := next(rows, None):
            yield "", list(first[1]), chain([first], rows)
    elif inner_suffix(source) in _WORKBOOKS:
        yield from workbooks.sheets(source, known)
    else:
        yield "", *csv_files.csv_table(source, known, on_encoding)


def _with_ids(rows: Rows, source: Source, renames: Renames) -> Rows:
    if (first := next(rows, None)) is None:
        return
    needs_ids = extractor.fits([*first[1], *(ours for ours, _ in renames)])
    for number, row in chain([first], rows):
        try:
            yield number, extractor.with_ids(row) if needs_ids else row
        except ValueError as error:
            raise InputError(f"{place(source, number)}: {error}.") from None
