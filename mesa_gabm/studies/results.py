"""The content of a study's folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.runs.folders import Folder
from mesa_gabm.studies.effects import contrasts
from mesa_gabm.studies.inference.basis import rests_on_fitted
from mesa_gabm.studies.inference.precision import Precision, checked, seeds_needed

TABLES = ("results", "summary", "effects")
EVIDENCE_TABLES = ("signals", "weights")


@dataclass(frozen=True)
class StudyResults:
    """`study.json` as `info`, and the tables. `signals` and `weights` are those of the runs, once for each arm."""

    info: dict[str, Any]
    results: pd.DataFrame
    summary: pd.DataFrame
    effects: pd.DataFrame
    signals: pd.DataFrame = field(default_factory=pd.DataFrame)
    weights: pd.DataFrame = field(default_factory=pd.DataFrame)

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

    def seeds_needed(self, precision: Precision) -> pd.DataFrame:
        """For each effect, the `seeds` in all that its 95% interval needs to reach only so far either way.

        Args:
            precision: By outcome, or one number for all outcomes of the headline.
        """
        checked(precision)
        wanted = precision if isinstance(precision, Mapping) else dict.fromkeys(self.headline, precision)
        if unknown := sorted(wanted.keys() - set(self.results["outcome"])):
            raise InputError(f"No run has the outcome {unknown[0]!r}, for which a precision is given.")
        keys, rows = ["control", "condition", *self.info["grid"], "outcome"], []
        effects = {tuple(row[key] for key in keys): row for row in self.effects.to_dict("records")}
        controls = list(self.effects["control"].unique())
        results = self.results[self.results["outcome"].isin(wanted)]
        for control, key, differences, _ in contrasts(results, self.info["grid"], controls):
            effect, margin = effects[control, *key], wanted[str(key[-1])]
            seeds, note = seeds_needed(differences, rests_on_fitted(effect), margin)
            note = effect["note"] if pd.isna(effect["effect"]) and effect["note"] else note
            rows.append((control, *key, len(differences), margin, seeds, note))
        return pd.DataFrame(rows, columns=[*keys, "pairs", "precision", "seeds", "note"]).astype({"seeds": "Int64"})

    def seeds_asked_for(self) -> pd.DataFrame:
        """The same for the study's own `precision`, less any outcome that no run has."""
        asked = self.info.get("precision") or {}
        if isinstance(asked, dict):
            asked = {name: asked[name] for name in asked.keys() & set(self.results["outcome"])}
        return self.seeds_needed(asked)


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
        return StudyResults(
            info, **{name: pd.read_parquet(path / f"{name}.parquet") for name in info.get("tables", TABLES)}
        )
    except (OSError, ValueError) as error:
        raise InputError(f"The study in {path} is damaged: {error}") from error
