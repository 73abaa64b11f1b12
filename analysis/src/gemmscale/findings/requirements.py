"""The text of `--require` and `--fail-on`."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from gemmscale.findings import KINDS
from gemmscale.io import columns
from gemmscale.messages import InputError

COMPARISONS: dict[str, Callable[[Any, float], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
PER_RANK = (*columns.PER_ITERATION, *columns.PER_RANK, "ecc_errors", "port_errors")

_SCALES = {"": 1, "%": 0.01} | {
    prefix + suffix: 1024**power for power, prefix in enumerate("kmgt", 1) for suffix in ("", "i")
}
_REQUIREMENT = re.compile(
    rf"\s*(\w+)\s*({'|'.join(COMPARISONS)})\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(\S*)\s*",
    re.ASCII,
)


@dataclass(frozen=True)
class Requirement:
    """A column compared with a number."""

    text: str
    column: str
    comparison: str
    limit: float

    def holds(self, values: Any) -> Any:
        """Whether a number, or each of an array's, meets it. Rounding errors do not count."""
        excess = values - self.limit
        return COMPARISONS[self.comparison](excess * (abs(excess) > 1e-12 * abs(self.limit)), 0)


def parse_requirement(text: str, numeric: Iterable[str]) -> Requirement:
    """Read `COLUMN OP NUMBER`. `numeric` names the summary's columns of numbers."""
    parts = _REQUIREMENT.fullmatch(text.lower())
    if not parts or parts[4] not in _SCALES or not math.isfinite(float(parts[3])):
        raise InputError(
            f"--require {text!r} is not a column, one of {' '.join(COMPARISONS)} and a number; "
            "quote it for the shell, as in 'efficiency>=0.8'"
        )
    column, known = parts[1], [*numeric, *PER_RANK]
    if column not in known:
        if column in columns.SUMMARY or column in columns.RANKS:
            raise InputError(f"--require: the column {column} does not hold numbers")
        raise InputError(f"--require: there is no column {column}{_nearest(column, known)}")
    return Requirement(text.strip(), column, parts[2], float(parts[3]) * _SCALES[parts[4]])


def parse_kinds(lists: Iterable[str]) -> list[str]:
    """Read comma-separated kinds of finding."""
    kinds = [kind.strip().lower() for text in lists for kind in text.split(",")]
    known = [kind for kind in KINDS if kind != "checked"]
    for kind in kinds:
        if kind not in known:
            hint = _nearest(kind, known) or f"; the kinds are {', '.join(known)}"
            raise InputError(f"--fail-on: no finding is called {kind!r}{hint}")
    return list(dict.fromkeys(kinds))


def _nearest(word: str, known: list[str]) -> str:
    return "".join(f"; did you mean {name}?" for name in get_close_matches(word, known, n=1))
