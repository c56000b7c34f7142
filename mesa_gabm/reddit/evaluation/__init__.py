"""Setting a simulation beside the real window that it never saw."""

from mesa_gabm.reddit.evaluation.comparison import Comparison, Simulation

__all__ = ["Comparison", "Simulation"]
