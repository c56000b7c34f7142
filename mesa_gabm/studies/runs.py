"""Run folders: writing one without harming another, and reading one back."""

import json
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import networkx as nx
import pandas as pd
from pyarrow import BufferReader
from pyarrow.parquet import read_table

from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.reddit import thread_graph
from mesa_gabm.studies.folders import Folder, changes
from mesa_gabm.views.report import run_report

REPORT = "report.html"


class Results(Protocol):
    def tables(self) -> dict[str, pd.DataFrame]: ...

    def metrics(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run. Each table is an attribute too, such as `run.items` and `run.decisions`."""

    info: dict[str, Any]
    metrics: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"This run has no table {name!r}.")
        return self.tables[name]

    def thread_graph(self) -> nx.DiGraph:
        return thread_graph(self.items)


def load_run(path: str | Path) -> Run:
    """Read a run folder. No language model is needed."""
    path = Path(path).expanduser()
    info = RunFolder.read_record(path)
    if not info["finished"]:
        raise InputError(f"The run in {path} has not finished. Repeat its command to continue it.")
    try:
        tables = {name: pd.read_parquet(path / f"{name}.parquet") for name in info["tables"]}
        return Run(info, json.loads((path / "metrics.json").read_bytes()), tables)
    except (OSError, ValueError) as error:
        raise InputError(f"The run in {path} is damaged: {error}") from error


class RunFolder(Folder):
    """Where one run is kept. A folder that holds anything else is refused."""

    record = "run.json"
    format_version = 1

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self._description: dict[str, Any] = {}
        self._finished_before = False
        self._started = time.monotonic()

    @property
    def responses(self) -> Path:
        return self.path / "responses.sqlite"

    def check(self, model: GenerativeModel, **purpose: Any) -> dict[str, Any]:
        """The model's description, or an `InputError` if the folder holds another's. No engine is loaded."""
        description = json.loads(json.dumps({"purpose": purpose, **model.description()}))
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
        self._description = description | {"engine": json.loads(json.dumps(model.language.identity))}
        self._require_described(self._description, model)
        if earlier is None:
            self.write_json(self.record, self._info(model, finished=False))
        model.language.store_in(self.responses)

    def save(self, model: GenerativeModel, results: Results | None = None) -> Run:
        """Write the attached model's results, or others got with it. `run.json` says that they are whole.

        The results of a finished run are only checked against these, and never replaced.
        """
        info = self._info(model, finished=True)
        self.claim()
        try:
            model.timeline.review(ended=True)
            metrics, tables = (results or model).metrics(), (results or model).tables()
            run = Run(info | {"tables": list(tables)}, metrics, tables)
            (self._confirm if self._finished_before else self._write)(run)
            if not (self._finished_before and (self.path / REPORT).exists()):
                self.write_report(run)
        finally:
            self.release()
        return run

    def _write(self, run: Run) -> None:
        # No table takes its name before all are written.
        with ExitStack() as files:
            for name, table in run.tables.items():
                table.to_parquet(files.enter_context(self.replacing(f"{name}.parquet")), index=False)
        self.write_json("metrics.json", run.metrics)
        self.write_json(self.record, run.info)

    def _confirm(self, run: Run) -> None:
        """Parameters cannot tell two functions apart, such as feeds, but their results can."""
        record = self.read_record(self.path)
        files = {name: self.path / f"{name}.parquet" for name in record["tables"]}
        if not all(name in run.tables and _holds(file, run.tables[name]) for name, file in files.items()):
            raise self.refusal("holds a run with these parameters but other results")
        if all(file.exists() for file in [*files.values(), self.path / "metrics.json"]):
            self.write_json(self.record, record | {"usage": run.info["usage"]})
        else:
            self._write(run)

    def write_report(self, run: Run) -> Path:
        return self.write_text(REPORT, run_report(run.info, run.metrics, run.tables))

    def _require_described(self, description: dict[str, Any], model: GenerativeModel) -> None:
        if (earlier := self.earlier()) and (differences := list(changes(earlier, description, model.defaults()))):
            raise self.refusal(f"holds a different run ({'; '.join(differences[:3])})")

    def _info(self, model: GenerativeModel, finished: bool) -> dict[str, Any]:
        if not self._description:
            raise InputError("Attach the model to the folder before it runs, and save it afterwards.")
        return {
            "format_version": self.format_version,
            "finished": finished,
            "package": version("mesa-gabm"),
            "versions": {name: version(name) for name in ("mesa", "numpy", "pandas", "scipy")},
            **self._description,
            "usage": asdict(model.usage) | {"seconds": round(time.monotonic() - self._started, 2)},
            "counts": dict(model.counts),
        }


def _holds(file: Path, table: pd.DataFrame) -> bool:
    """Whether the file, unless it is lost, has the table's results."""
    if not file.exists():
        return True
    kept, new = read_table(file), read_table(BufferReader(table.to_parquet(index=False)))
    if len(kept) != len(new) or not set(kept.column_names) <= set(new.column_names):
        return False
    # A later release may add columns, or log one step's rows in another order.
    order = [(name, "ascending") for name in ("step", "agent") if name in kept.column_names and len(kept)]
    kept, new = (one.sort_by(order) if order else one for one in (kept, new))
    return new.select(kept.column_names).to_pandas().equals(kept.to_pandas())
