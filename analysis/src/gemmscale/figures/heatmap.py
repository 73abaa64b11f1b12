"""Every rank's time in every iteration of one run."""

import numpy as np
import pandas as pd

from gemmscale.figures.draw import doubts, maps, words
from gemmscale.figures.draw.plot import Drawing, Plot
from gemmscale.figures.rows import MACHINE, Rows, at_most_ranks
from gemmscale.io.columns import Samples, to_records
from gemmscale.io.reader import Datasets
from gemmscale.model import labels
from gemmscale.model.scaling import NETWORK, number

_PICTURES = 2
_AXES = ("Rank", "Iteration")
_RULE = (
    "for each machine and interconnect, the run at the largest rank count whose slowest rank "
    "stands out most"
)


def rank_heat_map(rows: Rows, x: str) -> Drawing:
    """Compute and waiting apart: in the total time, all ranks look as slow as the slowest."""
    key = [*MACHINE, *NETWORK]
    several = rows.runs[rows.runs["ranks"] > 1]
    runs = at_most_ranks(several, key)
    excess = rows.read(runs, ["compute_s"], _excess)
    runs = runs.loc[sorted(excess, key=lambda index: -excess[index])]
    runs = runs[~number(runs, key).duplicated()].head(_PICTURES)
    found = rows.read(runs, ["compute_s", "wait_s"], lambda datasets: datasets)
    plots = [
        _plot(runs.loc[[index]], found[index])
        for index in runs.index
        if index in found and _usable(found[index].get("wait_s"))
    ]
    return Drawing(plots, words.left_out(len(plots), len(several), "runs", _RULE) if plots else [])


def _usable(times: Samples | None) -> bool:
    return (
        times is not None and times.ndim == 2 and times.size > 0 and bool(np.isfinite(times).all())
    )


def _excess(datasets: Datasets) -> float | None:
    """The slowest rank's compute time over the median rank's."""
    if not _usable(datasets.get("compute_s")):
        return None
    ranks = np.median(datasets["compute_s"], axis=1)
    return float(ranks.max() / np.median(ranks)) if np.median(ranks) > 0 else None


def _plot(run: pd.DataFrame, datasets: Datasets) -> Plot:
    (row,) = to_records(run)
    ranks = np.median(datasets["compute_s"], axis=1)
    typical = float(np.median(ranks))
    unit = labels.time_unit(typical)
    compute, wait = (maps.binned(datasets[name], np.fmax) for name in ("compute_s", "wait_s"))
    panels = [
        maps.panel(
            row,
            compute,
            _AXES,
            "Compute",
            unit,
            (min(compute.values.min(), 0.9 * typical), max(_top(compute), 1.2 * typical)),
            more_is_worse=True,
            caption="A slow device is a dark row in the compute time, whose colour scale does "
            f"not start at zero. Rank {ranks.argmax()} computes longest, "
            f"{(ranks.max() / typical - 1) * 100:.1f}% over the median rank.",
            alone="compute",
        ),
        maps.panel(
            row,
            wait,
            _AXES,
            "Exposed waiting",
            unit,
            (0, max(_top(wait), 2 * float(np.median(wait.values)), 0.1 * typical)),
            more_is_worse=True,
            caption="Ranks that wait for data are dark in the waiting time. A rank with less "
            "work, which ends early, is bright in both.",
        ),
    ]
    blocks = zip(compute.steps, ("ranks", "iterations"), strict=True)
    block = " and ".join(f"{step} {noun}" for step, noun in blocks if step > 1)
    warnings = [f"A cell is the longest time of {block}."] * bool(block) + words.contention(run)
    warnings += doubts.of_run(run)
    subject = words.describe(run, job=True).shared
    notes = [f"This is one run, on grid {row['grid']} with {row['algorithm']}; nothing is pooled."]
    return Plot("Time by rank and iteration", subject, panels, notes, warnings, height=18)


def _top(cells: maps.Cells) -> float:
    """The colour scale's end: above every row's typical value, but not set by a rare spike."""
    rows = np.median(cells.values, axis=1)
    return float(min(cells.values.max(), 1.5 * max(rows.max(), np.quantile(cells.values, 0.9))))
