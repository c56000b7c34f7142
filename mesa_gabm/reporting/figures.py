"""Whole figures, a panel for each plot."""

import io
import math
from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from mesa_gabm.reporting.blocks import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel = Callable[["Axes"], object]


def figure_of(panels: Sequence[Panel], most_columns: int = 3) -> "Figure":
    from matplotlib.figure import Figure

    columns = 2 if len(panels) == 4 else min(most_columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(5.4 * columns, 4.4 * rows), dpi=120, layout="constrained")
    for index, panel in enumerate(panels, start=1):
        panel(figure.add_subplot(rows, columns, index))
    return figure


def as_png(figure: "Figure") -> bytes:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    # savefig would draw the figure twice, the first time only to lay it out.
    FigureCanvasAgg(figure).print_png(file := io.BytesIO(), pil_kwargs={"compress_level": 3})
    return file.getvalue()


def picture_of(panels: Sequence[Panel]) -> Picture:
    """The panels side by side, as a block of a report. Each is a function that draws on a matplotlib Axes."""
    return Picture(b64encode(as_png(figure_of(panels))).decode(), len(panels))
