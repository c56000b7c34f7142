"""What every kind of decision on Reddit has."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.decisions.scene import Scene
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.times import MINUTE
from mesa_gabm.selection import Case, Decision, Probes, Rewording
from mesa_gabm.turns import KeyedRandom, Turn

T = TypeVar("T")
FEWEST_PROBES = 5
# So many of a user's latest items say what they are like.
RECENT = 20
_MOST_PROBES = 512


class RedditDecision:
    """One kind of decision. The simulation, the probes and the cases all build it with the same method.

    Attributes:
        name: That of its `Decision`s.
        options: All that it can offer.
        rewordings: Other ways to ask it.
        most_cases: How many of the latest real decisions are learned from.
    """

    name: ClassVar[str]
    options: Sequence[str]
    rewordings: Sequence[Rewording] = ()
    most_cases = 8000

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def decision(self, *fields: Any, **more: Any) -> Decision:
        """A `Decision` of this kind, from its fields after the name."""
        more.setdefault("whole_answer", self.scene.pages.layout.whole_answers)
        return Decision(self.name, *fields, **more)

    def on_visit(self, user: GenerativeAgent, feed: list[Item], time: float) -> Turn:
        """For a decision of your own: what a user does on each visit, before they post or comment."""
        yield from ()

    def probes(self) -> Probes:
        """Typical contexts from before the cutoff."""
        raise InputError(f"To calibrate {self.name!r}, {type(self).__name__} must implement probes.")

    def cases(self, start: float, end: float) -> list[Case] | None:
        """The real decisions of that time in their order, or None if no data shows any of this kind."""
        return None

    def within_reason(self, real: Sequence[T], end: float) -> Sequence[T]:
        """All that is held out, or the latest of what is learned from, so that a fit's time has a bound."""
        return real if end > self.scene.training.cutoff else real[-self.most_cases :]


def log_minutes(seconds: float) -> float:
    """Spans of time are features in this form, since a minute matters more at first than after a day."""
    return math.log1p(max(seconds, 0) / MINUTE)


def drawn_for_probes(contexts: Sequence[T]) -> list[T]:
    order = KeyedRandom.of("probes").generator().permutation(len(contexts))
    return [contexts[index] for index in order[:_MOST_PROBES]]
