"""Plots of the signal test, of the rate test and of the choice of beta."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from mesa_gabm.calibration import RateTest
from mesa_gabm.reddit.report.calibration.signals import uses_a_signal
from mesa_gabm.reporting.blocks import excerpt
from mesa_gabm.reporting.style import COLOURS, caption, label_rows, legend, literal, nothing_yet, palette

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
        ax.barh(row, gain["mean"], color=COLOURS["counted"])
        if gain["low"] is not None:
            ax.hlines(row, gain["low"], gain["high"], color="black")
    label_rows(ax, [label for label, _ in bars])
    ax.axvline(0, color="0.4", linewidth=0.8)
    ax.set(xlabel="Gain over the rates, in nats a decision", title="Held-out gains")
    ax.set_xlim(right=max(ax.get_xlim()[1], 0.01))
    ax.locator_params(axis="x", nbins=5)
    return caption(
        ax,
        "How much better than the rates alone agents predict real decisions that they had not seen, as each signal is "
        "added. A gain is clear where its line, the 95% interval, lies right of 0."
        + " Here no signal is in use, so every gain is 0."
        * (not any(map(uses_a_signal, findings.values()))),
    )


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
    ax.set(xlabel="A user's real share of posts", ylabel="The agent's share of posts", title=f"Rates at beta {beta:g}")
    return caption(
        legend(ax),
        "Whether agents post as often as their users did, by method. Dots are sampled choices, and lines their mean "
        "probabilities. A perfect method's line is the diagonal, and 95% of its dots lie in the grey band.",
    )


def plot_rate_errors(test: RateTest, ax: "Axes") -> "Axes":
    """Each method's mean absolute error, beside the error that sampling alone would give."""
    errors = test.errors()
    labels = [row.method if np.isnan(row.beta) else f"{row.method}, beta {row.beta:g}" for row in errors.itertuples()]
    ax.barh(range(len(labels)), errors["mae_expected"], color=errors["method"].map(COLOURS))
    ax.scatter(errors["mae_observed"], range(len(labels)), color="black", s=14, zorder=3, label="sampled choices")
    label_rows(ax, labels)
    ax.axvline(test.noise_floor, color="0.4", linestyle="--", label=f"chance in {test.contexts} draws")
    ax.set_xscale("symlog", linthresh=0.01)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="Mean absolute error in the share of posts", title="Errors in the rates", xlim=(0, 1))
    return caption(
        legend(ax),
        "How far each method is from users' real rates, so shorter is better. Bars are for its probabilities, and dots "
        "for sampled choices, which chance alone takes to the dashed line. The scale is logarithmic above 0.01.",
    )


def plot_beta(findings: Mapping[str, Mapping[str, Any]], ax: "Axes") -> "Axes":
    """The validation log loss by beta, less the puppeteered one, for each name of decision."""
    for (name, found), marker in zip(findings.items(), cycle("os^Dv<>"), strict=False):
        losses = {float(beta): loss for beta, loss in found["validation_log_loss"].items()}
        ax.plot(
            list(losses),
            [loss - losses[0] for loss in losses.values()],
            marker=marker,
            markersize=4,
            color=palette(findings)[name],
            label=literal(name),
        )
    ax.axhline(0, color="0.4", linewidth=0.8)
    ax.set_xscale("symlog", linthresh=1)
    ax.set_yscale("symlog", linthresh=0.05)
    ax.set_xticks([0, 0.5, 1, 2, 4, 8])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}")
    ax.set(xlabel="Beta, the weight of the model's opinion", ylabel="Log loss above the rates', in nats")
    ax.set(title="Choosing beta", xlim=(0, 8.5))
    return caption(
        legend(ax),
        "Below 0, the language model's opinion at that weight predicts real decisions better than the rates alone. "
        "Both scales are logarithmic away from 0.",
    )
