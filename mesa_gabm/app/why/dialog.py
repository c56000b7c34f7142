"""The window that Why? opens. It lies over the page, so that the reader keeps their place."""

from collections.abc import Callable
from functools import cache

import solara
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from mesa_gabm.app.why.explanation import explain, way
from mesa_gabm.app.why.items import items_made
from mesa_gabm.app.why.occasion import Occasion
from mesa_gabm.app.why.rounds import round_played
from mesa_gabm.app.why.wording import capital, percent, wording_of
from mesa_gabm.core.tables import rows_of
from mesa_gabm.reporting.html import render
from mesa_gabm.runs import Run

_OUTCOMES = {"reddit": items_made, "games": round_played}


@cache
def _template() -> Template:
    environment = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"percent": percent, "capital": capital, "way": way}
    environment.filters["blocks"] = lambda blocks: render("blocks.html", blocks=blocks)
    return environment.get_template("why.html")


def why_html(run: Run, domain: str, occasion: Occasion) -> str:
    """What came of the occasion, and all its decisions."""
    rows = rows_of(occasion.rows(run.decisions))
    return _template().render(
        outcome=list(_OUTCOMES[domain](run, occasion)) if domain in _OUTCOMES else [],
        explanations=[explain(run, row, wording_of(domain, row["decision"])) for row in rows],
        has_interventions=bool(run.info["parameters"].get("interventions")),
    )


@solara.component
def Why(run: Run, domain: str, occasion: Occasion, close: Callable[[], None]) -> None:
    dialog = solara.v.Dialog(v_model=True, on_v_model=lambda _: close(), max_width=860, content_class="why-dialog")
    with dialog, solara.Div(classes=["gabm", "why"]):
        with solara.Div(classes=["why-top"]):
            solara.Text(f"Why? {occasion.agent}, step {occasion.step}")
            solara.Button("Close", close, text=True, color="primary")
        solara.HTML(unsafe_innerHTML=why_html(run, domain, occasion))
