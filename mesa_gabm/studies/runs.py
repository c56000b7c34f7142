"""Run folders: writing one without harming another, and reading one back."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import networkx as nx
import pandas as pd
from pyarrow.parquet import read_table

from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.reddit import thread_graph

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
_UNFINISHED = ".partial"


class Results(Protocol):
    def tables(self) -> dict[str, pd.DataFrame]: ...

    def metrics(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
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
    path = Path(path)
    info = _read_info(path)
    if not info["finished"]:
        raise InputError(f"The run in {path} has not finished. Repeat its command to continue it.")
    try:
        tables = {name: pd.read_parquet(path / f"{name}.parquet") for name in info["tables"]}
        return Run(info, json.loads((path / "metrics.json").read_bytes()), tables)
    except (OSError, ValueError) as error:
        raise InputError(f"The run in {path} is damaged: {error}") from error


class RunFolder:
    """Where one run is kept. A folder that holds anything else is refused."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._description: dict[str, Any] = {}
        self._started = time.monotonic()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a run needs a folder.")
        self._earlier = _read_info(self.path) if (self.path / "run.json").exists() else None
        others = [file for file in self.path.glob("[!.]*") if file.suffix != _UNFINISHED]
        if others and self._earlier is None:
            raise InputError(f"{self.path} holds other files, such as {others[0].name}. Choose an empty folder.")

    def attach(self, model: GenerativeModel, **purpose: Any) -> None:
        """Claim the folder for a model that has yet to run, and keep its language model's answers there.

        Args:
            **purpose: What else makes this run the run it is, as JSON values.
        """
        description = {"package": version("mesa-gabm"), "purpose": purpose, **model.description()}
        self._description = json.loads(json.dumps(description))
        if self._earlier is None:
            self.path.mkdir(parents=True, exist_ok=True)
            self._write_json("run.json", self._info(model, finished=False))
        elif changes := list(_changes(self._earlier, self._description)):
            raise InputError(f"{self.path} holds a different run ({'; '.join(changes[:3])}). Choose another folder.")
        model.language.store_in(self.path / "responses.sqlite")

    def save(self, model: GenerativeModel, results: Results | None = None) -> Run:
        """Write the attached model's results, or others got with it. `run.json` comes last."""
        metrics, tables = (results or model).metrics(), (results or model).tables()
        info = self._info(model, finished=True)
        for name, table in tables.items():
            with self.replacing(f"{name}.parquet") as file:
                table.to_parquet(file, index=False)
                self._require_same(file, self.path / f"{name}.parquet")
        self._write_json("metrics.json", metrics)
        info["tables"] = list(tables)
        self._write_json("run.json", info)
        return Run(info, metrics, tables)

    def save_figure(self, name: str, figure: "Figure") -> None:
        with self.replacing(name) as file:
            figure.savefig(file, format="png", dpi=130)

    def _require_same(self, new: Path, old: Path) -> None:
        """Parameters cannot tell two functions apart, such as feeds, but their results can."""
        if self._earlier and self._earlier["finished"] and old.exists() and not read_table(new).equals(read_table(old)):
            new.unlink()
            raise InputError(f"{self.path} holds a run with these parameters but other results. Choose another folder.")

    def _info(self, model: GenerativeModel, finished: bool) -> dict[str, Any]:
        if not self._description:
            raise InputError("Attach the model to the folder before it runs, and save it afterwards.")
        return {
            "format_version": FORMAT_VERSION,
            "finished": finished,
            "versions": {name: version(name) for name in ("mesa", "numpy", "pandas", "scipy")},
            **self._description,
            "usage": asdict(model.usage) | {"seconds": round(time.monotonic() - self._started, 2)},
            "counts": dict(model.counts),
        }

    def _write_json(self, name: str, content: Mapping[str, Any]) -> None:
        with self.replacing(name) as file:
            file.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """A file that takes its name only once it is whole."""
        unfinished = self.path / (name + _UNFINISHED)
        yield unfinished
        unfinished.replace(self.path / name)


def _read_info(path: Path) -> dict[str, Any]:
    try:
        info = json.loads((path / "run.json").read_bytes())
        later = info["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a run folder: its run.json cannot be read ({error}).") from error
    if later:
        raise InputError(f"{path} was written by a later release of mesa-gabm. Upgrade to open it.")
    return info


def _changes(earlier: Mapping[str, Any], now: Mapping[str, Any], nested: bool = False) -> Iterator[str]:
    for name in {**now, **earlier} if nested else now:
        was, new = earlier.get(name), now.get(name)
        if isinstance(was, dict) and isinstance(new, dict):
            yield from _changes(was, new, nested=True)
        elif was != new:
            yield f"{name} was {was}, and is now {new}"
