"""The pages of a Reddit run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import pandas as pd
import solara
from mesa.visualization import make_plot_component

from mesa_gabm.app.paging import Choice, ScrollHere, page_of
from mesa_gabm.app.pieces import Plots
from mesa_gabm.app.why import Occasion
from mesa_gabm.app.why.items import NO_TEXT, deed, has_no_text, name_of_thread, occasion_of
from mesa_gabm.core.tables import rows_of
from mesa_gabm.reddit.report.threads import busiest_threads, byline, conversation
from mesa_gabm.runs import Run
from mesa_gabm.runs.run import colour_of_run
from mesa_gabm.views import plot_thread

_FEED_ITEMS = 20
_THREADS_LISTED = 200
_THREAD_ITEMS = 40
_DEEPEST_INDENT = 8
_NOTHING = "Nobody has written anything yet."


@dataclass(frozen=True)
class Place:
    """Where the reader is among the threads. It holds ids, since a live run moves the items about.

    Attributes:
        sought: The item to go to and mark.
        first: The item with which the page begins.
    """

    thread: str
    sought: str | None = None
    first: str | None = None


def _show_item(item: dict[str, Any], what: str, buttons: dict[str, Callable[[], None]], indent: int = 0) -> None:
    with solara.Div(classes=["item", *["simulated"] * item["simulated"]], style={"--depth": str(indent)}):
        solara.Div(children=[solara.Text(byline(item))], classes=["byline"])
        for kind, text in {"deed": what, "title": item["title"], "text": item["text"]}.items():
            if text:
                solara.Div(children=[solara.Text(text)], classes=[kind])
        with solara.Div(classes=["buttons"]):
            for label, action in buttons.items():
                solara.Button(label, action, text=True, small=True, color="primary")


def _why(run: Run, item: dict[str, Any], ask: Callable[[Occasion], None]) -> dict[str, Callable[[], None]]:
    occasion = occasion_of(run, item["id"])
    return {"Why?": partial(ask, occasion)} if occasion else {}


def _show_why_no_text(run: Run) -> None:
    if has_no_text(run):
        solara.Text(NO_TEXT, classes=["note"])


@solara.component
def Feed(run: Run, go_to: Callable[[Place], None], ask: Callable[[Occasion], None]) -> None:
    """The simulated items, newest first. Only the first page follows a live run."""
    first: solara.Reactive[str | None] = solara.use_reactive(None)
    newest = run.items[run.items["simulated"]].sort_values("time", kind="stable")[::-1]
    ids, by_id = newest["id"].tolist(), run.items.set_index("id", drop=False)
    _show_why_no_text(run)
    if not ids:
        solara.Text(_NOTHING)
    start = ids.index(first.value) if first.value in ids else 0
    with page_of(len(ids), start, _FEED_ITEMS, lambda new: first.set(ids[new] if new else None), "Items") as page:
        for item in rows_of(newest[page]):
            thread: Callable[[], None] = partial(go_to, Place(item["thread_id"], item["id"]))
            with solara.Div().key(item["id"]):
                _show_item(item, deed(item, by_id), {"Thread": thread, **_why(run, item, ask)})


@solara.component
def Threads(run: Run, chosen: solara.Reactive[Place | None], ask: Callable[[Occasion], None]) -> None:
    """One thread, and at first the busiest. Neither it nor the order of the list changes as the run goes on."""
    threads = busiest_threads(run.items)
    listed: dict[str, None] = solara.use_memo(dict, [])
    place = chosen.value if chosen.value and chosen.value.thread in threads else Place(threads[0]) if threads else None
    solara.use_effect(lambda: chosen.set(place), [place])
    if place is None:
        solara.Text(_NOTHING)
        return
    listed |= dict.fromkeys([*threads[:_THREADS_LISTED], place.thread])
    by_id = run.items.set_index("id", drop=False)
    posts = rows_of(by_id.loc[[one for one in listed if one in by_id.index]])
    sizes = run.items.groupby("thread_id")["simulated"].sum()
    names = {post["id"]: f"{name_of_thread(post)} ({sizes[post['id']]} simulated)" for post in posts}
    Choice("Thread", names, place.thread, lambda thread: chosen.set(Place(thread)))
    _show_why_no_text(run)
    solara.Text("Of the real items, only those that simulated ones stand under are shown.", classes=["byline", "hint"])
    with solara.Div(classes=["beside"]):
        _Conversation(run, place, chosen.set, ask).key(place.thread)
        Plots([partial(plot_thread, run.items, place.thread, colour=colour_of_run(run))], [run, place.thread])


@solara.component
def _Conversation(run: Run, place: Place, move: Callable[[Place], None], ask: Callable[[Occasion], None]) -> None:
    rows, by_id = conversation(run.items, place.thread), run.items.set_index("id", drop=False)
    ids = [row["id"] for row in rows]
    start = ids.index(place.sought) // _THREAD_ITEMS * _THREAD_ITEMS if place.sought in ids else 0
    start = ids.index(place.first) if place.first in ids else start
    solara.use_effect(lambda: move(replace(place, first=ids[start])), [ids[start]])

    def turn_to(new: int) -> None:
        move(Place(place.thread, first=ids[new]))

    with solara.Div(), page_of(len(rows), start, _THREAD_ITEMS, turn_to, "Items") as page:
        for item in rows[page]:
            with solara.Div(classes=["sought"] * (item["id"] == place.sought)).key(item["id"]):
                if item["id"] == place.sought:
                    ScrollHere()
                what = "" if item["title"] or item["text"] else deed(item, by_id, with_thread=False)
                _show_item(item, what, _why(run, item, ask), min(item["depth"], _DEEPEST_INDENT))


def show_reporters(reporters: pd.DataFrame) -> None:
    """Mesa's own plot, of a copy of the reporters."""

    def label(ax: Any) -> None:
        ax.set(ylabel="Share so far", title="Mesa's model reporters", ylim=(-0.02, 1.02))

    plot, _ = make_plot_component({"post_share": "#332288", "answer_share": "#44AA99"}, post_process=label)
    plot(SimpleNamespace(datacollector=SimpleNamespace(get_model_vars_dataframe=lambda: reporters)))
