"""Panels of lines: series with their intervals, ideal lines and node boundaries."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gemmscale.figures.draw import axes as scales
from gemmscale.figures.draw import doubts, line_styles, words
from gemmscale.figures.draw.marks import floats
from gemmscale.figures.draw.plot import Key, Panel, Room
from gemmscale.figures.draw.style import STARS
from gemmscale.model.scaling import UNMEASURED

# The columns that tell ideal lines apart.
BASELINE = ("baseline_ranks", "baseline_tflops", "baseline_mode")
HOLLOW = "Hollow markers:"
_IDEAL: dict[str, Any] = {"color": "0.25", "linestyle": ":"}
_BOUNDARY: dict[str, Any] = {"color": "0.75", "linestyle": "-"}
_MANY_POINTS = 16  # on a line; more get smaller markers
_COVERING = 0.012  # of the axis: two lines this close look like one


@dataclass(frozen=True)
class Across:
    """A horizontal axis of counts or sizes."""

    column: str
    label: str
    names: Mapping[int, str]
    boundaries: Sequence[tuple[float, str]] = ()  # where a job leaves one node, and a colour
    dates: bool = False  # then it is always linear


def counts(points: pd.DataFrame, x: str) -> Across:
    """The axis of ranks or nodes. Under the ranks stand their nodes, where all series agree."""
    label = words.count_name(points, x)
    names = {int(value): str(value) for value in set(points[x])}
    known = points.dropna(subset=["nodes"])
    if x == "nodes" or not (known["nodes"] > 1).any():
        return Across(x, label, names)
    pairs = set(zip(known["ranks"], known["nodes"], strict=True))
    if len(pairs) == known["ranks"].nunique() == len(names):
        names = {int(ranks): f"{ranks}\n({nodes})" for ranks, nodes in pairs}
        label += " (nodes)"
    if place := _boundary(known):
        return Across(x, label, names, [(place, _BOUNDARY["color"])])
    own = [(_boundary(one), line_styles.colour(one)) for _, one in known.groupby("family")]
    return Across(x, label, names, [(place, colour) for place, colour in own if place])


def keys(points: pd.DataFrame, texts: Mapping[int, str]) -> list[Key]:
    """The legend's entries for the families that have a text."""
    return [
        Key(
            text,
            line_styles.of_line(family) | ({"mfc": "white"} if family["no_measure"].all() else {}),
        )
        for _, family in _in_order(points).groupby("family", sort=False)
        if (text := texts[family["family"].iloc[0]])
    ]


def panel(
    measured: pd.DataFrame,
    across: Across,
    label: str,
    legend: Sequence[Key],
    *,
    log: int = 0,
    limits: Sequence[float] = (),
    ideal: pd.DataFrame | None = None,
    caption: str = "",
    heading: str = "",
    alone: str = "",
) -> Panel:
    """A panel of tables from `marks`.

    `log` is the base of a logarithmic y axis, and `limits` are values that the axis must reach.
    """
    x = across.column
    tables, legend = [measured], list(legend)
    if ideal is not None and len(ideal):
        tables.append(ideal)
        legend.append(Key("ideal", _IDEAL, guide=True))
    if across.boundaries:
        upright = {"linestyle": "", "marker": "|", "markersize": 7, "color": "0.6"}
        legend.append(Key("node boundary", upright, guide=True))

    def draw(axes: Axes, room: Room) -> None:
        scale = room.style.scale
        for place, colour in across.boundaries:
            axes.axvline(place, color=colour, linewidth=0.7 * scale, zorder=1, gid="boundary")
        if ideal is not None:
            _draw_ideal(axes, ideal, x, scale)
        # Sizes of messages span too many powers of ten for a linear axis.
        linear = across.dates or (room.style.linear and x != "bytes")
        series = [line for _, line in _slim(measured, x).groupby("series")]
        series.sort(key=lambda line: not line["mode"].isin(UNMEASURED).all())  # measured on top
        for line, rim in zip(series, _rims(series, x, bool(log) and not linear), strict=True):
            _draw_series(axes, line, x, scale, rim)
        if limits:
            axes.update_datalim([(1, value) for value in limits], updatex=False)
        scales.count_axis(axes, room, across.label, across.names, linear)
        if log and not linear:
            scales.log_axis(axes, room, label, log)
        else:
            scales.zero_axis(axes, room, label)

    return Panel(pd.concat(tables), draw, caption, legend, heading, alone)


