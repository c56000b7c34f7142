"""Blocks, style, figures and the report's frame. They know no domain."""

from mesa_gabm.reporting.blocks import Block, Heading, Picture, Table
from mesa_gabm.reporting.figures import Panel, picture_of

__all__ = ["Block", "Heading", "Panel", "Picture", "Table", "picture_of"]
