"""Does a language model hit the rates, and does its reading of the context add anything? For any model."""

from mesa_gabm.calibration.agency import AgencyTest, agency_test, choose_beta
from mesa_gabm.calibration.rates import RateTest, rate_test
from mesa_gabm.selection import Case, Rewording

__all__ = ["AgencyTest", "Case", "RateTest", "Rewording", "agency_test", "choose_beta", "rate_test"]
