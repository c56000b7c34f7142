"""Run folders, and the work that fills them."""

from mesa_gabm.studies.calibration import Calibration, calibrate
from mesa_gabm.studies.estimate import estimate_tokens
from mesa_gabm.studies.games import compare_run, save_games
from mesa_gabm.studies.plan import Study, read_study
from mesa_gabm.studies.runs import Run, RunFolder, load_run
from mesa_gabm.studies.study import StudyResults, load_study, run_study

__all__ = [
    "Calibration",
    "Run",
    "RunFolder",
    "Study",
    "StudyResults",
    "calibrate",
    "compare_run",
    "estimate_tokens",
    "load_run",
    "load_study",
    "read_study",
    "run_study",
    "save_games",
]
