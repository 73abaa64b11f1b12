"""Bandwidth and latency by message size."""

import pandas as pd

from gemmscale import labels
from gemmscale.figures import lines, marks, selection, words
from gemmscale.figures.plot import Drawing, Plot
from gemmscale.figures.rows import LINK_KEY, Rows, positive, regroup

_OPERATIONS = 6
_EXTRA = ("operation", "group", "bytes")


def message_bandwidth(rows: Rows, x: str) -> Drawing:
    """Bus bandwidth, a panel per operation."""
    points = positive(rows.messages, "bus_bandwidth")
    caption = (
        "Bus bandwidth is the buffer's size over the time, times 2(n-1)/n for all-reduce and "
        "(n-1)/n for all-gather, reduce-scatter and all-to-all on n ranks, as in nccl-tests."
    )
    points = points.assign(value=points["bus_bandwidth"] / 1e9)
    return _figure(points, "Bandwidth by message size", "Bus bandwidth", "GB/s", -1, caption)


def message_latency(rows: Rows, x: str) -> Drawing:
    """The time of one operation, a panel per operation."""
    points = rows.messages.assign(value=rows.messages["time_s"] * 1e6)
    caption = "Latency is the time of one operation; where it is flat, the size does not matter."
    return _figure(points, "Latency by message size", "Latency", "µs", 1, caption)


def _figure(
    points: pd.DataFrame, title: str, quantity: str, unit: str, power: int, caption: str
) -> Drawing:
    points = regroup(points[points["ranks"] > 1], LINK_KEY)
    sheets, omissions = selection.deal(points, None, 1)
    if not sheets:
        return Drawing()
    said = words.describe(sheets[0], job=True)
    best = sheets[0].sort_values("time_s").drop_duplicates(["family", "operation", "bytes"])
    points = marks.labelled(best.sort_index(), said)
    notes = words.statistics(points)
    if len(best) < len(sheets[0]):
        notes.append("Where runs of one size differ in their observed path, the fastest is drawn.")
    operations = list(points["operation"].dropna().unique())
    omissions += words.left_out(_OPERATIONS, len(operations), "operations", "the first")
    operations = operations[:_OPERATIONS]
    first = "all-reduce" if "all-reduce" in operations else next(iter(operations), None)
    panels = []
    for operation in operations:
        own = points[points["operation"].isin([operation])]
        names = {int(size): labels.binary_size(size) for size in own["bytes"]}
        panels.append(
            lines.panel(
                marks.table(own, quantity.lower(), unit, own["value"], power, _EXTRA),
                lines.Across("bytes", "Message size (bytes)", names),
                f"{quantity} ({unit})",
                lines.keys(own, said.own),
                log=10,
                limits=(points["value"].min(), points["value"].max()),
                caption=caption,
                heading=operation,
                alone="single" if operation == first else "",
            )
        )
    warnings = words.contention(points, lines.HOLLOW)
    plot = Plot(title, said.shared, panels, notes, warnings, height=14)
    return Drawing([plot] if panels else [], omissions)
