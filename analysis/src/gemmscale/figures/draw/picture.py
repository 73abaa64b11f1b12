"""What the report gets from this package."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Picture:
    """One image, in every format."""

    stem: str  # the file name less its suffix
    title: str
    caption: str  # plain text
    contents: dict[str, bytes]  # by suffix
    data: pd.DataFrame  # the numbers drawn, a line each
    width_in: float
    single: bool  # it repeats a panel of its figure's first picture, for use on its own


@dataclass(frozen=True)
class Section:
    """The pictures of one figure, and what was left out of them and why."""

    heading: str
    pictures: list[Picture]
    omissions: list[str]
