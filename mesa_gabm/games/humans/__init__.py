"""Human play: reading it, and the aggregate tables that give targets and comparisons."""

from mesa_gabm.games.humans.cleaning import HumanPlay, read_humans
from mesa_gabm.games.humans.experiments import Experiment
from mesa_gabm.games.humans.files import HumanData
from mesa_gabm.games.humans.setup import Setup, comparison_with, set_up

__all__ = [
    "Experiment",
    "HumanData",
    "HumanPlay",
    "Setup",
    "comparison_with",
    "read_humans",
    "set_up",
]
