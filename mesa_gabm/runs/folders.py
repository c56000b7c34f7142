"""Folders of results: claimed by one record, and written a whole file at a time."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from mesa_gabm.errors import InputError
from mesa_gabm.reporting.report import Report

REPORT = "report.html"
_KEPT_REPORT = "report.json"
_UNFINISHED = ".partial"


def expanded(path: str | Path) -> Path:
    """The path, with a leading `~` spelt out."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise InputError(f"{path} starts in the home folder of a user whom this computer does not know.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file that takes its name only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.{os.getpid()}{_UNFINISHED}")
    try:
        yield unfinished
        with unfinished.open("r+b") as file:
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


class Folder:
    """A folder that is new, empty, or has our record in it.

    Attributes:
        record: The name of the JSON file that says what the folder holds.
    """

    record: ClassVar[str]
    format_version: ClassVar[int]

    def __init__(self, path: str | Path) -> None:
        self.path = expanded(path)
        self._lock: FileLock | None = None
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and the results need a folder.")
        others = [file for file in self.path.glob("[!.]*") if file.suffix != _UNFINISHED]
        if others and self.earlier() is None:
            raise InputError(f"{self.path} holds other files, such as {others[0].name}. Choose an empty folder.")

    @classmethod
    def read_record(cls, path: Path) -> dict[str, Any]:
        try:
            record = json.loads((path / cls.record).read_bytes())
            later = record["format_version"] > cls.format_version
        except (OSError, ValueError, KeyError, TypeError) as error:
            kind = Path(cls.record).stem
            raise InputError(f"{path} is not a {kind} folder: its {cls.record} cannot be read ({error}).") from error
        if later:
            raise InputError(f"{path} was written by a later release of mesa-gabm. Upgrade to open it.")
        return record

    def earlier(self) -> dict[str, Any] | None:
        """The record as it now stands in the folder."""
        return self.read_record(self.path) if (self.path / self.record).exists() else None

    def claim(self) -> None:
        """Keep other processes out, until `release` or the end of this one."""
        if self._lock is None:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path.resolve() / ".lock", thread_local=False, is_singleton=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise InputError(f"Another command is writing to {self.path}. Wait for it, or stop it.") from None
            self._lock = lock

    def release(self) -> None:
        if self._lock is not None:
            self._lock.release()
            self._lock = None

    def refusal(self, reason: str) -> InputError:
        """Why the folder cannot be continued or replayed, and what an earlier release has to do with it."""
        made_by = (self.earlier() or {}).get("package", version("mesa-gabm"))
        hint = (
            f" Release {made_by} made it. If nothing else has changed, this release can no longer re-simulate it. "
            "Its tables and its report still open."
        )
        return InputError(f"{self.path} {reason}. Choose another folder." + hint * (made_by != version("mesa-gabm")))

    def replacing(self, name: str) -> AbstractContextManager[Path]:
        return replacing(self.path / name)

    def write_text(self, name: str, text: str) -> Path:
        with self.replacing(name) as file:
            file.write_text(text, encoding="utf-8")
        return self.path / name

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        self.write_text(name, json.dumps(content, indent=2, allow_nan=False) + "\n")

    def write_csv(self, name: str, table: pd.DataFrame) -> None:
        with self.replacing(name) as file:
            table.rename(columns=_as_text).map(_as_text).to_csv(file, index=False)

    def write_report(self, report: Report, keep: bool = False) -> Path:
        """With `keep` its content is stored too, for a reader who lacks the code that made it."""
        if keep:
            self.write_json(_KEPT_REPORT, asdict(report))
        return self.write_text(REPORT, report.html())

    def kept_report(self) -> Report | None:
        """The stored content of a report that a user's own domain made."""
        file = self.path / _KEPT_REPORT
        try:
            return TypeAdapter(Report).validate_json(file.read_bytes()) if file.exists() else None
        except ValidationError as error:
            raise InputError(f"{file} is damaged: {error.errors()[0]['msg']}") from error


def _as_text(cell: Any) -> Any:
    """Spreadsheets run a cell that starts like a formula, unless a quote precedes it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def changes(
    earlier: Mapping[str, Any], now: Mapping[str, Any], defaults: Mapping[str, Any] | None = None, nested: bool = False
) -> Iterator[str]:
    """In words, how a description differs from a record, which may hold more at its top level.

    Args:
        defaults: What a record that is older than a parameter is taken to hold.
    """
    for name in {**now, **earlier} if nested else now:
        default, new = (defaults or {}).get(name), now.get(name)
        was = earlier.get(name, default)
        if isinstance(was, dict) and isinstance(new, dict):
            yield from changes(was, new, default if isinstance(default, dict) else None, nested=True)
        elif was != new:
            yield f"{name} was {was}, and is now {new}"
