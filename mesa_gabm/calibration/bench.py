"""Putting questions to a Mesa model's language model outside its steps."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.selection import Bayesian, Decision, Informed, Probes, Situation
from mesa_gabm.selection.reading import ProbeReader, read_logits
from mesa_gabm.turns import Answer, KeyedRandom, Request, Turn, Usage, drive, metered

T = TypeVar("T")
Progress = Callable[[str, int, int], None]
_REQUESTS_A_REPORT = 128


def require_scores_to_test(model: GenerativeModel) -> None:
    model.language.require_scores("The rate test", "Use another engine, or test the other signals with llm none.")


class Bench:
    """A model with a Bayesian selector, whose settings and probes the tests use.

    Args:
        progress: Called with the stage, the requests answered and the requests in the present wave.
    """

    def __init__(self, model: GenerativeModel, progress: Progress | None = None, needs_language: bool = True) -> None:
        if not isinstance(model.selector, Bayesian):
            raise InputError("Testing calibration needs the bayesian selector.")
        if needs_language and not model.language:
            raise InputError("The rate test and the agency test need a language model.")
        if needs_language:
            require_scores_to_test(model)
        self.model, self.selector = model, model.selector
        # The paper's selector is tested at the weight given, or else at its own.
        self.beta = 1.0 if model.selector.beta == "fit" else model.selector.beta
        self._progress = progress

    def run(self, stage: str, turn: Turn[T], usage: Usage | None = None) -> T:
        def answer(wave: Sequence[Request]) -> list[Answer]:
            # Sorted, so that prompts which start alike stay in one batch.
            ordered = sorted(wave, key=lambda request: request.prompt)
            answers: dict[Request, Answer] = {}
            for start in range(0, len(ordered), _REQUESTS_A_REPORT):
                if self._progress:
                    self._progress(stage, start, len(ordered))
                batch = ordered[start : start + _REQUESTS_A_REPORT]
                answers.update(zip(batch, self.model.language.answer(batch), strict=True))
                for request in batch:
                    self.model.usage.note(answers[request])
            return [answers[request] for request in wave]

        if self._progress:
            self._progress(stage, 0, 1)
        return drive(metered(turn, usage or Usage()), answer)

    def reader(self, probes: Probes) -> ProbeReader:
        if probes.count == 0:
            raise InputError("The training data has no context on which to calibrate. Train on more data.")
        return ProbeReader(probes, self.selector.reasoning)

    def logits(self, decision: Decision) -> Turn[np.ndarray]:
        return read_logits(decision, self._noise(decision), self.selector.reasoning)

    def informed(self, decision: Decision) -> Turn[np.ndarray]:
        situation = Situation(self._noise(decision), self.model.noise, self.model.probes)
        return Informed(self.selector.reasoning).probabilities(decision, situation)

    def _noise(self, decision: Decision) -> KeyedRandom:
        return self.model.noise.at("calibration", decision.prompt)
