"""What the commands print."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from mesa_gabm.reporting.blocks import Heading, Json, Words
from mesa_gabm.reporting.methods import spending_in_words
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


def show_usage(usage: Usage, spent: Json) -> None:
    console.print(
        f"Tokens: {usage.prompt_tokens:,} in prompts, {usage.computed_prompt_tokens:,} computed, "
        f"{usage.generated_tokens:,} written. Stored responses used: {usage.stored_responses_used:,}."
    )
    if "cost" in spent or spent["prompt_tokens"] + spent["generated_tokens"] != usage.tokens:
        console.print(spending_in_words(spent))
    if usage.refused_texts or usage.empty_texts:
        console.print(
            f"Of {usage.texts:,} texts, the language model refused {usage.refused_texts:,} and left "
            f"{usage.empty_texts:,} empty. None of these was taken for a post, a message or an answer."
        )


def show(blocks: Iterable[Words]) -> None:
    for block in blocks:
        if isinstance(block, Heading):
            console.rule(block.text)
        elif isinstance(block, str):
            console.print(block)
        else:
            # Narrow enough for 80 columns, and never cutting a cell short.
            columns = [Column(header, overflow="fold") for header in block.headers]
            table = Table(
                *columns, title=block.title, box=SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True
            )
            table.show_header = any(block.headers)
            for row in block.rows:
                table.add_row(*row)
            console.print("", table)
