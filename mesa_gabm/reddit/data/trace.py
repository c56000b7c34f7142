"""One subreddit's posts and comments, read from any mix of files and folders."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import ndjson
from mesa_gabm.reddit.data.records import Record, normalise
from mesa_gabm.reddit.data.trees import with_depths

Numbered = tuple[int, dict[str, Any]]
SAMPLE = Path(__file__).parent.parent / "sample"
_TEXT_COLUMNS = dict.fromkeys(["id", "parent_id", "thread_id", "author", "title", "text"], "str")


@dataclass(frozen=True, eq=False)
class Trace:
    """A subreddit's items in order of time, with the fields of `Record` and `depth` as columns."""

    subreddit: str | None
    items: pd.DataFrame
    keep_usernames: bool

    @cached_property
    def digest(self) -> str:
        """A hash of the content, whatever files it came in."""
        digest = sha256(ascii(self.subreddit).encode())
        for row in self.items[list(Record._fields)].itertuples(index=False, name=None):
            digest.update(ascii(row).encode())
        return digest.hexdigest()


Data = Trace | str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None


def read_trace(data: Data = None, subreddit: str | None = None, keep_usernames: bool = False) -> Trace:
    """Read files and folders, or the synthetic sample when `data` is None.

    Args:
        subreddit: Which one to keep, where the files hold several.
        keep_usernames: Keep real names, as authors and in mentions, instead of pseudonyms.
    """
    if isinstance(data, Trace):
        if data.keep_usernames and not keep_usernames:
            raise InputError("This trace holds real usernames. Read it again without them, or set keep_usernames.")
        if subreddit and _bare(subreddit).lower() != (data.subreddit or "").lower():
            raise InputError(f"This trace holds r/{data.subreddit}, not r/{_bare(subreddit)}.")
        return data
    sources = [SAMPLE] if data is None else [data] if isinstance(data, str | os.PathLike) else data
    files = dict.fromkeys(file for source in sources for file in _files_in(Path(source).expanduser()))
    stamped = tuple((file, file.resolve(), file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    return _read(stamped, subreddit and _bare(subreddit).lower(), keep_usernames)


def _bare(subreddit: str) -> str:
    return subreddit.strip("/ ").removeprefix("r/")


def _files_in(source: Path) -> list[Path]:
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    if not source.is_dir():
        return [source]
    files = sorted(
        path
        for path in source.rglob("*")
        if path.is_file()
        and path.suffix.lower() in ndjson.SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(source).parts)
    )
    if not files:
        raise InputError(f"{source} holds no .jsonl, .ndjson, .json, .gz, .bz2, .xz or .zst file.")
    return files


# A sweep builds many models on the same files. Their stamps make a changed file a new key.
@lru_cache(maxsize=2)
def _read(stamped: tuple[tuple[Path, Path, int, int], ...], wanted: str | None, keep_usernames: bool) -> Trace:
    seen: Counter[str] = Counter()
    records = [record for file, *_ in stamped for record in _records_in(file, wanted, keep_usernames, seen)]
    largest = ", ".join(f"{name} ({count:,})" for name, count in seen.most_common(8))
    names = sorted(name for name in seen if wanted in (None, name.lower()))
    if len({name.lower() for name in names}) > 1:
        raise InputError(f"The data holds several subreddits, so choose one with subreddit: {largest}.")
    if not records:
        raise InputError(f"The data holds nothing from r/{wanted}, only {largest}." if seen else "The data is empty.")
    items = pd.DataFrame(records).astype(_TEXT_COLUMNS)
    # Of an item's copies the fullest is kept, whatever the order of the files.
    items = items.assign(brevity=-items["text"].str.len()).sort_values(["time", "id", "author", "brevity", "text"])
    items = items.drop_duplicates("id").drop(columns="brevity").reset_index(drop=True)
    return Trace(names[0] if names else wanted, with_depths(items), keep_usernames)


def _records_in(file: Path, wanted: str | None, keep_usernames: bool, seen: Counter[str]) -> Iterator[Record]:
    for line, raw in _of_subreddit(ndjson.read_records(file), wanted, seen):
        try:
            yield normalise(raw, keep_usernames)
        except KeyError as error:
            raise InputError(f"{file}, line {line}: the record has no field {error}.") from None
        except ValueError as error:
            raise InputError(f"{file}, line {line}: {error}.") from None


def _of_subreddit(records: Iterable[Numbered], wanted: str | None, seen: Counter[str]) -> Iterator[Numbered]:
    """Records that name no subreddit belong to the wanted one only if their file names no other."""
    unnamed, mixed = [], False
    for line, raw in records:
        if not raw.get("subreddit"):
            unnamed.append((line, raw))
            continue
        name = _bare(str(raw["subreddit"]))
        seen[name] += 1
        if name.lower() == (wanted or next(iter(seen)).lower()):
            yield line, raw
        else:
            mixed = True
    yield from [] if mixed else unnamed