def draw_intervals(axes: Axes, x: Any, lines: pd.DataFrame, colour: str, scale: float) -> None:
    """Error bars from `low` to `high`, as one line with gaps."""
    low, high = floats(lines["low"]), floats(lines["high"])
    if np.isfinite(low + high).any():
        y = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
        look: dict[str, Any] = {"color": colour, "marker": "_", "markersize": 3 * scale}
        width = 0.6 * scale
        axes.plot(np.repeat(x, 3), y, **look, lw=width, mew=width, zorder=2.5, gid="interval")


def _draw_series(axes: Axes, line: pd.DataFrame, column: str, scale: float, rim: float) -> None:
    look = line_styles.of_line(line)
    look["linewidth"] = (1.1 + rim) * scale
    size = 4 if len(line) <= _MANY_POINTS else 2.6
    look["markersize"] = ((7 if look["marker"] in STARS else size) + 1.5 * rim) * scale
    x, y = floats(line[column]), floats(line["value"])
    hollow = line["no_measure"].to_numpy(dtype=bool)
    draw_intervals(axes, x, line, line_styles.colour(line), scale)
    axes.plot(x, y, **look, markevery=list(~hollow), zorder=3, clip_on=False, gid="series")
    doubts.draw_rings(axes, x, y, line, scale * size / 4)
    if hollow.any():
        look |= {"linestyle": "", "mfc": "white"}
        axes.plot(x[hollow], y[hollow], **look, zorder=3, clip_on=False, gid="hollow")


def _rims(series: list[pd.DataFrame], x: str, log: bool) -> list[float]:
    """How much wider each line must be, in points, to show around the later ones that cover it."""
    heights = [np.log(floats(one["value"])) if log else floats(one["value"]) for one in series]
    every = np.concatenate([np.empty(0), *heights])
    if not len(every):
        return []
    near = _COVERING * (max(np.ptp(every), math.log(2)) if log else every.max())
    shapes = [dict(zip(one[x], own, strict=True)) for one, own in zip(series, heights, strict=True)]
    depths = [0] * len(series)
    for under, over in reversed(list(combinations(range(len(series)), 2))):
        close = [abs(y - shapes[over].get(at, math.inf)) <= near for at, y in shapes[under].items()]
        if all(close) or any(map(all, pairwise(close))):
            depths[under] = max(depths[under], depths[over] + 1)
    return [depth * min(1.5, 5 / max(*depths, 1)) for depth in depths]


def _draw_ideal(axes: Axes, ideal: pd.DataFrame, x: str, scale: float) -> None:
    """A line for each baseline, in its family's colour unless several families share it."""
    owners: dict[tuple[tuple[float, ...], tuple[float, ...]], list[str]] = {}
    for _, lines in _slim(ideal, x, *BASELINE).groupby(["look", *BASELINE], dropna=False):
        line = lines.drop_duplicates([x, "value"])
        shape = tuple(floats(line[x])), tuple(floats(line["value"]))
        owners.setdefault(shape, []).append(line_styles.colour(line))
    pairs = {pair for shape in owners for pair in zip(*shape, strict=True)}
    agree = len(pairs) == len({place for place, _ in pairs}) and len(owners) > 1
    agree = agree and any(len(shape[0]) == len(pairs) for shape in owners)
    if agree:  # all are parts of the longest
        owners = {max(owners, key=lambda shape: len(shape[0])): []}
    for shape, colours in owners.items():
        look = dict(_IDEAL)
        if len(owners) > 1 and len(set(colours)) == 1:
            look["color"] = colours[0]
        axes.plot(*shape, **look, linewidth=0.9 * scale, zorder=3.5, gid="ideal")


def _slim(table: pd.DataFrame, x: str, *more: str) -> pd.DataFrame:
    """Just the columns that are drawn, in the order of `x`."""
    names = [x, "value", "low", "high", "no_measure", "doubts", "series", "look", "mode", "dash"]
    names += more
    return table[[name for name in names if name in table]].sort_values(x)


def _in_order(points: pd.DataFrame) -> pd.DataFrame:
    """Each colour's measurements, then its predictions, then its replay."""
    place = points["mode"].map({mode: at for at, mode in enumerate(UNMEASURED, 1)}).fillna(0)
    return points.assign(place=place, dash=points.get("dash", 0)).sort_values(
        ["look", "place", "dash"]
    )


def _boundary(points: pd.DataFrame) -> float | None:
    """A rank count with one-node jobs alone to its left, and larger ones alone to its right."""
    inside, outside = (points.loc[(points["nodes"] > 1) == far, "ranks"] for far in (False, True))
    if inside.empty or outside.empty or inside.max() >= outside.min():
        return None
    return math.sqrt(inside.max() * outside.min())
