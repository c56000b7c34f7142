"""Writing a finished folder's report again."""

from pathlib import Path

from mesa_gabm.studies.runs import Run, RunFolder, load_run
from mesa_gabm.studies.study import StudyFolder, StudyResults, load_study


def load_folder(path: Path) -> Run | StudyResults:
    path = path.expanduser()
    return load_study(path) if (path / StudyFolder.record).exists() else load_run(path)


def write_report(path: str | Path) -> Path:
    """Make `report.html` from a finished run, calibration or study, and give its path."""
    found = load_folder(Path(path))
    return RunFolder(path).write_report(found) if isinstance(found, Run) else StudyFolder(path).write_report(found)
