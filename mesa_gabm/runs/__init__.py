"""Run folders, and the `Domain` through which a model says what they hold and show. They know no domain."""

from mesa_gabm.runs.domain import Anonymiser, Domain, domain_of
from mesa_gabm.runs.run import Run
from mesa_gabm.runs.run_folder import RunFolder, read_run

__all__ = ["Anonymiser", "Domain", "Run", "RunFolder", "domain_of", "read_run"]
