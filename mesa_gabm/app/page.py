"""The app's page, for `solara run`."""

import os
import threading
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import solara
import solara.lab
import solara.server.settings
from solara.server.kernel_context import without_context

from mesa_gabm.app.forms.fields import REDDIT
from mesa_gabm.app.frame.controls import Act, show_buttons, show_earlier, show_folder_form, show_form
from mesa_gabm.app.frame.desk import MODES, SAVED, Attempt, Desk
from mesa_gabm.app.frame.shown import Saved, Shown, show_error, title_of
from mesa_gabm.app.progress import Progress
from mesa_gabm.reporting.html import render
from mesa_gabm.runs.folders import expanded

# Solara imports the page before it starts to report usage.
solara.server.settings.telemetry.mixpanel_enable = False
# It would lie over the text.
solara.server.settings.theme.show_banner = False
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# How often the page looks at the work, in seconds.
_GLANCE = 0.4
_STYLE = render("style.css") + files("mesa_gabm.app.frame").joinpath("frame.css").read_text(encoding="utf-8")
_WATCH, _COMPARE = "One run", "Try a change"
_WELCOME = {
    (True, False): "Agents learn their habits from a subreddit's past, and carry it on from a start that you choose. "
    "Step goes on until one of them decides something, and Play takes a step a second.",
    (False, False): "Simulated players play a game from the laboratory, and are set beside real people. "
    "A step is a round, and Play takes one a second.",
    (True, True): "Choose an intervention. Compare simulates the subreddit with it and without it, several times "
    "over, and shows the difference with its interval.",
    (False, True): "Choose a rule and its new value. Compare has the game played under the old rule and the new, "
    "several times over, and shows the difference with its interval.",
}
_SLOW = {
    False: "A language model writes the posts. Without a GPU, it takes minutes to set up.",
    True: "A language model writes the posts. Without a GPU, all these runs can take it hours.",
}


def is_own_page(headers: dict[str, list[str]] | None) -> bool:
    """Whether the browser shows our page on this machine. Any website could open a socket to the port."""
    if not headers:
        return True  # A notebook has no request.
    host = headers.get("host", [""])[0]
    origins = [urlsplit(origin).netloc for origin in headers.get("origin", [])]
    return urlsplit(f"//{host}").hostname in ("localhost", "127.0.0.1", "::1") and origins in ([], [host])


@cache
def _desk_of(browser: str) -> Desk:
    folder = os.environ.get("MESA_GABM_APP_FOLDER", "")
    out = expanded(os.environ.get("MESA_GABM_APP_OUT", "runs")).absolute()
    return Desk(out, folder, SAVED if folder else REDDIT)


@solara.component
def Page() -> None:
    headers = solara.lab.headers.value
    if is_own_page(headers):
        App(_desk_of(solara.get_session_id() if headers else ""))
    else:
        solara.Error(
            "This app reads files on its machine, so it answers only at localhost. From elsewhere, use an SSH tunnel."
        )


@solara.component
def App(desk: Desk) -> None:
    _, redraw = solara.use_state(0)
    unfolded = solara.use_reactive(False)
    seen = solara.use_ref(None)
    seen.current = desk.look()

    def follow(closed: threading.Event) -> None:
        while not closed.wait(_GLANCE):
            if desk.look() != seen.current:
                redraw(lambda times: times + 1)

    def act(change: Callable[..., object], *arguments: Any) -> None:
        # A worker that starts here must outlive this page.
        with without_context():
            change(*arguments)
        redraw(lambda times: times + 1)

    solara.use_thread(follow, [], intrusive_cancel=False)
    solara.Title("mesa-gabm")
    solara.Style(_STYLE)
    with solara.Div(classes=["gabm", "frame"]):
        with solara.Div(classes=["side"]):
            _show_side(desk, act, unfolded)
        with solara.Div(classes=["main"]):
            if desk.mode != SAVED:
                _show_work(desk, act)
            elif desk.folder.strip():
                Saved(desk.folder.strip())
            else:
                solara.Text("Choose the folder of a run or a study.", classes=["status"])


def _show_side(desk: Desk, act: Act, unfolded: solara.Reactive[bool]) -> None:
    solara.Text("mesa-gabm", classes=["brand"])
    solara.Select("Show", list(MODES), desk.mode, lambda mode: act(desk.turn_to, mode, desk.comparing))
    if desk.mode == SAVED:
        show_folder_form(desk, act)
        return
    with solara.Div(classes=["buttons", "tasks"]):
        for comparing, label in enumerate([_WATCH, _COMPARE]):
            turn = partial(act, desk.turn_to, desk.mode, bool(comparing))
            solara.Button(label, turn, color="primary", outlined=desk.comparing != comparing, depressed=True)
    with solara.Div():
        show_earlier(desk, act)
    # A narrow screen has no room for the form beside the results.
    label = "Hide the settings" if unfolded.value else "Show the settings"
    solara.Button(label, lambda: unfolded.set(not unfolded.value), text=True, classes=["link", "fold"])
    with solara.Div(classes=["form", *["unfolded"] * unfolded.value]):
        show_form(desk, act)


def _status(shown: Attempt | None) -> str:
    if shown is None:
        return "Nothing has run yet."
    worker = shown.worker
    title = title_of(worker.state) or (worker.recipe.design or {}).get("title", "")
    return ". ".join(filter(None, [title, worker.progress.status()]))


def _show_work(desk: Desk, act: Act) -> None:
    shown = desk.shown
    progress = shown.worker.progress if shown else Progress()
    with solara.Div(classes=["head"]).key("head"):
        show_buttons(desk, progress, act)
        solara.Text(_status(shown), classes=["status"])
        known = progress.share is not None
        solara.v.ProgressLinear(
            value=100 * (progress.share or 0),
            indeterminate=progress.moving and not known,
            active=known or progress.moving,
        )
        solara.Text(progress.details() if shown else _WELCOME[desk.mode == REDDIT, desk.comparing], classes=["details"])
        if error := desk.refusal or (progress.error if desk.is_current else ""):
            show_error(error)
        if shown and shown.worker.state.folder and not desk.is_current:
            with solara.Div(classes=["notice"]):
                solara.Text("You have changed the settings since this was begun. If you start anew, it is kept.")
                back = partial(act, desk.bring_back, shown)
                solara.Button("Restore its settings", back, text=True, color="primary", classes=["link"])
        if not shown and desk.mode == REDDIT and "llm" not in desk.values:
            with solara.Div(classes=["notice"]):
                solara.Text(_SLOW[desk.comparing])
                without = partial(act, desk.change, "llm", "none")
                solara.Button("Go without one", without, text=True, color="primary", classes=["link"])
    if shown:
        Shown(shown.worker.state).key(str(shown.worker.folder))
