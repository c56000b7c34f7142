"""CSV as spreadsheets save it: any delimiter, blank rows, and a title above the header."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

# The first wins where the header is one cell, so that a decimal comma below it stays in its number.
_DELIMITERS = ";,\t"
TITLE_LINES = 20
# Half of a surrogate pair, which no decoded file holds.
_LONE_RETURN = "\ud800"


def decoded(content: bytes) -> tuple[str, str]:
    """A table's text, and the encoding in which it was saved."""
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    return found.unicode_markup or "", found.original_encoding or ""


def read_rows(
    lines: Iterable[str], is_known: Callable[[str], bool]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header, and each row with the line on which it starts. Rows raise a `ValueError` that names the line.

    Args:
        lines: As a file opened with `newline=""` gives them.
        is_known: Whether a cell is a column's name, by which the header is told from a title.
    """
    lines = iter(lines)
    top = [line.removeprefix("\ufeff") for line in islice(lines, 1)] + list(islice(lines, TITLE_LINES - 1))

    def cells(number: int, delimiter: str) -> list[str]:
        return next(csv.reader([top[number][: csv.field_size_limit()]], delimiter=delimiter))

    def fit(start: tuple[int, str]) -> tuple[int, int]:
        names = {cell.strip() for cell in cells(*start)} - {""}
        return sum(map(is_known, names)), len(names)

    if not top:
        return [], iter(())
    number, delimiter = max(((number, delimiter) for number in range(len(top)) for delimiter in _DELIMITERS), key=fit)
    header = cells(number, delimiter)
    return header, _rows(chain(top[number + 1 :], lines), header, delimiter, number + 2, top[number].endswith("\r"))


def _rows(
    lines: Iterable[str], header: list[str], delimiter: str, first: int, returns_end_rows: bool
) -> Iterator[tuple[int, list[str]]]:
    last_line = ""

    def is_header(row: list[str]) -> bool:
        return len(row) == len(names) and all(
            cell.strip('\ufeff "') == name for cell, name in zip(row, names, strict=True)
        )

    def whole_lines() -> Iterator[str]:
        nonlocal last_line
        start = ""
        for last_line in lines:
            # Some writers leave a carriage return inside a text unquoted.
            if last_line.endswith("\r") and not returns_end_rows:
                start += last_line[:-1] + _LONE_RETURN
            else:
                yield start + last_line
                start = ""
        yield start.removesuffix(_LONE_RETURN)

    # The header shows whether a space after each delimiter is layout, or else the start of a text.
    spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    names = [name.strip(' "') for name in header]
    reader, line = csv.reader(whole_lines(), delimiter=delimiter, strict=True, skipinitialspace=spaced), first
    try:
        for row in reader:
            if any(cell.strip() for cell in row[len(header) :]):
                raise csv.Error("it has more cells than the header")
            if any(cell.strip() for cell in row) and not is_header(row):
                if any(header[len(row) :]) and not last_line.endswith(("\n", "\r")):
                    raise csv.Error("the file ends in the middle of a row")
                padded = chain((cell.replace(_LONE_RETURN, "\r") for cell in row), [""] * len(header))
                yield line, list(islice(padded, len(header)))
            line = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from None
