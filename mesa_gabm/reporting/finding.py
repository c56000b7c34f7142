"""The three sentences with which a report begins."""

from collections.abc import Iterable
from typing import NamedTuple

FINDING = "The finding"


class Finding(NamedTuple):
    """A plain sentence each. Where there is no real data, no control or no clear effect, it says so.

    Attributes:
        simulated: What was simulated.
        closeness: How close it came to real behaviour.
        change: What changed, and what that rests on.
    """

    simulated: str
    closeness: str
    change: str


class Measure(NamedTuple):
    """What an outcome's number means, for tables, axes and captions."""

    unit: str
    meaning: str

    def in_words(self) -> str:
        return f"{self.meaning} ({self.unit})"


def listed(parts: Iterable[str], word: str = "and") -> str:
    """As in "a, b and c"."""
    *first, last = [*parts] or [""]
    return f"{', '.join(first)} {word} {last}" if first else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
