"""The sidebar: what to run or open, and the buttons."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import solara
from mesa.visualization.solara_viz import UserInputs

from mesa_gabm.app.worker import Recipe, State, Worker
from mesa_gabm.backends import DEFAULT_LLM
from mesa_gabm.games import GAMES, GameModel
from mesa_gabm.reddit import RedditModel

FINISHED = "A finished run"
_BETAS = ["fit", "0", "0.25", "0.5", "0.75", "1", "1.5", "2", "3", "4"]
_SHARED: dict[str, dict[str, Any]] = {
    "beta": {"type": "Select", "label": "Beta (fit, or an assumed weight)", "value": "fit", "values": _BETAS},
    "llm": {"type": "InputText", "label": "Language model, or none", "value": DEFAULT_LLM},
    "server": {"type": "InputText", "label": "vLLM server (optional)", "value": ""},
    "rng": {"type": "InputText", "label": "Seed", "value": "0"},
}
_SELECTORS = ["bayesian", "puppeteered", "autonomous", "informed"]
_FORMS: dict[str, dict[str, dict[str, Any]]] = {
    "Reddit": {
        "data": {"type": "InputText", "label": "Data (empty: the synthetic sample)", "value": ""},
        "cutoff": {"type": "InputText", "label": "Cutoff (optional)", "value": ""},
        "hours": {"type": "InputText", "label": "Hours", "value": "24"},
        "selector": {"type": "Select", "label": "Selector", "value": "bayesian", "values": _SELECTORS},
        **_SHARED,
    },
    "Games": {
        "game": {"type": "Select", "label": "Game", "value": "prisoners-dilemma", "values": list(GAMES)},
        "players": {"type": "InputText", "label": "Populations", "value": "human-like, llm-like"},
        "preset": {"type": "Select", "label": "Design", "value": "paper", "values": ["paper", "humans"]},
        "agents": {"type": "InputText", "label": "Players in each (optional)", "value": ""},
        **_SHARED,
    },
}
_HINTS = {
    "Reddit": "A step goes on until somebody has decided something. Changing a setting resets the run.",
    "Games": f"Populations: human-like, llm-like, {', '.join(_SELECTORS)}. A step is a round.",
}


def recipe_of(mode: str, values: Mapping[str, Any]) -> Recipe:
    given = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
    arguments = {name: value for name, value in given.items() if value != ""}
    if "bayesian" not in arguments.get("selector", arguments.get("players", "bayesian")):
        arguments.pop("beta", None)
    if re.fullmatch(r"\d+", arguments.get("rng", ""), re.ASCII):
        arguments["rng"] = int(arguments["rng"])
    # Scoring real decisions would take longer than a round.
    return (
        Recipe(RedditModel, arguments) if mode == "Reddit" else Recipe(GameModel, arguments | {"scored_decisions": 0})
    )


@solara.component
def LiveControls(mode: str, worker: Worker, state: State) -> None:
    form = _FORMS[mode]
    values = solara.use_reactive(solara.use_memo(lambda: {name: field["value"] for name, field in form.items()}, []))
    with solara.Row(gap="6px"):
        solara.Button(
            "Step", lambda: worker.step(recipe_of(mode, values.value)), color="primary", disabled=bool(state.busy)
        )
        if state.playing:
            solara.Button("Pause", worker.pause, color="primary")
        else:
            solara.Button(
                "Play", lambda: worker.play(recipe_of(mode, values.value)), color="primary", disabled=bool(state.busy)
            )
        solara.Button("Reset", worker.reset)
    solara.Text(_HINTS[mode], classes=["byline"])
    fields = {name: field | {"value": values.value[name]} for name, field in form.items()}
    if "selector" in fields and values.value["selector"] != "bayesian":
        del fields["beta"]

    def change(name: str, value: Any) -> None:
        # What is on the page must never belong to other settings than those beside it.
        if value != values.value[name]:
            worker.reset()
            values.set(values.value | {name: value})

    for name, field in fields.items():
        UserInputs({name: field}, on_change=change).key(name)


@solara.component
def FolderControls(worker: Worker, start: str) -> None:
    """A run's folder, or a study's and one of its runs."""
    folder, member = solara.use_reactive(start), solara.use_reactive("")
    path = Path(folder.value.strip()).expanduser()
    runs = solara.use_memo(
        lambda: (
            sorted(file.parent.relative_to(path).as_posix() for file in path.glob("runs/*/*/run.json"))
            if folder.value
            else []
        ),
        [folder.value],
    )
    chosen = member.value if member.value in runs else next(iter(runs), "")
    solara.use_effect(lambda: worker.open(str(path / chosen)) if folder.value else None, [folder.value, chosen])
    solara.InputText("Folder of a run or a study", folder)
    if runs:
        solara.Select("Run", values=runs, value=chosen, on_value=member.set)
