"""Plots. Each is a function that draws on a matplotlib Axes."""

from mesa_gabm.views.calibration import plot_beta, plot_rate_errors, plot_rates

__all__ = ["plot_beta", "plot_rate_errors", "plot_rates"]
