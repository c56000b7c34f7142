"""The tabs that show one run."""

from functools import partial

import solara
import solara.lab

from mesa_gabm.app.inspector import Inspector
from mesa_gabm.app.pieces import Plots, show_blocks
from mesa_gabm.app.reddit import Feed, Threads, show_reporters
from mesa_gabm.app.worker import State
from mesa_gabm.reporting.blocks import Heading
from mesa_gabm.reporting.figures import Panel
from mesa_gabm.runs import Run
from mesa_gabm.runs.report import closeness, evidence, weight_panels
from mesa_gabm.views import plot_beliefs_held, plot_trajectories

_REAL = "Against real data"
_OWN_TABS = {"reddit": ["Feed", "Threads"], "games": ["Play"]}


@solara.component
def Results(run: Run, state: State) -> None:
    tabs = [*_OWN_TABS.get(state.domain.name, ()), "Report" if state.report else _REAL]
    tabs += ["Decisions", "Evidence"] * ("decisions" in run.tables)
    tab = solara.use_reactive(0)
    thread: solara.Reactive[str | None] = solara.use_reactive(None)
    decision: solara.Reactive[int | None] = solara.use_reactive(None)

    def open_thread(thread_id: str) -> None:
        thread.set(thread_id)
        tab.set(tabs.index("Threads"))

    def open_decision(row: int) -> None:
        decision.set(row)
        tab.set(tabs.index("Decisions"))

    with solara.lab.Tabs(value=tab):
        for name in tabs:
            solara.lab.Tab(name)
    match tabs[tab.value]:
        case "Feed":
            Feed(run, open_thread, open_decision)
        case "Threads":
            Threads(run, thread, open_decision)
        case "Decisions":
            Inspector(run, decision)
        case "Evidence":
            show_blocks(evidence(run))
            if weights := weight_panels(run):
                Plots(weights, [run, "Evidence"])
        case "Play":
            Plots(_play_panels(run), [run, "Play"])
        case "Report" if state.report:
            for heading, blocks in state.report.sections.items():
                show_blocks([Heading(heading), *blocks])
        case _:
            if panels := next(iter(state.domain.figures(run).values()), None):
                Plots(panels, [run, _REAL])
            show_blocks(closeness(state.domain, run))
            if "Feed" in tabs and state.reporters is not None:
                show_reporters(state.reporters)


def _play_panels(run: Run) -> list[Panel]:
    panels: list[Panel] = []
    for game, plays in run.plays.groupby("game", sort=False):
        panels += [partial(plot_trajectories, plays, game), partial(plot_beliefs_held, plays, game)]
    return panels
