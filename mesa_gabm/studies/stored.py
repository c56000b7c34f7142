"""Opening a finished folder with no model at hand, and writing its report again."""

from pathlib import Path

from mesa_gabm.errors import InputError
from mesa_gabm.reporting.report import Report
from mesa_gabm.runs import Domain, Run, RunFolder, read_run
from mesa_gabm.runs.folders import Folder
from mesa_gabm.studies.models import DOMAINS
from mesa_gabm.studies.report import study_report
from mesa_gabm.studies.results import StudyFolder, StudyResults, load_study


def stored_domain(run: Run) -> Domain:
    """The package's domain that the run is of, or that its own extends."""
    named = run.info.get("domain")
    return next((one for one in DOMAINS if (one.name == named if named else one.recognises(run))), Domain())


def load_run(path: str | Path) -> Run:
    """Read a run folder. No language model is needed."""
    run = read_run(path)
    return stored_domain(run).run_type(**vars(run))


def load_folder(path: Path) -> Run | StudyResults:
    path = path.expanduser()
    return load_study(path) if (path / StudyFolder.record).exists() else load_run(path)


def own_report(folder: Folder) -> Report | None:
    """The report as a user's own domain made it, if one did. Its code is never loaded from a folder."""
    if not (name := (folder.earlier() or {}).get("own_domain")):
        return None
    if report := folder.kept_report():
        return report
    raise InputError(
        f"The report of {folder.path} comes from {name}, and the folder has lost its copy in report.json. "
        "Delete report.html and repeat the run to make both again."
    )


def write_report(path: str | Path) -> Path:
    """Make `report.html` from a finished run, calibration or study, and give its path."""
    found = load_folder(Path(path))
    folder = RunFolder(path) if isinstance(found, Run) else StudyFolder(path)
    if report := own_report(folder):
        return folder.write_report(report)
    if isinstance(found, Run):
        return RunFolder(path).draw(stored_domain(found), found)
    return folder.write_report(study_report(domain_of_study(found, folder.path), found, folder.path))


def domain_of_study(study: StudyResults, path: Path) -> Domain:
    """A study from before records named their domain is known by any of its runs."""
    return stored_domain(
        read_run(path / study.whole_runs[0]["folder"]) if study.whole_runs else Run(study.info, {}, {})
    )
