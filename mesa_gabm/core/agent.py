"""The Mesa agent that decides and writes."""

import math
import sys
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import mesa
import numpy as np

from mesa_gabm.core.memory import Memories
from mesa_gabm.core.model import GenerativeModel
from mesa_gabm.core.surveys import Respondent
from mesa_gabm.errors import NothingWritten
from mesa_gabm.selection import ActionSelector, Decision
from mesa_gabm.turns import KeyedRandom, Score, Text, Turn, Write, ask
from mesa_gabm.turns.waves import Running

_ATTEMPTS = 5


class GenerativeAgent(mesa.Agent):
    """An agent whose `turn` is a generator, so that it reads top to bottom and is batched anyway.

    Args:
        name: A stable identity, by which the agent's random numbers are keyed. Default: the name of its class.
        selector: The agent's own selector, in a mixed population. Default: the model's.
    """

    model: GenerativeModel
    # An agent that does several separate things in a step numbers them, so that the log keeps their decisions apart.
    _occasion = 1

    def __init__(self, model: GenerativeModel, name: str | None = None, selector: ActionSelector | None = None) -> None:
        if selector and model.language.only_writes:
            selector.require_no_scores()
        super().__init__(model)
        self.name = type(self).__name__ if name is None else name
        self._namesake = model.namesakes[self.name] = model.namesakes[self.name] + 1
        self.selector = selector
        self._step_of_draws = -1
        self._draws: dict[str, int] = {}

    @property
    def key(self) -> str:
        """The name, with a number for each further agent of that name. No two agents share their random numbers."""
        return self.name if self._namesake == 1 else f"{self.name} #{self._namesake}"

    @cached_property
    def memories(self) -> Memories:
        """What the agent read and wrote lately. `write` adds to it, and `memories.read` adds what the agent reads."""
        return Memories(self.model.settings.memory_size)

    def introduce(self) -> str:
        """Who the agent is, at the top of a survey's prompt. It must hold nothing that the run or a treatment sets."""
        return ""

    def as_respondent(self) -> Respondent:
        return Respondent(self.introduce(), self.memories.lines())

    def turn(self) -> Turn[Any]:
        """What the agent does in one step, with `yield from` before each `decide` and `write`."""
        raise NotImplementedError(f"{type(self).__name__} must implement turn.")

    def noise(self, purpose: str) -> KeyedRandom:
        """Fresh random numbers, keyed by seed, agent, step, purpose and the purpose's uses in this step."""
        step = self.model.step_number
        if step != self._step_of_draws:
            self._step_of_draws = step
            self._draws.clear()
        uses = self._draws[purpose] = self._draws.get(purpose, 0) + 1
        return self.model.noise.at(self.key, step, purpose, uses)

    def decide(
        self, decision: Decision, selector: ActionSelector | None = None, draw: float | None = None
    ) -> Turn[str]:
        """Sample one of the options from the selector's probabilities, and log the decision.

        A `draw` from 0 to 1 takes the place of the agent's own noise: it falls into one option's share, in order.
        """
        selector = selector or self.selector or self.model.selector
        decision = self.model.timeline.adjusted(decision)
        noise = self.noise(decision.name)
        reading: dict[str, Any] = {"prompt": None, "raw": None, "signals": None, "pushes": None}
        if selector.gives_rates and decision.rates is not None:
            # The rates are checked already, and large null models spend their time here.
            probabilities: list[Any] = list(decision.rates)
        else:
            probabilities = yield from self._consult(selector, self.model.as_asked(decision), noise, reading)
        if draw is None:
            choice = decision.options[noise.at("choice").choose(decision.identities or decision.options, probabilities)]
        else:
            choice = decision.options[bisect_right(list(accumulate(probabilities[:-1])), draw)]
        row = {
            "step": self.model.step_number,
            "agent": self.key,
            "decision": decision.name,
            "options": list(decision.options),
            "target": None if decision.rates is None else list(decision.rates),
            "probabilities": probabilities,
            "choice": choice,
            "occasion": self._occasion,
            **reading,
        }
        self.model.datacollector.add_table_row("decisions", row)
        return choice

    def _consult(
        self, selector: ActionSelector, decision: Decision, noise: KeyedRandom, reading: dict[str, Any]
    ) -> Turn[list[float]]:
        situation = self.model.situation(noise.at("selector"))
        turn = selector.probabilities(decision, situation)
        given = yield from (self._noting(turn, decision, reading) if self.model.language else turn)
        probabilities = np.asarray(given, float).tolist()
        valid = len(probabilities) == len(decision.options) and min(probabilities) >= 0
        if not (valid and math.isclose(sum(probabilities), 1, abs_tol=1e-6)):
            raise ValueError(f"{selector!r} gave {probabilities}, no distribution over {decision.options}.")
        if selector.gives_pushes and situation.pushes:
            reading["signals"], reading["pushes"] = situation.pushes
        return probabilities

    def _noting(self, turn: Turn[np.ndarray], decision: Decision, reading: dict[str, Any]) -> Turn[np.ndarray]:
        """Pass a selector's waves on, and note what the language model was asked of this decision and said."""
        running = Running(turn)
        while (wave := running.wave) is not None:
            answers = yield wave
            for request, answer in zip(wave, answers, strict=True):
                if isinstance(request, Score) and not request.probe and request.options == decision.options:
                    weights = np.exp(np.subtract(answer.logprobs, max(answer.logprobs)))
                    reading["raw"] = (weights / weights.sum()).tolist()
                    # Interned, since thousands of players may see one prompt.
                    reading["prompt"] = sys.intern(str(request.prompt)) if self.model.settings.keep_prompts else None
            running.resume(answers)
        return running.result

    def write(self, prompt: str, **sampling: Any) -> Turn[str]:
        """Free text, which is empty under the null model alone. `sampling` takes any field of `Write`."""
        if not self.model.language:
            return ""
        text = yield from self.usable_draft(prompt, lambda draft: draft.words, self.noise, **sampling)
        self.memories.wrote(text)
        return text

    def usable_draft(
        self, prompt: str, tidy: Callable[[Text], str], noise: Callable[[str], KeyedRandom], **sampling: Any
    ) -> Turn[str]:
        """The first draft of which tidying leaves anything. A `seed` that is given serves the first attempt."""
        for _ in range(_ATTEMPTS):
            seed = sampling.pop("seed") if "seed" in sampling else noise("write").seed()
            if text := tidy((yield from self.draft(prompt, seed=seed, **sampling))):
                return text
            self.model.counts["empty_texts_retried"] += 1
        raise NothingWritten(
            f"The language model refused or wrote nothing {_ATTEMPTS} times running. Try another, in a new folder."
        )

    def draft(self, prompt: str, **sampling: Any) -> Turn[Text]:
        """As `write`, but gives the backend's whole answer, which may be cut off, refused or empty. Not remembered."""
        if not self.model.language:
            return Text("")
        settings = self.model.settings
        defaults: dict[str, Any] = settings.model_dump(include={"max_tokens", "temperature", "repetition_penalty"})
        defaults |= settings.plain_sampling if sampling.get("plain") else {}
        defaults |= {} if "seed" in sampling else {"seed": self.noise("write").seed()}
        text = yield from ask(request := Write(prompt, **defaults | sampling))
        self.model.counts["texts_cut_off"] += text.cut_off and not request.is_enough(text.text)
        return replace(text, text="") if text.refused else text
