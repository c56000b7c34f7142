"""The content of a study's folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.runs.folders import Folder

TABLES = ("results", "summary", "effects")


@dataclass(frozen=True)
class StudyResults:
    """`study.json` as `info`, and the three tables."""

    info: dict[str, Any]
    results: pd.DataFrame
    summary: pd.DataFrame
    effects: pd.DataFrame

    @property
    def failures(self) -> dict[str, str]:
        """By folder, why a run failed."""
        return {run["folder"]: run["error"] for run in self.info["runs"] if run["error"]}

    @property
    def whole_runs(self) -> list[dict[str, Any]]:
        """The entries of `info["runs"]` that did not fail."""
        return [run for run in self.info["runs"] if not run["error"]]

    @property
    def headline(self) -> list[str]:
        """The outcomes that the study's file puts first, or else all that have a value."""
        known = list(self.results.dropna(subset="value")["outcome"].unique())
        return [name for name in self.info["headline"] if name in known] or known


class StudyFolder(Folder):
    record = "study.json"
    format_version = 1


def load_study(path: str | Path) -> StudyResults:
    """Read a study's folder. No language model is needed."""
    path = Path(path).expanduser()
    info = StudyFolder.read_record(path)
    if not info["finished"]:
        raise InputError(f"The study in {path} has not finished. Repeat its command to continue it.")
    try:
        return StudyResults(info, *(pd.read_parquet(path / f"{name}.parquet") for name in TABLES))
    except (OSError, ValueError) as error:
        raise InputError(f"The study in {path} is damaged: {error}") from error
