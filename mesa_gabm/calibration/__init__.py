"""Do signals predict real decisions, and does a language model hit the rates? For any model."""

from mesa_gabm.calibration.agency import AgencyTest, agency_test, choose_beta
from mesa_gabm.calibration.rates import RateTest, rate_test
from mesa_gabm.calibration.signals import SignalTest, signal_test
from mesa_gabm.selection import Case, Rewording

__all__ = [
    "AgencyTest",
    "Case",
    "RateTest",
    "Rewording",
    "SignalTest",
    "agency_test",
    "choose_beta",
    "rate_test",
    "signal_test",
]
