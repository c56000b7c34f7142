"""Small components. People's text reaches the page only as text."""

from collections.abc import Iterable, Sequence

import solara

from mesa_gabm.reporting.blocks import Block
from mesa_gabm.reporting.figures import Panel, picture_of
from mesa_gabm.reporting.html import render


def show_blocks(blocks: Iterable[Block]) -> None:
    solara.HTML(unsafe_innerHTML=render("blocks.html", blocks=blocks))


@solara.component
def Plots(panels: Sequence[Panel], version: Sequence[object]) -> None:
    """Drawn again only when `version` changes."""
    show_blocks([solara.use_memo(lambda: picture_of(panels), list(version))])
