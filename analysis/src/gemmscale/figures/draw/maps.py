"""Panels that show a matrix as colours, binned so that one bad line stays visible."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from gemmscale.figures.draw import axes as scales
from gemmscale.figures.draw import text
from gemmscale.figures.draw.plot import Panel, Room
from gemmscale.figures.draw.style import COLOURS
from gemmscale.io.columns import Record, Samples

MAX_CELLS = (64, 100)  # up and across: a cell is then over a point in size on paper
_IDENTITY = ("system", "device", "interconnect", "problem", "ranks", "no_measure")


@dataclass(frozen=True)
class Cells:
    """A matrix in which each cell is the worst of a block."""

    values: Samples
    shape: tuple[int, int]  # before binning
    steps: tuple[int, int]


def binned(matrix: Samples, worst: np.ufunc, most: Sequence[int] = MAX_CELLS) -> Cells:
    """Shrink the matrix by `worst`, which is np.fmax or np.fmin."""
    rows, columns = matrix.shape
    up, across = math.ceil(rows / most[0]), math.ceil(columns / most[1])
    strips = np.array([worst.reduce(matrix[at : at + up]) for at in range(0, rows, up)])
    values = worst.reduceat(strips, np.arange(0, columns, across), axis=1)
    return Cells(values, (rows, columns), (up, across))


def panel(
    row: Record,
    cells: Cells,
    names: tuple[str, str],
    quantity: str,
    unit: tuple[float, str],
    limits: tuple[float, float],
    *,
    more_is_worse: bool,
    caption: str,
    alone: str = "",
) -> Panel:
    """`names` are those of the vertical and horizontal axes; `limits`, the colour scale's ends."""
    values = cells.values * unit[0]
    low, high = limits[0] * unit[0], limits[1] * unit[0]
    known = np.nonzero(np.isfinite(values))
    data: Record = {name: row[name] for name in _IDENTITY}
    for name, place, step, size in zip(names, known, cells.steps, cells.shape, strict=True):
        column = name.lower().replace(" ", "_")
        data[f"first_{column}"] = place * step
        data[f"last_{column}"] = np.minimum((place + 1) * step, size) - 1
    data |= {"quantity": quantity.lower(), "unit": unit[1], "value": values[known]}
    data["warnings"] = row["warnings"]

    def draw(axes: Axes, room: Room) -> None:
        top, right = (size * step for size, step in zip(values.shape, cells.steps, strict=True))
        image = axes.imshow(
            values,
            cmap=colormaps[COLOURS + "_r" * more_is_worse].with_extremes(bad="white"),
            vmin=low,
            vmax=high,
            origin="lower",
            aspect="auto",
            interpolation="nearest",
            extent=(-0.5, right - 0.5, -0.5, top - 0.5),
        )
        for axis, name, size in zip((axes.yaxis, axes.xaxis), names, cells.shape, strict=True):
            ticks = scales.round_values(0, max(size - 1, 1), 5, whole=True)[:size]
            axis.set_ticks(ticks, scales.plain(ticks))
            axis.set_label_text(name)
        axes.spines[:].set_visible(False)  # they would cover the first rank
        extend: Literal["max", "neither"] = "max" if np.nanmax(values) > high else "neither"
        bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.045, 1)), extend=extend)
        ticks = scales.round_values(low, high, 5)
        bar.set_ticks(ticks, labels=scales.plain(ticks))
        bar.set_label(text.wrap(f"{quantity} ({unit[1]})", room.height))

    return Panel(pd.DataFrame(data), draw, caption, alone=alone)
