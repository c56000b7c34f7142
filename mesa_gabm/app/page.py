"""The app's page, for `solara run`."""

import os
from urllib.parse import urlsplit

import solara
import solara.lab
import solara.server.settings

from mesa_gabm.app.controls import FINISHED, FolderControls, LiveControls
from mesa_gabm.app.results import Results
from mesa_gabm.app.worker import State, Worker
from mesa_gabm.reporting.html import render

# Solara imports the page before it starts to report usage.
solara.server.settings.telemetry.mixpanel_enable = False
# It would lie over the text.
solara.server.settings.theme.show_banner = False
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

FOLDER_VARIABLE = "MESA_GABM_APP_FOLDER"


def is_own_page(headers: dict[str, list[str]] | None) -> bool:
    """Whether the browser shows our page on this machine. Any website could open a socket to the port."""
    if not headers:
        return True  # A notebook has no request.
    host = headers.get("host", [""])[0]
    origins = [urlsplit(origin).netloc for origin in headers.get("origin", [])]
    return urlsplit(f"//{host}").hostname in ("localhost", "127.0.0.1", "::1") and origins in ([], [host])


@solara.component
def Page() -> None:
    if is_own_page(solara.lab.headers.value):
        App(os.environ.get(FOLDER_VARIABLE, ""))
    else:
        solara.Error(
            "This app reads files on its machine, so it answers only at localhost. From elsewhere, use an SSH tunnel."
        )


@solara.component
def App(folder: str) -> None:
    mode = solara.use_reactive(FINISHED if folder else "Reddit")
    state = solara.use_reactive(solara.use_memo(State, []))
    worker = solara.use_memo(lambda: Worker(state.set), [])
    solara.use_thread(worker.work, [], intrusive_cancel=False)
    solara.use_effect(lambda: worker.close, [])
    now = state.value

    def switch(new: str) -> None:
        worker.reset()
        mode.set(new)

    solara.Title("mesa-gabm")
    solara.Style(render("style.css"))
    with solara.Sidebar(), solara.Column(classes=["gabm"], style={"padding": "0.5em"}, gap="4px"):
        solara.Select("Show", values=["Reddit", "Games", FINISHED], value=mode.value, on_value=switch)
        if mode.value == FINISHED:
            FolderControls(worker, folder)
        else:
            LiveControls(mode.value, worker, now).key(mode.value)
    with solara.Column(classes=["gabm"]):
        title = now.report.title if now.report else now.domain.title(now.run) if now.run else ""
        solara.Text(
            ". ".join(filter(None, [title, now.status, now.busy])) or "Nothing has run yet.", classes=["status"]
        )
        solara.ProgressLinear(bool(now.busy))
        if now.error:
            solara.Error(now.error)
        if now.run:
            Results(now.run, now).key(f"{mode.value} {title}")
