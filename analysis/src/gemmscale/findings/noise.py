"""Which times are too uncertain to rely on."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gemmscale.findings import counters, words
from gemmscale.findings.finding import Finding
from gemmscale.findings.inputs import Case, Survey
from gemmscale.findings.series import Point, Series
from gemmscale.io import kinds
from gemmscale.model import labels, trust

NOISY = 0.05
SWING = 0.08  # of a GPU at its power limit, at which the program's own timing is content


class _Measurement(NamedTuple):
    name: str
    reach: float | None  # of its interval; None where it has too few samples for one
    doubt: float
    cases: list[Case]

    @property
    def is_noisy(self) -> bool:
        return self.doubt > (SWING if any(map(counters.is_capped, self.cases)) else NOISY)


def find(survey: Survey, all_series: list[Series]) -> Iterator[Finding]:
    """One finding, on the series' points, the kernels' cases and whatever was disturbed."""
    every = [_of_point(series, point) for series in all_series for point in series.points]
    every += [
        _Measurement(words.case(case.row), reach := trust.reach(case.row), reach or 0, [case])
        for case in survey.cases
        if case.sound and case.row["kind"] == kinds.KERNELS and case.row["time_s"]
    ]
    noisy = sorted((one for one in every if one.is_noisy), key=lambda one: -one.doubt)
    short = [one for one in every if one.reach is None]
    timed = [case for case in survey.cases if case.row["name"] != kinds.ROOFLINE]
    disturbed = [case.row for case in timed if case.has(trust.DISTURBED)]
    sentences = []
    if disturbed:
        sentences.append(
            f"Timing was disturbed in {len(disturbed)} of "
            f"{labels.count(len(timed), 'case')}: something else was using the machine. "
            "That is no fault of a device."
        )
    if noisy:
        sentences.append(
            f"Timings are noisy: uncertain by more than 5% in {_some(noisy, every)}, "
            f"and by {_amount(noisy[0].doubt)} at worst."
        )
    if short:
        sentences.append(
            f"There are too few iterations to judge the noise in {_some(short, every)}."
        )
    if sentences:
        rows = disturbed + [case.row for one in (*noisy, *short) for case in one.cases]
        counts = {"noisy": len(noisy), "short": len(short), "disturbed": len(disturbed)}
        told = disturbed[: words.SPELLED_OUT // 2] if noisy else disturbed
        lines = [f"{words.case(row)}, {trust.reasons(row, trust.DISTURBED)}." for row in told]
        lines += [f"{one.name}: by {_amount(one.doubt)}." for one in noisy]
        evidence = counts | {"cases": words.origins(rows)}
        yield Finding(
            "noise", " ".join(sentences), [], [], "warning", evidence, words.details(lines)
        )


def _amount(doubt: float) -> str:
    return words.percent(doubt) if doubt < 1 else f"a factor of {labels.significant(1 + doubt, 2)}"


def _some(some: list[_Measurement], every: list[_Measurement]) -> str:
    if len(every) == 1:
        return "the one measurement"
    share = "all" if len(some) == len(every) else f"{len(some)} of"
    return f"{share} {labels.count(len(every), 'measurement')}"


def _of_point(series: Series, point: Point) -> _Measurement:
    """Half the range of its repeats on the same hosts counts too."""
    times: dict[object, list[float]] = defaultdict(list)
    for case in point.cases:
        times[case.launch and case.launch.hosts.tobytes()].append(case.row["time_s"])
    widest = max(max(repeats) - min(repeats) for repeats in times.values())
    reach = trust.reach(point.values)
    doubt = max(widest / 2 / point.values["time_s"], reach or 0)
    return _Measurement(f"{series.name}, {point.job}", reach, doubt, point.cases)
