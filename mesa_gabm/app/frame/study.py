"""A study as a study: the sections of its report, any outcome's effect, and a way into each run."""

from collections.abc import Callable
from functools import partial

import solara
import solara.lab

from mesa_gabm.app.pieces import show_blocks
from mesa_gabm.app.state import State
from mesa_gabm.reporting.blocks import Heading, Json
from mesa_gabm.reporting.evidence import EVIDENCE
from mesa_gabm.reporting.report import CLOSENESS
from mesa_gabm.studies import StudyResults
from mesa_gabm.studies.display.comparisons import CONDITIONS, EFFECTS, MEANS, show_effects, show_means
from mesa_gabm.studies.display.summary import arm_name

_TABS = {
    "Effects": [EFFECTS],
    "Conditions": [CONDITIONS, MEANS],
    "Any outcome": [],
    "Runs": [],
    "Against real data": [CLOSENESS],
    "Evidence": [EVIDENCE],
}


@solara.component
def StudyTabs(study: StudyResults, state: State, tab: solara.Reactive[int], open_run: Callable[[Json], None]) -> None:
    sections = state.report.sections if state.report else {}
    tabs = [name for name, headings in _TABS.items() if not headings or sections.keys() & headings]
    if study.failures:
        solara.Warning(f"{len(study.failures)} of {len(study.info['runs'])} runs failed, and are left out. See Runs.")
    with solara.lab.Tabs(value=tab):
        for name in tabs:
            solara.lab.Tab(name)
    match tabs[tab.value]:
        case "Runs":
            Runs(study, open_run)
        case "Any outcome":
            AnyOutcome(study, state)
        case name:
            own = [heading for heading in _TABS[name] if heading in sections]
            show_blocks([block for one in own for block in (*[Heading(one)] * (one != name), *sections[one])])


@solara.component
def AnyOutcome(study: StudyResults, state: State) -> None:
    known = list(study.results.dropna(subset="value")["outcome"].unique())
    outcome = solara.use_reactive(next(iter(known), ""))
    if not known:
        solara.Text("No run has an outcome.")
        return
    solara.Select("Outcome", known, outcome, classes=["outcome"])
    effects = show_effects(state.domain, study.effects, [outcome.value])
    show_blocks([*effects, *show_means(state.domain, study.summary, {outcome.value: None})])


@solara.component
def Runs(study: StudyResults, open_run: Callable[[Json], None]) -> None:
    arms: dict[str, list[Json]] = {}
    for run in study.info["runs"]:
        arms.setdefault(arm_name(run | run["cell"], study.info["grid"]), []).append(run)
    for arm, runs in arms.items():
        with solara.Div(classes=["arm"]):
            solara.Text(arm, classes=["heading"])
            with solara.Div(classes=["buttons"]):
                for run in runs:
                    label, failed = f"Seed {run['seed']}", bool(run["error"])
                    solara.Button(label, partial(open_run, run), outlined=True, small=True, disabled=failed)
            show_blocks([f"Seed {run['seed']} failed: {run['error']}" for run in runs if run["error"]])
