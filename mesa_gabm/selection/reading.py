"""Reading a language model's own view of a decision."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from mesa_gabm.selection.decision import Decision, Probes
from mesa_gabm.turns import KeyedRandom, Score, Turn, Write, ask, together

RATIONALE_TOKENS = 96


def read_logits(decision: Decision, noise: KeyedRandom, reasoning: bool, probe: bool = False) -> Turn[np.ndarray]:
    """The model's log-probabilities, normalised over the options, after a rationale if `reasoning`."""
    prompt = decision.prompt
    if reasoning:
        prompt += "\n\nDo not answer yet. First weigh it up, in a sentence or two."
        rationale = yield from ask(Write(prompt, noise.at("rationale").seed(), RATIONALE_TOKENS, probe=probe))
        prompt += f"\n\nYour thoughts: {' '.join(rationale.text.split())}\n\nNow give the answer alone."
    scores = yield from ask(Score(prompt, tuple(decision.options), probe))
    if not np.isfinite(scores.logprobs).all():
        raise FloatingPointError(f"The engine scored {decision.name!r} as {scores.logprobs}. Try another dtype.")
    return log_softmax(scores.logprobs)


@dataclass(frozen=True)
class Reading:
    """A probe context and the model's logits on it."""

    decision: Decision
    logits: np.ndarray


@dataclass(frozen=True)
class ProbeReader:
    """Reads each probe context once a run, the same way whatever the seed."""

    probes: Probes
    reasoning: bool = False

    def read(self, wanted: Iterable[tuple[Hashable, int]]) -> Turn[list[Reading]]:
        """The readings for pairs of a calibration and an index, in one batch."""
        return together(self._read_one(calibration, index) for calibration, index in wanted)

    def _read_one(self, calibration: Hashable, index: int) -> Turn[Reading]:
        key = ("reading", self.reasoning, calibration, index)
        if key not in self.probes.memory:
            decision = self.probes.context(calibration, index)
            noise = KeyedRandom.of("probe", decision.name, calibration, index)
            logits = yield from read_logits(decision, noise, self.reasoning, probe=True)
            self.probes.memory[key] = Reading(decision, logits)
        return self.probes.memory[key]
