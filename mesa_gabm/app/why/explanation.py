"""How a decision's probabilities came about, from what the run recorded of it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mesa_gabm.app.why.wording import Wording, capital, name_of_signal, percent
from mesa_gabm.reporting.blocks import Json, Table
from mesa_gabm.reporting.decisions import moves_of
from mesa_gabm.runs import Run

_RATE = "the rate"
_VERBS = {"up": "raised it to", "down": "lowered it to", "same": "left it at"}


def way(before: float, after: float) -> str:
    """How a chance moved, as far as the reader can see."""
    return "same" if percent(before) == percent(after) else "up" if after > before else "down"


@dataclass(frozen=True)
class Stage:
    """What set or moved the probabilities, and what they then were."""

    name: str
    probabilities: np.ndarray
    weight: str = ""


@dataclass(frozen=True)
class Explanation:
    """A row of `decisions`, with None for what it lacks, and the stages that end in its probabilities."""

    decision: Json
    wording: Wording
    stages: list[Stage]
    remark: str = ""

    @property
    def chosen(self) -> int:
        return list(self.decision["options"]).index(self.decision["choice"])

    @property
    def heading(self) -> str:
        return f"{self.wording.question} {self.wording.answer(self.decision['choice'])}"

    @property
    def chances(self) -> list[float]:
        """Those of the option that was chosen, at each stage."""
        return [float(stage.probabilities[self.chosen]) for stage in self.stages]

    def words(self) -> str:
        first, *later = self.stages
        if len(self.decision["options"]) == 1:
            return "There was no other option."
        sentences = [f"{capital(first.name)} gave this choice a chance of {percent(self.chances[0])}."]
        for stage, (before, after) in zip(later, pairwise(self.chances), strict=True):
            sentences.append(f"{capital(stage.name)}{stage.weight} {_VERBS[way(before, after)]} {percent(after)}.")
        final = self.stages[-1].probabilities
        if percent(final.max()) != percent(final[self.chosen]):
            best = self.wording.option(self.decision["options"][final.argmax()])
            sentences.append(f"Another option was the likeliest: {best} ({percent(final.max())}).")
        return " ".join(filter(None, [*sentences, self.remark, self.wording.note]))

    def table(self) -> Table:
        """Every option at every stage."""
        first, *later = self.stages
        columns = {capital(first.name): first.probabilities}
        columns |= {f"{number}. After {one.name}": one.probabilities for number, one in enumerate(later, start=1)}
        if (raw := self.decision.get("raw")) is not None and first.name == _RATE:
            columns["The language model by itself"] = raw
        rows = [
            (
                self.wording.answer(label) + " (chosen)" * (index == self.chosen),
                *(percent(values[index]) for values in columns.values()),
            )
            for index, label in enumerate(self.decision["options"])
        ]
        return Table(("Option", *columns), rows=rows)


def explain(run: Run, decision: Json, wording: Wording) -> Explanation:
    rates, raw, final = decision["target"], decision.get("raw"), np.asarray(decision["probabilities"])
    start = [] if rates is None else [Stage(_RATE, np.asarray(rates))]
    if moves := moves_of(decision):
        stages = [Stage(name_of_signal(label), after, _weight(run, decision, label)) for label, after in moves]
        return Explanation(decision, wording, start + stages)
    if rates is not None and np.allclose(final, rates, rtol=1e-9, atol=0):
        return Explanation(decision, wording, start, "No signal moved it.")
    if raw is not None and np.allclose(final, raw, rtol=1e-9, atol=0):
        stage = Stage("the language model's own answer", final)
        return Explanation(decision, wording, [*start, stage], "Nothing ties that answer to a rate.")
    remark = "The run does not record what part each signal had in that."
    return Explanation(decision, wording, [*start, Stage("the agent's selector", final)], remark)


def _weight(run: Run, decision: Json, label: str) -> str:
    """Whether it is fitted or assumed. Populations may differ in that, and then the table cannot say."""
    if (signals := run.tables.get("signals")) is None or "status" not in signals:
        return ""
    own = signals[(signals["decision"] == decision["decision"]) & (signals["signal"] == label)]
    statuses = set(own["status"]) & {"fitted", "assumed"}
    words = {"fitted": ", at a weight fitted on real decisions,", "assumed": ", at an assumed weight,"}
    return words[statuses.pop()] if len(statuses) == 1 else ""
