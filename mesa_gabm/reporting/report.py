"""`report.html`: one page with no script and no link to anything outside it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from mesa_gabm.errors import InputError
from mesa_gabm.reporting.blocks import Block
from mesa_gabm.reporting.finding import FINDING
from mesa_gabm.reporting.html import render

CLOSENESS = "How close it came"
METHODS = "For a methods section"

Sections = Mapping[str, Iterable[Block]]


@dataclass(frozen=True)
class Report:
    """A title, and blocks under headings."""

    title: str
    sections: dict[str, list[Block]]

    @classmethod
    def of(cls, title: str, *parts: Sections) -> Self:
        """The sections in their order, less the empty ones. Two of one heading are joined."""
        sections: dict[str, list[Block]] = {}
        for heading, blocks in (section for part in parts for section in part.items()):
            sections.setdefault(heading, []).extend([blocks] if isinstance(blocks, Block) else blocks)
        if odd := [block for blocks in sections.values() for block in blocks if not isinstance(block, Block)]:
            raise InputError(f"A report holds text, Heading, Table and Picture, and no {type(odd[0]).__name__}.")
        return cls(title, {heading: blocks for heading, blocks in sections.items() if blocks})

    def html(self) -> str:
        return render("report.html", title=self.title, sections=self.sections, finding=FINDING)
