"""Whether one set of launches is really slower than another: for `compare` and interconnects.

The iterations of one launch agree far better than two launches do, so an interval from samples
alone finds a difference between a run and its own repeat. A difference must therefore also exceed
the drift between launches, and show in the quickest samples, which other work disturbs least.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gemmscale.peers import CONFIRMING
from gemmscale.stats import Samples, median_interval

FEWEST_SAMPLES = 4  # their range holds the median 7 times in 8
# The factor by which two launches of one case may differ. A CPU shares more with other work.
GPU_DRIFT, CPU_DRIFT = 1.15, 1.25


@dataclass(frozen=True)
class Timing:
    """The times of one case, in each of its launches."""

    launches: list[Samples]
    on_host: bool

    @cached_property
    def samples(self) -> Samples:
        """All of them, in rising order."""
        return np.sort(np.concatenate(self.launches))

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
        medians = np.array([np.median(launch) for launch in self.launches])
        ends = [*_interval(self.samples), *_interval(medians)]
        return min(ends), max(ends)


@dataclass(frozen=True)
class Ratio:
    """The second time over the first."""

    value: float
    interval: tuple[float, float] | None  # about 95%; None with too few samples
    margin: float  # the factor that drift between so few launches can explain
    sign: int  # 1 if the second is clearly slower, -1 if it is clearly faster, or else 0


def drift(on_host: bool, first: int, second: int) -> float:
    """The factor by which drift may part the medians of so many launches on each side."""
    return float((CPU_DRIFT if on_host else GPU_DRIFT) ** math.sqrt((1 / first + 1 / second) / 2))


def ratio(first: Timing, second: Timing) -> Ratio:
    """Compare two timings."""
    value = second.median / first.median
    margin = drift(first.on_host or second.on_host, len(first.launches), len(second.launches))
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
    quick = second.quick / first.quick
    slower = low > 1 and value > margin and quick > margin**CONFIRMING
    faster = high < 1 and value < 1 / margin and quick < margin**-CONFIRMING
    return Ratio(value, (low, high), margin, slower - faster)


def _interval(samples: Samples) -> tuple[float, float]:
    _, low, high = median_interval(samples)
    return low or float(samples.min()), high or float(samples.max())
