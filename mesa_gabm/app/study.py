"""A study as a study: its effects, its conditions, and a way into each run."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import solara
import solara.lab

from mesa_gabm.app.about import interventions_of, show_facts
from mesa_gabm.app.pieces import Plots, show_blocks
from mesa_gabm.reporting.blocks import Json, table_of_values
from mesa_gabm.runs import RunFolder
from mesa_gabm.studies import StudyResults
from mesa_gabm.studies.display.evidence import summarise_arms
from mesa_gabm.studies.display.plots import plot_effects, plot_outcome
from mesa_gabm.studies.display.summary import arm_name, summarise_effects, summarise_means

_OUTCOMES_LISTED = 8
_READING = (
    "An effect is a condition's outcome less its control's, in runs with the same seed, averaged over the seeds. "
    "Where its 95% interval includes 0, the study has not shown a difference."
)


@solara.component
def StudyTabs(study: StudyResults, folder: Path, tab: solara.Reactive[int], open_run: Callable[[Path], None]) -> None:
    known = list(study.results.dropna(subset="value")["outcome"].unique())
    outcome = solara.use_reactive(study.headline[0] if known else "")
    tabs = [*["Effects"] * (not study.effects.empty), "Conditions", "Runs", *["Evidence"] * (not study.signals.empty)]
    listed = list(dict.fromkeys([outcome.value, *study.headline[:_OUTCOMES_LISTED]]))
    if study.failures:
        solara.Warning(f"{len(study.failures)} of {len(study.info['runs'])} runs failed, and are left out. See Runs.")
    with solara.lab.Tabs(value=tab):
        for name in tabs:
            solara.lab.Tab(name)
    shown = tabs[tab.value]
    if known and shown in ("Effects", "Conditions"):
        solara.Select("Outcome", known, outcome, classes=["outcome"])
    match shown:
        case "Effects":
            if outcome.value in set(study.effects["outcome"]):
                Plots([partial(plot_effects, study.effects, outcome.value)], [id(study), shown, outcome.value])
            show_blocks([_READING, *summarise_effects(study.effects, listed)])
        case "Conditions":
            show_facts(conditions(study, folder))
            if known:
                Plots([partial(plot_outcome, study.summary, outcome.value)], [id(study), shown, outcome.value])
                show_blocks(summarise_means(study.summary, listed))
        case "Runs":
            Runs(study, lambda run: open_run(folder / run["folder"]))
        case "Evidence":
            show_blocks(summarise_arms(study.signals))


def _by_arm(study: StudyResults) -> dict[str, list[Json]]:
    arms: dict[str, list[Json]] = {}
    for run in study.info["runs"]:
        arms.setdefault(arm_name(run | run["cell"], study.info["grid"]), []).append(run)
    return arms


def conditions(study: StudyResults, folder: Path) -> Iterator[tuple[str, str]]:
    """For each arm, the recorded settings in which the arms differ."""
    settings = {}
    for arm, runs in _by_arm(study).items():
        if whole := [run for run in runs if (folder / run["folder"] / RunFolder.record).is_file()]:
            record = RunFolder.read_record(folder / whole[0]["folder"])
            own = record["parameters"] | record.get("arguments", {}) | record["purpose"].get("arguments", {})
            own |= {"seed": None, "interventions": interventions_of(own) or "none"}
            settings[arm] = dict(table_of_values("", own | {"engine": record["engine"]}).rows)  # type: ignore[arg-type]
    names = dict.fromkeys(name for own in settings.values() for name in own)
    differing = [name for name in names if len({own.get(name) for own in settings.values()}) > 1]
    for arm, own in settings.items():
        yield arm, "; ".join(f"{name}: {own.get(name, 'not set')}" for name in differing) or "No setting sets it apart."


@solara.component
def Runs(study: StudyResults, open_run: Callable[[Json], None]) -> None:
    for arm, runs in _by_arm(study).items():
        solara.Text(arm, classes=["heading"])
        with solara.Div(classes=["buttons", "arm"]):
            for run in runs:
                label = f"Seed {run['seed']}"
                solara.Button(label, partial(open_run, run), outlined=True, small=True, disabled=bool(run["error"]))
        show_blocks([f"Seed {run['seed']} failed: {run['error']}" for run in runs if run["error"]])
