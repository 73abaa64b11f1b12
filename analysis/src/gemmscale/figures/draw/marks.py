"""Tidy tables of the numbers to draw. Panels draw from these, so a CSV cannot differ."""

import numpy as np
import pandas as pd

from gemmscale.figures.draw import doubts, line_styles
from gemmscale.io.columns import Samples
from gemmscale.model import labels, scaling

_IDENTITY = (
    *scaling.SERIES_KEY,
    *("ranks", "nodes", "grid", "algorithm", "strategy", "extents", "no_measure"),
)
_STEERING = ("label", "look", "dash", "family", "series")


def labelled(points: pd.DataFrame, words: labels.Labels) -> pd.DataFrame:
    """Give each family its words, and its place in the list of looks: measured hues first."""
    hues = line_styles.hues(points)
    ran = set(hues[~points["mode"].isin(scaling.UNMEASURED)])
    places = {hue: place for place, hue in enumerate(sorted(ran) + sorted(set(hues) - ran))}
    return points.assign(label=points["family"].map(words.own), look=hues.map(places))


def table(
    points: pd.DataFrame,
    quantity: str,
    unit: str,
    values: "pd.Series[float]",
    power: int = 0,
    extra: tuple[str, ...] = (),
    *,
    to_baseline: bool = False,
) -> pd.DataFrame:
    """A line per point with a known value.

    Where the value goes with the time to the `power` 1 or -1, the time's interval carries over.
    Only a ratio `to_baseline` keeps the doubts about the baseline.
    """
    value = floats(values)
    ends = [np.full(len(points), np.nan)] * 2
    if power:
        ratios = (
            floats(points[end]) / floats(points["time_s"]) for end in ("time_lo_s", "time_hi_s")
        )
        ends = [value * ratio**power for ratio in ratios][::power]
    lines = points[[name for name in (*_STEERING, *_IDENTITY, *extra) if name in points]].assign(
        quantity=quantity, unit=unit, value=value, low=ends[0], high=ends[1]
    )
    doubted = points["doubts"] if to_baseline else doubts.of_times(points["doubts"])
    lines = lines.assign(doubts=doubted.array, warnings=points["warnings"].array)
    return lines[np.isfinite(value)]


def floats(values: "pd.Series[float]") -> Samples:
    """A column as an array, with NaN for what is unknown."""
    return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan), dtype=np.float64)
