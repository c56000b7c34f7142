"""Blocks, style, figures and the report's frame. They know no domain."""

from mesa_gabm.reporting.blocks import Block, Heading, Picture, Table
from mesa_gabm.reporting.figures import Panel, captioned, picture_of
from mesa_gabm.reporting.finding import Finding, Measure
from mesa_gabm.reporting.style import caption, legend

__all__ = [
    "Block",
    "Finding",
    "Heading",
    "Measure",
    "Panel",
    "Picture",
    "Table",
    "caption",
    "captioned",
    "legend",
    "picture_of",
]
