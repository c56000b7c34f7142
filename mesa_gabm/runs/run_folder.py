"""Run folders: writing one without harming another, and reading one back."""

import json
import time
from base64 import b64decode
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import read_table

from mesa_gabm.backends import ResponseStore
from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.reporting.evidence import in_brief
from mesa_gabm.runs.domain import Domain, domain_of
from mesa_gabm.runs.folders import REPORT, Folder, changes, expanded
from mesa_gabm.runs.recording import as_json, own_arguments
from mesa_gabm.runs.report import run_report
from mesa_gabm.runs.run import Run
from mesa_gabm.turns import Usage

_EXTRAS = "extras.json"
_version = cache(version)


class Results(Protocol):
    def tables(self) -> dict[str, pd.DataFrame]: ...

    def metrics(self) -> dict[str, Any]: ...


def read_run(path: str | Path) -> Run:
    """A finished run as its folder holds it, whatever its domain."""
    path = expanded(path)
    info = RunFolder.read_record(path)
    if not info["finished"]:
        raise InputError(f"The run in {path} has not finished. Repeat its command to continue it.")
    try:
        tables = {name: pd.read_parquet(path / f"{name}.parquet") for name in info["tables"]}
        extras = json.loads((path / _EXTRAS).read_bytes()) if (path / _EXTRAS).exists() else {}
        return Run(info, json.loads((path / "metrics.json").read_bytes()), tables, extras)
    except (OSError, ValueError) as error:
        raise InputError(f"The run in {path} is damaged: {error}") from error


