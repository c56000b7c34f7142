"""Small components. People's text reaches the page only as text."""

from collections.abc import Iterable, Sequence

import solara

from mesa_gabm.reporting.blocks import Block
from mesa_gabm.reporting.figures import Panel, as_png, figure_of
from mesa_gabm.reporting.html import render


def show_blocks(blocks: Iterable[Block]) -> None:
    solara.HTML(unsafe_innerHTML=render("blocks.html", blocks=blocks))


@solara.component
def Plots(panels: Sequence[Panel], version: Sequence[object]) -> None:
    """Drawn again only when `version` changes."""
    png = solara.use_memo(lambda: as_png(figure_of(panels, most_columns=2)), list(version))
    solara.Image(png, width=f"min(100%, {33 * min(len(panels), 2)}em)")
