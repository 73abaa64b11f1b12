"""Panels of lines: series with their intervals, ideal lines, bounds and node boundaries."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
COMPUTE, COMMUNICATION = "compute alone", "communication alone"
_BOUNDS = {COMPUTE: "+", COMMUNICATION: "x"}
_IDEAL: dict[str, Any] = {"color": "0.4", "linestyle": ":"}
_BOUNDARY: dict[str, Any] = {"color": "0.75", "linestyle": "-"}
_MANY_POINTS = 16  # on a line; more get smaller markers


@dataclass(frozen=True)
class Across:
    """A horizontal axis of counts or sizes."""

    column: str
    label: str
    names: Mapping[int, str]
    boundaries: Sequence[tuple[float, str]] = ()  # where a job leaves one node, and a colour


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
    bounds: pd.DataFrame | None = None,
    bounds_apart: bool = False,
    caption: str = "",
    heading: str = "",
    alone: str = "",
) -> Panel:
    """A panel of tables from `marks`.

    `log` is the base of a logarithmic y axis, and `limits` are values that the axis must reach.
    With `bounds_apart`, each lane's bound has a line of its own.
    """
    x = across.column
    tables = [one for one in (ideal, bounds) if one is not None and len(one)]
    legend = list(legend)
    if ideal is not None and len(ideal):
        legend.append(Key("ideal", _IDEAL, guide=True))
    for name in _BOUNDS:
        if bounds is not None and (bounds["bound"] == name).any():
            legend.append(
                Key(name, {"color": "0.2", "marker": _BOUNDS[name], "linestyle": ""}, guide=True)
            )
    if across.boundaries:
        upright = {"linestyle": "", "marker": "|", "markersize": 7, "color": "0.6"}
        legend.append(Key("node boundary", upright, guide=True))

    def draw(axes: Axes, room: Room) -> None:
        scale = room.style.scale
        for place, colour in across.boundaries:
            axes.axvline(place, color=colour, linewidth=0.7 * scale, zorder=1, gid="boundary")
        if ideal is not None:
            _draw_ideal(axes, ideal, x, scale)
        if bounds is not None:
            _draw_bounds(axes, _slim(bounds, x, "bound"), x, bounds_apart, scale)
        for _, line in _slim(measured, x).groupby("series"):
            _draw_series(axes, line, x, scale)
        if limits:
            axes.update_datalim([(1, value) for value in limits], updatex=False)
        scales.count_axis(axes, room, across.label, across.names)
        if log:
            scales.log_axis(axes, room, label, log)
        else:
            scales.zero_axis(axes, room, label)

    data = pd.concat([measured, *tables]).drop(columns="bound", errors="ignore")
    return Panel(data, draw, caption, legend, heading, alone)


def draw_intervals(axes: Axes, x: Any, lines: pd.DataFrame, colour: str, scale: float) -> None:
    """Error bars from `low` to `high`, as one line with gaps."""
    low, high = floats(lines["low"]), floats(lines["high"])
    if np.isfinite(low + high).any():
        y = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
        look: dict[str, Any] = {"color": colour, "marker": "_", "markersize": 3 * scale}
        width = 0.6 * scale
        axes.plot(np.repeat(x, 3), y, **look, lw=width, mew=width, zorder=2.5, gid="interval")


def _draw_series(axes: Axes, line: pd.DataFrame, column: str, scale: float) -> None:
    look = line_styles.of_line(line)
    size = 4 if len(line) <= _MANY_POINTS else 2.6
    look["markersize"] = (7 if look["marker"] in STARS else size) * scale
    layer = 2.6 if line["mode"].isin(UNMEASURED).all() else 3  # measurements lie on top
    x, y = floats(line[column]), floats(line["value"])
    hollow = line["no_measure"].to_numpy(dtype=bool)
    draw_intervals(axes, x, line, line_styles.colour(line), scale)
    axes.plot(x, y, **look, markevery=list(~hollow), zorder=layer, clip_on=False, gid="series")
    doubts.draw_rings(axes, x, y, line, scale * size / 4)
    if hollow.any():
        look |= {"linestyle": "", "mfc": "white"}
        axes.plot(x[hollow], y[hollow], **look, zorder=3, clip_on=False, gid="hollow")


def _draw_bounds(axes: Axes, bounds: pd.DataFrame, x: str, apart: bool, scale: float) -> None:
    """Thin lines in their series' colour: one for each lane if `apart`, else one for both."""
    for _, line in bounds.groupby(["series", "bound"] if apart else ["series"]):
        look, lanes = line_styles.of_line(line), line["bound"].to_numpy()
        for place, name in enumerate(dict.fromkeys(lanes)):
            look.update(marker=_BOUNDS[name], markersize=5.5 * scale, markevery=list(lanes == name))
            if place:
                look["linestyle"] = ""
            axes.plot(floats(line[x]), floats(line["value"]), **look, lw=0.45 * scale, gid=name)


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
        axes.plot(*shape, **look, linewidth=0.9 * scale, zorder=1.5, gid="ideal")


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
