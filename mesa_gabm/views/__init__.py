"""Plots. Each is a function that draws on a matplotlib Axes."""

from mesa_gabm.views.calibration import plot_beta, plot_rate_errors, plot_rates
from mesa_gabm.views.games import (
    plot_beliefs,
    plot_cooperation,
    plot_distance,
    plot_fidelity,
    plot_histograms,
    plot_means,
    plot_rounds,
)

__all__ = [
    "plot_beliefs",
    "plot_beta",
    "plot_cooperation",
    "plot_distance",
    "plot_fidelity",
    "plot_histograms",
    "plot_means",
    "plot_rate_errors",
    "plot_rates",
    "plot_rounds",
]
