"""The pages of a Reddit run."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import pandas as pd
import solara
from mesa.visualization import make_plot_component

from mesa_gabm.app.pieces import Plots
from mesa_gabm.core.tables import rows_of
from mesa_gabm.reddit.report.threads import busiest_threads, byline, conversation
from mesa_gabm.reporting.blocks import excerpt
from mesa_gabm.runs import Run
from mesa_gabm.runs.run import colour_of_run
from mesa_gabm.views import plot_thread

_FEED_ITEMS = 30
_THREADS_LISTED = 200
_ITEMS_A_PAGE = 100
_DEEPEST_INDENT = 12


def _show_item(item: dict[str, Any], buttons: dict[str, Callable[[], None]], nested: bool, under: str = "") -> None:
    indent = 1.2 * min(item["depth"], _DEEPEST_INDENT) * nested
    with solara.Div(classes=["item", *["simulated"] * item["simulated"]], style={"margin-left": f"{indent}em"}):
        with solara.Div(classes=["byline"]):
            solara.Text(byline(item) + under)
            for label, action in buttons.items():
                solara.Button(label, action, text=True, small=True, color="primary")
        for field in ("title", "text"):
            if item[field]:
                solara.Div(children=[solara.Text(item[field])], classes=[field])


def _why(run: Run, item: dict[str, Any], open_decision: Callable[[int], None]) -> dict[str, Callable[[], None]]:
    """A button that leads to the first decision behind a simulated item."""

    def follow() -> None:
        actions, decisions = run.actions, run.decisions
        step = actions["step"][actions["id"] == item["id"]].item()
        own = decisions[(decisions["step"] == step) & (decisions["agent"] == item["author"])]
        # An agent may act more than once in a step, and each action starts with one of these.
        starts = own[(own["decision"] == "action") | (own["choice"] == "answer")]
        same_step = actions["id"][(actions["step"] == step) & (actions["agent"] == item["author"])].tolist()
        open_decision(int(starts.index[same_step.index(item["id"])]))

    return {"Why?": follow} if (run.actions["id"] == item["id"]).any() else {}


@solara.component
def Feed(run: Run, open_thread: Callable[[str], None], open_decision: Callable[[int], None]) -> None:
    """The newest simulated items."""
    items = run.items
    newest = items[items["simulated"]].tail(_FEED_ITEMS)[::-1]
    if newest.empty:
        solara.Text("Nobody has written anything yet.")
    titles = items.set_index("id")["title"]
    for item in rows_of(newest):
        under = (
            f", under: {excerpt(titles[item['thread_id']] or 'a post with no text', 60)}"
            if item["depth"]
            else ", a new post"
        )
        buttons: dict[str, Callable[[], None]] = {
            "Thread": partial(open_thread, item["thread_id"]),
            **_why(run, item, open_decision),
        }
        _show_item(item, buttons, nested=False, under=under)


@solara.component
def Threads(run: Run, chosen: solara.Reactive[str | None], open_decision: Callable[[int], None]) -> None:
    shown = solara.use_reactive(_ITEMS_A_PAGE)
    items, threads = run.items, busiest_threads(run.items)
    if not threads:
        solara.Text("Nobody has written anything yet.")
        return
    thread = chosen.value if chosen.value in threads else threads[0]
    titles, sizes = items.set_index("id")["title"], items.groupby("thread_id")["simulated"].sum()
    labels = {
        f"{number}. {excerpt(titles[one] or 'A post with no text', 80)} ({sizes[one]} simulated)": one
        for number, one in enumerate(dict.fromkeys([*threads[:_THREADS_LISTED], thread]), start=1)
    }
    current = next(label for label, one in labels.items() if one == thread)
    solara.Select("Thread", values=list(labels), value=current, on_value=lambda label: chosen.set(labels[label]))
    solara.Text("Of the real items, only the ancestors of simulated ones are shown.", classes=["byline"])
    rows = conversation(items, thread)
    with solara.Columns([3, 2]):
        with solara.Div():
            for item in rows[: shown.value]:
                _show_item(item, _why(run, item, open_decision), nested=True)
            if len(rows) > shown.value:
                solara.Button("More", lambda: shown.set(shown.value + _ITEMS_A_PAGE))
        Plots([partial(plot_thread, items, thread, colour=colour_of_run(run))], [run, thread])


def show_reporters(reporters: pd.DataFrame) -> None:
    """Mesa's own plot, of a copy of the reporters."""

    def label(ax: Any) -> None:
        ax.set(ylabel="Share so far", title="Mesa's model reporters", ylim=(-0.02, 1.02))

    plot, _ = make_plot_component({"post_share": "#332288", "answer_share": "#44AA99"}, post_process=label)
    plot(SimpleNamespace(datacollector=SimpleNamespace(get_model_vars_dataframe=lambda: reporters)))
