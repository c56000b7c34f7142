"""Run folders."""

from mesa_gabm.studies.runs import Run, RunFolder, load_run

__all__ = ["Run", "RunFolder", "load_run"]
