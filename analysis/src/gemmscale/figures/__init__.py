"""The report's figures."""

import re

from gemmscale.figures.chart import FORMATS, encode, house_style
from gemmscale.figures.picture import Picture, Section
from gemmscale.figures.strong import strong_scaling
from gemmscale.figures.weak import weak_scaling
from gemmscale.study import Study

__all__ = ["STYLES", "Picture", "Section", "draw_all", "is_ours"]

STYLES = ("paper", "slides")
_FIGURES = (
    ("strong-scaling", "Strong scaling", strong_scaling),
    ("weak-scaling", "Weak scaling", weak_scaling),
)


def draw_all(study: Study, x: str = "ranks", style: str = "paper") -> list[Section]:
    """A section for every figure that has data."""
    sections = []
    with house_style():
        for name, heading, draw in _FIGURES:
            drawing = draw(study, x)
            pictures = [
                Picture(
                    name + f"-part{part}" * (part > 1),
                    chart.title,
                    " ".join([chart.subtitle + ".", *chart.notes]),
                    {suffix: encode(chart, suffix) for suffix in FORMATS},
                    study.points[["system", "ranks", "time_s"]],
                    10.0,
                )
                for part, chart in enumerate(drawing.charts, 1)
            ]
            if pictures:
                sections.append(Section(heading, pictures, drawing.omissions))
    return sections


def is_ours(file_name: str) -> bool:
    """Whether a report may have written a figure, or a figure's data, under this name."""
    return bool(re.fullmatch(r"(strong|weak)-scaling(-part[2-4])?\.(png|svg|pdf|csv)", file_name))
