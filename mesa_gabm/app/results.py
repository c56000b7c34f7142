"""The tabs that show one run."""

from functools import partial
from pathlib import Path

import solara

from mesa_gabm.app.inspector import Inspector
from mesa_gabm.app.moves import Moves
from mesa_gabm.app.pieces import Plots, show_blocks
from mesa_gabm.app.reddit import Feed, Place, Threads, show_reporters
from mesa_gabm.app.why import Occasion, Why
from mesa_gabm.app.worker import State
from mesa_gabm.reporting.blocks import Heading
from mesa_gabm.reporting.figures import Panel
from mesa_gabm.runs import Run
from mesa_gabm.runs.report import closeness, evidence, explain_terms, weight_panels
from mesa_gabm.views import plot_beliefs_held, plot_trajectories

_REAL = "Against real data"
_OWN_TABS = {"reddit": ["Feed", "Threads"], "games": ["Play", "Moves"]}
_STYLE = Path(__file__).with_name("results.css").read_text(encoding="utf-8")


@solara.component
def Results(run: Run, state: State) -> None:
    tabs = [*_OWN_TABS.get(state.domain.name, ()), "Report" if state.report else _REAL]
    tabs += ["Decisions", "Evidence"] * ("decisions" in run.tables)
    tab = solara.use_reactive(0)
    place: solara.Reactive[Place | None] = solara.use_reactive(None)
    asked: solara.Reactive[Occasion | None] = solara.use_reactive(None)

    def go_to(new: Place) -> None:
        place.set(new)
        tab.set(tabs.index("Threads"))

    solara.Style(_STYLE)
    with solara.v.Tabs(v_model=tab.value, on_v_model=tab.set, hide_slider=True, class_="run-tabs"):
        for name in tabs:
            solara.v.Tab(children=[name])
    with solara.Div(classes=["run-tab"]):
        match tabs[tab.value]:
            case "Feed":
                Feed(run, go_to, asked.set)
            case "Threads":
                Threads(run, place, asked.set)
            case "Moves":
                Moves(run, asked.set)
            case "Decisions":
                Inspector(run, state.domain.name, asked.set)
            case "Evidence":
                show_blocks([*explain_terms(state.domain, run.tables.get("signals")), *evidence(run)])
                Plots(weight_panels(run), [run, "Evidence"])
            case "Play":
                Plots(_play_panels(run), [run, "Play"])
            case "Report" if state.report:
                for heading, blocks in state.report.sections.items():
                    show_blocks([Heading(heading), *blocks])
            case _:
                Plots(next(iter(state.domain.figures(run).values()), ()), [run, _REAL])
                show_blocks(closeness(state.domain, run))
                if "Feed" in tabs and state.reporters is not None:
                    show_reporters(state.reporters)
    if asked.value:
        Why(run, state.domain.name, asked.value, lambda: asked.set(None))


def _play_panels(run: Run) -> list[Panel]:
    panels: list[Panel] = []
    for game, plays in run.plays.groupby("game", sort=False):
        panels += [partial(plot_trajectories, plays, game), partial(plot_beliefs_held, plays, game)]
    return panels
