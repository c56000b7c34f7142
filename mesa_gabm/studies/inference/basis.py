"""What a run rested on, and so what an effect between two arms can claim."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Self

import numpy as np

from mesa_gabm.core import GenerativeModel

NOT_ESTIMABLE = "Not estimable."
ASSUMED = "It rests on an assumed weight"
OF_STRUCTURE = "No decision goes by words, so the effect is of structure alone."
OF_A_SURVEY = (
    "The answers are the language model's reading of what agents remember. "
    "That people would answer so is assumed, and no data can validate it."
)
_READING = ("assumed", "the language model's reading of the survey")
_UNMOVED = "No decision's probabilities differed between the arms, so no signal in use carries the treatment."


@dataclass(frozen=True)
class Basis:
    """What one run's outcomes rest on.

    Attributes:
        specification: A hash of what the run was asked to be.
        probabilities: A hash of all its decisions' probabilities.
        signals: The status and the name of each signal, for any of its decisions.
        surveyed: The outcomes that come from surveys.
        assumptions: By outcome, the assumed settings that it rests on.
        omissions: What happened in it that agents had no way to respond to.
        untouched: The outcomes that none of its signals reaches.
    """

    specification: str
    probabilities: str
    reads_words: bool
    signals: frozenset[tuple[str, str]]
    surveyed: frozenset[str] = frozenset()
    assumptions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    omissions: tuple[str, ...] = ()
    untouched: frozenset[str] = frozenset()

    @classmethod
    def of(cls, model: GenerativeModel, specification: Mapping[str, Any], outcomes: Collection[str] = ()) -> Self:
        chances = model.datacollector.tables.get("decisions", {}).get("probabilities", [])
        signals = model.evidence()["signals"]
        return cls(
            sha256(json.dumps(specification, sort_keys=True).encode()).hexdigest(),
            sha256(np.concatenate([[], *chances]).round(10).tobytes()).hexdigest(),
            model.responds_to_words(),
            frozenset(zip(signals["status"], signals["signal"], strict=True)),
            frozenset(model.survey_log.outcomes),
            {outcome: model.assumptions(outcome) for outcome in outcomes},
            tuple(model.omissions()),
            frozenset(outcome for outcome in outcomes if not model.goes_by_signals(outcome)),
        )

    def behind(self, outcome: object) -> Self:
        """What one outcome rests on: its assumed settings too. A survey's goes by words, whatever the decisions do."""
        signals = frozenset() if outcome in self.untouched else self.signals
        signals |= {("assumed", name) for name in self.assumptions.get(str(outcome), ())}
        surveyed = outcome in self.surveyed
        return replace(
            self, reads_words=self.reads_words or surveyed, signals=signals | ({_READING} if surveyed else set())
        )


def named(runs: Iterable[Basis], *statuses: str) -> str:
    """The signals that have one of these statuses in any of the runs."""
    return ", ".join(sorted({name for run in runs for status, name in run.signals if status in statuses}))


def rests_on(runs: Sequence[Basis]) -> str:
    parts = [f"{status}: {names}" for status in ("fitted", "assumed") if (names := named(runs, status))]
    return "; ".join(parts) or "none"


def rests_on_fitted(effect: Mapping[Any, Any]) -> bool:
    """Of a row of `effects`."""
    return effect.get("rests_on", "").startswith("fitted")


def why_not_estimable(pairs: Sequence[tuple[Basis, Basis]], built_in: str | None) -> str | None:
    """For arms whose outcomes never differed: why that is no evidence of no effect, if it is none."""
    if all(one.specification == other.specification for one, other in pairs):
        return None
    if not built_in and any(one.probabilities != other.probabilities for one, other in pairs):
        return None
    unused = named((run for pair in pairs for run in pair), "dropped", "absent")
    return f"{NOT_ESTIMABLE} {built_in or _UNMOVED}" + f" Dropped or absent for some decision: {unused}." * bool(unused)


def survey_caveats(runs: Sequence[Basis]) -> list[str]:
    return [OF_A_SURVEY] * any(_READING in run.signals for run in runs)


def caveats(runs: Sequence[Basis], differs: bool) -> list[str]:
    """What must be said beside an effect's number."""
    assumed, deaf = named(runs, "assumed"), bool(runs) and not any(run.reads_words for run in runs)
    omissions = sorted({omission for run in runs for omission in run.omissions})
    of_weights = [f"{ASSUMED} ({assumed})."] * bool(assumed)
    return of_weights + survey_caveats(runs) + [OF_STRUCTURE] * (deaf and differs) + omissions
