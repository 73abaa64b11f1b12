"""Machine files: the known ones, which are also built into the program, and the user's own."""

import csv
import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from gemmscale.messages import InputError

_OPERATIONS = (
    "all-gather",
    "reduce-scatter",
    "all-reduce",
    "broadcast",
    "all-to-all",
    "send-receive",
)
_PEAKS = ("copy-peak", "intra-peak", "pair-peak", "port-peak")
_BANDWIDTHS = ("copy", "intra-bandwidth", "port-bandwidth", *_PEAKS)
_COUNT, _BANDWIDTH = "(?:([kmgtp])(i?)b?)?", "([kmgt])(i?)(bit|b)(?:/s|ps)?"
# The unit of each figure that the report uses. Its groups are a prefix, an `i`, and bit or byte.
_UNITS = (
    dict.fromkeys(("gpus-per-node", "gpus-per-domain"), _COUNT)
    | dict.fromkeys(("gemm", "gemm-peak"), "([gtp])()f(?:lop)?s?(?:/s)?")
    | dict.fromkeys((*_BANDWIDTHS, *_OPERATIONS), _BANDWIDTH)
)
_UNUSED = ("memory", "intra-latency", "port-latency")
_TYPES = ("f64", "f32", "tf32", "f16", "bf16", "fp8", "cf32", "cf64")


class Figure(NamedTuple):
    """A row of a machine file, in flops, bytes and seconds. An empty number is 0."""

    name: str
    of: str
    nodes: int
    ranks: int
    bytes: int
    value: float
    source: str


class KnownMachine(NamedTuple):
    """A machine file."""

    name: str
    gpus: list[str]
    figures: list[Figure]


@cache
def known_machines() -> dict[str, KnownMachine]:
    """Every built-in machine, by its name."""
    paths = sorted((files("gemmscale") / "machines").iterdir(), key=lambda path: path.name)
    texts = {p.name.removesuffix(".csv"): p.read_text("utf-8") for p in paths if ".csv" in p.name}
    return {name: _parsed(name, text) for name, text in texts.items()}


def read_machine(name_or_path: str) -> KnownMachine:
    """The built-in machine of that name, or else the file at that path."""
    path = Path(name_or_path)
    if name_or_path in known_machines():
        return known_machines()[name_or_path]
    try:
        data = path.read_bytes()
    except OSError as error:
        known = ", ".join(known_machines())
        raise InputError(
            f"--machine: {path} is no known machine ({known}) and no file: {error.strerror}"
        ) from error
    try:
        return _parsed(path.name, data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, csv.Error) as error:
        raise InputError(f"--machine: {path}: {error}") from error


def _parsed(name: str, text: str) -> KnownMachine:
    gpus: list[str] = []
    figures: dict[tuple[object, ...], Figure] = {}
    for line, row in _rows(text):
        kind = re.sub("[_ ]", "-", row["figure"].lower())
        try:
            if kind == "gpu":
                gpus.append(row["value"])
            elif kind not in _UNUSED:
                figure = _figure(kind, row, name)
                if figures.setdefault(figure[:5], figure) is not figure:
                    raise ValueError(f"{kind} is given twice")
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from error
    return KnownMachine(name, gpus, sorted(figures.values(), key=lambda one: one[2:5]))


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, with its line. An empty cell is ""."""
    lines = ["" if line.lstrip(' "').startswith("#") else line for line in text.splitlines()]
    for separator in ",;\t":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        headers = ([cell.strip().lower() for cell in cells] for cells in reader)
        if header := next((one for one in headers if {"figure", "value"} <= set(one)), None):
            empty = dict.fromkeys(
                ("figure", "of", "nodes", "ranks", "bytes", "value", "source"), ""
            )
            for cells in reader:
                if any(cells := [cell.strip() for cell in cells]):
                    yield reader.line_num, empty | dict(zip(header, cells, strict=False))
            return
    raise ValueError("it needs a header with the columns figure and value")


def _figure(kind: str, row: dict[str, str], machine: str) -> Figure:
    if kind not in _UNITS:
        raise ValueError(f"unknown figure {row['figure']!r}")
    of = row["of"].lower() if kind.startswith("gemm") else row["of"]
    if kind.startswith("gemm") and of not in _TYPES:
        raise ValueError(f"{kind} needs one of the types {', '.join(_TYPES)}")
    nodes, ranks, size = (
        int(_number(row[column], _COUNT)) if kind in _OPERATIONS else 0
        for column in ("nodes", "ranks", "bytes")
    )
    source = row["source"].partition(":")[0] or machine
    return Figure(kind, of, nodes, ranks, size, _number(row["value"], _UNITS[kind]), source)


def _number(cell: str, unit: str) -> float:
    """A mark before three digits could part thousands or decimals, so only a point passes there."""
    digits = r"\d+(?:\.\d*|,(?!\d{3}(?!\d))\d+)?(?:e[+-]?\d+)?"
    match = re.fullmatch(rf"({digits})\s*(?:{unit})", cell, re.IGNORECASE)
    value = float(match[1].replace(",", ".")) if match else 0
    if not match or not 0 < value < 1e19 or (unit == _COUNT and not match[2] and value % 1):
        raise ValueError(f"{cell!r} is not a plain number above 0 with its unit")
    prefix, binary, *size = match.groups("")[1:]
    if size == ["b"] and prefix.islower():
        raise ValueError(f"{cell!r} may be bits or bytes; write Gbit/s or GB/s")
    scale = (1024.0 if binary else 1000.0) ** " kmgtp".index(prefix.lower() or " ")
    return value * scale / (1 if size in ([], ["B"]) else 8)
