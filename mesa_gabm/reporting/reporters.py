"""The series of Mesa's reporters, for any model."""

from typing import TYPE_CHECKING

import pandas as pd

from mesa_gabm.reporting.style import COLOURS, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_reporter(values: pd.Series, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """A column of the `model_reporters` table."""
    ax.plot(range(1, len(values) + 1), values.astype(float), marker=".", color=colour)
    ax.set(xlabel="Collection (by default one a step)", ylabel="Value", title=literal(str(values.name)))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return ax
