"""One problem over several interconnects or transports."""

import pandas as pd

from gemmscale.figures.draw import bars, lines, marks, selection, words
from gemmscale.figures.draw.plot import Drawing, Key, Plot
from gemmscale.figures.draw.style import BARS
from gemmscale.figures.rows import Rows, series_key
from gemmscale.model import labels, scaling
from gemmscale.model.scaling import NETWORK, number

_MAX_BARS = 8  # in a panel; more become lines


def interconnects(rows: Rows, x: str) -> Drawing:
    """Time, communication time alone and achieved bandwidth, a picture per problem."""
    points = rows.points[rows.points["ranks"] > 1]
    chosen = scaling.fastest(points, x)
    problems = number(chosen, series_key(*NETWORK))
    merit = chosen.groupby(problems)["family"].agg(["nunique", "size"])
    merit = merit[merit["nunique"] > 1].sort_values("size", ascending=False, kind="stable")
    # A finding's sentence and the first picture show the same case.
    of_series = dict(zip(chosen["series"], problems, strict=True))
    cited = (of_series.get(one) for one in rows.points.loc[rows.cited("interconnect"), "series"])
    order = dict.fromkeys([*(one for one in cited if one in merit.index), *merit.index])
    drawn = list(order)[: selection.MAX_PARTS]
    rule = "those that the findings name, then those with the most points"
    omissions = words.left_out(len(drawn), len(merit), "problems", rule)
    plots = []
    for problem in (chosen[problems == one] for one in drawn):
        (sheet,), excess = selection.deal(problem, x, 1)
        plots.append(_plot(sheet, x, selection.choices(sheet, points, x)))
        omissions += excess
    return Drawing(plots, omissions)


def _plot(points: pd.DataFrame, x: str, choices: list[str]) -> Plot:
    said = words.describe(points)
    points = marks.labelled(points, said)
    across = lines.counts(points, x)
    as_bars = len(across.names) == 1 or len(across.names) * len(said.own) <= _MAX_BARS
    texts = {
        family: own + _paths(points[points["family"] == family]) for family, own in said.own.items()
    }
    moving = points["comm_only_s"].where((points["comm_only_s"] > 0).fillna(False))
    factor, unit = labels.time_unit(points["time_s"].max())
    bandwidth = (points["bytes_received"] / moving / 1e9).where(
        points["bytes_received"].fillna(0) > 0
    )
    quantities = (
        (
            marks.table(points, "time", unit, points["time_s"] * factor, 1),
            f"Time per iteration ({unit})",
            "Time is that of one product, in which compute hides part of the communication.",
            "time",
        ),
        (
            marks.table(points, "time of communication alone", unit, moving * factor),
            f"Communication alone ({unit})",
            "Communication alone is the same transfers without any compute.",
            "communication",
        ),
        (
            marks.table(points, "achieved bandwidth", "GB/s", bandwidth),
            "Achieved bandwidth (GB/s)",
            "Achieved bandwidth is the most bytes that a rank receives, over the time of "
            "communication alone.",
            "bandwidth",
        ),
    )
    if as_bars:
        legend = [Key(texts[family], BARS[look]) for look, family in enumerate(sorted(texts))]
    else:
        legend = lines.keys(points, texts)
    panels = [
        bars.side_by_side(table, across, label, legend, caption, alone)
        if as_bars
        else lines.panel(table, across, label, legend, log=10, caption=caption, alone=alone)
        for table, label, caption, alone in quantities
        if len(table)
    ]
    warnings = words.contention(points, words.DAGGER if as_bars else lines.HOLLOW)
    title = "Interconnects" if {"transport", "interconnect"} & set(said.differing) else "Settings"
    return Plot(title, said.shared, panels, words.statistics(points) + choices, warnings)


def _paths(points: pd.DataFrame) -> str:
    """What was seen to carry the data."""
    seen = dict.fromkeys([*points["path_intra"].dropna(), *points["path_inter"].dropna()])
    return f" ({', '.join(seen)})" if seen else ""
