"""One subreddit's posts and comments, read from any mix of files, folders and DataFrames."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.columns import SHARED_TEXT, batches, cells
from mesa_gabm.reddit.data.fields import FIELDS, NAMEABLE
from mesa_gabm.reddit.data.pseudonyms import with_pseudonyms
from mesa_gabm.reddit.data.pseudonyms.imports import require_one_import
from mesa_gabm.reddit.data.reading import Reading, bare
from mesa_gabm.reddit.data.records import COLUMNS, Normaliser, Record
from mesa_gabm.reddit.data.sources import Source, find_sources
from mesa_gabm.reddit.data.trees import with_depths, with_parents
from mesa_gabm.reddit.data.values import parse_time

SAMPLE = Path(__file__).parent.parent / "sample"
_TYPES = dict.fromkeys(COLUMNS, "str") | {
    "time": "float",
    "title": SHARED_TEXT,
    "text": SHARED_TEXT,
    "score": "Int64",
    "retrieved": "float",
}
# Copies of an item that are further apart in time, in seconds, are different items under one id.
_SAME_TIME = 60
_MOST_CLASHES = 0.01


@dataclass(frozen=True, eq=False)
class Trace:
    """A subreddit's items in order of time.

    Attributes:
        items: `id`, `parent_id`, `thread_id`, `author`, `time` (Unix seconds), `title`, `text`, `score`,
            `retrieved` (when the score was read) if the data says so, any kept columns, and `depth`.
        records_read: How many records the data held.
        dropped: How many were left out, by reason.
        ignored_files: Files in the folders that are not Reddit data.
        counts: What else the data showed, such as how many posts were removed.
        notes: How some of the files had to be read, and which.
        pseudonyms: For authors who were read under their real names, by `name_hash`. Never to be stored.
    """

    subreddit: str | None
    items: pd.DataFrame
    keep_usernames: bool
    records_read: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    ignored_files: Sequence[Path] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    pseudonyms: Mapping[str, str] = field(default_factory=dict, repr=False)

    @cached_property
    def digest(self) -> str:
        """A hash of the content, less the scores, whatever files it came in."""
        digest = sha256(ascii(self.subreddit).encode())
        for row in zip(*(cells(self.items[name], math.nan) for name in COLUMNS), strict=True):
            digest.update(ascii(row).encode())
        return digest.hexdigest()


_One: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Data: TypeAlias = Trace | _One | Iterable[_One] | None


def read_trace(
    data: Data = None,
    subreddit: str | None = None,
    keep_usernames: bool = False,
    since: object = None,
    until: object = None,
    columns: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
) -> Trace:
    """Read files, folders and DataFrames, or the synthetic sample when `data` is None.

    Args:
        subreddit: Which one to keep, where the data holds several.
        keep_usernames: Keep real names, as authors and in mentions, instead of pseudonyms.
        since: Leave out what came before this date or Unix time.
        until: Leave out what came from then on.
        columns: For a field under a name that we do not know, Pushshift's name and the data's.
        keep: More fields to carry along as columns.
    """
    wanted = subreddit and bare(subreddit).lower()
    if isinstance(data, Trace):
        if data.keep_usernames and not keep_usernames:
            raise InputError("This trace holds real usernames. Read it again without them, or set keep_usernames.")
        if wanted and wanted != (data.subreddit or "").lower():
            raise InputError(f"This trace holds r/{data.subreddit}, not r/{wanted}.")
        if not (since is None and until is None) or columns or keep:
            raise InputError("A trace has been read already. Give dates and columns with its files.")
        return data
    if unknown := sorted((columns or {}).keys() - NAMEABLE):
        raise InputError(f"There is no field {unknown[0]!r} to name a column for. Choose from: {', '.join(FIELDS)}.")
    extra = tuple(
        name for name in dict.fromkeys([keep] if isinstance(keep, str) else keep) if name not in (*_TYPES, "depth")
    )
    normaliser = Normaliser(keep_usernames, tuple((columns or {}).items()), extra)
    given = (
        [SAMPLE]
        if data is None
        else data
        if isinstance(data, Iterable) and not isinstance(data, str | pd.DataFrame)
        else [data]
    )
    sources, ignored = find_sources(given, normaliser.renames)
    require_one_import(sources)
    filters = wanted, _moment(since, -math.inf), _moment(until, math.inf)
    if any(isinstance(source, pd.DataFrame) for source in sources):
        return replace(_read(sources, normaliser, *filters), ignored_files=ignored)
    stamps = tuple((file, file.resolve(), file.stat().st_mtime_ns, file.stat().st_size) for file in sources)
    return _read_files(stamps, tuple(ignored), normaliser, filters)


def _moment(value: object, default: float) -> float:
    try:
        return default if value is None else parse_time(value)
    except ValueError as error:
        raise InputError(f"{error}.") from None


# A sweep builds many models on the same files. Their stamps make a changed file a new key.
@lru_cache(maxsize=2)
def _read_files(
    stamps: tuple[tuple[Path, Path, int, int], ...],
    ignored: tuple[Path, ...],
    normaliser: Normaliser,
    filters: tuple[str | None, float, float],
) -> Trace:
    return replace(_read([file for file, *_ in stamps], normaliser, *filters), ignored_files=ignored)


def _read(sources: Sequence[Source], normaliser: Normaliser, wanted: str | None, since: float, until: float) -> Trace:
    reading = Reading(normaliser, wanted, since, until)
    items = _table(reading.records(sources), normaliser.keep)
    count, items = len(items), _without_copies(items)
    reading.dropped["copies of other records"] = count - len(items)
    items = with_depths(with_parents(items))
    items, pseudonyms = (items, {}) if normaliser.keep_usernames else with_pseudonyms(items, normaliser.keep)
    items = items.astype({"id": SHARED_TEXT})
    pa.default_memory_pool().release_unused()
    return Trace(
        reading.subreddit,
        items,
        normaliser.keep_usernames,
        reading.read,
        dict(+reading.dropped),
        counts=dict(+reading.counts),
        notes=reading.notes,
        pseudonyms=pseudonyms,
    )


def _table(records: Sequence[Record], keep: Sequence[str]) -> pd.DataFrame:
    items = pd.concat(map(_typed, batches(records)), ignore_index=True)
    for index, name in enumerate(keep):
        values = pd.Series([record.kept[index] for record in records], dtype=object)
        if values.isna().all():
            raise InputError(f"No record has a value for {name!r}, so it cannot be kept.")
        column = values.convert_dtypes()
        items[name] = column.astype("str") if column.dtype in (object, "string") else column
    return items


def _typed(records: Sequence[Record]) -> pd.DataFrame:
    columns = dict(zip(Record._fields, zip(*records, strict=True), strict=True))
    return pd.DataFrame({name: pd.Series(columns[name], dtype=kind) for name, kind in _TYPES.items()})


def _without_copies(items: pd.DataFrame) -> pd.DataFrame:
    """Of an item's copies the fullest is kept, whatever the order of the files."""
    copies = items[items["id"].duplicated(keep=False)]
    times = copies.groupby("id")["time"]
    clashes = times.max()[times.max() - times.min() > _SAME_TIME]
    if len(clashes) > max(1, _MOST_CLASHES * len(items)):
        raise InputError(
            f"{len(clashes):,} ids, such as {clashes.index[0]}, each belong to items of different times. "
            "The files' ids are not Reddit's own, or their times are in different zones."
        )
    lengths = copies["text"].str.len() + copies["title"].str.len().fillna(0)
    ranked = copies.assign(_nameless=copies["author"].isna(), _brevity=-lengths, _staleness=-copies["retrieved"])
    order = ["id", "_nameless", "_brevity", "time", "author", "text", "title", "parent_id", "_staleness", "score"]
    is_worse = ranked.sort_values(order)["id"].duplicated()
    rows = items[["time", "id"]].drop(is_worse.index[is_worse]).sort_values(["time", "id"]).index
    unique = items.take(rows).reset_index(drop=True)
    return unique if unique["retrieved"].notna().any() else unique.drop(columns="retrieved")
