"""The work behind the app, on a thread of its own, so that the page never waits for a model."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

import pandas as pd

from mesa_gabm.app.forms.recipes import Recipe
from mesa_gabm.app.progress import Clock, Progress, share_done, simulated_time
from mesa_gabm.app.state import COMMAND, STUDY_FILE, State, opened
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.spending import Spending
from mesa_gabm.errors import InputError, TokenCapReached
from mesa_gabm.reporting.evidence import in_brief
from mesa_gabm.runs import RunFolder, domain_of
from mesa_gabm.studies import run_study
from mesa_gabm.studies.results import StudyFolder

__all__ = ["Order", "State", "Worker", "in_words"]

# In seconds: between two steps while playing, and between two looks at a run that goes to its end.
_PLAY_PACE, _RUN_PACE = 1.0, 15.0
# A pause waits for the batch in hand. vLLM is quick, and would be slowed by small ones.
_BATCH_SIZE, _QUICK_ENGINES = 8, ("vllm", "server")
# Workers share the loaded engines, which serve one at a time.
_AT_WORK = threading.Lock()


class Order(Enum):
    STEP = auto()
    PLAY = auto()
    FINISH = auto()
    PAUSE = auto()
    STOP = auto()


_MOVING = (Order.STEP, Order.PLAY, Order.FINISH)


class _Stopped(BaseException):
    """No `Exception`, which a study would take for the failure of one run."""


def in_words(fault: Exception) -> str:
    if isinstance(fault, TokenCapReached):
        return "The token cap is reached. Every answer so far is saved, so raise the cap to go on."
    if isinstance(fault, InputError | OSError | FloatingPointError):
        return str(fault)
    logging.getLogger(__name__).error("The app's work failed.", exc_info=fault)
    return f"Something went wrong ({type(fault).__name__}: {fault}). The terminal has the details."


def _reporters(model: GenerativeModel) -> pd.DataFrame:
    return pd.DataFrame(model.datacollector.model_vars, dtype=float).rename(index=lambda row: row + 1)


class Worker:
    """Carries one run or study into its folder. After a stop or a failure it goes on from the answers stored there.

    Attributes:
        state: The results so far.
        folder: It exists once the settings have proved sound.
    """

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.folder = recipe, folder
        self.state, self._progress = State(), Progress()
        self._order, self._alive = Order.PAUSE, False
        self._ordered = threading.Condition()
        self._clock, self._spending = Clock(), Spending()
        self._models: list[GenerativeModel] = []
        self._runs_ended, self._runs = 0, 1

    @property
    def progress(self) -> Progress:
        """An order shows here at once, whatever the thread is in the middle of."""
        return replace(self._progress, moving=self._order in _MOVING, tokens=self._spending.spent)

    def give(self, order: Order, recipe: Recipe | None = None) -> None:
        """`recipe` is the worker's own, with another token cap."""
        with self._ordered:
            if self._progress.finished:
                return
            self.recipe, self._order = recipe or self.recipe, order
            self._spending.cap = self.recipe.token_cap
            if order in _MOVING and not self._alive:
                self._alive = True
                self._tell(doing="Waiting for the run before to stop", error="")
                threading.Thread(target=self._work, daemon=True).start()
            self._ordered.notify_all()

    def _tell(self, **changes: object) -> None:
        self._progress = replace(self._progress, **changes)  # type: ignore[arg-type]

    def _work(self) -> None:
        error, stopped = "", False
        try:
            with _AT_WORK:
                self._clock, self._runs_ended = Clock(), 0
                self._tell(doing="Reading the data")
                (self._compare if self.recipe.design else self._simulate)()
        except _Stopped:
            stopped = True
        except Exception as fault:
            error = in_words(fault)
        with self._ordered:
            order, self._order, self._alive, self._models = self._order, Order.PAUSE, False, []
            self._tell(doing="", error=error, seconds_left=None)
            if stopped and order in _MOVING:
                self.give(order)

    def _checkpoint(self, rest: float = 0) -> None:
        """Wait here while paused, or for `rest` seconds while playing."""
        doing = self._progress.doing
        _AT_WORK.release()
        with self._clock.stopped():
            with self._ordered:
                self._ordered.wait_for(lambda: self._order is not Order.PLAY, rest)
                if self._order is Order.PAUSE:
                    self._tell(doing="")
                    self._ordered.wait_for(lambda: self._order is not Order.PAUSE)
                    self._tell(doing=doing)
                stop = self._order is Order.STOP
            _AT_WORK.acquire()
        if stop:
            raise _Stopped

    def _watch(self, model: GenerativeModel, checkpoint: Callable[[], None]) -> None:
        self._spending = model.language.spending
        self._spending.cap, self._spending.checkpoint = self.recipe.token_cap, checkpoint
        if (model.language.identity or {}).get("backend") not in _QUICK_ENGINES:
            self._spending.batch_size = _BATCH_SIZE

    def _measure(self, share: float | None, **more: object) -> None:
        self._tell(share=share, seconds_left=self._clock.left(share), **more)

    def _simulate(self) -> None:
        model, folder = self.recipe.build(), RunFolder(self.folder)
        if model.language:
            self._tell(doing="Loading the language model, which is downloaded the first time")
        folder.attach(model)
        try:
            folder.write_text(COMMAND, self.recipe.command() + "\n")
            self.state = replace(self.state, folder=self.folder)
            self._watch(model, self._checkpoint)
            self._advance(model, folder)
            self._tell(doing="Writing the report")
            # The token cap may have changed since.
            folder.write_text(COMMAND, self.recipe.command() + "\n")
            run, domain = folder.save(model), domain_of(type(model))
            self.state = State(
                run, domain, reporters=_reporters(model), folder=self.folder, finding=domain.finding(run)
            )
            self._tell(finished=True, share=1.0)
        finally:
            folder.release()

    def _advance(self, model: GenerativeModel, folder: RunFolder) -> None:
        """To the end. A step, for the reader, goes on until somebody has decided something."""
        decisions = model.datacollector.tables["decisions"]["step"]
        reached, shown, shown_at = self._progress.step, 0, time.monotonic()
        self._checkpoint()
        while True:
            self._tell(doing="Simulating" if decisions else "Calibrating on real decisions")
            model.step()
            if model.step_number <= reached and model.running:
                # It is catching up with what the page showed before a stop.
                shown = len(decisions)
                self._checkpoint()
                continue
            share = share_done(model)
            self._measure(share, step=model.step_number, time=simulated_time(model))
            if not decisions:
                self._clock = Clock()
            if not model.running:
                return
            order, rest = self._order, 0.0
            is_due = time.monotonic() > shown_at + _RUN_PACE if order is Order.FINISH else len(decisions) > shown
            if is_due or order not in _MOVING:
                self.state, shown = self._state_of(model, folder), len(decisions)
                rest, shown_at = shown_at + _PLAY_PACE - time.monotonic(), time.monotonic()
                shown_at += max(rest, 0) * (order is Order.PLAY)
                with self._ordered:
                    if self._order is Order.STEP:
                        self._order = Order.PAUSE
            self._checkpoint(rest)

    def _state_of(self, model: GenerativeModel, folder: RunFolder) -> State:
        domain = domain_of(type(model))
        info = folder.description | {"finished": not model.running, "evidence": in_brief(model.evidence()["signals"])}
        return State(domain.run_of(model, info), domain, reporters=_reporters(model), folder=self.folder)

    def _compare(self) -> None:
        study = self.recipe.study(self.folder)
        self._runs = len(study.runs)

        def watch(model: GenerativeModel) -> None:
            self._keep_study_file()
            self._models.append(model)
            self._watch(model, self._between_study_steps)

        def count(_: object) -> None:
            self._runs_ended += 1
            self._models = [model for model in self._models if model.running]
            self._between_study_steps()

        self._tell(doing="Reading the data" + ", and loading the language model" * (study.parameters["llm"] != "none"))
        try:
            results = run_study(study, self.folder, watch=watch, on_result=count)
        finally:
            self._keep_study_file()
        if not results.whole_runs:
            raise InputError(next(iter(results.failures.values())))
        self.state = opened(self.folder)
        self._tell(finished=not results.failures, share=1.0)

    def _keep_study_file(self) -> None:
        """A study refuses a folder that holds a file before its own record."""
        if (self.folder / StudyFolder.record).exists():
            StudyFolder(self.folder).write_text(STUDY_FILE, self.recipe.study_file())
            self.state = replace(self.state, folder=self.folder)

    def _between_study_steps(self) -> None:
        under_way = sum(share_done(model) or 0 for model in self._models)
        decided = self._runs_ended or any(model.step_number > 1 for model in self._models)
        doing = "Simulating" if decided else "Calibrating on real decisions"
        if self._runs_ended == self._runs:
            doing = "Working out the effects, and writing the report"
        share = min(1, (self._runs_ended + under_way) / self._runs)
        self._measure(share if decided else None, doing=doing, time=f"{self._runs_ended} of {self._runs} runs done")
        self._checkpoint()
