"""What is done to a model from outside, and when."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Protocol, TypeAlias

import pandas as pd
from pydantic import BeforeValidator, Field, PlainSerializer

from mesa_gabm.core.settings import Checked
from mesa_gabm.errors import InputError
from mesa_gabm.selection import ActionSelector, Decision

_MISSPELT = 0.7


def name_of(function: object) -> str:
    return getattr(function, "__qualname__", type(function).__qualname__)


def _time(at: object) -> object:
    return at.isoformat() if isinstance(at, date) else at


Function = Annotated[Callable[..., Any], PlainSerializer(name_of, str, "json")]


class Intervention(Checked, ABC):
    """A change to a running model. Until its time, the run is the one that it would be without it.

    Attributes:
        kind: Its name in a study file.
        at: On Reddit, the hours after the cutoff or a date. In other models, the steps before it.
    """

    kind: ClassVar[str]
    at: Annotated[Annotated[float, Field(ge=0, le=1e9)] | str, BeforeValidator(_time)] = 0.0

    @property
    def comes_last(self) -> bool:
        """Whether it waits for the end of the run, however many steps that takes."""
        return False

    def described(self) -> dict[str, Any]:
        """Its kind and fields as JSON values, as a run records them."""
        return {"kind": self.kind, **self.model_dump(mode="json")}

    def check_fit(self, model: Any) -> None:
        """Before the run, refuse a model on which this could have no effect."""

    def check_effect(self, model: Any, ended: bool) -> None:
        """After each step from its time on, refuse to go on if it is clear that this does nothing."""

    @abstractmethod
    def apply(self, model: Any) -> None:
        """Make the change, before the step's first turn."""


class Intervened(Protocol):
    """What interventions need of a model."""

    intervention_kinds: ClassVar[Sequence[type[Intervention]]]
    timeline: "Timeline"

    @property
    def step_number(self) -> int: ...

    def steps_until(self, at: float | str) -> int: ...

    def options_by_decision(self) -> Mapping[str, Sequence[str]] | None: ...

    def selectors_in_use(self) -> list[ActionSelector]: ...


class ScaleRates(Intervention):
    """Multiplies one option's target rate, up to 1. The other options share the rest as they did before."""

    kind = "scale-rates"
    decision: str
    option: Annotated[str, Field(coerce_numbers_to_str=True)]
    factor: float = Field(ge=0)

    def check_fit(self, model: Intervened) -> None:
        if not any(selector.uses_rates for selector in model.selectors_in_use()):
            raise InputError("Autonomous agents have no use for rates, so scale-rates could not move them.")
        known = model.options_by_decision()
        if known is not None and self.decision not in known:
            raise InputError(
                f"There is no decision {self.decision!r} with rates to come. Choose from: {', '.join(known)}."
            )
        if known is not None and self.option not in known[self.decision]:
            raise InputError(
                f"{self.decision!r} has no option {self.option!r}, only {', '.join(known[self.decision])}."
            )

    def apply(self, model: Intervened) -> None:
        self.check_fit(model)
        model.timeline.adjustments.append(self._scaled)

    def check_effect(self, model: Intervened, ended: bool) -> None:
        met = model.timeline.options_met
        if model.options_by_decision() is not None or self.option in met.get(self.decision, ()):
            return
        wanted, known = (self.option, met[self.decision]) if self.decision in met else (self.decision, met)
        # It may yet come up, unless it looks misspelt: a run that is stepped from outside never knows its end.
        if ended or get_close_matches(wanted.lower(), [name.lower() for name in known], cutoff=_MISSPELT):
            raise InputError(
                f"scale-rates has changed nothing: no decision with rates has had {wanted!r}, only "
                f"{', '.join(sorted(known)) or 'nothing'}. If it comes later, name it in options_by_decision."
            )

    def _scaled(self, decision: Decision) -> Decision:
        if decision.name != self.decision or decision.rates is None or self.option not in decision.options:
            return decision
        rates, index = decision.target, decision.options.index(self.option)
        scaled, rates[index] = min(1.0, self.factor * rates[index]), 0
        if self.factor == 1 or not rates.any():
            return decision
        rates *= (1 - scaled) / rates.sum()
        rates[index] = scaled
        return decision.changed(rates=rates.tolist())


