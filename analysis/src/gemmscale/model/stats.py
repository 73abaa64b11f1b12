"""Robust statistics of timing samples: the median, its interval, and the spread."""

import numpy as np
from numpy.typing import NDArray

from gemmscale.io.columns import Samples

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

MAD_TO_SIGMA = 1.4826
_TAIL = 0.025


def median_interval(samples: Samples) -> tuple[float, float | None, float | None]:
    """The median and the ends of its 95% interval. Under 6 samples no such interval exists."""
    ordered = np.sort(samples)
    median = float(np.median(ordered))
    order = _lower_order(len(ordered))
    if order == 0:
        return median, None, None
    return median, float(ordered[order - 1]), float(ordered[-order])


def spread(values: Samples) -> float:
    """A standard deviation that outliers do not move, from the median absolute deviation."""
    return MAD_TO_SIGMA * float(np.median(np.abs(values - np.median(values))))


def _lower_order(count: int) -> int:
    """The largest j for which fewer than j of `count` fair coins show heads at most 2.5% of times.

    The binomial terms are built as logarithms, since 2**-count underflows.
    """
    heads = np.arange(1, count + 1)
    log_choose = np.concatenate(([0.0], np.cumsum(np.log((count - heads + 1) / heads))))
    at_most = np.cumsum(np.exp(log_choose - count * np.log(2)))
    return int(np.count_nonzero(at_most <= _TAIL))
