"""Ids, times, authors and texts, from the many ways in which files spell them."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from mesa_gabm.reddit.data.dates import UnknownOrderError, parse_date
from mesa_gabm.reddit.data.names import is_deleted

_REMOVED = re.compile(
    r"(?i)\\?\[ ?(?:deleted|removed|unavailable)(?: by .{1,150}?)? ?\\?\](?:\s+\[View Poll\]\(\S+\))?"
)
# Reddit escapes these three and no others.
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ENTITY = re.compile("|".join(_ENTITIES))
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (2005, 2200))
# What R, pandas and databases write into an empty cell. For an author or a text, these are real values.
_BLANKS = {"", "NA", "NaN", "nan", "None", "null", "NULL", "<NA>", "NaT", "N/A", "#N/A"}
_ROUNDED = re.compile(r"\d(?:[.,]\d{1,8})?E\+\d+")
_EXPONENT = re.compile(r"(?i)\d(?:[.,]\d+)?e\+\d+")
_WHOLE_NUMBER = re.compile(r"(-?(?:\d{1,15}|\d{1,3}(?:[,.\s]\d{3}){1,3}))(?:[.,]00?)?")
_ACCOUNTANTS_MINUS = re.compile(r"^(?:\((.+)\)|(.+)-)$")
_SPREADSHEET_DATE = re.compile(
    r"(?:\d\d?-)?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:-\d+)?(?<!^...)|\d{4}-\d\d-\d\d"
)
_GROUPED = re.compile(r"\d{1,3}([,. '\u00a0\u202f])\d{3}(?:\1\d{3}){2,}(?:[.,]\d+)?")


def is_blank(value: object) -> bool:
    return value is None or str(value).strip() in _BLANKS


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "1", "1.0", "yes")


def first_filled(raw: Mapping[str, Any], keys: Iterable[str]) -> Any:
    for key in keys:
        if not is_blank(raw[key]):
            return raw[key]
    return None


def name_in(value: Any) -> Any:
    """Some scrapers give an author or a subreddit as a record of its own."""
    if not isinstance(value, dict):
        return value
    if not (keys := [key for key in ("display_name", "username", "name") if key in value]) and value:
        raise ValueError(f"an author or a subreddit is given as {', '.join(map(str, value))}, with no name")
    return first_filled(value, keys)


def parse_id(value: object) -> str | None:
    """An id as it was written, with or without its prefix."""
    if value is None or (name := str(value).strip()) in _BLANKS:
        return None
    if name.startswith(("t1_", "t3_")):
        return name.removesuffix(".0")
    if _EXPONENT.fullmatch(name):
        raise ValueError(f"an id was turned into the number {name}. Export it again with its ids as text")
    if _SPREADSHEET_DATE.fullmatch(name):
        raise ValueError(f"an id was turned into the date {name}. Export it again with its ids as text")
    return name.removesuffix(".0")


def parse_time(value: object, day_first: bool | None = None) -> float:
    """Unix seconds from a Unix time in any unit or a date, which is UTC unless it has an offset."""
    text = str(value).strip()
    if _ROUNDED.fullmatch(text):
        raise ValueError(f"a spreadsheet has rounded the time to {text}. Export it again with all its digits")
    digits = text.replace(grouped[1], "") if (grouped := _GROUPED.fullmatch(text)) else text
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        try:
            moment = parse_date(text, day_first)
        except UnknownOrderError:
            raise
        except ValueError:
            raise ValueError(f"{value!r} is neither Unix time nor a date such as 2021-12-06T14:30") from None
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    for per_second in (1, 1e3, 1e6, 1e9):
        if _EARLIEST <= number / per_second <= _LATEST:
            return number / per_second
    raise ValueError(f"{value!r} is not a Unix time from Reddit's lifetime, nor a date such as 2021-12-06")


def parse_score(value: object) -> int | None:
    """One that is no whole number is left unknown. Accountants' minus signs are read, or only low scores would go."""
    if type(value) is int and abs(value) < 10**15:
        return value
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    whole = _WHOLE_NUMBER.fullmatch(_ACCOUNTANTS_MINUS.sub(r"-\1\2", text))
    return int(re.sub(r"[^-\d]", "", whole[1])) if whole else None


def parse_author(value: object) -> str | None:
    value = name_in(value)
    name = "" if value is None else " ".join(_encodable(value).split()).removeprefix("/").removeprefix("u/")
    return None if is_deleted(name) else name


def parse_text(value: object, escaped: bool = True) -> str:
    text = "" if value is None else _encodable(value)
    if _REMOVED.fullmatch(text.strip()):
        return ""
    return _ENTITY.sub(lambda entity: _ENTITIES[entity[0]], text) if escaped and "&" in text else text


def _encodable(value: object) -> str:
    # Dumps hold halves of emoji, which cannot be encoded.
    text = str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()
