"""Plots. Each is a function that draws on a matplotlib Axes."""

from mesa_gabm.views.calibration import plot_beta, plot_rate_errors, plot_rates
from mesa_gabm.views.decisions import plot_decision, plot_decision_rates
from mesa_gabm.views.games import (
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
from mesa_gabm.views.reddit import plot_activity, plot_days, plot_depths, plot_depths_by_condition, plot_measures
from mesa_gabm.views.studies import plot_effects, plot_outcome
from mesa_gabm.views.threads import plot_thread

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
    "plot_histograms",
    "plot_means",
    "plot_measures",
    "plot_outcome",
    "plot_rate_errors",
    "plot_rates",
    "plot_rounds",
    "plot_thread",
    "plot_trajectories",
]
