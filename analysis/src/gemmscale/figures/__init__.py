"""The report's figures. A new one is a module here and a line in FIGURES."""

from collections.abc import Callable
from typing import NamedTuple

from gemmscale.figures.chart import Drawing
from gemmscale.figures.selection import MAX_CHARTS
from gemmscale.figures.strong import strong_scaling
from gemmscale.figures.weak import weak_scaling
from gemmscale.study import Study


class FigureSpec(NamedTuple):
    """A figure's file name, its heading on the page, and the function of (study, x) behind it."""

    name: str
    heading: str
    draw: Callable[[Study, str], Drawing]

    @property
    def stems(self) -> list[str]:
        """The file names, less the suffix, that its pictures take in turn."""
        return [self.name, *(f"{self.name}-part{part}" for part in range(2, MAX_CHARTS + 1))]


FIGURES = (
    FigureSpec("strong-scaling", "Strong scaling", strong_scaling),
    FigureSpec("weak-scaling", "Weak scaling", weak_scaling),
)
