"""Both tests of a language model on a subreddit, and the folder that keeps them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from mesa_gabm.calibration import AgencyTest, RateTest, agency_test, rate_test
from mesa_gabm.calibration.bench import Bench, Progress
from mesa_gabm.calibration.rates import BETAS
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.tables import rows_of
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.evaluation.held_out import REWORDINGS, HeldOut
from mesa_gabm.reddit.report.calibration.domain import CalibrationDomain
from mesa_gabm.runs import Domain, RunFolder

USERS, FEEDS, CASES = 5, 50, 40


@dataclass(frozen=True)
class Calibration:
    """The rate test and, unless it was left out, the agency test, with `bayesian` at `beta`."""

    domain: ClassVar[Domain] = CalibrationDomain()

    beta: float
    rates: RateTest
    agency: AgencyTest | None

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"rates": self.rates.rates} | ({"cases": self.agency.cases} if self.agency else {})

    def metrics(self) -> dict[str, Any]:
        rate_test = {
            "contexts": self.rates.contexts,
            "noise_floor": self.rates.noise_floor,
            "errors": rows_of(self.rates.errors()),
            "probes": self.rates.probes,
        }
        best = self.agency and self.agency.choice.beta
        return {
            "beta": self.beta,
            "rate_test": rate_test,
            "best_beta": best,
            "agency": self.agency and self.agency.findings,
        }

    def save(self, folder: RunFolder, model: GenerativeModel) -> None:
        folder.save(model, self)


def calibrate(
    model: Any, users: int = USERS, feeds: int = FEEDS, cases: int = CASES, progress: Progress | None = None
) -> Calibration:
    """Test the model's language model on the real data of the hours that it would simulate.

    Args:
        model: A `RedditModel` with the Bayesian selector.
        users: Users in the rate test.
        feeds: Feeds that each of them sees.
        cases: Real decisions of each kind for validation, and as many for the test. 0 leaves both out.
    """
    if not (1 <= users <= 1000 and 1 <= feeds <= 10_000 and cases >= 0):
        raise InputError("users must be from 1 to 1,000, feeds from 1 to 10,000, and cases at least 0.")
    beta, held_out = Bench(model).beta, HeldOut(model)
    halves = held_out.cases(cases) if cases else None
    rates = rate_test(model, held_out.rate_contexts(users, feeds), betas=sorted({*BETAS, beta}), progress=progress)
    return Calibration(beta, rates, halves and agency_test(model, *halves, REWORDINGS, progress))
