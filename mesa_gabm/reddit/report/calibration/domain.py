"""How a calibration is saved and shown."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from mesa_gabm.calibration import RateTest
from mesa_gabm.reddit.report.anonymous import Aliases
from mesa_gabm.reddit.report.calibration.plots import plot_beta, plot_rate_errors, plot_rates
from mesa_gabm.reddit.report.calibration.summary import summarise_calibration
from mesa_gabm.reddit.report.summary import subreddit_of
from mesa_gabm.reporting.blocks import Block, Json
from mesa_gabm.reporting.figures import Panel
from mesa_gabm.runs import Anonymiser, Domain, Run


class CalibrationDomain(Domain):
    name = "calibration"
    csv_tables = ("rates",)

    def recognises(self, run: Run) -> bool:
        return "rate_test" in run.metrics and "rates" in run.tables

    def anonymiser(self) -> Anonymiser:
        return _WithoutPrompts()

    def title(self, run: Run) -> str:
        return f"{subreddit_of(run.info)}: calibration"

    def closeness(self, run: Run) -> Iterable[Block]:
        return summarise_calibration(run.metrics)

    def figures(self, run: Run) -> Mapping[str, Sequence[Panel]]:
        return {"calibration": _panels(run.metrics, run.rates)}


class _WithoutPrompts(Aliases):
    def run(self, run: Run) -> Run:
        agency = {
            name: {key: value for key, value in found.items() if key != "most_moved"}
            for name, found in (run.metrics["agency"] or {}).items()
        }
        return replace(super().run(run), metrics=run.metrics | {"agency": agency})


def _panels(metrics: Json, rates: pd.DataFrame) -> list[Panel]:
    test = RateTest(rates, metrics["rate_test"]["contexts"], metrics["rate_test"]["probes"])
    panels: list[Panel] = [
        partial(plot_rates, test, beta=metrics["beta"]),
        partial(plot_rate_errors, test),
    ]
    return panels + ([partial(plot_beta, metrics["agency"])] if metrics["agency"] else [])
