"""Bandwidth and latency between every two ranks."""

import numpy as np
import pandas as pd

from gemmscale.figures.draw import doubts, maps, selection, words
from gemmscale.figures.draw.plot import Drawing, Plot
from gemmscale.figures.rows import MACHINE, Rows, at_most_ranks, regroup
from gemmscale.io.columns import to_records
from gemmscale.io.reader import Datasets
from gemmscale.model import labels
from gemmscale.model.scaling import NETWORK

_AXES = ("Receiving rank", "Sending rank")
_SQUARE = (maps.MAX_CELLS[0],) * 2
_RULE = "for each machine and interconnect, the run at the largest rank count with the slowest pair"


def link_matrix(rows: Rows, x: str) -> Drawing:
    """A picture for each machine and interconnect."""
    key = [*MACHINE, *NETWORK]
    runs = regroup(at_most_ranks(rows.matrices, key), key).sort_values(["family", "bandwidth"])
    runs = runs.drop_duplicates("family").head(selection.MAX_PARTS)
    # One at a time: at 4096 ranks, each matrix takes 128 MiB.
    rates = rows.read(runs, ["matrix"], lambda found: _cells(found, np.fmin))
    latencies = rows.read(runs, ["matrix_latency_s"], lambda found: _cells(found, np.fmax))
    plots = [_plot(runs.loc[[i]], rates[i], latencies.get(i)) for i in runs.index if i in rates]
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


def _plot(run: pd.DataFrame, rates: maps.Cells, latencies: maps.Cells | None) -> Plot:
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
            colours="viridis",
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
                colours="viridis_r",
                caption="Latency is half a round trip of 8 bytes.",
            )
        )
    step = rates.steps[0]
    warnings = [f"A cell is the worst pair of {step} by {step} ranks."] * (step > 1)
    warnings += doubts.of_run(run)
    notes = [
        "Darker is worse: a rank that sends slowly is a dark column, and one that receives slowly "
        "a dark row. White cells have no pair. This is one run; nothing is pooled."
    ]
    subject = words.describe(run, job=True).shared
    return Plot("Link matrix", subject, panels, notes, warnings + words.contention(run), height=22)
