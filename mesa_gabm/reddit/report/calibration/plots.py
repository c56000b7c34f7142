"""Plots of the signal test, of the rate test and of the choice of beta."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from mesa_gabm.calibration import RateTest
from mesa_gabm.reporting.blocks import excerpt
from mesa_gabm.reporting.style import COLOURS, literal, nothing_yet

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_gains(findings: Mapping[str, Mapping[str, Any]], ax: "Axes") -> "Axes":
    """For each decision, the held-out gain over the rates as each signal in use is added, with its 95% interval."""
    bars = []
    for name, found in findings.items():
        own = [(f"{name}, + {excerpt(step['signal'], 24)}", step["gain"]) for step in found["steps"] if step["gain"]]
        bars += own or ([(name, found["gain"])] if found["gain"] else [])
    if not bars:
        return nothing_yet(ax, "No real decision to test on")
    for row, (_, gain) in enumerate(bars):
        ax.barh(row, gain["mean"], color=COLOURS["bayesian"])
        if gain["low"] is not None:
            ax.hlines(row, gain["low"], gain["high"], color="black")
    ax.set_yticks(range(len(bars)), [literal(label) for label, _ in bars])
    ax.axvline(0, color="0.4", linewidth=0.8)
    ax.set(xlabel="Gain over the rates, in nats a decision", title="Held-out gains")
    ax.invert_yaxis()
    return ax


def plot_rates(test: RateTest, ax: "Axes", beta: float = 1.0) -> "Axes":
    """Each user's sampled rate against the target, over the band in which a perfect method's would lie."""
    grid = np.linspace(0, test.rates["target"].max() * 1.05, 200)[1:].clip(max=1)
    low, high = np.array(scipy.stats.binom.interval(0.95, test.contexts, grid)) / test.contexts
    ax.fill_between(grid, low, high, color="0.88", label=f"95% of {test.contexts} fair draws")
    ax.plot(grid, grid, color="0.4", linewidth=0.8)
    shown = test.rates[test.rates["beta"].isna() | (test.rates["beta"] == beta)]
    for method, rows in shown.groupby("method", sort=False):
        ax.scatter(rows["target"], rows["observed"], s=14, alpha=0.6, color=COLOURS[method])
        ax.plot(rows.groupby("target")["expected"].mean(), color=COLOURS[method], label=method)
    ax.set(
        xlabel="Target rate", ylabel="Sampled rate (dots), mean probability (lines)", title=f"Rates at beta {beta:g}"
    )
    ax.legend(fontsize="small")
    return ax


def plot_rate_errors(test: RateTest, ax: "Axes") -> "Axes":
    """Each method's mean absolute error, beside the error that sampling alone would give."""
    errors = test.errors()
    labels = [row.method if np.isnan(row.beta) else f"{row.method}, beta {row.beta:g}" for row in errors.itertuples()]
    ax.barh(labels, errors["mae_expected"], color=errors["method"].map(COLOURS))
    ax.scatter(errors["mae_observed"], labels, color="black", s=14, zorder=3, label="of the sampled rate")
    ax.axvline(test.noise_floor, color="0.4", linestyle="--", label=f"noise floor of {test.contexts} draws")
    ax.set_xscale("symlog", linthresh=0.01)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="Mean absolute error (bars: of the mean probability)", title="Errors", xlim=(0, 1))
    ax.invert_yaxis()
    ax.legend(fontsize="small", loc="lower right")
    return ax


def plot_beta(findings: Mapping[str, Mapping[str, Any]], ax: "Axes") -> "Axes":
    """The validation log loss by beta, less the puppeteered one, for each name of decision."""
    for name, found in findings.items():
        losses = {float(beta): loss for beta, loss in found["validation_log_loss"].items()}
        ax.plot(list(losses), [loss - losses[0] for loss in losses.values()], marker=".", label=literal(name))
    ax.axhline(0, color="0.4", linewidth=0.8)
    ax.set_xscale("symlog", linthresh=1)
    ax.set_yscale("symlog", linthresh=0.05)
    ax.set_xticks([0, 0.5, 1, 2, 4, 8])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}")
    ax.set(xlabel="beta", ylabel="Log loss above puppeteered (below 0 is a gain)", title="Choosing beta", xlim=(0, 8.5))
    ax.legend(fontsize="small")
    return ax
