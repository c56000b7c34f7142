"""How a question is put to a respondent, and how the language model's reading becomes probabilities."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.special import softmax

from mesa_gabm.errors import InputError
from mesa_gabm.selection import Decision
from mesa_gabm.selection.reading import read_logits
from mesa_gabm.selection.solver import solve_offsets
from mesa_gabm.turns import KeyedRandom, Turn, together
from mesa_gabm.turns.waves import as_probes

_HEADING = "What you read and wrote lately:"


@dataclass(frozen=True)
class Respondent:
    """All that an answer can go by.

    Attributes:
        introduction: Who they are, as it stood before the run. It is the same in every arm.
        memories: Lines on what has happened to them since, oldest first.
    """

    introduction: str
    memories: Sequence[str] = ()

    def prompt(self, question: str) -> str:
        recalled = "\n".join([_HEADING, *self.memories]) if self.memories else ""
        return "\n\n".join(filter(None, [self.introduction, recalled, question]))

    def within(self, tokens: int, question: str, count_tokens: Callable[[Sequence[str]], list[int]]) -> "Respondent":
        """The respondent without the oldest memories, as far as the prompt has no room for them."""
        fixed, heading, *costs = count_tokens([self.at_baseline().prompt(question), _HEADING, *self.memories])
        if fixed > tokens:
            raise InputError("The token_budget is too small for the survey's question. Raise it.")
        kept = bisect_right(list(accumulate(cost + 1 for cost in reversed(costs))), tokens - fixed - heading - 2)
        return Respondent(self.introduction, self.memories[len(costs) - kept :])

    def at_baseline(self) -> "Respondent":
        return Respondent(self.introduction)


def chances(decision: Decision, respondents: Sequence[Respondent], beta: float) -> Turn[np.ndarray]:
    """A row of probabilities for each respondent. The decision's prompt is the question.

    As in the Bayesian selector, offsets make the mean over probes equal the rates. The probes are these very
    respondents without their memories, so no offset can cancel what happened in the run.
    """
    logits = beta * (yield from _read(decision, respondents))
    if decision.rates is None:
        return softmax(logits, axis=1)
    baseline = beta * (yield from as_probes(_read(decision, [one.at_baseline() for one in respondents])))
    possible, offsets = decision.target > 0, np.full(len(decision.options), -np.inf)
    offsets[possible] = solve_offsets(baseline[:, possible], decision.target[possible])
    return softmax(logits + offsets, axis=1)


def _read(decision: Decision, respondents: Sequence[Respondent]) -> Turn[np.ndarray]:
    asked = (decision.changed(prompt=one.prompt(decision.prompt)) for one in respondents)
    return np.array((yield from together(read_logits(one, KeyedRandom.of(), reasoning=False) for one in asked)))
