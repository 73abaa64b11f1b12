"""A column's numbers as people type and read them: `300GB/s`, `80%`, `1Gi`, `5 ms`."""

import math
import re
from typing import NamedTuple

from gemmscale.model.labels import significant

_NUMBER = re.compile(r"\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*(.*?)\s*")
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5, "e": 6}
_DECIMAL = {prefix: 1000.0**power for prefix, power in _POWERS.items()}
_BINARY = {f"{prefix}i": 1024.0**power for prefix, power in _POWERS.items() if prefix}
# As on the program's command line, a size's prefix is binary with or without its `i`.
_SIZES = _BINARY | {prefix[0]: factor for prefix, factor in _BINARY.items()} | {"": 1}
_PER_SECOND = ("", "/s", "ps")


class _Quantity(NamedTuple):
    columns: str  # a pattern
    example: str
    typed: dict[str, float]  # in lower case
    shown: dict[str, float]  # the largest first


def _spellings(prefixes: dict[str, float], *units: str, scale: float = 1) -> dict[str, float]:
    return {prefix + unit: factor * scale for prefix, factor in prefixes.items() for unit in units}


_BANDWIDTH = _Quantity(
    r".*bandwidth",
    "300GB/s, 280GiB/s or 400Gbit/s",
    _spellings(_DECIMAL | _BINARY, "", *(f"b{per}" for per in _PER_SECOND))
    | _spellings(_DECIMAL | _BINARY, *(f"bit{per}" for per in _PER_SECOND), scale=1 / 8),
    {"GB/s": 1e9, "MB/s": 1e6, "kB/s": 1e3, "B/s": 1},
)
_QUANTITIES = (
    _BANDWIDTH,
    _Quantity(
        r".*tflops(_per_rank)?",
        "50TFLOP/s or 1.2PFLOP/s",
        _spellings(_DECIMAL, "f", "flop/s", "flops", "flops/s", scale=1e-12),
        {"PFLOP/s": 1e3, "TFLOP/s": 1, "GFLOP/s": 1e-3, "MFLOP/s": 1e-6},
    ),
    _Quantity(
        r"(.*_)?bytes(_received)?",
        "4096, 1Gi or 64GiB",
        _spellings(_SIZES, "", "b"),
        {"TiB": 2**40, "GiB": 2**30, "MiB": 2**20, "KiB": 2**10, "B": 1},
    ),
    _Quantity(r".*_per_s", "1e6 or 1M", _DECIMAL, {"per second": 1}),
    _Quantity(
        r".*_s",
        "2s, 5ms or 10us",
        # `casefold` turns the micro sign into this letter.
        {"h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9},
        {"s": 1, "ms": 1e-3, "µs": 1e-6},
    ),
    _Quantity(r".*_hz", "1400MHz or 1.4GHz", _spellings(_DECIMAL, "", "hz"), {"MHz": 1e6}),
    _Quantity(r".*_w", "700W", {"w": 1, "kw": 1e3}, {"W": 1}),
    _Quantity(r".*_j", "40J or 2kJ", {"j": 1, "kj": 1e3}, {"J": 1}),
    _Quantity(r".*_c", "85C", {"c": 1, "°c": 1}, {"°C": 1}),
    _Quantity(r"efficiency|.*_share|spread|drift", "0.8 or 80%", {"%": 0.01}, {"%": 0.01}),
    _Quantity(r".*", "12, 1e-3, 4Ki or 80%", _SIZES | {"%": 0.01, "x": 1}, {"": 1}),
)


def parse(column: str, text: str) -> float:
    """The value in the column's own unit. Raises ValueError, which says what would fit."""
    quantity, parts = _quantity(column), _NUMBER.fullmatch(text)
    unit = parts[2] if parts else ""
    factor = quantity.typed.get(unit.casefold()) if unit else 1
    if not parts or factor is None or not math.isfinite(value := float(parts[1]) * factor):
        raise ValueError(f"{column} takes a value such as {quantity.example}, not {text.strip()!r}")
    if quantity is _BANDWIDTH and re.search("b(?![iI][tT])", unit):
        if unit.islower() and not unit.endswith("bps"):
            raise ValueError(f"{unit} may be bits or bytes; write it as in {quantity.example}")
        return value / 8
    return value


def show(column: str, value: float, digits: int = 3, like: float | None = None) -> str:
    """The value in a unit that suits it, or in the one that suits the value `like`."""
    units = _quantity(column).shown.items()
    fitting = (unit for unit in units if abs(like or value) >= unit[1])
    name, factor = next(fitting, list(units)[-1])
    number = value / factor
    whole_digits = len(f"{abs(number):.0f}")
    gap = " " * (name not in ("", "%"))
    return significant(number, max(digits, whole_digits)) + gap + name


def _quantity(column: str) -> _Quantity:
    return next(one for one in _QUANTITIES if re.fullmatch(one.columns, column))
