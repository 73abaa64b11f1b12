"""Which times are too uncertain to rely on."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gemmscale import kinds, labels
from gemmscale.columns import Record
from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.series import Point, Series
from gemmscale.findings.survey import Survey

NOISY = 0.05
DISTURBED = 1.25  # of an iteration's time, which one of its lanes cannot truly take alone


class _Measurement(NamedTuple):
    name: str
    reach: float | None  # of its interval; None where it has too few samples for one
    doubt: float
    rows: list[Record]


def find(survey: Survey, all_series: list[Series]) -> Iterator[Finding]:
    """One finding, on the series' points and the kernels' cases."""
    every = [_of_point(series, point) for series in all_series for point in series.points]
    every += [
        _Measurement(words.case(case.row), _reach(case.row), _reach(case.row) or 0, [case.row])
        for case in survey.cases
        if case.sound and case.row["kind"] == kinds.KERNELS and case.row["time_s"]
    ]
    noisy = sorted((one for one in every if one.doubt > NOISY), key=lambda one: -one.doubt)
    short = [one for one in every if one.reach is None]
    disturbed = [one for one in every if any((r["bound_share"] or 0) > DISTURBED for r in one.rows)]
    sentences = []
    if noisy:
        sentences.append(
            f"Timings are noisy: uncertain by more than 5% in {_some(noisy, every)}, "
            f"and by {words.percent(noisy[0].doubt)} at worst."
        )
    if short:
        sentences.append(
            f"There are too few iterations to judge the noise in {_some(short, every)}."
        )
    if disturbed:
        sentences.append(
            f"In {_some(disturbed, every)}, compute or communication alone took far longer than "
            "both together: something else was using the machine."
        )
    if sentences:
        rows = [row for one in (*noisy, *short, *disturbed) for row in one.rows]
        counts = {"noisy": len(noisy), "short": len(short), "disturbed": len(disturbed)}
        yield Finding(
            "noise",
            " ".join(sentences),
            severity="warning",
            evidence=counts | {"cases": words.origins(rows)},
            details=words.details([f"{one.name}: ±{words.percent(one.doubt)}." for one in noisy]),
        )


def _some(some: list[_Measurement], every: list[_Measurement]) -> str:
    if len(every) == 1:
        return "the one measurement"
    share = "all" if len(some) == len(every) else f"{len(some)} of"
    return f"{share} {labels.count(len(every), 'measurement')}"


def _reach(row: Record) -> float | None:
    """The interval's further end from the median, as in the program's own `+-`."""
    time, low, high = row["time_s"], row["time_lo_s"], row["time_hi_s"]
    return None if low is None or high is None else float(max(time - low, high - time) / time)


def _of_point(series: Series, point: Point) -> _Measurement:
    """Half the range of its repeats on the same hosts counts too."""
    times: dict[object, list[float]] = defaultdict(list)
    for case in point.cases:
        times[case.launch and case.launch.hosts.tobytes()].append(case.row["time_s"])
    widest = max(max(repeats) - min(repeats) for repeats in times.values())
    reach = _reach(point.values)
    doubt = max(widest / 2 / point.values["time_s"], reach or 0)
    return _Measurement(f"{series.name}, {point.job}", reach, doubt, point.rows)
