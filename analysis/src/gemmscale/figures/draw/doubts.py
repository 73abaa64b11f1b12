"""How a picture shows the rows that `trust` doubts: a ring on each, and the reasons in words."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from gemmscale.figures.draw.style import ALARM
from gemmscale.model import trust

RING: dict[str, Any] = {
    "linestyle": "",
    "marker": "o",
    "color": ALARM,
    "mfc": "none",
    "markersize": 8,
}


def draw_rings(
    axes: Axes, x: Any, y: Any, table: pd.DataFrame, scale: float, on_bars: bool = False
) -> None:
    """Ring those of the places that belong to a doubted line of a table from `marks`."""
    doubted = table["doubts"].notna().to_numpy()
    if doubted.any():
        look = RING | {"markersize": RING["markersize"] * scale}
        places = np.asarray(x)[doubted], np.asarray(y)[doubted]
        halo = [withStroke(linewidth=2 * scale, foreground="white")] * on_bars
        axes.plot(*places, **look, path_effects=halo, zorder=4, clip_on=False, gid="doubted")


def of_times(doubts: "pd.Series[str]") -> "pd.Series[str]":
    """Without the kinds that leave a point's own time in no doubt."""
    kept = [
        " ".join(kind for kind in trust.kinds_in(one) if kind not in trust.OF_EFFICIENCY) or None
        for one in doubts
    ]
    return pd.Series(kept, index=doubts.index, dtype="string")


def of_repeats(rows: pd.DataFrame, points: "pd.Series[int]") -> pd.DataFrame:
    """For each point that has any, all the doubts of its rows."""

    by_point = rows.dropna(subset="doubts").groupby(points)
    return pd.DataFrame(
        {
            "doubts": by_point["doubts"].agg(lambda own: " ".join(_union(own, trust.kinds_in))),
            "warnings": by_point["warnings"].agg(lambda own: "; ".join(_union(own))),
        }
    )


def _union(
    values: Iterable[str], each: Callable[[str], list[str]] = trust.warnings_in
) -> list[str]:
    return list(dict.fromkeys(part for value in values for part in each(value)))


def legend(table: pd.DataFrame) -> str:
    """What the rings of a table from `marks` stand for, if it has any."""
    labels = trust.labels_of(_union(table.get("doubts", ()), trust.kinds_in))
    return f"in doubt: {', '.join(labels)}" if labels else ""


def reasons(table: pd.DataFrame) -> list[str]:
    """A reason for each kind of doubt behind its rings, the gravest first."""
    if "doubts" not in table:
        return []
    found = _union(table.dropna(subset="doubts")["warnings"].dropna().unique())
    firsts = (
        next((part for part in found if part.startswith(label)), None)
        for label in trust.LABELS.values()
    )
    said = list(filter(None, firsts))
    more = ", among others; the CSV has each point's" * (len(found) > len(said))
    return [f"Ringed values are in doubt ({'; '.join(said)}{more})."] * bool(said)


def of_run(run: pd.DataFrame) -> list[str]:
    """The warning for a picture that shows one row, and so has no point to ring."""
    text = legend(run.assign(doubts=of_times(run["doubts"])))
    return [f"This run is {text}."] * bool(text)
