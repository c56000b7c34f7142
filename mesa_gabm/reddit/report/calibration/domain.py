"""How a calibration is saved and shown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from mesa_gabm.calibration import RateTest
from mesa_gabm.reddit.report.anonymous import Aliases
from mesa_gabm.reddit.report.calibration.finding import calibration_finding
from mesa_gabm.reddit.report.calibration.plots import plot_beta, plot_gains, plot_rate_errors, plot_rates
from mesa_gabm.reddit.report.calibration.signals import summarise_weights
from mesa_gabm.reddit.report.calibration.summary import summarise_calibration
from mesa_gabm.reddit.report.summary import subreddit_of
from mesa_gabm.reddit.report.wording import explain_decisions
from mesa_gabm.reporting.blocks import Block
from mesa_gabm.reporting.figures import Panel
from mesa_gabm.reporting.finding import Finding
from mesa_gabm.reporting.report import Sections
from mesa_gabm.runs import Anonymiser, Domain, Run


class CalibrationDomain(Domain):
    name = "calibration"
    csv_tables = ("rates", "weights")

    def recognises(self, run: Run) -> bool:
        return "rate_test" in run.metrics and "rates" in run.tables

    def anonymiser(self) -> Anonymiser:
        return _WithoutPrompts()

    def title(self, run: Run) -> str:
        return f"{subreddit_of(run.info)}: calibration"

    def finding(self, run: Run) -> Finding:
        return calibration_finding(run)

    def closeness(self, run: Run) -> Iterable[Block]:
        return [*explain_decisions(run.metrics.get("signal_test", {})), *summarise_calibration(run.metrics)]

    def figures(self, run: Run) -> Mapping[str, Sequence[Panel]]:
        return {"calibration": list(_panels(run))}

    def sections(self, run: Run) -> Sections:
        return {"Weights": summarise_weights(run.weights)} if len(run.tables.get("weights", ())) else {}


class _WithoutPrompts(Aliases):
    def run(self, run: Run) -> Run:
        agency = {
            name: {key: value for key, value in found.items() if key != "most_moved"}
            for name, found in (run.metrics["agency"] or {}).items()
        }
        return replace(super().run(run), metrics=run.metrics | {"agency": agency})


def _panels(run: Run) -> Iterator[Panel]:
    metrics = run.metrics
    if "signal_test" in metrics:
        yield partial(plot_gains, metrics["signal_test"])
    if metrics["rate_test"]:
        test = RateTest(run.rates, metrics["rate_test"]["contexts"], metrics["rate_test"]["probes"])
        yield partial(plot_rates, test, beta=metrics["beta"])
        yield partial(plot_rate_errors, test)
    if metrics["agency"]:
        yield partial(plot_beta, metrics["agency"])
