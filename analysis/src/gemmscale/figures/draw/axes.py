"""Scales and ticks, labelled with plain numbers. Call these once the data are drawn."""

import math
from collections.abc import Iterator, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from gemmscale.figures.draw import text
from gemmscale.figures.draw.plot import Room
from gemmscale.model.labels import significant

_SPACE = 0.7  # between two ticks' labels, in units of the font's size


def count_axis(
    axes: Axes, room: Room, label: str, names: Mapping[int, str], linear: bool = False
) -> None:
    """An x axis, with ticks at as many of the named values as there is room for."""
    values = sorted(names)
    along = {value: value if linear else math.log(value) for value in values}
    span = along[values[-1]] - along[values[0]] or 1.0
    low, high = along[values[0]] - 0.06 * span, along[values[-1]] + 0.06 * span
    axes.set_xscale("linear" if linear else "log")
    axes.set_xlim((low, high) if linear else (math.exp(low), math.exp(high)))
    places = {value: along[value] / (1.12 * span) * room.width for value in values}

    def fits(one: int, other: int) -> bool:
        needed = (text.width(names[one]) + text.width(names[other])) / 2 + _SPACE
        return abs(places[one] - places[other]) >= needed

    choices = [values] if linear else _even(values)
    ticks = next((one for one in choices if all(map(fits, one, one[1:]))), [])
    if not ticks:
        for value in sorted(values, key=lambda value: (value.bit_count() != 1, -value)):
            if all(fits(value, tick) for tick in ticks):
                ticks.append(value)
    axes.set_xticks(sorted(ticks), [names[tick] for tick in sorted(ticks)])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(label)


def decade_axis(axes: Axes, room: Room, label: str, ends: Sequence[float]) -> None:
    """A logarithmic x axis between `ends`, with ticks at as many powers of ten as fit."""
    low, high = math.log10(ends[0]), math.log10(ends[1])
    if high - low < 2:  # so that two ticks fall within it
        low, high = (low + high) / 2 - 1, (low + high) / 2 + 1
    powers = list(range(math.ceil(low), math.floor(high) + 1))
    short = powers[0] >= -2 and powers[-1] <= 4
    names = [f"{10.0**power:g}" if short else f"1e{power}" for power in powers]
    stride = math.ceil((max(map(text.width, names)) + _SPACE / 2) * (high - low) / room.width)
    axes.set_xscale("log")
    axes.set_xticks([10.0**power for power in powers[::stride]], names[::stride])
    axes.set_xlim(10**low, 10**high)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(label)


def slot_axis(axes: Axes, room: Room, label: str, names: Sequence[str]) -> None:
    """An x axis with a named slot at 0, 1, 2 ...

    Names that do not fit side by side lose their second line, and then are rotated.
    """

    def crowded() -> bool:
        return max(map(text.width, names)) + _SPACE / 2 > room.width / len(names)

    if crowded():
        names, label = [name.partition("\n")[0] for name in names], label.partition(" (")[0]
    rotated = crowded()
    stride = math.ceil(1.05 * len(names) / room.width) if rotated else 1
    axes.set_xticks(range(0, len(names), stride), names[::stride], rotation=90 * rotated)
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.set_xlabel(label)


def log_axis(axes: Axes, room: Room, label: str, base: int = 10) -> None:
    """A logarithmic y axis over the data, at least a factor of 2 long."""
    low, high = (float(end) for end in axes.dataLim.intervaly)
    pad = max((high / low) ** 0.06, math.sqrt(2.2 * low / high))
    low, high = low / pad, high * pad
    most = max(3, int(room.height / 2))
    powers = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
    ladders = [(1, 1.5, 2, 3, 4, 6, 8), (1, 2, 5), (1, 3), (1,)] if base == 10 else [(1,)]
    for steps in ladders:
        ticks = [step * float(base) ** power for power in powers for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= most:
            break
    axes.set_yscale("log")
    axes.set_ylim(low, high)
    axes.yaxis.set_minor_locator(NullLocator())
    stride = math.ceil(len(ticks) / most) or 1
    _y_ticks(axes, room, label, ticks[ticks.index(1) % stride if 1 in ticks else 0 :: stride])


def zero_axis(axes: Axes, room: Room, label: str, top: float | None = None) -> None:
    """A linear y axis from zero, so that small changes look small."""
    top = top or max(axes.dataLim.y1, 0) * 1.07 or 1
    axes.set_ylim(0, top)
    _y_ticks(axes, room, label, round_values(0, top, min(6, int(room.height / 2))))


def round_values(low: float, high: float, most: int, whole: bool = False) -> list[float]:
    """Round numbers that cut the range into at most `most` steps."""
    steps = [1, 2, 5, 10] if whole else [1, 2, 2.5, 5, 10]
    values = MaxNLocator(max(most, 2), steps=steps, integer=whole).tick_values(low, high)
    slack = 1e-9 * (high - low)
    return [float(value) + 0.0 for value in values if low - slack <= value <= high + slack]


def plain(values: Sequence[float]) -> list[str]:
    """Tick labels."""
    return [significant(value, digits=6) for value in values]


def _y_ticks(axes: Axes, room: Room, label: str, ticks: Sequence[float]) -> None:
    axes.set_yticks(ticks, plain(ticks))
    axes.set_ylabel(text.wrap(label, room.height + 1))
    axes.grid(axis="y")


def _even(values: list[int]) -> Iterator[list[int]]:
    """Choices of ticks, the fullest first: all values, then those a power of 2 apart."""
    yield values
    for power in range(1, values[-1].bit_length()):
        ticks = [values[-1] >> shift for shift in range(0, values[-1].bit_length(), power)]
        ticks = [tick for tick in ticks if tick >= values[0]]
        if len(ticks) > 2 and set(ticks) <= set(values):
            yield ticks
