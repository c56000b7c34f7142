"""The tests of the signals and of a language model on a subreddit, and the folder that keeps them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from mesa_gabm.calibration import AgencyTest, Case, RateTest, SignalTest, agency_test, rate_test, signal_test
from mesa_gabm.calibration.bench import Bench, Progress, require_scores_to_test
from mesa_gabm.calibration.rates import BETAS
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.tables import rows_of
from mesa_gabm.defaults import CASES, FEEDS, USERS
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.evaluation.held_out import REWORDINGS, HeldOut
from mesa_gabm.reddit.report.calibration.domain import CalibrationDomain
from mesa_gabm.runs import Domain, RunFolder


@dataclass(frozen=True)
class Calibration:
    """The signal test and, with a language model, the rate test and the agency test of its opinion at `beta`.

    Attributes:
        cases: Every test case, with what each test made of it.
        notes: What the data left untested.
    """

    domain: ClassVar[Domain] = CalibrationDomain()

    signals: SignalTest
    cases: pd.DataFrame
    notes: Sequence[str]
    beta: float | None = None
    rates: RateTest | None = None
    agency: AgencyTest | None = None

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"cases": self.cases, "signals": self.signals.signals, "weights": self.signals.weights}
        return tables | ({"rates": self.rates.rates} if self.rates else {})

    def metrics(self) -> dict[str, Any]:
        rate_test = self.rates and {
            "contexts": self.rates.contexts,
            "noise_floor": self.rates.noise_floor,
            "errors": rows_of(self.rates.errors()),
            "probes": self.rates.probes,
        }
        return {
            "signal_test": self.signals.findings,
            "notes": list(self.notes),
            "beta": self.beta,
            "rate_test": rate_test,
            "best_beta": self.agency and self.agency.choice.beta,
            "agency": self.agency and self.agency.findings,
        }

    def save(self, folder: RunFolder, model: GenerativeModel) -> None:
        folder.save(model, self)


def calibrate(
    model: Any, users: int = USERS, feeds: int = FEEDS, cases: int = CASES, progress: Progress | None = None
) -> Calibration:
    """Test the model's signals, and any language model, on the real data of the hours that it would simulate.

    Args:
        model: A `RedditModel` with the Bayesian selector.
        users: Users in the rate test.
        feeds: Feeds that each of them sees.
        cases: How many held-out decisions of each kind a language model reads in each test. 0 leaves out the
            agency test.
    """
    if not (1 <= users <= 1000 and 1 <= feeds <= 10_000 and cases >= 0):
        raise InputError("users must be from 1 to 1,000, feeds from 1 to 10,000, and cases at least 0.")
    require_scores_to_test(model)
    beta, held_out = Bench(model, needs_language=False).beta, HeldOut(model)
    test = held_out.test_cases()
    signals = signal_test(model, held_out.training_cases(), test, cases, progress)
    unseen = [name for name in model.options_by_decision() if name not in signals.findings]
    notes = held_out.notes() + [f"The data shows no real decision of the kind {name}." for name in unseen]
    if not model.language:
        return Calibration(signals, signals.cases, notes)
    rates = rate_test(model, held_out.rate_contexts(users, feeds), betas=sorted({*BETAS, beta}), progress=progress)
    try:
        halves = held_out.cases(cases) if cases else None
    except InputError as error:
        halves, notes = None, [*notes, f"The agency test is left out. {error}"]
    if not halves:
        return Calibration(signals, signals.cases, notes, beta, rates)
    agency = agency_test(model, *halves, REWORDINGS, progress)
    return Calibration(signals, _joined(signals.cases, test, agency.cases, halves[1]), notes, beta, rates, agency)


def _joined(table: pd.DataFrame, test: Sequence[Case], agency: pd.DataFrame, drawn: Sequence[Case]) -> pd.DataFrame:
    """The table of all test cases, with the agency test's columns in the rows of those that it drew."""
    places = {id(case.decision): place for place, case in enumerate(test)}
    agency = agency.set_axis([places[id(case.decision)] for case in drawn]).rename(columns={"weight": "agency_weight"})
    further = agency[agency.columns.difference(table.columns, sort=False)]
    return table.assign(prompt=table["prompt"].fillna(agency["prompt"])).join(further)
