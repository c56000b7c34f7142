"""Plots. Each is a function that draws on a matplotlib Axes."""

from mesa_gabm.games.report.plots import (
    plot_beliefs,
    plot_beliefs_held,
    plot_cooperation,
    plot_distance,
    plot_fidelity,
    plot_histograms,
    plot_means,
    plot_rounds,
    plot_trajectories,
)
from mesa_gabm.reddit.report.calibration.plots import plot_beta, plot_gains, plot_rate_errors, plot_rates
from mesa_gabm.reddit.report.plots import plot_activity, plot_days, plot_depths, plot_depths_by_condition, plot_measures
from mesa_gabm.reddit.report.threads import plot_thread
from mesa_gabm.reporting.decisions import plot_decision, plot_decision_rates
from mesa_gabm.reporting.evidence import plot_weights
from mesa_gabm.reporting.reporters import plot_reporter
from mesa_gabm.studies.display.plots import plot_effects, plot_outcome

__all__ = [
    "plot_activity",
    "plot_beliefs",
    "plot_beliefs_held",
    "plot_beta",
    "plot_cooperation",
    "plot_days",
    "plot_decision",
    "plot_decision_rates",
    "plot_depths",
    "plot_depths_by_condition",
    "plot_distance",
    "plot_effects",
    "plot_fidelity",
    "plot_gains",
    "plot_histograms",
    "plot_means",
    "plot_measures",
    "plot_outcome",
    "plot_rate_errors",
    "plot_rates",
    "plot_reporter",
    "plot_rounds",
    "plot_thread",
    "plot_trajectories",
    "plot_weights",
]
