"""A suite of contractions, case by case."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gemmscale.figures.draw import axes as scales
from gemmscale.figures.draw import bars, doubts, lines, marks, selection, text, words
from gemmscale.figures.draw.plot import Drawing, Key, Panel, Plot, Room
from gemmscale.figures.draw.style import BARS
from gemmscale.figures.rows import Rows, at_most_ranks, series_key
from gemmscale.io import fields
from gemmscale.io.columns import Record, to_records
from gemmscale.model import scaling
from gemmscale.model.scaling import number

_CASES = 48  # in a picture
_FEW = 12  # cases that fit in one column
_NAME_WIDTH = 11  # in units of the font's size
_STRATEGIES = ("gemm", "permute-gemm", "fused")


def contractions(rows: Rows, x: str) -> Drawing:
    """Rate, strategy and share in packs: a picture per machine, type and set of options."""
    everything = rows.points[rows.points["kind"].isin(["contract"])]
    points = scaling.fastest(everything).sort_index()
    options = [str(fields.problem(text).options) for text in points["problem"].fillna("")]
    points = points.assign(setup=options)  # the types, alpha and beta
    key = [*series_key("problem", "name", "grow"), "setup"]
    largest = at_most_ranks(points, key)
    suites = [one for _, one in largest.groupby(number(largest, [*key, "nodes"])) if len(one) > 1]
    sheets = [one.iloc[at : at + _CASES] for one in suites for at in range(0, len(one), _CASES)]
    sheets = sheets[: selection.MAX_PARTS]
    rule = "the first suites of two or more cases, each at its largest rank count"
    omissions = words.left_out(sum(map(len, sheets)), len(points), "contractions", rule)
    plots = [_plot(sheet, selection.choices(sheet, everything, "ranks")) for sheet in sheets]
    return Drawing(plots, omissions if plots else [])


def _name(row: Record) -> str:
    """A case's name, else its expression."""
    named = row["name"] not in (None, "contract")
    return text.shorten(row["name"] if named else row["expr"] or "?", _NAME_WIDTH)


def _plot(points: pd.DataFrame, choices: list[str]) -> Plot:
    said = words.describe(
        points.assign(family=0),
        ["name", "expr", "extents", "grow", "kind"]
        + ["scaling"] * (points["scaling"].iloc[0] == "strong"),
        job=True,
    )
    names = list(map(_name, to_records(points)))
    if numbered := len(set(names)) < len(names):
        names = [f"{place}: {name}" for place, name in enumerate(names, 1)]
    strategies = points["strategy"].fillna("unknown")
    order = list(dict.fromkeys([*_STRATEGIES, *strategies]))
    looks = [min(order.index(one), len(BARS) - 1) for one in strategies]
    points = points.assign(label=names, look=looks, series=range(len(points)))
    legend = [Key(f"strategy {order[look]}", BARS[look]) for look in sorted(set(looks))]
    factor, unit = words.rate_unit(points["tflops"].max())
    rates = marks.table(points, "rate", unit, points["tflops"] * factor, -1)
    packs = marks.table(points, "share in packs", "%", points["pack_s"] / points["time_s"] * 100)

    def panel(table: pd.DataFrame, label: str, caption: str, last: bool) -> Panel:
        def draw(axes: Axes, room: Room) -> None:
            for _, own in table.groupby("look"):
                x, high = marks.floats(own["series"]), marks.floats(own["value"])
                bars.draw_bars(axes, x, 0.75, np.zeros(len(x)), high, int(own["look"].iloc[0]))
            x = marks.floats(table["series"])
            lines.draw_intervals(axes, x, table, "black", room.style.scale)
            doubts.draw_rings(
                axes, x, marks.floats(table["value"]), table, room.style.scale, on_bars=True
            )
            scales.slot_axis(axes, room, "", names)
            if not last:
                axes.set_xticks([])
            scales.zero_axis(axes, room, label, top=None if table["value"].max() > 0 else 100)

        return Panel(table, draw, caption, legend)

    caption = "The rate is that of all ranks together; a bar's look is the local strategy that ran."
    panels = [panel(rates, f"Rate ({unit})", caption, last=packs.empty)]
    if len(packs):
        caption = "The share in packs is the time of permutations, conversions and sums."
        panels.append(panel(packs, "Time in packs (%)", caption, last=True))
    notes = words.statistics(points) + choices
    if numbered:
        cases = zip(names, points["extents"].fillna("?"), strict=True)
        notes.append("Extents: " + "; ".join(f"{name} has {sizes}" for name, sizes in cases) + ".")
    warnings = words.contention(points)
    wide = len(points) > _FEW
    return Plot("Contractions", said.shared, panels, notes, warnings, 1, height=12, wide=wide)
