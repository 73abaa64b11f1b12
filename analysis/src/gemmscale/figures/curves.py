"""Series as lines with markers and intervals, their ideal lines, and their legend."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gemmscale import labels
from gemmscale.columns import to_records
from gemmscale.figures.axes import count_axis, zero_axis
from gemmscale.figures.chart import Chart, finish
from gemmscale.figures.selection import Sheet, contended, shares_gpu
from gemmscale.stats import Samples

# Colours from Okabe and Ito's palette. The marker alone tells the families apart, as in grey.
_LOOKS: list[dict[str, Any]] = [
    {"color": "#0072b2", "marker": "o", "linestyle": "-"},
    {"color": "#d55e00", "marker": "s", "linestyle": "--"},
    {"color": "#009e73", "marker": "^", "linestyle": "-."},
    {"color": "#000000", "marker": "D", "linestyle": (0, (6, 1.5))},
    {"color": "#cc79a7", "marker": "v", "linestyle": "-"},
    {"color": "#e69f00", "marker": "P", "linestyle": "--"},
    {"color": "#56b4e9", "marker": "X", "linestyle": "-."},
    {"color": "#555555", "marker": "<", "linestyle": (0, (3, 1, 1, 1, 1, 1))},
]
_IDEAL: dict[str, Any] = {"color": "0.45", "linestyle": ":", "linewidth": 1.1}
_HOLLOW = "white"


def draw_series(axes: Axes, sheet: Sheet, column: str, factor: float = 1) -> None:
    """Draw `column` times `factor`: the time, or anything that is proportional to the rate."""
    looks = _looks(sheet)
    for _, line in sheet.points.dropna(subset=[column]).groupby("series"):
        look = looks[line["family"].iloc[0]]
        x, y = _floats(line[sheet.x]), _floats(line[column]) * factor
        ratios = [_floats(line[end] / line["time_s"]) for end in ("time_lo_s", "time_hi_s")]
        low, high = (y * ratio if column == "time_s" else y / ratio for ratio in ratios)
        colour = look["color"]
        axes.plot(x, y, color=colour, linestyle=look["linestyle"], linewidth=1.4, gid="series")
        known = np.isfinite(low + high)
        if known.any():
            middle, half = (low + high)[known] / 2, abs(high - low)[known] / 2
            axes.errorbar(
                x[known], middle, half, fmt="none", color=colour, capsize=2.5, linewidth=1
            )
        hollow = contended(line).to_numpy()
        for picked, face in ((~hollow, colour), (hollow, _HOLLOW)):
            if picked.any():
                marks: dict[str, Any] = look | {"linestyle": "", "mfc": face, "markersize": 5.5}
                axes.plot(x[picked], y[picked], **marks, zorder=3, gid="points")
    if sheet.points[column].isna().all():
        axes.text(0.5, 0.5, "no baseline", ha="center", transform=axes.transAxes)
        axes.tick_params(labelleft=False, labelbottom=False)
    count_axis(axes, sheet.x.capitalize(), map(int, sheet.points[sheet.x]))


def draw_ideal(axes: Axes, sheet: Sheet, ideal: "pd.Series[float]") -> None:
    """Draw the points' ideal values: a line for each baseline, and equal lines only once."""
    points = sheet.points.assign(ideal=ideal).dropna(subset=["ideal"]).sort_values(sheet.x)
    owners: dict[tuple[tuple[float, ...], ...], list[int]] = {}
    for _, line in points.groupby(["family", "baseline_ranks", "baseline_tflops"]):
        shape = tuple(line[sheet.x]), tuple(line["ideal"])
        owners.setdefault(shape, []).append(line["family"].iloc[0])
    looks = _looks(sheet)
    for (x, y), families in owners.items():
        (drawn,) = axes.plot(x, y, **_IDEAL, zorder=1.5, gid="ideal")
        if len(owners) > 1 and len(families) == 1:
            drawn.set_color(looks[families[0]]["color"])


def draw_efficiency(axes: Axes, sheet: Sheet) -> None:
    """The panel that strong and weak scaling have in common."""
    draw_series(axes, sheet, "efficiency", 100)
    span = [sheet.points[sheet.x].min(), sheet.points[sheet.x].max()]
    axes.plot(span, [100, 100], **_IDEAL, zorder=1.5, gid="ideal")
    zero_axis(axes, "Efficiency (%)")


def caption(figure: Figure, sheet: Sheet, title: str, ideal: str) -> Chart:
    """Add the title, what the series share, the legend and the notes."""
    words = labels.describe(sheet.points)
    legend = []
    for family, look in _looks(sheet).items():
        points = sheet.points[sheet.points["family"] == family]
        face = _HOLLOW if contended(points).all() else look["color"]
        text = " — ".join(filter(None, [words.own[family], _baselines(points)]))
        legend.append((Line2D([], [], **look, markerfacecolor=face), text))
    if shares_gpu(sheet.points).any():
        ideal += ", if each rank had its own GPU"
        title += " (shared GPU: hollow points are no measure of scaling)"
    elif contended(sheet.points).any():
        title += " (oversubscribed: hollow points are no measure of scaling)"
    legend.append((Line2D([], [], **_IDEAL), f"ideal: {ideal}"))
    subtitle = words.shared.removeprefix("strong scaling" + labels.SEPARATOR)
    return finish(figure, title + sheet.part, subtitle, legend, sheet.notes)


def _baselines(points: pd.DataFrame) -> str:
    """A family's baseline. Its shared-GPU series may have one of its own."""
    texts = {}
    for point in to_records(points.drop_duplicates("series")):
        ranks = point["baseline_ranks"]
        texts[point["mode"]] = (
            "no run at the baseline's rank count, so no ratios"
            if ranks is None
            else f"baseline {labels.rate(point['baseline_tflops'])} on "
            + labels.count(ranks, "rank")
        )
    if len(set(texts.values())) == 1:
        return next(iter(texts.values()))
    return "; ".join(f"{mode}: {text}" for mode, text in texts.items())


def _looks(sheet: Sheet) -> dict[int, dict[str, Any]]:
    return {
        family: _LOOKS[place] for place, family in enumerate(sorted(set(sheet.points["family"])))
    }


def _floats(values: "pd.Series[float]") -> Samples:
    return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan), dtype=np.float64)
