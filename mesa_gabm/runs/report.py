"""A run's report, which its domain fills."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from mesa_gabm.reporting.blocks import Block, Json, Picture, Words
from mesa_gabm.reporting.evidence import EVIDENCE, NO_SIGNALS, SIGNALS, explain_signals, plot_weights, summarise_signals
from mesa_gabm.reporting.figures import Panel, draw, gallery, sheet
from mesa_gabm.reporting.finding import FINDING
from mesa_gabm.reporting.methods import describe_methods
from mesa_gabm.reporting.report import CLOSENESS, METHODS, Report, Sections
from mesa_gabm.runs.domain import Domain
from mesa_gabm.runs.finding import treatments_of
from mesa_gabm.runs.run import Run

_DECISIONS_DRAWN = 12


def caution(info: Json) -> Iterator[str]:
    if treatments_of(info["parameters"]):
        yield "This run has interventions that the real people did not, so a gap from them need not be an error."


def closeness(domain: Domain, run: Run) -> Iterator[Block]:
    yield from caution(run.info)
    yield from domain.closeness(run)


def explain_terms(domain: Domain, signals: pd.DataFrame | None) -> Iterator[str]:
    if signals is not None and len(signals):
        yield SIGNALS
        yield from domain.explain_decisions(signals["decision"].unique())


def evidence(run: Run) -> Iterator[Words]:
    """Which signals each decision used, and which not. A record without the entry cannot say."""
    if "signals" in run.tables and "status" in run.signals:
        yield from summarise_signals(run.signals)
        yield from explain_signals(run.signals)
    elif "decisions" in run.tables:
        yield NO_SIGNALS if "evidence" in run.info else "This run has no record of its signals."


def weight_panels(run: Run) -> list[Panel]:
    """A plot for each decision that has a fitted weight."""
    if "weights" not in run.tables or "status" not in run.weights:
        return []
    decisions = run.weights["decision"][run.weights["status"] == "fitted"].unique()
    return [partial(plot_weights, run.weights, decision=name) for name in decisions[:_DECISIONS_DRAWN]]


def methods(domain: Domain, run: Run) -> Iterator[Block]:
    return describe_methods(run.info, domain.parameters(run), domain.sources(run))


def run_report(domain: Domain, run: Run) -> tuple[Report, Mapping[str, Picture]]:
    """The report, and by name the figures in it."""
    run = domain.anonymiser().run(run)
    figures = {name: draw(panels) for name, panels in domain.figures(run).items() if panels}
    weights = {"figure-weights": draw(panels)} if (panels := weight_panels(run)) else {}
    plots = [one for drawn in figures.values() for one in drawn]
    lead: Sections = {
        FINDING: domain.finding(run),
        "Figures": [gallery(plots)] if plots else [],
        CLOSENESS: closeness(domain, run),
        EVIDENCE: [*explain_terms(domain, run.tables.get("signals")), *evidence(run), *map(gallery, weights.values())],
    }
    report = Report.of(domain.title(run), lead, domain.sections(run), {METHODS: methods(domain, run)})
    return report, {name: sheet(drawn) for name, drawn in (figures | weights).items()}
