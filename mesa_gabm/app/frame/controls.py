"""The forms and the buttons."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import solara

from mesa_gabm.app.forms import fields as forms
from mesa_gabm.app.forms.fields import Field
from mesa_gabm.app.frame.desk import Desk
from mesa_gabm.app.progress import Progress
from mesa_gabm.app.state import saved_in
from mesa_gabm.app.worker import Order

# Carries out a change to the desk, and draws the page anew.
Act = Callable[..., None]


@solara.component
def Input(field: Field, value: Any, on_value: Callable[[Any], None]) -> None:
    with solara.Div(classes=["field"]):
        if isinstance(field.default, bool):
            solara.Checkbox(label=field.label, value=value, on_value=on_value)
        elif field.choices:
            solara.Select(field.label, values=list(field.choices), value=value, on_value=on_value)
        else:
            solara.InputText(field.label, value, on_value, placeholder=field.placeholder, hide_details=True)
        if field.hint:
            solara.Text(field.hint, classes=["hint"])


def show_form(desk: Desk, act: Act) -> None:
    mode, values = desk.mode, desk.values

    def show(fields: Sequence[Field], heading: str = "") -> None:
        if heading:
            solara.Text(heading, classes=["heading"])
        for field in fields:
            Input(field, field.value(values), partial(act, desk.change, field.name)).key(f"{mode} {field.name}")

    world = forms.world_fields(mode, values)
    if desk.comparing:
        # A game's rules follow from the game, so that is asked first.
        first = 1 if mode == forms.GAMES_SHOWN else 0
        show([*world[:first], *forms.change_fields(mode, values), forms.SEEDS], "The change")
        world = world[first:]
    show(world, "In both conditions" if desk.comparing else "What is simulated")
    if rules := forms.rule_fields(mode, values):
        with solara.Details("The control's rules" if desk.comparing else "Rules").key("rules"):
            show(rules)
    show(forms.language_fields(mode, values), "Language model")
    show(forms.other_fields(desk.comparing), "More")


def show_folder_form(desk: Desk, act: Act) -> None:
    open_folder = partial(act, setattr, desk, "folder")
    Input(Field("folder", "Folder of a run or a study"), desk.folder, open_folder)
    if names := saved_in(desk.out):
        chosen = next((name for name in names if str(desk.out / name) == desk.folder), None)
        solara.Select("Or one of those saved", names, chosen, lambda name: name and open_folder(str(desk.out / name)))
        solara.Text(f"They are in {desk.out}.", classes=["hint"])


def show_buttons(desk: Desk, progress: Progress, act: Act) -> None:
    current = desk.is_current
    at_end, moving = progress.finished and current, progress.moving and current
    orders = {"Step": Order.STEP, "Play": Order.PLAY, "Run to the end": Order.FINISH}
    if desk.comparing:
        orders = {"Go on" if current and not at_end and not moving else "Compare": Order.FINISH}
    with solara.Div(classes=["buttons"]):
        for label, order in orders.items():
            # While a run plays, it can still be sent to its end.
            off = at_end or (moving and (order is not Order.FINISH or desk.comparing))
            solara.Button(label, partial(act, desk.go, order), color="primary", disabled=off)
        solara.Button("Pause", partial(act, desk.pause), disabled=not progress.moving)
        solara.Button("Reset", partial(act, desk.reset), disabled=desk.shown is None)


def show_earlier(desk: Desk, act: Act) -> None:
    if not (earlier := desk.earlier()):
        return
    with solara.Details(f"Earlier ({len(earlier)})").key("earlier"):
        solara.Text("Each comes back with its settings.", classes=["hint"])
        for attempt in earlier:
            label = attempt.worker.folder.name + ", unfinished" * (not attempt.worker.progress.finished)
            solara.Button(label, partial(act, desk.bring_back, attempt), text=True, color="primary", classes=["link"])
