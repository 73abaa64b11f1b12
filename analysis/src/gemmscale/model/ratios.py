"""Whether one set of launches is really slower than another: for `compare` and interconnects.

The iterations of one launch agree far better than two launches do, so an interval from samples
alone finds a difference between a run and its own repeat. A difference must therefore also exceed
the drift between launches, and show in the quickest samples, which other work disturbs least. On a
busy host it must also be more than the waiting for cores can explain.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gemmscale.io import reader
from gemmscale.io.columns import RANK_PREEMPTION, Samples, to_records
from gemmscale.model import trust
from gemmscale.model.outliers import CONFIRMING
from gemmscale.model.stats import median_interval

FEWEST_SAMPLES = 4  # their range holds the median 7 times in 8
ENOUGH_LAUNCHES = 3  # for their scatter to show what the machine does
# The factor by which two launches of one case may differ. A CPU shares more with other work.
GPU_DRIFT, CPU_DRIFT = 1.15, 1.25
# Ranks that pass data on a busy host lose a time slice or two in every iteration, however short.
SLICES_S = 0.006
FULL_LOAD = 0.4  # from this share of waiting on, other work wants the core all the time


class Run(NamedTuple):
    """One launch of a case."""

    samples: Samples
    preempted: Samples  # the share of the time that each rank waited for a core; empty if unknown
    busy: bool  # whether other work was seen on the ranks' cores
    load: float  # the most that a rank waited for a core, then or in its local GEMM
    compute_s: float  # the slowest host rank's median time in multiplies; NaN if unknown


@dataclass(frozen=True)
class Timing:
    """The times of one case, in each of its launches."""

    launches: list[Run]
    on_host: bool

    @cached_property
    def samples(self) -> Samples:
        """All of them, in rising order."""
        return np.sort(np.concatenate([run.samples for run in self.launches]))

    @property
    def median(self) -> float:
        """The median of all samples."""
        return float(np.median(self.samples))

    @property
    def quick(self) -> float:
        """The time when little else was in the way."""
        return float(np.quantile(self.samples, 0.1))

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The median's interval, widened to that of the launches' own medians."""
        if len(self.samples) < FEWEST_SAMPLES:
            return None
        medians = np.array([np.median(run.samples) for run in self.launches])
        ends = [*_interval(self.samples), *_interval(medians)]
        return min(ends), max(ends)


@dataclass(frozen=True)
class Ratio:
    """The second time over the first."""

    value: float
    interval: tuple[float, float] | None  # about 95%; None with too few samples
    margin: float  # the factor that drift between so few launches can explain
    sign: int  # 1 if the second is clearly slower, -1 if it is clearly faster, or else 0
    compute: float  # the ratio of the multiplies alone, if the host's own speed may be behind it

    @property
    def is_of_compute(self) -> bool:
        """Whether there is a clear difference that the multiplies alone explain."""
        return bool(self.sign and (self.value / self.compute) ** self.sign < self.margin)


def read_runs(results: reader.Results, rows: pd.DataFrame) -> dict[int, Run]:
    """Those of these lines of the summary that have a time, by index."""
    samples = reader.read_samples(results, rows)
    on_host = rows[rows["device"].isin(["host"])]
    shares = reader.read_datasets(results, on_host, [*RANK_PREEMPTION, "compute_s"], _digest)
    lines = to_records(rows[["time_s", "bytes", "bandwidth", "oversubscribed", "doubts"]])
    runs = {}
    for index, row in zip(rows.index, lines, strict=True):
        # A row of `links matrix` has only a rate.
        time = row["time_s"] or (row["bandwidth"] and (row["bytes"] or 0) / row["bandwidth"])
        if index in samples or time:
            preempted, load, compute_s = shares.get(index) or _digest({})
            busy = trust.DISTURBED in trust.kinds_in(row["doubts"]) or bool(row["oversubscribed"])
            runs[index] = Run(
                samples.get(index, np.array([time])), preempted, busy, load, compute_s
            )
    return runs


def _digest(datasets: reader.Datasets) -> tuple[Samples, float, float]:
    times = datasets.get("compute_s", np.empty(0))
    compute_s = np.median(times, axis=1).max() if times.ndim == 2 and times.size else 0
    timed, local = (np.nan_to_num(datasets.get(name, [])).ravel() for name in RANK_PREEMPTION)
    return timed, max([0.0, *timed, *local]), compute_s or math.nan


def _drift(on_host: bool, first: int, second: int) -> float:
    """The factor by which drift may part the medians of so many launches on each side."""
    return float((CPU_DRIFT if on_host else GPU_DRIFT) ** math.sqrt((1 / first + 1 / second) / 2))


def ratio(first: Timing, second: Timing) -> Ratio:
    """Compare two timings."""
    value = second.median / first.median
    margin = _drift(first.on_host or second.on_host, len(first.launches), len(second.launches))
    if not first.interval or not second.interval:
        return Ratio(value, None, margin, 0, math.nan)
    # The two medians' errors are independent, so they add in quadrature.
    below = math.hypot(
        *np.log([second.median / second.interval[0], first.interval[1] / first.median])
    )
    above = math.hypot(
        *np.log([second.interval[1] / second.median, first.median / first.interval[0]])
    )
    low, high = value * math.exp(-below), value * math.exp(above)
    slower = low > 1 and _exceeds(second, first, margin)
    faster = high < 1 and _exceeds(first, second, margin)
    before, after = (np.median([run.compute_s for run in one.launches]) for one in (first, second))
    few = min(len(first.launches), len(second.launches)) < ENOUGH_LAUNCHES
    return Ratio(value, (low, high), margin, slower - faster, after / before if few else math.nan)


def corroborated(
    found: Sequence[Ratio], sorts: Sequence[Hashable], everywhere: bool = False
) -> list[Ratio]:
    """Withdraw the signs that a passing change in the host's own speed explains.

    A core's other hardware thread, or a neighbour on a virtual machine's server, can halve a CPU's
    rate for a second, and nothing records it. So a change that lies in the multiplies must show in
    most cases of its sort, or `everywhere` in them.
    """
    votes: dict[Hashable, Counter[int]] = defaultdict(Counter)
    for one, sort in zip(found, sorts, strict=True):
        if not math.isnan(one.compute):
            least = one.margin**CONFIRMING
            votes[sort][int(one.compute > least) - int(one.compute < 1 / least)] += 1
    return [
        replace(one, sign=0)
        if one.is_of_compute
        and votes[sort][one.sign]
        < (votes[sort].total() if everywhere else votes[sort].total() // 2 + 1)
        else one
        for one, sort in zip(found, sorts, strict=True)
    ]


def _exceeds(slow: Timing, fast: Timing, margin: float) -> bool:
    least = margin**CONFIRMING
    if slow.median <= margin * fast.median or slow.quick <= least * fast.quick:
        return False
    if not any(run.busy for run in slow.launches):
        return True
    # An iteration waits for whichever rank is held up, so the ranks' waits may add up.
    lowest = [
        run.samples.min() * (1 - np.sort(run.preempted)[-2:].sum())
        - SLICES_S * min(1, run.load / FULL_LOAD) * (len(run.preempted) > 1)
        for run in slow.launches
    ]
    highest = [np.median(run.samples) * (1 - run.preempted.max(initial=0)) for run in fast.launches]
    on_core = np.median(lowest) > least * np.median(highest)
    return bool(on_core and slow.samples[0] > least * fast.median)


def _interval(samples: Samples) -> tuple[float, float]:
    _, low, high = median_interval(samples)
    return low or float(samples.min()), high or float(samples.max())