class RunFolder(Folder):
    """Where one run is kept. A folder that holds anything else is refused.

    Attributes:
        description: All that makes the attached run the run it is.
    """

    record = "run.json"
    format_version = 1

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.description: dict[str, Any] = {}
        self._finished_before = False
        self._started = time.monotonic()

    @property
    def responses(self) -> Path:
        return self.path / "responses.sqlite"

    def earlier_defaults(self) -> dict[str, Any]:
        """The `selector` and `beta` of a run from before weights were fitted, whose command may have named neither."""
        record = self.earlier()
        if record is None or "evidence" in record:
            return {}
        parameters = record["parameters"]
        selectors = [parameters.get("selector"), *parameters.get("players", {}).values()]
        beta = next(({"beta": one["beta"]} for one in selectors if one and "beta" in one), {})
        return beta | ({"selector": selectors[0]["name"].lower()} if selectors[0] else {})

    def check(self, model: GenerativeModel, **purpose: Any) -> dict[str, Any]:
        """The model's description, or an `InputError` if the folder holds another's. No engine is loaded."""
        description = {"purpose": purpose, **model.description()}
        # A record that is older than this key can say nothing about it.
        if (arguments := own_arguments(model)) and "arguments" in (self.earlier() or ["arguments"]):
            description["arguments"] = arguments
        description = json.loads(json.dumps(description))
        self._require_described(description, model)
        return description

    def attach(self, model: GenerativeModel, **purpose: Any) -> None:
        """Claim the folder for a model that has yet to run, and keep its language model's answers there.

        If the folder holds this run finished, the model replays it, and no engine is loaded.

        Args:
            **purpose: What else makes this run the run it is, as JSON values.
        """
        description = self.check(model, **purpose)
        if self.earlier() is None:
            # An engine that fails to load must leave no folder behind.
            model.language.identity  # noqa: B018
        self.claim()
        try:
            self._take_over(model, description)
        except BaseException:
            self.release()
            raise

    def _take_over(self, model: GenerativeModel, description: dict[str, Any]) -> None:
        earlier = self.earlier()
        self._finished_before = bool(earlier and earlier["finished"])
        if earlier and earlier["finished"] and earlier["engine"] and self.responses.exists():
            model.language.replay(earlier["engine"])
        self.description = description | {"engine": json.loads(json.dumps(model.language.identity))}
        self._require_described(self.description, model)
        if earlier is None:
            self.write_json(self.record, self._info(model, finished=False))
        model.language.store_in(self.responses)

    def save(self, model: GenerativeModel, results: Results | None = None, report: bool = True) -> Run:
        """Write the attached model's results, or others got with it. `run.json` says that they are whole.

        The results of a finished run are only checked against these, and never replaced.

        Args:
            report: False leaves the report to `mesa-gabm report`. That cannot load a user's own domain, whose
                report is therefore made all the same.
        """
        source = results or model
        domain = domain_of(type(source))
        info = self._info(model, finished=True) | domain.recorded()
        self.claim()
        try:
            model.timeline.review(ended=True)
            run = domain.run_of(source, info)
            run = replace(run, info=info | {"tables": list(run.tables)}, extras=as_json(domain.extras(source, run)))
            (self._confirm if self._finished_before else self._write)(run)
            for name in run.tables.keys() & domain.csv_tables:
                self.write_csv(f"{name}.csv", run.tables[name])
            if (report or "own_domain" in run.info) and not (self._finished_before and (self.path / REPORT).exists()):
                self.draw(domain, run)
        finally:
            self.release()
        return run

    def _write(self, run: Run) -> None:
        # No table takes its name before all are written.
        with ExitStack() as files:
            for name, table in run.tables.items():
                table.to_parquet(files.enter_context(self.replacing(f"{name}.parquet")), index=False)
        self._write_extras(run)
        self.write_json("metrics.json", run.metrics)
        self.write_json(self.record, run.info)

    def _confirm(self, run: Run) -> None:
        """Parameters cannot tell two functions apart, such as feeds, but their results can."""
        record = self.read_record(self.path)
        files = {name: self.path / f"{name}.parquet" for name in record["tables"]}
        if not all(name in run.tables and _holds(file, run.tables[name]) for name, file in files.items()):
            raise self.refusal("holds a run with these parameters but other results")
        if all(file.exists() for file in [*files.values(), self.path / "metrics.json"]):
            self._write_extras(run)
            self.write_json(self.record, record | {name: run.info[name] for name in ("usage", "spent")})
        else:
            self._write(run)

    def _write_extras(self, run: Run) -> None:
        if run.extras:
            self.write_json(_EXTRAS, run.extras)

    def draw(self, domain: Domain, run: Run) -> Path:
        """Write the report and its figures, and give the report's path."""
        report, figures = run_report(domain, run)
        for name, picture in figures.items():
            with self.replacing(f"{name}.png") as file:
                file.write_bytes(b64decode(picture.png))
        return self.write_report(report, keep="own_domain" in run.info)

    def _require_described(self, description: dict[str, Any], model: GenerativeModel) -> None:
        if (earlier := self.earlier()) and (differences := list(changes(earlier, description, model.defaults()))):
            raise self.refusal(f"holds a different run ({'; '.join(differences[:3])})")

    def _spent(self, model: GenerativeModel) -> dict[str, Any]:
        """The tokens of all the commands that the run took. A replay that names no prices keeps the recorded ones."""
        recorded = (self.earlier() or {}).get("spent")
        if recorded and self._finished_before and model.settings.prompt_price is None:
            return recorded
        return model.settings.bill(self.spent(), self.counts_all_tokens())

    def spent(self) -> Usage:
        """The tokens that the run has taken so far, whether or not it has finished."""
        return ResponseStore(self.responses).spent() if self.responses.exists() else Usage()

    def counts_all_tokens(self) -> bool:
        """False for a run with a language model that was begun by a release which kept no count."""
        record = self.earlier()
        if record is None or not record.get("engine"):
            return True
        return "spent" in record and (record["spent"] or {}).get("complete", True)

    def _info(self, model: GenerativeModel, finished: bool) -> dict[str, Any]:
        if not self.description:
            raise InputError("Attach the model to the folder before it runs, and save it afterwards.")
        return {
            "format_version": self.format_version,
            "finished": finished,
            "package": _version("mesa-gabm"),
            "versions": {name: _version(name) for name in ("mesa", "numpy", "pandas", "scipy")},
            **self.description,
            "evidence": in_brief(model.evidence()["signals"]),
            "usage": asdict(model.usage) | {"seconds": round(time.monotonic() - self._started, 2)},
            "spent": self._spent(model) if finished else None,
            "counts": dict(model.counts),
        }


def _holds(file: Path, table: pd.DataFrame) -> bool:
    """Whether the file, unless it is lost, has the table's results."""
    if not file.exists():
        return True
    kept, new = read_table(file), read_table(pa.BufferReader(table.to_parquet(index=False)))
    if len(kept) != len(new) or not set(kept.column_names) <= set(new.column_names):
        return False
    # A later release may add columns, or log one step's rows in another order.
    order = [(name, "ascending") for name in ("step", "agent") if name in kept.column_names and len(kept)]
    kept, new = (one.sort_by(order) if order else one for one in (kept, new))
    return all(_alike(kept[name], new[name]) for name in kept.column_names)


def _alike(kept: pa.ChunkedArray, new: pa.ChunkedArray) -> bool:
    """Fitted numbers differ in their last digits between machines, and even with the number of threads."""
    if pa.types.is_list(kept.type) and pa.types.is_list(new.type):
        return _alike(pc.list_flatten(kept), pc.list_flatten(new))
    if pa.types.is_floating(kept.type) and pa.types.is_floating(new.type) and len(kept) == len(new):
        return np.allclose(kept.to_numpy(), new.to_numpy(), rtol=1e-6, atol=1e-7, equal_nan=True)
    return kept.to_pandas().equals(new.to_pandas())
