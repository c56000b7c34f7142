"""Run folders, and the calibration of a language model on a subreddit."""

from mesa_gabm.studies.calibration import Calibration, calibrate
from mesa_gabm.studies.runs import Run, RunFolder, load_run

__all__ = ["Calibration", "Run", "RunFolder", "calibrate", "load_run"]
