"""The work behind the app, on a thread of its own, so that the page never waits for a model."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from queue import Empty, Queue
from typing import Any

import pandas as pd

from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.reporting.evidence import in_brief
from mesa_gabm.reporting.report import Report
from mesa_gabm.runs import Domain, Run, RunFolder, domain_of
from mesa_gabm.studies.stored import load_run, own_report, stored_domain

# While playing, the page is drawn at most this often, in seconds.
_REFRESH = 1.0


@dataclass(frozen=True)
class Recipe:
    """A model's class and its arguments."""

    kind: type[GenerativeModel]
    arguments: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class State:
    """All that the page shows. It is a copy, which the model can no longer change.

    Attributes:
        report: What a user's own domain wrote, of a finished run.
        reporters: The model reporters so far, of a live run.
        busy: What the worker is doing, if anything.
    """

    run: Run | None = None
    domain: Domain = field(default_factory=Domain)
    report: Report | None = None
    reporters: pd.DataFrame | None = None
    status: str = ""
    busy: str = ""
    playing: bool = False
    error: str = ""


class Worker:
    """Takes orders from the page, and publishes a new `State` whenever something changes."""

    def __init__(self, publish: Callable[[State], None]) -> None:
        self._publish, self._state = publish, State()
        self._orders: Queue[Callable[[], None]] = Queue()
        self._pause = threading.Event()
        self._closed = threading.Event()
        self._live: tuple[Recipe, GenerativeModel] | None = None

    def step(self, recipe: Recipe) -> None:
        """Advance until somebody has decided something. Another recipe starts a new run."""
        self._pause.clear()
        self._orders.put(lambda: self._advance(recipe, keep_going=False))

    def play(self, recipe: Recipe) -> None:
        self._pause.clear()
        self._orders.put(lambda: self._advance(recipe, keep_going=True))

    def pause(self) -> None:
        self._pause.set()

    def reset(self) -> None:
        self.pause()
        self._orders.put(self._forget)

    def open(self, folder: str) -> None:
        self.reset()
        self._orders.put(lambda: self._open(folder))

    def close(self) -> None:
        self._closed.set()
        self.pause()

    def work(self) -> None:
        """Carry out orders until the worker is closed."""
        while not self._closed.is_set():
            try:
                order = self._orders.get(timeout=0.2)
            except Empty:
                continue
            error = ""
            try:
                order()
            except (InputError, OSError, FloatingPointError) as fault:
                error = str(fault)
            except Exception as fault:
                logging.getLogger(__name__).exception("The app's model failed.")
                error = f"Something went wrong ({type(fault).__name__}: {fault}). The terminal has the details."
            if error:
                # A model that failed within a step is not fit to go on.
                self._live = None
            self._show(busy="", playing=False, error=error)

    def _show(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        self._publish(self._state)

    def _open(self, folder: str) -> None:
        run = load_run(folder)
        self._show(run=run, domain=stored_domain(run), report=own_report(RunFolder(folder)), status="A finished run")

    def _forget(self) -> None:
        self._live, self._state = None, State()

    def _advance(self, recipe: Recipe, keep_going: bool) -> None:
        if self._live is None or self._live[0] != recipe:
            self._forget()
            self._show(busy="Reading the data", playing=keep_going)
            model = recipe.kind(**recipe.arguments)
            self._show(busy="Loading the language model")
            self._live = recipe, model
        model = self._live[1]
        info = model.description() | {"engine": model.language.identity}
        self._show(
            busy="Simulating" if model.steps or not model.language else "Calibrating and simulating",
            playing=keep_going,
            error="",
        )
        while model.running and not self._pause.is_set():
            decisions = model.datacollector.tables["decisions"]["step"]
            started, before = time.monotonic(), len(decisions)
            while model.running and len(decisions) == before and not self._pause.is_set():
                model.step()
            if model.steps:
                self._show_run(model, info)
            if not keep_going:
                return
            self._pause.wait(started + _REFRESH - time.monotonic())

    def _show_run(self, model: GenerativeModel, info: dict[str, Any]) -> None:
        status = f"Step {model.step_number}" + ("" if model.running else ", the last")
        reporters = pd.DataFrame(model.datacollector.model_vars, dtype=float).rename(index=lambda row: row + 1)
        domain = domain_of(type(model))
        evidence = in_brief(model.evidence()["signals"])
        run = domain.run_of(model, info | {"finished": not model.running, "evidence": evidence})
        self._show(run=run, domain=domain, reporters=reporters, status=status)
