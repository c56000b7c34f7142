"""Offsets for simulated contexts, which are never quite the real ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mesa_gabm.selection.decision import Case, Decision
from mesa_gabm.selection.fitting import Finding, read_cases
from mesa_gabm.selection.logit import Choices
from mesa_gabm.turns import Turn

_FEWEST_DECISIONS = 200


def anchored(finding: Finding, decisions: Sequence[Decision]) -> Turn[Finding]:
    """The finding, with terms for the run whose mean probability meets the rates on a pilot's decisions."""
    if len(decisions) < _FEWEST_DECISIONS:
        return finding
    # Offsets take no notice of what was chosen.
    cases = [Case(one, one.options[int(one.target.argmax())], None) for one in decisions]
    with np.errstate(divide="ignore"):
        choices = Choices(cases, np.log(np.concatenate([one.target for one in decisions])))
    first = finding.terms[0]
    table = np.concatenate(list(map(first.columns.table, (yield from read_cases(finding.signal, cases)))))
    table = table.clip(*first.bounds) if first.bounds else table
    terms = [replace(term, offsets=choices.offsets(table @ term.weights)) for term in finding.terms]
    return replace(finding, terms_in_a_run=terms)
