"""Dates as people write them, such as 13/03/2024 10:24 or March 13, 2024."""

import re
from collections.abc import Iterable
from datetime import datetime

import pandas as pd

_YEAR_FIRST = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?!\d)[,T ]*(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)(?!\d)[,T ]*(.*)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# With a day and a whole year, so that nothing is filled in from today's date.
_IN_WORDS = re.compile(rf"(?i)(?:[a-z]+,? )?(?:\d\d?\.?[ -]{_MONTH}|{_MONTH} +\d\d?(?!\d)).*\b\d{{4}}\b.*")
_CLOCK = re.compile(r"(?i)|\d\d?:\d\d[\d:.]*\s?(?:[ap]m)?\s?(?:z|[+-][\d:]+)?")
# Libraries read UTC+2 as POSIX does, with the opposite sign.
_UTC = re.compile(r"\s?(?:UTC|GMT)(?=$|[+-]\d)")


class UnknownOrderError(ValueError):
    """A date that could have its day or its month first."""


def parse_date(text: str, day_first: bool | None = None) -> datetime:
    """`day_first` is needed only for a date that does not show its own order."""
    text = _UTC.sub("", text)
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day, clock = found.groups()
    elif found := _YEAR_LAST.fullmatch(text):
        first, second, year, clock = found.groups()
        if day_first is None:
            if len(orders := shown_orders([text])) != 1:
                raise UnknownOrderError(
                    f"{text!r} is neither clearly day-first nor clearly month-first, and no other date settles it. "
                    "Write the dates as 2021-12-06 14:30"
                )
            (day_first,) = orders
        day, month = (first, second) if day_first else (second, first)
    elif _IN_WORDS.fullmatch(text):
        return pd.Timestamp(text).to_pydatetime()
    else:
        return datetime.fromisoformat(text)
    iso = f"{year if len(year) == 4 else '20' + year}-{month:0>2}-{day:0>2} {clock}".strip()
    try:
        return datetime.fromisoformat(iso)
    except ValueError:
        if int(month) > 12 or not _CLOCK.fullmatch(clock):
            raise
        return pd.Timestamp(iso).to_pydatetime()


def shown_orders(values: Iterable[object]) -> set[bool]:
    """Holds True if some of the dates can only be day-first, and False if some can only be month-first."""
    dates = {found.group(1, 2, 3) for value in values if (found := _YEAR_LAST.fullmatch(str(value).strip()))}
    firsts, seconds, years = ({int(date[part]) for date in dates} for part in range(3))
    # 24/03/13 may have its year first, unless that number changes more often than the last.
    starts_with_day = max(firsts, default=0) > 12 and (max(years) > 99 or len(firsts) > len(years))
    return {order for order, shown in ((True, starts_with_day), (False, max(seconds, default=0) > 12)) if shown}
