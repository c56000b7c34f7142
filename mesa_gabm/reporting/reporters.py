"""The series of Mesa's reporters, for any model."""

from typing import TYPE_CHECKING

import pandas as pd

from mesa_gabm.reporting.blocks import excerpt
from mesa_gabm.reporting.style import COLOURS, caption, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_reporter(values: pd.Series, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """A column of the `model_reporters` table."""
    ax.plot(range(1, len(values) + 1), values.astype(float), marker=".", color=colour)
    name = literal(excerpt(str(values.name), 40))
    ax.set(xlabel="Collection (by default one a step)", ylabel=f"{name}, as the model reports it", title=name)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return caption(ax, f"The model reporter {values.name} over the run, with a dot for each time that it was read.")
