"""Scales and ticks, labelled with plain numbers."""

import math
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gemmscale.labels import significant

_PLAIN = FuncFormatter(lambda value, _: significant(value, digits=6))


def count_axis(axes: Axes, label: str, counts: Iterable[int]) -> None:
    """A logarithmic x axis, with ticks at as many of the counts that ran as there is room for."""
    ordered = sorted(set(counts))
    room = math.log(ordered[-1] / ordered[0]) * (len(str(ordered[-1])) + 1) / 36
    ticks: list[int] = []
    for value in sorted(ordered, key=lambda value: value.bit_count() != 1):  # powers of 2 first
        if all(abs(math.log(value / tick)) >= room for tick in ticks):
            ticks.append(value)
    axes.set_xscale("log")
    axes.set_xticks(sorted(ticks), [str(tick) for tick in sorted(ticks)])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(label)


def log_axis(axes: Axes, label: str) -> None:
    """A logarithmic y axis. Call it once the data are drawn."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high / low < 6:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 1e3 else (1,)))
    axes.yaxis.set_major_formatter(_PLAIN)
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set_ylabel(label)


def zero_axis(axes: Axes, label: str) -> None:
    """A linear y axis from zero, so that small changes look small. Call it after drawing."""
    axes.set_ylim(0, axes.dataLim.y1 * 1.08 if axes.has_data() else 1)
    axes.yaxis.set_major_formatter(_PLAIN)
    axes.set_ylabel(label)
