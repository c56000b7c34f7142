"""Another way to put a decision to a language model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from mesa_gabm.errors import InputError
from mesa_gabm.selection.decision import Case, Decision, Probes


@dataclass(frozen=True)
class Rewording:
    """Another way to ask the same thing.

    Attributes:
        name: Such as `reordered`.
        endings: For each prompt's ending, which lists the options, the one that replaces it.
        labels: The new label of each option that gets one.
    """

    name: str
    endings: Mapping[str, str]
    labels: Mapping[str, str] | None = None

    def __call__(self, decision: Decision) -> Decision:
        return decision.changed(
            prompt=partial(self._prompt, decision), options=list(map(self._label, decision.options))
        )

    def probes(self, probes: Probes) -> Probes:
        """The same probes, in this wording."""
        return replace(probes, context=lambda calibration, index: self(probes.context(calibration, index)))

    def case(self, case: Case) -> Case:
        return case.changed(decision=self(case.decision), choice=self._label(case.choice))

    def _label(self, label: str) -> str:
        return (self.labels or {}).get(label, label)

    def _prompt(self, decision: Decision) -> str:
        ending = next((ending for ending in self.endings if decision.prompt.endswith(ending)), None)
        if ending is None:
            raise InputError(f"The rewording {self.name!r} has no ending that fits a prompt of {decision.name!r}.")
        return decision.prompt.removesuffix(ending) + self.endings[ending]
