"""What a figure's function returns, and the frame that every figure is drawn in."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gemmscale.labels import SEPARATOR

# Without dates, the same results give the same files.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
FORMATS = tuple(_METADATA)

_FONT = "DejaVu Sans"  # ships with Matplotlib
_WIDTH, _HEIGHT, _GAP = 10.0, 3.2, 0.08  # inches: all panels together, and between blocks of text
_LINE_LENGTH = 145
_STYLE = {
    "font.family": _FONT,
    "font.size": 9,
    "text.parse_math": False,  # a user's `$` is a dollar sign
    "figure.constrained_layout.wspace": 0.05,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.9",
    "pdf.fonttype": 42,
    "svg.hashsalt": "gemmscale",
    "savefig.dpi": 160,
}


@dataclass(frozen=True)
class Chart:
    """A finished picture, with the words that it shows."""

    figure: Figure
    title: str
    subtitle: str
    legend: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Drawing:
    """The pictures of one figure, and what was left out of it and why."""

    charts: list[Chart] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and encode inside this, so that no matplotlibrc changes the result."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


def panels(number: int) -> tuple[Figure, list[Axes]]:
    """A figure with panels side by side."""
    figure = Figure(figsize=(_WIDTH, _HEIGHT), layout="constrained")
    return figure, [figure.add_subplot(1, number, place + 1) for place in range(number)]


def finish(
    figure: Figure,
    title: str,
    subtitle: str,
    legend: Sequence[tuple[Line2D, str]],
    notes: list[str],
) -> Chart:
    """Put the words above and below the panels. The picture grows to hold them."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    gap, left = _GAP / _HEIGHT, 0.005
    to_figure = figure.transFigure.inverted()

    shared = figure.text(left, 1 + gap, _wrap(subtitle), va="bottom")
    top = shared.get_window_extent().transformed(to_figure).y1
    figure.text(left, top + gap, _wrap(title), va="bottom", size=12, weight="bold")

    key = figure.legend(
        [handle for handle, _ in legend],
        ["?"] * len(legend),  # Matplotlib drops an entry whose text starts with `_`
        loc="upper left",
        bbox_to_anchor=(left, 0),
        borderaxespad=0,
        frameon=False,
        handlelength=3.5,
    )
    for text, (_, label) in zip(key.get_texts(), legend, strict=True):
        text.set_text(_wrap(label))
    bottom = key.get_window_extent().transformed(to_figure).y0
    figure.text(left, bottom - gap, "\n".join(map(_wrap, notes)), va="top", linespacing=1.4)
    return Chart(figure, title, subtitle, [label for _, label in legend], notes)


def encode(chart: Chart, file_format: str) -> bytes:
    """The picture as a file's contents."""
    buffer = io.BytesIO()
    chart.figure.savefig(
        buffer, format=file_format, bbox_inches="tight", metadata=_METADATA[file_format]
    )
    return buffer.getvalue()


def _wrap(text: str) -> str:
    """Break into lines, between phrases first. Characters that the font lacks are escaped."""
    drawable = "".join(char if ord(char) in _glyphs() else ascii(char)[1:-1] for char in text)
    lines: list[str] = []
    for phrase in drawable.split(SEPARATOR):
        if lines and len(lines[-1] + SEPARATOR + phrase) <= _LINE_LENGTH:
            lines[-1] += SEPARATOR + phrase
        else:
            lines += textwrap.wrap(phrase, _LINE_LENGTH, break_on_hyphens=False)
    return "\n".join(lines)


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(_FONT)).get_charmap())
