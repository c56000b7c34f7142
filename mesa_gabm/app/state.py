"""The results that the page shows, and reading them from a folder."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from mesa_gabm.reporting.finding import FINDING
from mesa_gabm.reporting.report import Report
from mesa_gabm.runs import Domain, Run, RunFolder
from mesa_gabm.runs.folders import expanded
from mesa_gabm.studies import StudyResults
from mesa_gabm.studies.report import study_report
from mesa_gabm.studies.results import StudyFolder
from mesa_gabm.studies.stored import domain_of_study, load_folder, own_report, stored_domain

COMMAND, STUDY_FILE = "command.txt", "study.toml"


@dataclass(frozen=True, eq=False)
class State:
    """A run or a study. It is a copy, which the model can no longer change.

    Attributes:
        report: That of a study, or what a user's own domain wrote of a finished run.
        reporters: The model reporters so far, of a live run.
        finding: The sentences with which the report begins, once there is one.
    """

    run: Run | None = None
    domain: Domain = field(default_factory=Domain)
    report: Report | None = None
    reporters: pd.DataFrame | None = None
    study: StudyResults | None = None
    folder: Path | None = None
    finding: Sequence[str] = ()


def opened(folder: str | Path) -> State:
    """A finished run or study. Of an unfinished one that the app began there is only the folder."""
    path = expanded(folder).absolute()
    kind = StudyFolder if (path / StudyFolder.record).exists() else RunFolder
    if not kind.read_record(path)["finished"] and command_of(path):
        return State(folder=path)
    found = load_folder(path)
    if isinstance(found, Run):
        domain, report = stored_domain(found), own_report(RunFolder(path))
        return State(found, domain, report, folder=path, finding=_kept(report) if report else domain.finding(found))
    domain = domain_of_study(found, path)
    report = own_report(StudyFolder(path)) or study_report(domain, found, path)
    return State(None, domain, report, study=found, folder=path, finding=_kept(report))


def _kept(report: Report) -> list[str]:
    return [block for block in report.sections.get(FINDING, ()) if isinstance(block, str)]


def command_of(folder: Path) -> str | None:
    """The command that continues or replays what the app put in the folder."""
    if (folder / STUDY_FILE).is_file():
        return shlex.join(["mesa-gabm", "study", str(folder / STUDY_FILE), "--out", str(folder)])
    if (folder / COMMAND).is_file():
        return f"{(folder / COMMAND).read_text(encoding='utf-8').strip()} --out {shlex.quote(str(folder))}"
    return None


def saved_in(out: Path) -> list[str]:
    """The names of the runs and studies in a folder, the newest first."""
    records = [file for kind in (RunFolder, StudyFolder) for file in out.glob(f"*/{kind.record}")]
    return [file.parent.name for file in sorted(records, key=lambda file: -file.stat().st_mtime)]
