"""Turns are generators that yield a wave of requests and are sent its answers."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Generic, TypeVar, overload

from typing_extensions import TypeAliasType
from typing_extensions import TypeVar as DefaultTypeVar

from mesa_gabm.turns.requests import Answer, Request, Score, Scores, Text, Usage, Write

_TEXTS_TO_JUDGE_BY = 30

T = TypeVar("T")
Result = DefaultTypeVar("Result", default=None)
Turn = TypeAliasType("Turn", Generator[Sequence[Request], Sequence[Any], Result], type_params=(Result,))


@overload
def ask(request: Score) -> Turn[Scores]: ...
@overload
def ask(request: Write) -> Turn[Text]: ...
def ask(request: Request) -> Turn[Answer]:
    """Make one request: `answer = yield from ask(request)`."""
    (answer,) = yield [request]
    return answer


class Running(Generic[T]):
    """A started turn: the wave it waits on, or None and its result once it has ended."""

    result: T

    def __init__(self, turn: Turn[T]) -> None:
        self._turn = turn
        self.wave: Sequence[Request] | None = None
        self.resume(None)

    def resume(self, answers: Any) -> None:
        try:
            self.wave = self._turn.send(answers)
        except StopIteration as end:
            self.wave, self.result = None, end.value


class Shared(Generic[T]):
    """A turn that many wait for. Each passes its waves on, and the first to get the answers advances it."""

    def __init__(self, turn: Turn[T]) -> None:
        self._running = Running(turn)

    def wait(self) -> Turn[T]:
        while (wave := self._running.wave) is not None:
            answers = yield wave
            if self._running.wave is wave:
                self._running.resume(answers)
        return self._running.result


def as_probes(turn: Turn[T]) -> Turn[T]:
    """The turn, with its requests marked as calibration work."""
    running = Running(turn)
    while running.wave is not None:
        running.resume((yield [replace(request, probe=True) for request in running.wave]))
    return running.result


def next_served(waiting: list[tuple[T, Sequence[Request]]]) -> list[tuple[T, Sequence[Request]]]:
    """Writing gains most from a large batch, so writers wait for those who still decide."""
    return [(turn, wave) for turn, wave in waiting if not any(isinstance(r, Write) for r in wave)] or waiting


def together(turns: Iterable[Turn[T]]) -> Turn[list[T]]:
    """Advance turns side by side as one turn, which returns their results in order."""
    running = [Running(turn) for turn in turns]
    while waiting := [(turn, turn.wave) for turn in running if turn.wave is not None]:
        served = next_served(waiting)
        answers = iter((yield [request for _, wave in served for request in wave]))
        for turn, wave in served:
            turn.resume(list(islice(answers, len(wave))))
    return [turn.result for turn in running]


def metered(turn: Turn[T], usage: Usage) -> Turn[T]:
    """Pass a turn's waves on, identical requests once, and add their cost and their failures to `usage`."""
    running = Running(turn)
    while running.wave is not None:
        distinct = list(dict.fromkeys(running.wave))
        answers = dict(zip(distinct, (yield distinct), strict=True))
        for answer in answers.values():
            usage.note(answer)
        usage.require_texts(_TEXTS_TO_JUDGE_BY)
        running.resume([answers[request] for request in running.wave])
    return running.result


def drive(turn: Turn[T], answer: Callable[[Sequence[Request]], Sequence[Answer]]) -> T:
    """Run a turn to its end, with one call of `answer` a wave."""
    running = Running(turn)
    while running.wave is not None:
        running.resume(answer(running.wave) if running.wave else [])
    return running.result
