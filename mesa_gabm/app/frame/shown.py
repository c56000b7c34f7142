"""A run or a study on the page, whether it is under way or was saved."""

from collections.abc import Callable
from dataclasses import replace

import solara

from mesa_gabm.app.frame.about import About
from mesa_gabm.app.frame.study import StudyTabs
from mesa_gabm.app.results import Results
from mesa_gabm.app.state import State, opened
from mesa_gabm.app.worker import in_words
from mesa_gabm.reporting.blocks import Json
from mesa_gabm.studies.display.summary import arm_name


def title_of(state: State) -> str:
    if state.study:
        return str(state.study.info["title"])
    return state.report.title if state.report else state.domain.title(state.run) if state.run else ""


def show_error(text: str) -> None:
    """`solara.Error` would read a label as Markdown."""
    solara.v.Alert(type="error", text=True, dense=True, children=[text])


@solara.component
def Shown(state: State) -> None:
    member: solara.Reactive[Json | None] = solara.use_reactive(None)
    tab = solara.use_reactive(0)
    if state.study and state.folder and (run := member.value):
        solara.Button("Back to the study", lambda: member.set(None), text=True, color="primary", classes=["link"])
        arm = arm_name({**run, **run["cell"]}, state.study.info["grid"])
        Saved(str(state.folder / run["folder"]), f"The run of {arm} with seed {run['seed']}")
        return
    if state.finding:
        with solara.Div(classes=["finding"]):
            for sentence in state.finding:
                solara.Text(sentence)
    if state.run or state.folder:
        About(state).key("about")
    if state.study:
        StudyTabs(state.study, state, tab, member.set)
    elif state.run:
        # With its key, it keeps the reader's tab when the finding appears above it.
        Results(state.run, state).key("results")


def _read(folder: str, in_study: bool) -> Callable[[], tuple[str, State | str]]:
    def read() -> tuple[str, State | str]:
        try:
            state = opened(folder)
            # A run's own finding says that it has no control.
            return folder, replace(state, finding=()) if in_study else state
        except Exception as fault:
            return folder, in_words(fault)

    return read


@solara.component
def Saved(folder: str, name: str = "") -> None:
    """`name` is that of a run within its study."""
    read, state = solara.use_thread(_read(folder, bool(name)), [folder], intrusive_cancel=False).value or ("", "")
    if read != folder:
        solara.Text("Opening the folder", classes=["status"])
        solara.ProgressLinear(True)
    elif isinstance(state, str):
        show_error(state)
    elif state.run or state.study:
        name = name or ("A finished study" if state.study else "A finished run")
        solara.Text(f"{title_of(state)}. {name}", classes=["status"])
        Shown(state).key(folder)
    else:
        solara.Text("This has not finished. Its command goes on where it stopped.", classes=["status"])
        About(state, expand=True)
