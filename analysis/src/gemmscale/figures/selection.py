"""Which points a scaling figure shows, how they are split over pictures, and what must be said."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from gemmscale import labels, scaling

FAMILIES_PER_CHART = 8
MAX_CHARTS = 4


@dataclass(frozen=True)
class Sheet:
    """The points of one picture."""

    points: pd.DataFrame
    x: str
    part: str  # for the title, where the figure has several pictures
    notes: list[str]


def select(points: pd.DataFrame, x: str, subject: str) -> tuple[list[Sheet], list[str]]:
    """Deal the points out to pictures, and say what is in none of them."""
    if points.empty:
        return [], [f"No {subject} case ran ok with a rate above zero."]
    chosen = scaling.fastest(points, x)
    lengths = chosen.groupby("family")[x].nunique()
    curves = lengths[lengths > 1].sort_values(ascending=False, kind="stable")
    drawn = sorted(curves.index[: FAMILIES_PER_CHART * MAX_CHARTS])

    omissions = []
    if lone := points["family"].nunique() - len(curves):
        omissions.append(
            f"Not drawn: {lone} series with only one {x.removesuffix('s')} count, which shows no "
            "scaling. The table has the results."
        )
    if curves.empty and (differing := labels.describe(points).differing):
        omissions.append(f"The series are kept apart by: {', '.join(differing)}.")
    excess = []
    if len(drawn) < len(curves):
        excess.append(
            f"Only the {len(drawn)} longest of {len(curves)} series are drawn. Report on fewer "
            "files to see the others."
        )

    starts = range(0, len(drawn), FAMILIES_PER_CHART)
    sheets = []
    for number, start in enumerate(starts, 1):
        shown = chosen[chosen["family"].isin(drawn[start : start + FAMILIES_PER_CHART])]
        rivals = points[points["series"].isin(shown["series"])]
        part = f", part {number} of {len(starts)}" if len(starts) > 1 else ""
        sheets.append(Sheet(shown, x, part, _caveats(shown) + _choices(shown, rivals, x) + excess))
    return sheets, omissions + excess


def shares_gpu(points: pd.DataFrame) -> "pd.Series[bool]":
    """Whether ranks took turns on a GPU."""
    return points["mode"].isin([scaling.SHARED_GPU])


def contended(points: pd.DataFrame) -> "pd.Series[bool]":
    """Whether ranks competed for a GPU or for cores, so that the point says nothing of scaling."""
    return shares_gpu(points) | points["oversubscribed"].fillna(False).astype(bool)


def _caveats(shown: pd.DataFrame) -> list[str]:
    notes = []
    causes = [
        cause
        for cause, applies in (
            ("ranks took turns on a shared GPU", shares_gpu(shown)),
            ("a node had more ranks than cores (oversubscribed)", shown["oversubscribed"]),
        )
        if applies.any()
    ]
    if causes:
        notes.append(f"Hollow markers are no measure of scaling: {', or '.join(causes)}.")
    if shown["baseline_oversubscribed"].any():
        notes.append("A baseline was oversubscribed, so the ratios to it are no measure either.")
    if shown["baseline_ranks"].nunique() > 1:
        notes.append("The baselines differ in rank count, so the series' ratios do not compare.")
    if unverified := int(shown["unverified"].sum()):
        notes.append(f"Unverified: {unverified} of {len(shown)} points ran without a result check.")
    bars = int(shown["time_lo_s"].count())
    if bars:
        missing = f" {len(shown) - bars} of {len(shown)} points have none." * (bars < len(shown))
        notes.append(
            "Points are medians; bars are their 95% intervals, with the baseline taken as exact."
            + missing
        )
    else:
        notes.append("Points are medians, with too few samples for an interval.")
    return notes


def _choices(shown: pd.DataFrame, rivals: pd.DataFrame, x: str) -> list[str]:
    """Say where a drawn point stands for more than one run."""
    notes = []
    if (shown["runs"] > 1).any():
        notes.append("Repeated runs are pooled.")
    crowded = rivals[rivals.groupby(["series", x])["ranks"].transform("nunique").fillna(0) > 1]
    if not crowded.empty:
        notes.append(
            f"Several rank counts ran at {x} = {_listed(crowded[x])}; the largest is drawn."
        )
    place = list(dict.fromkeys(["series", "ranks", x]))
    tied = rivals[rivals.duplicated(place, keep=False)].merge(shown[place], on=place)
    if not tied.empty:
        spread = tied.groupby(place).nunique(dropna=False)
        what = [name for name in scaling.POINT_KEY if name in spread and spread[name].max() > 1]
        notes.append(
            f"At {x} = {_listed(tied[x])}, runs differ in {', '.join(what)}; the fastest is drawn."
        )
    return notes


def _listed(counts: Iterable[int]) -> str:
    return ", ".join(str(count) for count in sorted(set(counts)))
