"""A run's report, which its domain fills."""

from collections.abc import Iterator, Mapping

from mesa_gabm.reporting.blocks import Block, Picture
from mesa_gabm.reporting.figures import picture_of
from mesa_gabm.reporting.methods import describe_methods
from mesa_gabm.reporting.report import CLOSENESS, METHODS, Report
from mesa_gabm.runs.domain import Domain
from mesa_gabm.runs.run import Run


def closeness(domain: Domain, run: Run) -> Iterator[Block]:
    if run.info["parameters"].get("interventions"):
        yield "This run has interventions that the real people did not, so a gap from them need not be an error."
    yield from domain.closeness(run)


def methods(domain: Domain, run: Run) -> Iterator[Block]:
    return describe_methods(run.info, domain.parameters(run), domain.sources(run))


def run_report(domain: Domain, run: Run) -> tuple[Report, Mapping[str, Picture]]:
    """The report, and by name the figures in it."""
    run = domain.anonymiser().run(run)
    figures = {name: picture_of(panels) for name, panels in domain.figures(run).items() if panels}
    lead = {CLOSENESS: closeness(domain, run), "Figures": figures.values()}
    return Report.of(domain.title(run), lead, domain.sections(run), {METHODS: methods(domain, run)}), figures
