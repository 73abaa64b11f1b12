"""Sizes, fonts and the looks of series."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import matplotlib.style

FONT = "DejaVu Sans"  # it comes with Matplotlib


@dataclass(frozen=True)
class Style:
    """Lengths are in inches, and the font's size in points."""

    font: float
    narrow: float  # the width of a picture with one panel
    wide: float
    aspect: float | None  # width over height; None lets the height follow the contents
    dpi: int
    bare: bool = False  # without the title and subtitle
    linear: bool = False  # whether the axes of products are never logarithmic

    @property
    def em(self) -> float:
        return self.font / 72

    @property
    def scale(self) -> float:
        """The factor on the widths of lines and markers."""
        return self.font / 7.5


STYLES = {
    "paper": Style(font=7.5, narrow=3.4, wide=7.0, aspect=None, dpi=300),
    "slides": Style(font=16, narrow=40 / 3, wide=40 / 3, aspect=16 / 9, dpi=144),
}
STYLES["bare"] = replace(STYLES["paper"], bare=True)

COLOURS = "viridis"  # of maps, for a value of which more is better: darker is always worse
ALARM = "#b3261e"

# Colours from Okabe and Ito's palette. The marker alone tells series apart.
LINES: list[dict[str, Any]] = [
    {"color": "#0072b2", "marker": "o", "linestyle": "-"},
    {"color": "#d55e00", "marker": "s", "linestyle": "-"},
    {"color": "#009e73", "marker": "^", "linestyle": "-"},
    {"color": "#000000", "marker": "D", "linestyle": "-"},
    {"color": "#cc79a7", "marker": "v", "linestyle": "-"},
    {"color": "#e69f00", "marker": "p", "linestyle": "-"},
    {"color": "#56b4e9", "marker": ">", "linestyle": "-"},
    {"color": "#666666", "marker": "<", "linestyle": "-"},
]
# For the predictions of one colour. None is short enough to pass for the ideal line's dots.
DASHES = [(0, (3.5, 2)), (0, (6, 1.4, 1, 1.4)), (0, (9, 2)), (0, (4, 1.2, 1, 1.2, 1, 1.2))]
STARS = [(rays, 1, 0) for rays in (5, 4, 6, 8)]  # in their place, for a prediction of one point
BARS: list[dict[str, Any]] = [
    {"facecolor": colour, "hatch": hatch, "edgecolor": "0.1"}
    for colour, hatch in (
        ("#0072b2", None),
        ("#ee8a45", "////"),
        ("#c4eadd", None),
        ("#999999", "xxxx"),
        ("#e3b3cd", "\\\\\\\\"),
        ("#f0e442", "...."),
        ("#56b4e9", "----"),
        ("#222222", None),
    )
]
MAX_SERIES = len(LINES)


@contextmanager
def applied(style: Style) -> Iterator[None]:
    """Draw and encode inside this, so that no matplotlibrc changes the result."""
    lengths = {
        "lines.linewidth": 1.1,
        "lines.markersize": 4,
        "lines.markeredgewidth": 0.8,
        "axes.linewidth": 0.6,
        "axes.labelpad": 3,
        "axes.titlepad": 4,
        "grid.linewidth": 0.4,
        "patch.linewidth": 0.4,
        "hatch.linewidth": 0.4,
        **{
            f"{axis}tick.major.{name}": length
            for axis in "xy"
            for name, length in (("size", 2.5), ("width", 0.6), ("pad", 2))
        },
    }
    settings = {
        "font.family": "sans-serif",
        "font.sans-serif": [FONT, "Arial"],  # the second is for an SVG's reader who lacks the first
        "font.size": style.font,
        "text.parse_math": False,  # a user's `$` is a dollar sign
        "text.hinting": "no_hinting",  # the same widths in every format
        "axes.titlesize": "medium",
        "axes.titlelocation": "left",
        "axes.titley": 1.0,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "0.9",
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "gemmscale",
    } | {name: length * style.scale for name, length in lengths.items()}
    with matplotlib.style.context(["default", settings]):
        yield
