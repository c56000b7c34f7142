"""Small components. People's text reaches the page only as text."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import solara

from mesa_gabm.views.blocks import Block
from mesa_gabm.views.figures import Panel, as_png, figure_of
from mesa_gabm.views.html import render
from mesa_gabm.views.threads import byline

_DEEPEST_INDENT = 12


def show_blocks(blocks: Iterable[Block]) -> None:
    solara.HTML(unsafe_innerHTML=render("blocks.html", blocks=blocks))


@solara.component
def Plots(panels: Sequence[Panel], version: Sequence[object]) -> None:
    """Drawn again only when `version` changes."""
    png = solara.use_memo(lambda: as_png(figure_of(panels, most_columns=2)), list(version))
    solara.Image(png, width=f"min(100%, {33 * min(len(panels), 2)}em)")


def show_item(item: dict[str, Any], buttons: dict[str, Callable[[], None]], nested: bool, under: str = "") -> None:
    indent = 1.2 * min(item["depth"], _DEEPEST_INDENT) * nested
    with solara.Div(classes=["item", *["simulated"] * item["simulated"]], style={"margin-left": f"{indent}em"}):
        with solara.Div(classes=["byline"]):
            solara.Text(byline(item) + under)
            for label, action in buttons.items():
                solara.Button(label, action, text=True, small=True, color="primary")
        for field in ("title", "text"):
            if item[field]:
                solara.Div(children=[solara.Text(item[field])], classes=[field])
