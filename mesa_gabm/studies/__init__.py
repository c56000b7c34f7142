"""Conditions times seeds, with their effects, for any model."""

from mesa_gabm.studies.batch import report_batch
from mesa_gabm.studies.estimate import estimate_tokens
from mesa_gabm.studies.plan import Study, read_study
from mesa_gabm.studies.results import StudyResults, load_study
from mesa_gabm.studies.stored import load_run
from mesa_gabm.studies.study import run_study

__all__ = [
    "Study",
    "StudyResults",
    "estimate_tokens",
    "load_run",
    "load_study",
    "read_study",
    "report_batch",
    "run_study",
]
