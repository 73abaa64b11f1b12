"""Puts a plot's words and panels on a canvas of the style's exact size, and encodes it.

Matplotlib's layout engines draw a figure several times, and a tight crop changes its width.
"""

import io
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from gemmscale.figures import text
from gemmscale.figures.plot import Key, Plot, Room
from gemmscale.figures.style import Style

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
_HANDLE = 3.0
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
        _words(figure, text.wrap(plot.title, line / _TITLE), size=style.font * _TITLE),
        _words(figure, text.wrap(plot.subject, line), color="0.25"),
    ]
    below: list[Text | Legend] = [*_legends(figure, plot.keys, line)]
    if plot.warnings:
        below.append(_words(figure, "\n".join(text.wrap(one, line) for one in plot.warnings)))
    heights = {one: one.get_window_extent().height / style.dpi + _GAP * em for one in above + below}
    fixed = sum(heights.values()) + (2 * _EDGE + _GAP * rows) * em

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
    for words in above:
        words.set_position((_EDGE * em / width, y / height))
        y -= heights[words]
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
        corner = (_EDGE * em / width, y / height)
        if isinstance(block, Legend):
            block.set_bbox_to_anchor(corner)
        else:
            block.set_position(corner)
        y -= heights[block]
    return figure


def encode(figure: Figure) -> dict[str, bytes]:
    """The files' contents, by suffix."""
    contents = {}
    for suffix, options in _OPTIONS.items():
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix, dpi=figure.dpi, **options)
        contents[suffix] = buffer.getvalue()
    return contents


def _words(figure: Figure, words: str, **look: Any) -> Text:
    return figure.text(0, 0, words, va="top", **look)


def _legends(figure: Figure, keys: Sequence[Key], line: float) -> list[Legend]:
    """One legend, or the series' and the guides' apart where that takes fewer rows."""
    apart = [[key for key in keys if key.guide == guide] for guide in (False, True)]
    choices = [[part for part in parts if part] for parts in ([apart[0] + apart[1]], apart)]
    best = min(
        choices,
        key=lambda parts: sum(math.ceil(len(part) / _columns(part, line)) for part in parts),
    )
    return [_legend(figure, part, line) for part in best]


def _columns(keys: Sequence[Key], line: float) -> int:
    """How many columns give a legend the fewest rows within `line`."""
    widths = [text.width(_entry(key, line)) + _HANDLE + 2 for key in keys]

    def needed(columns: int) -> float:
        size, longer = divmod(len(keys), columns)  # Matplotlib fills the first columns most
        starts = [place * size + min(place, longer) for place in range(columns + 1)]
        return sum(max(widths[starts[i] : starts[i + 1]]) for i in range(columns)) - 1.5

    fitting = [columns for columns in range(1, len(keys) + 1) if needed(columns) <= line] or [1]
    return min(fitting, key=lambda columns: math.ceil(len(keys) / columns))


def _entry(key: Key, line: float) -> str:
    return text.wrap(key.text, line - _HANDLE - 1)


def _legend(figure: Figure, keys: Sequence[Key], line: float) -> Legend:
    legend = figure.legend(
        [
            Patch(**key.look) if "facecolor" in key.look else Line2D([], [], **key.look)
            for key in keys
        ],
        ["?"] * len(keys),  # Matplotlib drops an entry whose text starts with `_`
        loc="upper left",
        ncols=_columns(keys, line),
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        handlelength=_HANDLE,
        handleheight=0.9,
        handletextpad=0.5,
        columnspacing=1.5,
        labelspacing=0.3,
    )
    for entry, key in zip(legend.get_texts(), keys, strict=True):
        entry.set_text(_entry(key, line))
    return legend


def _margins(axes: Axes) -> list[float]:
    """How far its ticks, labels and colour bar reach left, right, below and above, in inches."""
    inner = axes.get_window_extent()
    outer = axes.get_tightbbox(bbox_extra_artists=[*axes.child_axes, *axes.texts]) or inner
    reach = inner.x0 - outer.x0, outer.x1 - inner.x1, inner.y0 - outer.y0, outer.y1 - inner.y1
    return [pixels / axes.figure.dpi for pixels in reach]
