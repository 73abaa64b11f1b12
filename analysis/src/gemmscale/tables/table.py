"""What a table is, and how its cells are filled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from gemmscale.io.columns import Record


@dataclass(frozen=True)
class Table:
    """A table as text that is ready to show, and the same lines as unrounded `data`."""

    stem: str
    title: str
    caption: str
    headings: list[str]
    prose: list[bool]  # which columns hold words, not numbers
    lines: list[list[str]]
    data: pd.DataFrame
    shown: int  # the most lines that the page holds
    folded: bool  # whether the page keeps it closed at first
    banded: bool  # whether the first column is better set as a band above the lines that share it
    doubted: list[bool]  # by line

    def bands(self, lines: list[list[str]]) -> list[tuple[str, list[list[str]]]]:
        """Some of its lines, in runs under their band, and without the band's column."""
        if not self.banded:
            return [("", lines)]
        runs = groupby(lines, key=lambda line: line[0])
        return [(band, [line[1:] for line in run]) for band, run in runs]


@dataclass(frozen=True)
class Column:
    """A heading, and a line's field or a function of the line to fill its cell from."""

    heading: str
    cell: str | Callable[[Record], object]
    prose: bool = False
    band: bool = False  # for a first column whose text runs over several lines

    def text(self, line: Record) -> str:
        value = line[self.cell] if isinstance(self.cell, str) else self.cell(line)
        return "" if value is None else str(value)


def build(
    stem: str,
    title: str,
    caption: str,
    lines: Sequence[Record],
    columns: Sequence[Column],
    fields: Sequence[str],
    *,
    shown: int = 60,
    folded: bool = False,
) -> Table:
    """A table without its empty columns. Its data has all of `fields`, whatever is known."""
    texts = [(column, [column.text(line) for line in lines]) for column in columns]
    kept = [(column, cells) for column, cells in texts if any(cells)]
    values = [[line[field] for field in fields] for line in lines]
    return Table(
        stem,
        title,
        caption,
        [column.heading for column, _ in kept],
        [column.prose for column, _ in kept],
        [list(line) for line in zip(*(cells for _, cells in kept), strict=True)],
        pd.DataFrame(values, columns=list(fields), dtype=object),
        shown,
        folded,
        bool(kept) and kept[0][0].band and _in_long_runs(kept[0][1]),
        [bool(line.get("warnings")) for line in lines],
    )


def band(heading: str, field: str) -> Column:
    """A first column of text that lines in a row have in common."""
    return Column(heading, field, prose=True, band=True)


def words(heading: str, cell: str | Callable[[Record], object]) -> Column:
    """A column of text."""
    return Column(heading, cell, prose=True)


def number(heading: str, field: str, factor: float = 1, digits: int = 4) -> Column:
    """A column of `field` times `factor`, to so many significant digits."""
    return Column(
        heading, lambda line: None if line[field] is None else rounded(line[field] * factor, digits)
    )


def formatted(heading: str, field: str, pattern: str) -> Column:
    """A column of `field`, by a format specification."""
    return Column(heading, lambda line: None if line[field] is None else f"{line[field]:{pattern}}")


def rounded(value: float, digits: int = 4) -> str:
    """A number with its trailing zeros, and without an exponent unless it is extreme."""
    if not 1e-7 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    near = float(f"{value:.{digits}g}")
    return f"{near:.{max(0, digits - 1 - math.floor(math.log10(abs(near))))}f}"


def sentences(*parts: str | None) -> str:
    """Those of `parts` that say something, each closed with a full stop."""
    return " ".join(part.removesuffix(".") + "." for part in parts if part)


def _in_long_runs(cells: list[str]) -> bool:
    return all(cells) and len(cells) >= 2 * len(list(groupby(cells)))
