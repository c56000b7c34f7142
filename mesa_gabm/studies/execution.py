"""Carrying out some of a study's runs in this process."""

import json
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from mesa_gabm.backends import ResponseStore
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.spending import Spending
from mesa_gabm.errors import STOPS_A_STUDY, InputError
from mesa_gabm.runs import RunFolder
from mesa_gabm.runs.folders import changes
from mesa_gabm.studies.inference.basis import Basis
from mesa_gabm.studies.merged import run_merged
from mesa_gabm.studies.plan import PlannedRun, Study
from mesa_gabm.turns import Usage


@dataclass(frozen=True)
class Result:
    """What came of one run.

    Attributes:
        notes: For each outcome that cannot respond to content, the reason.
        ranges: The least and the most that each outcome can be.
        evidence: The tables `signals` and `weights`.
    """

    run: PlannedRun
    outcomes: dict[str, float | None] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    engine: dict[str, Any] | None = None
    basis: Basis | None = None
    evidence: dict[str, pd.DataFrame] = field(default_factory=dict)
    error: str | None = None


def spent_by(runs: Sequence[PlannedRun], out: Path) -> Usage:
    """The tokens that these runs have taken so far, those that stopped or failed included."""
    return Usage.total(RunFolder(out / run.folder).spent() for run in runs)


def execute(
    study: Study,
    runs: Sequence[PlannedRun],
    out: Path,
    at_once: int,
    spending: Spending,
    watch: Callable[[GenerativeModel], None] | None = None,
) -> Iterator[Result]:
    """Run, continue or replay each run in its folder, `at_once` side by side.

    The runs share their answers, so arms stay identical until something sets them apart, even on an engine
    whose answers depend on the batch. They share `spending` too.
    """
    with TemporaryDirectory(prefix="mesa-gabm-") as scratch:
        shared = ResponseStore(Path(scratch) / "shared.sqlite")
        earlier, engines = _earlier_work(study, {run.seed for run in runs}, out, shared)
        for start in range(0, len(runs), at_once):
            started: dict[GenerativeModel, tuple[PlannedRun, RunFolder]] = {}
            for run in runs[start : start + at_once]:
                try:
                    folder, model = _start(study, run, out, (shared, earlier.get(run.seed)), engines, spending)
                except Exception as error:
                    yield _failure(run, error)
                    continue
                started[model] = run, folder
                if watch:
                    watch(model)
            for model, fault in run_merged(list(started), study.steps):
                run, folder = started.pop(model)
                result = _failure(run, fault) if fault else _finish(study, model, run, folder)
                folder.release()
                yield result


def _earlier_work(
    study: Study, seeds: set[int], out: Path, shared: ResponseStore
) -> tuple[dict[int, ResponseStore], dict[str, dict[str, Any]]]:
    """The stored answers of each of these seeds, and the engine that the study has used for each choice of one.

    Seeds that ran on different machines may have had different answers to one request, so each keeps its own.
    """
    stores: dict[int, ResponseStore] = {}
    engines: dict[str, dict[str, Any]] = {}
    for run in study.runs:
        folder = RunFolder(out / run.folder)
        if (record := folder.earlier()) and record["engine"]:
            engines.setdefault(study.engine_choice(run), record["engine"])
            if run.seed in seeds and folder.responses.exists():
                own = stores.setdefault(run.seed, ResponseStore(shared.path.with_name(f"{run.seed}.sqlite")))
                for store in (own, shared):
                    store.absorb(ResponseStore(folder.responses))
    return stores, engines


def _start(
    study: Study,
    run: PlannedRun,
    out: Path,
    stores: tuple[ResponseStore, ResponseStore | None],
    engines: dict[str, dict[str, Any]],
    spending: Spending,
) -> tuple[RunFolder, GenerativeModel]:
    folder, model = RunFolder(out / run.folder), study.build(run)
    if model.settings.token_cap is not None:
        raise InputError("A study has one cap for all its runs, so give token_cap to the study and not to its model.")
    model.language.share(*stores)
    model.language.spending = spending
    earlier = engines.get(study.engine_choice(run)) if model.language and folder.earlier() is None else None
    if earlier and (differences := list(changes(earlier, json.loads(json.dumps(model.language.identity))))):
        raise InputError(f"The study's other runs used another engine ({'; '.join(differences)}).")
    folder.attach(model, **study.purpose(run, model))
    return folder, model


def _finish(study: Study, model: GenerativeModel, run: PlannedRun, folder: RunFolder) -> Result:
    try:
        outcomes = study.measure(model)
        folder.save(model, report=False)
        modelled = [name for name in outcomes if name not in study.outcomes and name not in model.survey_log.outcomes]
        notes = {name: note for name in modelled if (note := model.cannot_respond(name))}
        ranges = {name: model.outcome_range(name) for name in modelled} | model.survey_log.ranges | study.ranges
        basis = Basis.of(model, folder.description, outcomes)
    except Exception as error:
        return _failure(run, error)
    return Result(run, outcomes, notes, ranges, model.usage, model.language.identity, basis, model.evidence())


def _failure(run: PlannedRun, error: Exception) -> Result:
    if isinstance(error, STOPS_A_STUDY):
        raise error
    if isinstance(error, InputError | OSError):
        return Result(run, error=str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Result(run, error=f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})")
