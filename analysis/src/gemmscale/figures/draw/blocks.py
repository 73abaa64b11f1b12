"""The words around the panels: lines of text, and the legend.

They are placed by arithmetic, since Matplotlib's legend lays itself out anew in every format.
Lengths are in units of the font's size, and run right and down from a block's corner.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from gemmscale.figures.draw import text
from gemmscale.figures.draw.plot import Key
from gemmscale.figures.draw.style import STARS, Style

_LEADING, _BASELINE, _MIDDLE = 1.3, 0.95, 0.6
_SAMPLE, _PAD, _SPACE = 3.0, 0.5, 1.5  # a key's line, the gap after it, and between keys


@dataclass(frozen=True)
class Block:
    """Lines of text and the samples of keys, each with its place."""

    lines: list[tuple[float, float, str]] = field(default_factory=list)
    samples: list[tuple[float, float, Key]] = field(default_factory=list)
    size: float = 1
    colour: str = "black"

    @property
    def height(self) -> float:
        return max((y for _, y, _ in self.lines), default=0) + _LEADING * self.size

    def draw(self, figure: Figure, style: Style, left: float, top: float) -> None:
        """Draw it with its corner at (left, top), in inches."""
        em, inches = style.em, figure.dpi_scale_trans
        for x, y, line in self.lines:
            place = left + x * em, top - (y + _BASELINE * self.size) * em
            figure.text(*place, line, transform=inches, size=style.font * self.size, c=self.colour)
        for x, y, key in self.samples:
            start, middle, length = left + x * em, top - (y + _MIDDLE) * em, _length(key) * em
            if "facecolor" in key.look:
                corner = start, middle - 0.45 * em
                figure.add_artist(Rectangle(corner, length, 0.9 * em, transform=inches, **key.look))
            else:
                along = [start, start + length / 2, start + length]
                line_2d = Line2D(along, [middle] * 3, transform=inches, markevery=[1], **key.look)
                if key.look.get("marker") in STARS:
                    line_2d.set_markersize(7 * style.scale)
                elif "markersize" in key.look:
                    line_2d.set_markersize(key.look["markersize"] * style.scale)
                figure.add_artist(line_2d)


def paragraph(texts: Sequence[str], room: float, size: float = 1, colour: str = "black") -> Block:
    """Texts that each start a line."""
    lines = [line for one in texts for line in text.wrap(one, room / size).split("\n")]
    placed = [(0.0, number * _LEADING * size, line) for number, line in enumerate(lines)]
    return Block(placed, [], size, colour)


def legend(keys: Sequence[Key], room: float) -> Block:
    """One row if that holds all keys; else the series in columns, and the guides below them."""
    block = Block()

    def lines(key: Key) -> list[str]:
        return text.wrap(key.text, room - _length(key) - _PAD).split("\n")

    def width(key: Key) -> float:
        return _length(key) + _PAD + max(map(text.width, lines(key))) + _SPACE

    def put(key: Key, x: float, y: float) -> float:
        block.samples.append((x, y, key))
        for line in lines(key):
            block.lines.append((x + _length(key) + _PAD, y, line))
            y += _LEADING
        return y

    series = [key for key in keys if not key.guide]
    flowing = [key for key in keys if key.guide]
    top = 0.0
    if sum(map(width, keys)) <= room + _SPACE:
        flowing = series + flowing
    elif series:
        column = max(map(width, series))
        rows = math.ceil(len(series) / max(1, (room + _SPACE) // column))
        for place in range(0, len(series), rows):
            y = 0.0
            for key in series[place : place + rows]:
                y = put(key, place // rows * column, y)
            top = max(top, y)
    x, bottom = 0.0, top
    for key in flowing:
        if x and x + width(key) > room + _SPACE:
            x, top = 0.0, bottom
        bottom = max(bottom, put(key, x, top))
        x += width(key)
    return block


def _length(key: Key) -> float:
    if "facecolor" in key.look:
        return 2
    return _SAMPLE if key.look["linestyle"] else 1
