"""Whether one set of launches is really slower than another: for `compare` and interconnects.

The iterations of one launch agree far better than two launches do, so an interval from samples
alone finds a difference between a run and its own repeat. A difference must therefore also exceed
the drift between launches, and show in the quickest samples, which other work disturbs least. On a
busy host it must also be more than the waiting for cores can explain. A host's medians wander with
its neighbours' work while its best times stay, so a change in its multiplies is judged by those.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gemmscale.io import reader
from gemmscale.io.columns import RANK_PREEMPTION, Samples, to_records
from gemmscale.model import trust
from gemmscale.model.outliers import CONFIRMING, left_by
from gemmscale.model.stats import median_interval

FEWEST_SAMPLES = 4  # their range holds the median 7 times in 8
ENOUGH_LAUNCHES = 3  # for their scatter to show what the machine does
ENOUGH_CASES = 3  # for one of them to fall outside a host's slow spell
# The factor by which two launches of one case may differ. A CPU shares more with other work.
GPU_DRIFT, CPU_DRIFT = 1.15, 1.25
SLICE_S = 0.006  # the longest that one process keeps a core which others want
LONGEST_UNBROKEN_S = 0.003  # of multiplies this short, some end within their time slice
SLOWEST_SPELL = 2.5  # the factor by which a host's own speed may fall for a while
SPELL_S = 1.5  # so long a timing all but surely holds moments outside such a spell

_TIMES = ("total_s", "compute_s")


class Run(NamedTuple):
    """One launch of a case."""

    samples: Samples
    preempted: Samples  # the share of the time that each rank waited for a core; empty if unknown
    busy: bool  # whether other work was seen on the ranks' cores
    load: float  # the most that a rank waited for a core, then or in its local GEMM
    best_compute_s: float  # the most that a host rank multiplied for in the quickest iteration
    quickest_compute_s: Samples  # each host rank's least time in multiplies; empty if unknown

    @property
    def turn_s(self) -> float:
        """How long a rank waits to get its core back: a slice for each other process on it."""
        return float(SLICE_S * self.load / left_by(np.array(self.load)))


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
        return float(np.quantile(self.samples, 0 if self.on_host else 0.1))

    @property
    def best_compute_s(self) -> float:
        """The multiplies' part of a host's quickest iteration."""
        return min(self.launches, key=lambda run: run.samples.min()).best_compute_s

    @cached_property
    def quickest_compute_s(self) -> Samples:
        """Each host rank's least time in multiplies over the launches; empty if unknown."""
        times = [run.quickest_compute_s for run in self.launches]
        return np.min(times, axis=0) if len({*map(len, times)}) == 1 else np.empty(0)

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The median's interval, widened to that of the launches' own medians."""
        if len(self.samples) < FEWEST_SAMPLES:
            return None
        medians = np.array([np.median(run.samples) for run in self.launches])
        ends = [*_interval(self.samples), *_interval(medians)]
        return min(ends), max(ends)


class Multiplies(NamedTuple):
    """The quickest multiplies of two timings."""

    slowness: Samples  # by timing and rank, over the quickest of all; NaN for an idle rank
    repeated: bool  # whether both had ENOUGH_LAUNCHES
    lasting: bool  # whether both were timed for SPELL_S


@dataclass(frozen=True)
class Ratio:
    """The second time over the first."""

    value: float
    interval: tuple[float, float] | None  # about 95%; None with too few samples
    margin: float  # the factor that drift between so few launches can explain
    sign: int  # 1 if the second is clearly slower, -1 if it is clearly faster, or else 0
    multiplies: Multiplies | None = None  # on the host
    is_of_compute: bool = False  # whether the sign lies in those
    quickest: float | None = None  # the ratio of the quickest samples, if only they give the sign


def read_runs(results: reader.Results, rows: pd.DataFrame) -> dict[int, Run]:
    """Those of these lines of the summary that have a time, by index."""
    samples = reader.read_samples(results, rows)
    on_host = rows[rows["device"].isin(["host"])]
    shares = reader.read_datasets(results, on_host, [*RANK_PREEMPTION, *_TIMES], _digest)
    lines = to_records(rows[["time_s", "bytes", "bandwidth", "oversubscribed", "doubts"]])
    runs = {}
    for index, row in zip(rows.index, lines, strict=True):
        # A row of `links matrix` has only a rate.
        time = row["time_s"] or (row["bandwidth"] and (row["bytes"] or 0) / row["bandwidth"])
        if index in samples or time:
            preempted, load, best, quickest = shares.get(index) or _digest({})
            busy = trust.DISTURBED in trust.kinds_in(row["doubts"]) or bool(row["oversubscribed"])
            own = samples.get(index, np.array([time]))
            runs[index] = Run(own, preempted, busy, load, best, quickest)
    return runs


def _digest(datasets: reader.Datasets) -> tuple[Samples, float, float, Samples]:
    total, compute = (datasets.get(name, np.empty(0)) for name in _TIMES)
    best, quickest = 0.0, np.empty(0)
    if compute.ndim == 2 and compute.size and compute.shape == total.shape:
        best, quickest = compute[:, total.max(axis=0).argmin()].max(), compute.min(axis=1)
    timed, local = (np.nan_to_num(datasets.get(name, [])).ravel() for name in RANK_PREEMPTION)
    return timed, max([0.0, *timed, *local]), best, quickest


def _drift(on_host: bool, first: int, second: int) -> float:
    """The factor by which drift may part the medians of so many launches on each side."""
    return float((CPU_DRIFT if on_host else GPU_DRIFT) ** math.sqrt((1 / first + 1 / second) / 2))


def ratio(first: Timing, second: Timing) -> Ratio:
    """Compare two timings."""
    value = second.median / first.median
    margin = _drift(first.on_host or second.on_host, len(first.launches), len(second.launches))
    if not first.interval or not second.interval:
        return Ratio(value, None, margin, 0)
    # The two medians' errors are independent, so they add in quadrature.
    below = math.hypot(
        *np.log([second.median / second.interval[0], first.interval[1] / first.median])
    )
    above = math.hypot(
        *np.log([second.interval[1] / second.median, first.median / first.interval[0]])
    )
    low, high = value * math.exp(-below), value * math.exp(above)
    sign, slow, fast = (1, second, first) if second.quick > first.quick else (-1, first, second)
    in_median = (low > 1 or high < 1) and _exceeds(slow, fast, margin)
    if not (multiplies := _multiplies(first, second)):
        return Ratio(value, (low, high), margin, sign * in_median)
    least = margin**CONFIRMING * fast.quick
    if in_median:
        rest = slow.quick - max(0, slow.best_compute_s - fast.best_compute_s)
        return Ratio(value, (low, high), margin, sign, multiplies, bool(rest <= least))
    before, after = fast.quickest_compute_s.max(), slow.quickest_compute_s.max()
    waited = min(run.preempted.max(initial=0) for run in slow.launches)
    unbroken = after < LONGEST_UNBROKEN_S or waited <= trust.PREEMPTED
    # Longer multiplies are no loss where the iteration makes up for them.
    if unbroken and min(slow.quick, fast.quick + after - before) > least:
        return Ratio(value, (low, high), margin, sign, multiplies, True, second.quick / first.quick)
    return Ratio(value, (low, high), margin, 0, multiplies)


def _multiplies(first: Timing, second: Timing) -> Multiplies | None:
    both = first.quickest_compute_s, second.quickest_compute_s
    if len(both[0]) != len(both[1]) or not all(np.any(side > 0) for side in both):
        return None
    times = np.where(np.array(both) > 0, both, np.nan)
    launches = min(len(first.launches), len(second.launches))
    seconds = min(first.samples.sum(), second.samples.sum())
    return Multiplies(times / np.nanmin(times), launches >= ENOUGH_LAUNCHES, seconds >= SPELL_S)


def corroborated(
    found: Sequence[Ratio], sorts: Sequence[Hashable], caution: float = 0
) -> list[Ratio]:
    """Withdraw the signs that a passing change in the host's own speed explains.

    A core's other hardware thread, or a neighbour on a virtual machine's server, can halve a CPU's
    rate for a second, and nothing records it. Nothing raises that rate, though. So a change that
    lies in the multiplies must show in the best that some rank does in the cases of its sort. A
    large change in one case needs no others. `caution` is added to the power of the margin.
    """
    alike: dict[Hashable, list[Samples]] = defaultdict(list)
    for one, sort in zip(found, sorts, strict=True):
        if one.multiplies:
            alike[sort, one.multiplies.slowness.shape].append(one.multiplies.slowness)
    # Under a third of the cases may have kept their speed.
    best = {key: np.sort(some, axis=0)[(len(some) - 1) // 3] for key, some in alike.items()}

    def stands(one: Ratio, sort: Hashable) -> bool:
        if not (one.is_of_compute and one.multiplies):
            return True
        slowness, repeated, lasting = one.multiplies
        key = sort, slowness.shape
        own, overall = (
            np.fmax.reduce((after / before) ** one.sign) for before, after in (slowness, best[key])
        )
        # One spell can cover one or two brief cases, so those take a wider margin.
        lacking = 0 if repeated or lasting else max(0, ENOUGH_CASES - len(alike[key]))
        large = one.margin**2 if repeated else SLOWEST_SPELL
        return bool(overall > one.margin ** (1 + lacking / 4 + caution) or own > large)

    return [
        one if stands(one, sort) else Ratio(one.value, one.interval, one.margin, 0)
        for one, sort in zip(found, sorts, strict=True)
    ]


def _exceeds(slow: Timing, fast: Timing, margin: float) -> bool:
    least = margin**CONFIRMING
    if slow.median <= margin * fast.median or slow.quick <= least * fast.quick:
        return False
    if not any(run.busy for run in slow.launches):
        return True
    lowest = [_least_on_core(run) for run in slow.launches]
    highest = [
        min(run.samples.min(), np.median(run.samples) * (1 - run.preempted.max(initial=0)))
        for run in fast.launches
    ]
    on_core = np.median(lowest) > least * np.median(highest)
    return bool(on_core and slow.samples[0] > least * fast.median)


def _least_on_core(run: Run) -> float:
    """The least that an iteration might have taken with the cores to itself."""
    # An iteration waits for whichever rank is held up, so the ranks' waits may add up.
    own = run.samples.min() * (1 - np.sort(run.preempted)[-2:].sum())
    # Ranks that pass data wait their turn in every iteration, however short.
    return float(own - run.turn_s * (len(run.preempted) > 1))


def _interval(samples: Samples) -> tuple[float, float]:
    _, low, high = median_interval(samples)
    return low or float(samples.min()), high or float(samples.max())
