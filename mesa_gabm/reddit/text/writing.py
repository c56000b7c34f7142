"""What all ways of writing a user's texts have in common."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.turns import KeyedRandom, Text, Turn

TITLE_TOKENS = 32


class Words(NamedTuple):
    """An item's title if it is a post, its text, and the share of that text which was in its prompt."""

    title: str | None
    text: str
    copied: float | None


class Writer:
    """Writes what an agent decided on in one step, with that step's random numbers, however much later."""

    def __init__(self, agent: GenerativeAgent) -> None:
        self._agent, self.model, self.step = agent, agent.model, agent.model.step_number
        self.last_item: str | None = None
        self._draws: Counter[str] = Counter()

    def noise(self, purpose: str) -> KeyedRandom:
        self._draws[purpose] += 1
        return self.model.noise.at(self._agent.key, self.step, purpose, self._draws[purpose])

    def write(self, prompt: str, tidy: Callable[[Text], str], **sampling: Any) -> Turn[str]:
        return self._agent.usable_draft(prompt, tidy, self.noise, **sampling)
