"""Driving several models at once, with their requests in the same batches."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import STOPS_A_STUDY
from mesa_gabm.turns import Answer, Request, Turn, Usage
from mesa_gabm.turns.waves import Running, next_served


@dataclass(eq=False)
class _Runner:
    model: GenerativeModel
    steps: int | None
    wave: Sequence[Request] | None = ()
    answers: dict[Request, Answer] = field(default_factory=dict)
    error: Exception | None = None
    _running: Running[None] | None = None

    def advance(self) -> None:
        try:
            if self._running is None:
                self._running = Running(self._whole_run())
            else:
                self._running.resume([self.answers[request] for request in self.wave or ()])
            self.wave, self.answers = self._running.wave, {}
        except Exception as error:
            self.fail(error)

    def take(self, answers: dict[Request, Answer]) -> None:
        self.model.language.keep(answers)
        self.answers |= answers

    def fail(self, error: Exception) -> None:
        if isinstance(error, STOPS_A_STUDY):
            raise error
        self.wave, self.error = None, error

    @property
    def engine(self) -> tuple[type, str]:
        """The same for runners whose engines can stand in for each other."""
        engine = self.model.language.engine
        return type(engine), json.dumps(dict(engine.identity), sort_keys=True)

    def _whole_run(self) -> Turn:
        model = self.model
        while model.running and (self.steps is None or model.step_number < self.steps):
            model.language.spending.pass_checkpoint()
            yield from model.stepping()
        model.timeline.review(ended=True)


def run_merged(
    models: Sequence[GenerativeModel], steps: int | None = None
) -> Iterator[tuple[GenerativeModel, Exception | None]]:
    """Run each model to its end. Yields it as it ends, with the error that ended it, if any."""
    active = served = [_Runner(model, steps) for model in models]
    while active:
        for runner in served:
            if runner.error is None:
                runner.advance()
            if runner.wave is None:
                yield runner.model, runner.error
        active = [runner for runner in active if runner.wave is not None]
        served = [runner for runner, _ in next_served([(runner, runner.wave or ()) for runner in active])]
        by_engine = defaultdict(list)
        for runner in served:
            try:
                by_engine[runner.engine if runner.wave else None].append(runner)
            except Exception as error:
                runner.fail(error)
        for runners in by_engine.values():
            _serve_or_blame(runners)


def _serve_or_blame(runners: Sequence[_Runner]) -> None:
    """If the engine refuses a merged batch, only the run whose requests it refuses fails."""
    try:
        _serve(runners)
    except Exception as error:
        if len(runners) == 1 or isinstance(error, STOPS_A_STUDY):
            runners[0].fail(error)
            return
        for runner in runners:
            _serve_or_blame([runner])


def _serve(runners: Sequence[_Runner]) -> None:
    askers = defaultdict(list)
    for runner in runners:
        runner.take(runner.model.language.recall(runner.wave) if runner.wave else {})
        for request in runner.wave or ():
            if request not in runner.answers:
                askers[request].append(runner)
    language = runners[0].model.language
    for served in language.serve(list(askers), language.shared) if askers else ():
        got: dict[_Runner, dict[Request, Answer]] = defaultdict(dict)
        for request, answer in served.items():
            first, *others = askers[request]
            got[first][request] = answer
            for other in others:
                got[other][request] = replace(answer, usage=Usage(stored_responses_used=1))
        for runner, answers in got.items():
            runner.take(answers)
