"""Puts a plot's words and panels on a canvas of the style's exact size, and encodes it.

Matplotlib's layout engines draw a figure several times, and a tight crop changes its width.
"""

import io
import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from gemmscale.figures.draw import blocks, text
from gemmscale.figures.draw.plot import Plot, Room
from gemmscale.figures.draw.style import Style

# Without dates, the same results give the same files.
_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
FORMATS = tuple(_OPTIONS)

# In units of the font's size.
_EDGE, _GAP, _GUTTER = 0.4, 0.7, 1.2
_SIDE, _FOOT = 5.5, 4.0  # a first guess at what an axis' ticks and label take
_TITLE = 1.2


def compose(plot: Plot, style: Style) -> Figure:
    """The finished figure. Call it inside `style.applied`."""
    em = style.em
    count = len(plot.panels)
    rows = math.ceil(count / plot.columns)
    if style.aspect and count == 4:
        rows = 1  # a slide has width to spare
    columns = math.ceil(count / rows)
    width = style.wide if columns > 1 or plot.wide else style.narrow
    figure = Figure(figsize=(width, width), dpi=style.dpi)
    FigureCanvasAgg(figure)
    line = width / em - 2 * _EDGE

    above = [
        blocks.paragraph([plot.title], line, size=_TITLE),
        blocks.paragraph([plot.subtitle], line, colour="0.25"),
    ] * (not style.bare)
    below = [blocks.legend(plot.keys, line), blocks.paragraph(plot.warnings, line)]
    below = [block for block in below if block.lines]
    fixed = (sum(block.height for block in above + below) + 2 * _EDGE + _GAP * (rows + 1)) * em

    tall = plot.height
    if style.aspect:
        tall = max((width / style.aspect - fixed) / em / rows - _FOOT, plot.least_height)
    room = Room((line - _GUTTER * (columns - 1)) / columns - _SIDE, tall, style)
    panels = []
    for panel in plot.panels:
        axes = figure.add_axes((0.1, 0.1, room.width * em / width, tall * em / width))
        panel.draw(axes, room)
        if panel.heading:
            axes.set_title(text.wrap(panel.heading, room.width))
        panels.append(axes)
    margins = [_margins(axes) for axes in panels]
    left, right = (
        [max(one[side] for one in margins[column::columns]) for column in range(columns)]
        for side in (0, 1)
    )
    bottom, top = (
        [max(one[side] for one in margins[row * columns :][:columns]) for row in range(rows)]
        for side in (2, 3)
    )

    fixed += sum(bottom) + sum(top)
    height = fixed + rows * tall * em
    if style.aspect:  # where the words leave the panels too little, the whole slide grows
        height = max(width / style.aspect, fixed + rows * plot.least_height * em)
        width = height * style.aspect
    figure.set_size_inches(width, height)
    panel_height = (height - fixed) / rows
    spare = width - (2 * _EDGE + _GUTTER * (columns - 1)) * em - sum(left) - sum(right)

    y = height - _EDGE * em
    for block in above:
        block.draw(figure, style, _EDGE * em, y)
        y -= block.height * em
    y -= _GAP * em
    for row in range(rows):
        x, y = _EDGE * em, y - top[row] - panel_height
        for column, axes in enumerate(panels[row * columns :][:columns]):
            x += left[column]
            axes.set_position(
                (x / width, y / height, spare / columns / width, panel_height / height)
            )
            x += spare / columns + right[column] + _GUTTER * em
        y -= bottom[row] + _GAP * em
    for block in below:
        block.draw(figure, style, _EDGE * em, y)
        y -= block.height * em
    return figure


def encode(figure: Figure) -> dict[str, bytes]:
    """The files' contents, by suffix."""
    contents = {}
    for suffix, options in _OPTIONS.items():
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix, dpi=figure.dpi, **options)
        contents[suffix] = buffer.getvalue()
    return contents


def _margins(axes: Axes) -> list[float]:
    """How far its ticks, labels and colour bar reach left, right, below and above, in inches."""
    inner = axes.get_window_extent()
    outer = axes.get_tightbbox(bbox_extra_artists=[*axes.child_axes, *axes.texts]) or inner
    _pin_labels(axes)
    reach = inner.x0 - outer.x0, outer.x1 - inner.x1, inner.y0 - outer.y0, outer.y1 - inner.y1
    return [pixels / axes.figure.dpi for pixels in reach]


def _pin_labels(axes: Axes) -> None:
    """Keep the axes' labels at their present distance, so that no format works it out again."""
    inner, inches = axes.get_window_extent(), axes.figure.dpi_scale_trans
    left = (axes.yaxis.label.get_position()[0] - inner.x0) / axes.figure.dpi
    below = (axes.xaxis.label.get_position()[1] - inner.y0) / axes.figure.dpi
    axes.yaxis.set_label_coords(0, 0.5, axes.transAxes + ScaledTranslation(left, 0, inches))
    axes.xaxis.set_label_coords(0.5, 0, axes.transAxes + ScaledTranslation(0, below, inches))
