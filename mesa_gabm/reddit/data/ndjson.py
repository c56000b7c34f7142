"""Pushshift, Arctic Shift and Academic Torrents dumps: one JSON record a line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.archives import lines_of, opened

# Not strict, since some scripts write control characters in a text as they are.
_parse = json.JSONDecoder(strict=False).decode
# Some monthly dumps have NULs between records.
_PADDING = "\ufeff\0 \t\r\n"


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line number, streamed."""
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
