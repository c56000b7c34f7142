"""Results in words and tables, which the terminal, the report and the app each show in their own way."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Json = Mapping[str, Any]
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"


@dataclass
class Table:
    headers: tuple[str, ...]
    title: str | None = None
    rows: list[tuple[str, ...]] = field(default_factory=list)

    def add_row(self, *cells: str) -> None:
        self.rows.append(cells)


@dataclass(frozen=True)
class Heading:
    text: str


Block = Table | Heading | str


def new_table(*headers: str, title: str | None = None) -> Table:
    return Table(headers, title)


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
