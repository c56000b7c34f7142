"""Drawing panels, each of which is one plot."""

import io
from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mesa_gabm.reporting.blocks import Gallery, Picture
from mesa_gabm.reporting.style import LEGEND_LINE, PANEL, caption

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Panel = Callable[["Axes"], object]
Drawn = list[tuple[np.ndarray, str]]

_DPI = 130
# In inches: a plot's frame, and the room around it for labels, of which the unused part is cut away.
_WIDTH, _HEIGHT = 3.7, 2.7
_LEFT, _BELOW, _RIGHT, _ABOVE = 3.0, 1.8, 1.2, 0.7
_BORDER = 8
_WHITE = 0xFFFFFFFF


def captioned(panel: Panel, text: str) -> Panel:
    """The panel with another caption than its own, if it has one."""

    def draw(ax: "Axes") -> None:
        panel(ax)
        caption(ax, text)

    return draw


def picture_of(panels: Sequence[Panel]) -> Gallery:
    """The panels as a block of a report. Each is a function that draws on a matplotlib Axes."""
    return gallery(draw(panels))


def draw(panels: Sequence[Panel]) -> Drawn:
    """Each panel's pixels and caption."""
    return list(map(_draw, panels))


def gallery(drawn: Drawn) -> Gallery:
    return Gallery([Picture(_encoded(pixels), 1, text, round(pixels.shape[1] / _DPI, 2)) for pixels, text in drawn])


def sheet(drawn: Drawn) -> Picture:
    """The panels side by side, for a file."""
    columns = 2 if len(drawn) == 4 else min(3, len(drawn))
    width = max(pixels.shape[1] for pixels, _ in drawn) + 2 * _BORDER
    rows = [[pixels for pixels, _ in drawn[start : start + columns]] for start in range(0, len(drawn), columns)]
    tops = np.cumsum([0, *(max(map(len, row)) + _BORDER for row in rows)])
    whole = np.full((tops[-1], width * columns, 3), 255, np.uint8)
    for top, row in zip(tops, rows, strict=False):
        for place, pixels in enumerate(row, start=1):
            whole[top : top + len(pixels), place * width - pixels.shape[1] : place * width] = pixels
    return Picture(_encoded(whole), len(drawn))


def _draw(panel: Panel) -> tuple[np.ndarray, str]:
    """Cutting the margins off afterwards costs far less than a layout engine, which measures every label twice more."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(_WIDTH, _HEIGHT), dpi=_DPI, facecolor="white")
    figure.set_layout_engine("none")
    figure.set_label(PANEL)
    ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    panel(ax)
    # A plot of many rows asks for more height by its box's aspect.
    height = _WIDTH * aspect if (aspect := ax.get_box_aspect()) else _HEIGHT
    below = _BELOW + LEGEND_LINE * (len(key.get_texts()) if (key := ax.get_legend()) else 0)
    wide, high = _LEFT + _WIDTH + _RIGHT, below + height + _ABOVE
    figure.set_size_inches(wide, high)
    figure.subplots_adjust(_LEFT / wide, below / high, 1 - _RIGHT / wide, 1 - _ABOVE / high)
    if len(figure.axes) == 1 and ax.xaxis.get_ticks_position() == "bottom":
        # With its place given, a title measures no axis.
        ax.set_title(ax.get_title(), y=1, fontsize=11)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    ink = pixels.view(np.uint32)[..., 0] != _WHITE
    return pixels[_span(ink.any(axis=1)), _span(ink.any(axis=0)), :3].copy(), str(ax.get_label())


def _span(ink: np.ndarray) -> slice:
    return slice(max(ink.argmax() - _BORDER, 0), len(ink) - ink[::-1].argmax() + _BORDER)


def _encoded(pixels: np.ndarray) -> str:
    from PIL import Image

    Image.fromarray(pixels).save(file := io.BytesIO(), "png", compress_level=3)
    return b64encode(file.getvalue()).decode()
