"""Pushshift and Arctic Shift files: one JSON record a line, plain or compressed."""

import bz2
import gzip
import json
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from mesa_gabm.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Pushshift compressed with a larger window than zstd allows by default.
    ".zst": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}
# Academic Torrents dumps have no suffix once they are unpacked.
SUFFIXES = {".jsonl", ".ndjson", ".json", "", *_OPENERS}


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line number, streamed."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as lines:
            for number, line in enumerate(lines, start=1):
                if not line.isspace():
                    yield number, _parse(line, path, number)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise InputError(f"{path} cannot be read to its end: {error}.") from error


def _parse(line: bytes, path: Path, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path}, line {number}: expected one JSON record a line, in UTF-8 ({error}).") from None
    if not isinstance(record, dict):
        raise InputError(f"{path}, line {number}: expected one JSON record a line, and found {line[:20]!r}.")
    return record
