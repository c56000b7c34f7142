"""The list of a run's decisions, filtered and paged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
import solara

from mesa_gabm.app.paging import Choice, page_of
from mesa_gabm.app.why import Occasion
from mesa_gabm.app.why.wording import Wording, percent, wording_of
from mesa_gabm.core.tables import rows_of
from mesa_gabm.runs import Run

_DECISIONS_A_PAGE = 20
# No decision or option has this name.
_ALL = "\n"
_HINT = (
    "Each choice was drawn at random, with the chance shown. Its rate is its usual chance, before any signal moved it."
)


@dataclass(frozen=True)
class Filter:
    """What the reader has chosen and typed."""

    decision: str = _ALL
    choice: str = _ALL
    agent: str = ""
    step: str = ""

    def of(self, decisions: pd.DataFrame) -> pd.DataFrame:
        kept = pd.Series(True, decisions.index)
        for column, wanted in {"decision": self.decision, "choice": self.choice}.items():
            if wanted != _ALL:
                kept &= decisions[column] == wanted
        if step := self.step.strip():
            kept &= decisions["step"].astype("str") == step
        return decisions[kept & named(decisions["agent"], self.agent)]


def named(names: pd.Series, typed: str) -> pd.Series:
    """The one of that very name, or else all whose names hold the text."""
    same = names == typed.strip()
    return same if same.any() else names.astype("str").str.contains(typed.strip(), case=False, regex=False)


def show_row(heading: str, text: str, ask: Callable[[], None]) -> None:
    with solara.Div(classes=["entry"]):
        with solara.Div():
            solara.Text(heading, classes=["byline"])
            solara.Text(text)
        solara.Button("Why?", ask, text=True, small=True, color="primary")


@solara.component
def Inspector(run: Run, domain: str, ask: Callable[[Occasion], None]) -> None:
    """Oldest first, so that a live run leaves each page as it is."""
    wanted, start = solara.use_reactive(Filter()), solara.use_reactive(0)
    decisions, now = run.decisions, wanted.value

    def change(field: str, value: str) -> None:
        start.set(0)
        wanted.set(replace(now, **{"choice": _ALL if field == "decision" else now.choice, field: value}))

    with solara.Div(classes=["filters"]):
        kinds = {name: wording_of(domain, name).question for name in sorted(decisions["decision"].unique())}
        Choice("Decision", {_ALL: "All"} | kinds, now.decision, partial(change, "decision"))
        if now.decision != _ALL:
            # By length first, so that 10 comes after 9.
            made = sorted(Filter(now.decision).of(decisions)["choice"].unique(), key=lambda one: (len(one), one))
            choices = {one: wording_of(domain, now.decision).option(one) for one in made}
            Choice("Choice", {_ALL: "All"} | choices, now.choice, partial(change, "choice"))
        solara.InputText("Agent's name", now.agent, partial(change, "agent"), hide_details=True).key("agent")
        solara.InputText("At step", now.step, partial(change, "step"), hide_details=True).key("step")
    solara.Text(_HINT, classes=["byline", "hint"])
    found = now.of(decisions)
    if found.empty:
        solara.Text("Nobody has decided anything yet." if decisions.empty else "No decision fits these filters.")
    with page_of(len(found), start.value, _DECISIONS_A_PAGE, start.set, "Decisions") as page:
        for row in rows_of(found[page]):
            text = _summary(row, wording_of(domain, row["decision"]))
            show_row(f"Step {row['step']}, {row['agent']}", text, partial(ask, Occasion.of(row)))


def _summary(row: dict[str, Any], wording: Wording) -> str:
    chosen = list(row["options"]).index(row["choice"])
    chance = percent(row["probabilities"][chosen])
    rate = chance if row["target"] is None else percent(row["target"][chosen])
    moved = f", from a rate of {rate}" * (rate != chance)
    return f"{wording.question} {wording.answer(row['choice'])} (chance {chance}{moved})"
