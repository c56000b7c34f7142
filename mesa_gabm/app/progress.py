"""How far a run has come, and how long the rest will take."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from humanize import naturaldelta

from mesa_gabm.core import GenerativeModel
from mesa_gabm.games import GameModel
from mesa_gabm.reddit import RedditModel
from mesa_gabm.reddit.times import HOUR, as_text

# In seconds of work. Any less says little about the rest.
_LEAST_TIMED = 2.0


@dataclass(frozen=True)
class Progress:
    """What a worker is at.

    Attributes:
        doing: The work in hand, if any. It can outlast a pause by a batch.
        moving: Whether it has orders to go on.
        time: How far the simulation has come, in words.
        share: The same from 0 to 1, where the end is known.
    """

    doing: str = ""
    moving: bool = False
    finished: bool = False
    error: str = ""
    step: int = 0
    time: str = ""
    share: float | None = None
    seconds_left: float | None = None
    tokens: int = 0

    def status(self) -> str:
        step = f"Step {self.step}" + ", the last" * self.finished if self.step else ""
        doing = self.doing if self.moving else "Paused, once the work in hand is done" * bool(self.doing)
        idle = "Finished" if self.finished else "Stopped" if self.error else "Paused"
        return ". ".join(filter(None, [step, doing])) or idle

    def details(self) -> str:
        left = self.seconds_left and f"About {naturaldelta(max(self.seconds_left, 2))} of work left"
        parts = [self.time, self.tokens and f"{self.tokens:,} tokens so far", left]
        return " ".join(f"{part}." for part in parts if part)


class Clock:
    """Times the work from the first share that it is told of, so that the set-up is left out, as pauses are."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None
        self._rested = 0.0

    @contextmanager
    def stopped(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._rested += time.monotonic() - start

    def left(self, share: float | None) -> float | None:
        if share is None:
            return None
        now = time.monotonic() - self._rested
        start, before = self._first = self._first or (now, share)
        return (now - start) * (1 - share) / (share - before) if share > before and now > start + _LEAST_TIMED else None


def _steps(model: GenerativeModel) -> int | None:
    """The length of a run, unless chance or the players decide it."""
    if isinstance(model, RedditModel):
        return model.settings.ticks
    rules = next(iter(model.games.values())).model_dump() if isinstance(model, GameModel) else {}
    return rules["rounds"] * rules.get("matches", 1) if "rounds" in rules and not rules.get("continuation") else None


def share_done(model: GenerativeModel) -> float | None:
    return min(1, model.step_number / steps) if (steps := _steps(model)) else None


def simulated_time(model: GenerativeModel) -> str:
    if isinstance(model, RedditModel):
        hours = (model.now - model.training.cutoff) / HOUR
        return f"Simulated until {as_text(model.now)}: {hours:.1f} of {model.settings.hours:g} hours"
    return f"Round {model.step_number}" + (f" of {steps}" if (steps := _steps(model)) else "")
