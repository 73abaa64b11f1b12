"""Bandwidth and latency between every two ranks."""

from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from gemmscale.figures.draw import doubts, maps, selection, text, words
from gemmscale.figures.draw.plot import Drawing, Key, Panel, Plot, Room
from gemmscale.figures.draw.style import ALARM
from gemmscale.figures.rows import MACHINE, Rows, at_most_ranks, regroup
from gemmscale.findings import words as phrases
from gemmscale.io.columns import Record, to_records
from gemmscale.io.reader import Datasets
from gemmscale.model import labels
from gemmscale.model.scaling import NETWORK

_AXES = ("Receiving rank", "Sending rank")
_SQUARE = (maps.MAX_CELLS[0],) * 2
_RULE = "for each machine and interconnect, the run at the largest rank count with the slowest pair"
_LONGEST_NAME = 9  # of a host, in units of the font's size
_OUTLINE: dict[str, Any] = {"facecolor": "none", "edgecolor": ALARM, "linewidth": 1.2}


class _Culprit(NamedTuple):
    host: str
    ranks: list[int]
    directions: list[str]


def link_matrix(rows: Rows, x: str) -> Drawing:
    """A picture for each machine and interconnect."""
    key = [*MACHINE, *NETWORK]
    runs = regroup(at_most_ranks(rows.matrices, key), key).sort_values(["family", "bandwidth"])
    runs = runs.drop_duplicates("family").head(selection.MAX_PARTS)
    # One at a time: at 4096 ranks, each matrix takes 128 MiB.
    rates = rows.read(runs, ["matrix"], lambda found: _cells(found, np.fmin))
    latencies = rows.read(runs, ["matrix_latency_s"], lambda found: _cells(found, np.fmax))
    plots = [
        _plot(rows, runs.loc[[i]], rates[i], latencies.get(i)) for i in runs.index if i in rates
    ]
    omissions = words.left_out(len(plots), len(rows.matrices), "matrices", _RULE)
    return Drawing(plots, omissions if plots else [])


def _cells(datasets: Datasets, worst: np.ufunc) -> maps.Cells | None:
    for matrix in datasets.values():
        if matrix.ndim == 2 and matrix.size:
            np.fill_diagonal(matrix, np.nan)
            cells = maps.binned(matrix, worst, _SQUARE)
            cells.values[np.isinf(cells.values)] = np.nan
            return cells if (cells.values > 0).any() else None
    return None


def _plot(rows: Rows, run: pd.DataFrame, rates: maps.Cells, latencies: maps.Cells | None) -> Plot:
    (row,) = to_records(run)
    size = f" with messages of {labels.binary_size(row['bytes'])}B" if row["bytes"] else ""
    panels = [
        maps.panel(
            row,
            rates,
            _AXES,
            "Bandwidth",
            (1e-9, "GB/s"),
            (0, float(np.nanmax(rates.values))),
            more_is_worse=False,
            caption=f"Bandwidth is timed in each direction alone{size}.",
            alone="bandwidth",
        )
    ]
    if latencies:
        panels.append(
            maps.panel(
                row,
                latencies,
                _AXES,
                "Latency",
                (1e6, "µs"),
                (0, float(max(np.nanmax(latencies.values), 3 * np.nanmedian(latencies.values)))),
                more_is_worse=True,
                caption="Latency is half a round trip of 8 bytes.",
            )
        )
    machine = rows.study.machines.get(row["file"])
    hosts = list(map(str, machine.ranks.get("host", ()))) if machine else []
    if len(hosts) == rates.shape[0]:
        culprits = _culprits(rows, row, hosts)
        panels = [_with_hosts(panel, hosts, culprits) for panel in panels]
    step = rates.steps[0]
    warnings = [f"A cell is the worst pair of {step} by {step} ranks."] * (step > 1)
    warnings += doubts.of_run(run)
    notes = [
        "Darker is worse: a rank that sends slowly is a dark column, and one that receives slowly "
        "a dark row. White cells have no pair. This is one run; nothing is pooled."
    ]
    only = hosts[0] if len(set(hosts)) == 1 else None
    subject = labels.join([words.describe(run, job=True).shared, only])
    return Plot("Link matrix", subject, panels, notes, warnings + words.contention(run), height=22)


def _culprits(rows: Rows, row: Record, hosts: list[str]) -> list[_Culprit]:
    """Those that a finding blames on the evidence of this run's file."""
    return [
        _Culprit(
            node["host"],
            node["ranks"]
            if node["file"] == row["file"]
            else [rank for rank, host in enumerate(hosts) if host == node["host"]],
            node["directions"],
        )
        for finding in rows.findings("slow-link")
        if row["file"] in finding.evidence["files"]
        for node in finding.evidence["nodes"]
        if node["host"] in finding.hosts and node["host"] in hosts
    ]


def _with_hosts(panel: Panel, hosts: list[str], culprits: list[_Culprit]) -> Panel:
    """The panel with hosts in place of ranks, if there are several, and the culprits outlined."""
    blamed, count = {one.host for one in culprits}, len(hosts)
    middles = [
        (float(np.mean(list(own))), host) for host, own in groupby(range(count), hosts.__getitem__)
    ]
    middles.sort(key=lambda one: one[1] not in blamed)

    def draw(axes: Axes, room: Room) -> None:
        panel.draw(axes, room)
        for axis, length in ((axes.xaxis, room.width - 8), (axes.yaxis, room.height)):
            if len(middles) == 1:
                break
            ticks: dict[float, str] = {}
            for place, host in middles:
                if all(abs(place - other) * max(length, 4) / count >= 1.2 for other in ticks):
                    ticks[place] = host
            shown = [text.shorten(host, _LONGEST_NAME) for host in ticks.values()]
            axis.set_ticks(list(ticks), shown, rotation=90 * (axis is axes.xaxis))
            axis.set_label_text(axis.get_label_text().replace("rank", "host"))
            for label, host in zip(axis.get_ticklabels(), ticks.values(), strict=True):
                if host in blamed:
                    label.set(color=ALARM, weight="bold")
        for culprit in culprits:
            for _, run in groupby(enumerate(culprit.ranks), lambda one: one[1] - one[0]):
                ranks = [rank for _, rank in run]
                start = ranks[0] - 0.5
                boxes = {
                    "sends": ((start, -0.5), len(ranks), count),
                    "receives": ((-0.5, start), count, len(ranks)),
                }
                for way in culprit.directions:
                    axes.add_patch(Rectangle(*boxes[way], **_OUTLINE, clip_on=False, gid="culprit"))

    names = np.array(hosts)
    data = panel.data.assign(
        **{
            f"first_{end}_host": names[panel.data[f"first_{end}_rank"]]
            for end in ("receiving", "sending")
        }
    )
    keys = [Key(f"slow links at {phrases.hosts(blamed)}", _OUTLINE, guide=True)] * bool(blamed)
    return replace(panel, data=data, draw=draw, keys=keys)
