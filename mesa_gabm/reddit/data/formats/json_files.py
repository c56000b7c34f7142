"""JSON: one record a line, as in Pushshift's and Arctic Shift's dumps, or one document, as scrapers save it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.archives import lines_of, opened

# A document is read whole, and takes several times its size in memory.
DOCUMENT_LIMIT = 2**28
# Not strict, since some scripts write control characters in a text as they are. pandas' NaN is a missing value.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
# Some monthly dumps have NULs between records.
_PADDING = "\ufeff\0 \t\r\n"
_GAP = re.compile(f"[{_PADDING}]*")
_JSON = re.compile(rb'(?:\[\s*)*\{\s*"')
# A list, or a record that stays open at the end of its first line.
_DOCUMENT = re.compile(rb"\[|\{(?:[^\r\n]*[{\[,])?[ \t]*[\r\n]")


def _start(path: Path) -> bytes:
    with opened(path) as file:
        return file.read(2**16).lstrip(_PADDING.encode())


def is_json(path: Path) -> bool:
    return _JSON.match(_start(path)) is not None


def is_document(path: Path) -> bool:
    return _DOCUMENT.match(_start(path)) is not None


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each outermost record, with its line or, in a document, its number."""
    return enumerate(_of_document(path), start=1) if is_document(path) else _of_lines(path)


def _of_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    parse = _DECODER.decode
    with opened(path) as file:
        for number, line in enumerate(lines_of(file, path), start=1):
            try:
                if not (text := line.decode().strip(_PADDING)):
                    continue
                record = parse(text)
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{path}, line {number}: expected one JSON record a line, in UTF-8 ({error})."
                ) from None
            if not isinstance(record, dict):
                raise InputError(
                    f"{path}, line {number}: expected one JSON record a line, and found a list or a value."
                )
            yield number, record


def _of_document(path: Path) -> Iterator[dict[str, Any]]:
    with opened(path) as file:
        content = file.read(DOCUMENT_LIMIT + 1)
    if len(content) > DOCUMENT_LIMIT:
        raise InputError(
            f"{path} is past the limit of {DOCUMENT_LIMIT >> 20} MB for one JSON document. Save one record a line."
        )
    try:
        text, end = content.decode().rstrip(_PADDING), 0
        # A script that appends to its file leaves one document after another.
        while (gap := _GAP.match(text, end)) and gap.end() < len(text):
            value, end = _DECODER.raw_decode(text, gap.end())
            for one in value if isinstance(value, list) else [value]:
                if one:
                    yield one if isinstance(one, dict) else {"": one}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read to its end as JSON in UTF-8 ({error}).") from None
