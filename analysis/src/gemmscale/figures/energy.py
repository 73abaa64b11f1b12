"""The GPUs' energy, by rank count and by case."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gemmscale.figures.draw import axes as scales
from gemmscale.figures.draw import doubts, lines, marks, selection, text, words
from gemmscale.figures.draw.plot import Drawing, Panel, Plot, Room
from gemmscale.figures.draw.style import BARS
from gemmscale.figures.rows import Rows, positive
from gemmscale.model import labels, scaling

_CASES = 8
_NAME_WIDTH = 24  # in units of the font's size
_NOTE = "Energy is that of the GPUs alone, from their own counters; of repeats, the median."
_WORK = "Work per energy is the product's flops over its energy; 1 GFLOP/J is 1 GFLOP/s per watt."


def energy(rows: Rows, x: str) -> Drawing:
    """Lines for the series with several counts, and bars for the others."""
    measured = positive(rows.points, "energy_j")
    points = scaling.fastest(measured, x)
    points = points.assign(work=points["tflops"] * points["time_s"] * 1e3 / points["energy_j"])
    curves = selection.curves(points, x)
    sheets, omissions = selection.deal(curves, x, 1)
    plots = [_by_count(sheet, x, selection.choices(sheet, measured, x)) for sheet in sheets]
    lone = points.drop(curves.index)
    if len(lone):
        drawn = lone.sort_values("energy_j", ascending=False).head(_CASES).sort_index()
        plots.append(_by_case(drawn.assign(family=range(len(drawn)))))
        omissions += words.left_out(len(drawn), len(lone), "cases", "those that took most energy")
    return Drawing(plots, omissions)


def _by_count(points: pd.DataFrame, x: str, choices: list[str]) -> Plot:
    said = words.describe(points)
    points = marks.labelled(points, said)
    across, legend = lines.counts(points, x), lines.keys(points, said.own)
    wide = points["energy_j"].max() > 30 * points["energy_j"].min()
    joules = marks.table(points, "energy", "J", points["energy_j"])
    work = marks.table(points, "work per energy", "GFLOP/J", points["work"])
    panels = [
        lines.panel(joules, across, "Energy per iteration (J)", legend, log=10 if wide else 0),
        lines.panel(work, across, "Work per energy (GFLOP/J)", legend, caption=_WORK, alone="work"),
    ]
    warnings = words.contention(points, lines.HOLLOW)
    return Plot("GPU energy", said.shared, panels, [_NOTE, *choices], warnings)


def _by_case(points: pd.DataFrame) -> Plot:
    strong = bool((points["scaling"] == "strong").all())
    said = words.describe(points, ["scaling"] * strong, job=True)
    points = marks.labelled(points, said)
    joules = marks.table(points, "energy", "J", points["energy_j"])
    work = marks.table(points, "work per energy", "GFLOP/J", points["work"])
    panels = [
        Panel(joules, lambda axes, room: _bars(axes, room, joules, "Energy per iteration (J)")),
        Panel(
            work,
            lambda axes, room: _bars(axes, room, work, "Work per energy (GFLOP/J)"),
            _WORK,
            alone="work",
        ),
    ]
    warnings = words.contention(points, words.DAGGER)
    height = len(points) * _slot(joules)
    return Plot("GPU energy", said.shared, panels, [_NOTE], warnings, 2, height, height)


def _slot(table: pd.DataFrame) -> float:
    """The height of a bar with its name, in units of the font's size."""
    return 1.6 + 1.25 * max(name.count("\n") + 1 for name in _names(table))


def _names(table: pd.DataFrame) -> list[str]:
    return [
        text.wrap(name + words.DAGGER * marked, _NAME_WIDTH)
        for name, marked in zip(table["label"], table["no_measure"], strict=True)
    ]


def _bars(axes: Axes, room: Room, table: pd.DataFrame, label: str) -> None:
    """Level bars, each under its name and with its value at its end."""
    values, slot = marks.floats(table["value"]), _slot(table)
    middles = [(place + 1) * slot - 0.9 for place in range(len(table))]
    axes.barh(middles, values, 1, **BARS[0], gid="bars")
    doubts.draw_rings(axes, np.zeros(len(table)), middles, table, room.style.scale, on_bars=True)
    right = values.max() * room.width / (room.width - 3.5)
    for middle, name, value in zip(middles, _names(table), values, strict=True):
        axes.text(0.01 * right, middle - 0.6, name, va="bottom")
        axes.text(value + 0.01 * right, middle, labels.significant(value), va="center")
    ticks = scales.round_values(0, right, 5)
    axes.set_xticks(ticks, scales.plain(ticks))
    axes.set(xlim=(0, right), ylim=(len(table) * slot, 0), yticks=[], xlabel=label)
