"""The GPUs' energy, by rank count and by case."""

import pandas as pd
from matplotlib.axes import Axes

from gemmscale import scaling
from gemmscale.figures import axes as scales
from gemmscale.figures import lines, marks, selection, text, words
from gemmscale.figures.plot import Drawing, Panel, Plot, Room
from gemmscale.figures.rows import Rows, positive
from gemmscale.figures.style import BARS

_CASES = 8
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
    return Plot("GPU energy", said.shared, panels, [_NOTE], warnings, height=2.6 * len(points) + 1)


def _bars(axes: Axes, room: Room, table: pd.DataFrame, label: str) -> None:
    """Level bars. Each has its name and its value above it, where there is the most room."""
    values = marks.floats(table["value"])
    axes.barh([place + 0.2 for place in range(len(table))], values, 0.36, **BARS[0], gid="bars")
    for place, (name, marked) in enumerate(zip(table["label"], table["no_measure"], strict=True)):
        value = f"{values[place]:.4g}" + words.DAGGER * marked
        name = text.shorten(name, room.width + 3 - text.width(value)) + ": " * bool(name)
        axes.text(0.01, place, name + value, va="bottom", transform=axes.get_yaxis_transform())
    ticks = scales.round_values(0, values.max() * 1.05, 5)
    axes.set_xticks(ticks, scales.plain(ticks))
    axes.set(xlim=(0, values.max() * 1.05), ylim=(len(table) - 0.4, -0.6), yticks=[], xlabel=label)
