"""Run folders, and the work that fills them."""

from mesa_gabm.studies.calibration import Calibration, calibrate
from mesa_gabm.studies.games import compare_run, save_games
from mesa_gabm.studies.runs import Run, RunFolder, load_run

__all__ = ["Calibration", "Run", "RunFolder", "calibrate", "compare_run", "load_run", "save_games"]
