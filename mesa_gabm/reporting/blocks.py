"""Results in words and tables, which the terminal, the report and the app each show in their own way."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

Json = Mapping[str, Any]
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"


@dataclass
class Table:
    """A cell's second line is shown as a remark on its first."""

    headers: tuple[str, ...]
    title: str | None = None
    rows: list[tuple[str, ...]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rows = [tuple(map(str, row)) for row in self.rows]

    def add_row(self, *cells: object) -> None:
        self.rows.append(tuple(map(str, cells)))


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Picture:
    """A drawn figure: a PNG file in base 64, how many plots it holds, and its width in inches if that is known."""

    png: str
    panels: int
    caption: str = ""
    inches: float | None = None


@dataclass(frozen=True)
class Gallery:
    """Pictures that stand side by side as far as the page is wide."""

    pictures: list[Picture]


@dataclass(frozen=True)
class Message:
    byline: str
    title: str | None
    text: str
    depth: int
    simulated: bool


@dataclass(frozen=True)
class Conversation:
    messages: list[Message]
    left_out: int


# The terminal can show these.
Words = Table | Heading | str
Block = Words | Picture | Gallery | Conversation


def new_table(*headers: str, title: str | None = None) -> Table:
    return Table(headers, title)


def table_of_values(title: str, values: Json) -> Table:
    """Nested values, a row each."""
    return Table(("Name", "Value"), title, list(flat(values)))


def flat(values: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested values as text, under names with dots."""
    for name, value in values.items():
        if isinstance(value, list) and any(isinstance(part, dict) for part in value):
            value = {str(number): part for number, part in enumerate(value, start=1)}
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, str(value)


def figure(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "-"
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"


def interval(estimate: Mapping[str, float | None]) -> str:
    span = "" if estimate["low"] is None else f" ({estimate['low']:.3f} to {estimate['high']:.3f})"
    return f"{estimate['mean']:.3f}{span}"


def excerpt(text: str, characters: int) -> str:
    """One line of someone's text, without the control characters that a terminal would obey."""
    line = " ".join("".join(c if c.isprintable() or c in _JOINERS else " " for c in text).split())
    return line if len(line) <= characters else line[:characters].rsplit(" ", 1)[0] + " [...]"
