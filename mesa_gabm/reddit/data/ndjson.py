"""Pushshift, Arctic Shift and Academic Torrents dumps: one JSON record a line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.archives import RECORD_LIMIT, inner_suffix, lines_of, opened

# Not strict, since some scripts write control characters in a text as they are. pandas' NaN is a missing value.
_parse = json.JSONDecoder(strict=False, parse_constant=lambda _: None).decode
# Some monthly dumps have NULs between records.
_PADDING = "\ufeff\0 \t\r\n"


def whole_json(path: Path) -> Any:
    """What a `.json` file holds if it is one small JSON value, and else None."""
    if inner_suffix(path) != ".json":
        return None
    with opened(path) as file:
        content = file.read(RECORD_LIMIT + 1)
    try:
        return _parse(content.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line number, streamed. In a file that is one list, the number is the record's."""
    if isinstance(listed := whole_json(path), list) and all(isinstance(record, dict) for record in listed):
        yield from enumerate(listed, start=1)
        return
    with opened(path) as file:
        for number, line in enumerate(lines_of(file, path), start=1):
            try:
                if not (text := line.decode().strip(_PADDING)):
                    continue
                record = _parse(text)
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{path}, line {number}: expected one JSON record a line, in UTF-8 ({error})."
                ) from None
            if not isinstance(record, dict):
                raise InputError(
                    f"{path}, line {number}: expected one JSON record a line, and found a list or a value."
                )
            yield number, record
