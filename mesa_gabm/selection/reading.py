"""Reading a language model's own view of a decision."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from mesa_gabm.selection.decision import Decision, Probes
from mesa_gabm.turns import KeyedRandom, Score, Scores, Turn, Write, ask, together
from mesa_gabm.turns.waves import as_probes

RATIONALE_TOKENS = 96


def read_logits(decision: Decision, noise: KeyedRandom, reasoning: bool) -> Turn[np.ndarray]:
    """The model's log-probabilities, normalised over the options, after a rationale if `reasoning`."""
    prompt = decision.prompt
    if reasoning:
        prompt += "\n\nDo not answer yet. First weigh it up, in a sentence or two."
        rationale = yield from ask(Write(prompt, noise.at("rationale").seed(), RATIONALE_TOKENS))
        prompt += f"\n\nYour thoughts: {' '.join(rationale.text.split())}\n\nNow give the answer alone."
    return _normalised((yield from ask(_scoring(decision, prompt))), decision)


def _scoring(decision: Decision, prompt: str, probe: bool = False) -> Score:
    return Score(prompt, tuple(decision.options), probe, decision.whole_answer)


def _normalised(scores: Scores, decision: Decision) -> np.ndarray:
    if not np.isfinite(scores.logprobs).all():
        raise FloatingPointError(f"The engine scored {decision.name!r} as {scores.logprobs}. Try another dtype.")
    return log_softmax(scores.logprobs)


@dataclass(frozen=True)
class ProbeReading:
    """A probe context and the model's logits on it."""

    decision: Decision
    logits: np.ndarray


@dataclass(frozen=True)
class ProbeReader:
    """Reads each probe context once a run, the same way whatever the seed.

    Attributes:
        scorer: Gives a decision's logits, in place of the language model's own.
    """

    probes: Probes
    reasoning: bool = False
    scorer: Callable[[Decision], Turn[np.ndarray]] | None = None

    @property
    def way(self) -> Hashable:
        return self.reasoning, self.scorer

    def read(self, wanted: Iterable[tuple[Hashable, int]]) -> Turn[list[ProbeReading]]:
        """The readings for pairs of a calibration and an index, in one batch."""
        pairs, memory = list(wanted), self.probes.memory
        missing = [pair for pair in pairs if ("reading", self.way, *pair) not in memory]
        # Every agent of a step may be waiting for the same readings, so each does as little for them as it can.
        one_by_one = self.reasoning or self.scorer
        yield from together(self._read_one(*pair) for pair in missing) if one_by_one else self._score(missing)
        return [memory["reading", self.way, *pair] for pair in pairs]

    def _context(self, calibration: Hashable, index: int) -> Decision:
        key = ("context", calibration, index)
        if key not in self.probes.memory:
            self.probes.memory[key] = self.probes.context(calibration, index)
        return self.probes.memory[key]

    def _score(self, pairs: Sequence[tuple[Hashable, int]]) -> Turn:
        decisions = [self._context(*pair) for pair in pairs]
        answers = (yield [_scoring(one, one.prompt, probe=True) for one in decisions]) if pairs else []
        for pair, decision, scores in zip(pairs, decisions, answers, strict=True):
            if (key := ("reading", self.way, *pair)) not in self.probes.memory:
                self.probes.memory[key] = ProbeReading(decision, _normalised(scores, decision))

    def _read_one(self, calibration: Hashable, index: int) -> Turn:
        decision = self._context(calibration, index)
        noise = KeyedRandom.of("probe", decision.name, calibration, index)
        logits = yield from as_probes(
            self.scorer(decision) if self.scorer else read_logits(decision, noise, self.reasoning)
        )
        self.probes.memory["reading", self.way, calibration, index] = ProbeReading(decision, logits)
