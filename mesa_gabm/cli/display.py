"""What the commands print."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from mesa_gabm.turns import Usage

# Without markup, brackets in people's text and in paths stay as they are.
console = Console(markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar(description: str, total: int | None, usage: object) -> Iterator[Progress]:
    """A bar on stderr with one task. The token counts of `usage` keep moving during a long step."""
    tokens = "{task.fields[usage].computed_prompt_tokens:,} tokens read, "
    tokens += "{task.fields[usage].generated_tokens:,} written"
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn(tokens),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        progress.add_task(description, total=total, usage=usage)
        yield progress


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.3g}"


def excerpt(text: str, characters: int) -> str:
    """One line of someone's text, without the control characters that a terminal would obey."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= characters else line[:characters].rsplit(" ", 1)[0] + " [...]"


def show_usage(usage: Usage) -> None:
    console.print(
        f"Tokens: {usage.prompt_tokens:,} in prompts, {usage.computed_prompt_tokens:,} computed, "
        f"{usage.generated_tokens:,} written. Stored responses used: {usage.stored_responses_used:,}."
    )


def interval(estimate: dict[str, float | None]) -> str:
    span = "" if estimate["low"] is None else f" ({estimate['low']:.3f} to {estimate['high']:.3f})"
    return f"{estimate['mean']:.3f}{span}"


def new_table(*headers: str, title: str | None = None) -> Table:
    """Narrow enough for 80 columns, and never cutting a cell short."""
    columns = [Column(header, overflow="fold") for header in headers]
    return Table(*columns, title=title, box=SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