class Call(Intervention):
    """Calls a function with the model."""

    kind = "call"
    function: Function

    def apply(self, model: Intervened) -> None:
        self.function(model)


Interventions: TypeAlias = Intervention | Mapping[str, Any] | Iterable[Intervention | Mapping[str, Any]] | None


class Timeline:
    """A model's interventions, those that are still to come, and the standing changes to its decisions."""

    def __init__(self, model: Intervened, given: Interventions) -> None:
        self._model = model
        one = isinstance(given, Intervention | Mapping | str) or not isinstance(given, Iterable | None)
        listed: Any = [given] if one else given or []
        self.interventions = [_checked(one, model.intervention_kinds) for one in listed]
        self.adjustments: list[Callable[[Decision], Decision]] = []
        # The options of the decisions with rates that were made under those changes.
        self.options_met: dict[str, set[str]] = {}
        self._applied: dict[int, int] = {}
        self._steps_before: dict[int, int] | None = None

    def check(self) -> dict[int, int]:
        """Refuse an intervention that does not fit the model. Gives the steps before each that has a time, by place."""
        if self._steps_before is None:
            for intervention in self.interventions:
                intervention.check_fit(self._model)
            timed = {index: one for index, one in enumerate(self.interventions) if not one.comes_last}
            self._steps_before = {index: self._model.steps_until(one.at) for index, one in timed.items()}
        return self._steps_before

    def apply_due(self) -> None:
        for index, steps in self.check().items():
            if steps < self._model.step_number and index not in self._applied:
                self._apply(index, self._model.step_number)

    def _apply(self, index: int, before_step: int) -> None:
        self._applied[index] = before_step
        self.interventions[index].apply(self._model)

    def review(self, ended: bool) -> None:
        """Apply those that waited for the end. One that never happened would pass for one with no effect."""
        for index, one in enumerate(self.interventions):
            if index in self._applied:
                one.check_effect(self._model, ended)
            elif ended and one.comes_last:
                self._apply(index, self._model.step_number + 1)
            elif ended:
                raise InputError(f"The run ended after {self._model.step_number} steps, before {one.kind} at {one.at}.")

    def adjusted(self, decision: Decision) -> Decision:
        if self.adjustments and decision.rates is not None:
            self.options_met.setdefault(decision.name, set()).update(decision.options)
        for adjust in self.adjustments:
            decision = adjust(decision)
        return decision

    def recorded(self) -> dict[str, Any]:
        described = [one.described() for one in self.interventions]
        return {"interventions": described} if described else {}

    def tables(self) -> dict[str, pd.DataFrame]:
        rows = [(step, self.interventions[index].kind) for index, step in self._applied.items()]
        return {"interventions": pd.DataFrame(rows, columns=["step", "kind"])} if rows else {}


def _checked(given: object, kinds: Sequence[type[Intervention]]) -> Intervention:
    by_name = {kind.kind: kind for kind in kinds}
    # A kind of the user's own fits any model that they give it to.
    if isinstance(given, Intervention) and (
        given.kind in by_name or not type(given).__module__.startswith("mesa_gabm.")
    ):
        return given
    name = given.get("kind") if isinstance(given, Mapping) else getattr(given, "kind", given)
    if not isinstance(given, Mapping) or not isinstance(name, str) or name not in by_name:
        raise InputError(f"This model has no intervention of the kind {name!r}. Choose from: {', '.join(by_name)}.")
    try:
        return by_name[name].check({key: value for key, value in given.items() if key != "kind"})
    except InputError as error:
        raise InputError(f"In the intervention {name}: {error}") from None
