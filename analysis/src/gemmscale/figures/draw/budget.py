"""Which pictures are drawn when a study has too many to draw in a reasonable time.

The cost is counted and not timed, so that the same results always give the same files.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from gemmscale.figures.draw.plot import Plot

_BUDGET = 75.0  # a plain panel costs 1, and takes about a quarter of a second


class Need(IntEnum):
    """The order in which pictures are drawn."""

    ALWAYS = 0
    SCALING_PANEL = 1
    PART = 2
    PANEL = 3


@dataclass(frozen=True)
class Candidate:
    """A picture that could be drawn."""

    stem: str
    plot: Plot
    need: Need
    single: bool = False


def affordable(candidates: Sequence[Candidate], points: int) -> set[str]:
    """The stems of those that are always drawn, and of others until the budget is spent.

    Reading and sorting the study's `points` has used some of it already.
    """
    stems, spent = set(), points / 20
    for candidate in sorted(candidates, key=lambda one: one.need):
        panels = len(candidate.plot.panels)
        spent += 0.5 + panels + len(candidate.plot.keys) * (1 + panels) / 20
        if candidate.need == Need.ALWAYS or spent <= _BUDGET:
            stems.add(candidate.stem)
    return stems
