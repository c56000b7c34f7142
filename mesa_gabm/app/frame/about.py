"""What a run was made of, where it is saved, and the command that repeats it."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import solara

from mesa_gabm.app.state import State, command_of
from mesa_gabm.reporting.blocks import Json
from mesa_gabm.runs import Domain, Run
from mesa_gabm.runs.folders import REPORT
from mesa_gabm.runs.report import run_report
from mesa_gabm.studies.results import StudyFolder


def listed(values: Json) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items() if value not in (None, [], ""))


def facts(run: Run, domain: Domain) -> Iterator[tuple[str, str]]:
    """Each is left out where the record has none, as that of a user's own model may not."""
    info, parameters = run.info, run.info["parameters"]
    yield "Seed", str(parameters["seed"])
    engine = info.get("engine")
    yield (
        "Language model",
        f"{engine.get('model', 'your own')} ({engine.get('backend', 'its own')} engine)" if engine else "none",
    )
    if selector := parameters.get("selector"):
        yield "Selector", selector["name"].lower() + (f", beta {selector['beta']}" if "beta" in selector else "")
    if "cutoff" in parameters and "since" in parameters:
        since, start = (datetime.fromisoformat(parameters[name]) for name in ("since", "cutoff"))
        name = f"r/{parameters['subreddit']}" if parameters.get("subreddit") else "A subreddit"
        yield "Data", f"{name}, learnt from {since:%Y-%m-%d} on (fingerprint {str(info.get('data_hash'))[:8]})"
        end = start + timedelta(hours=parameters["hours"])
        yield "Dates", f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC"
        yield "Rules", listed({name: parameters.get(name) for name in ("feed", "feed_length", "preset")})
    if "games" in parameters and "players" in parameters:
        yield "Players", f"{', '.join(parameters['players'])}, about {parameters['agents']} of each"
        yield from ((f"Rules of {name}", listed(rules)) for name, rules in parameters["games"].items())
        rates = (one for game in run.metrics.get("humans", {}).values() for one in game["calibration"].values())
        if sources := dict.fromkeys(one["source"] for one in rates if one):
            yield "Data", "; ".join(sources)
    if interventions := parameters.get("interventions"):
        yield "Interventions", "; ".join(map(domain.treatment, interventions))


@solara.component
def About(state: State, expand: bool = False) -> None:
    what = "study" if state.folder and (state.folder / StudyFolder.record).exists() else "run"
    brief = f": seed {state.run.info['parameters']['seed']}, settings," if state.run else ":"
    with solara.Details(f"About this {what}{brief} folder and command", expand=expand):
        if state.run:
            with solara.Div(classes=["facts"]):
                for name, value in facts(state.run, state.domain):
                    solara.Text(name, classes=["name"])
                    solara.Text(value)
        if state.folder:
            _show_folder(state, state.folder)


def _show_folder(state: State, folder: Path) -> None:
    solara.Text("Saved in", classes=["heading"])
    solara.Text(str(folder), classes=["prompt", "folder"])
    if command := command_of(folder):
        solara.Text("The command that repeats it", classes=["heading"])
        solara.Text(command, classes=["prompt", "command"])
        solara.Text(
            "As it stands, it finishes or checks this folder. If the work is only paused here, press Reset first. "
            "With another --out it simulates anew.",
            classes=["hint"],
        )
    run = state.run
    if (folder / REPORT).is_file():
        solara.FileDownload((folder / REPORT).read_bytes, f"{folder.name}.html", "Download the report")
    elif run and run.info["finished"]:
        solara.FileDownload(
            lambda: (state.report or run_report(state.domain, run)[0]).html(), REPORT, "Download the report"
        )
