"""How much one interconnect gains over another, with all else the same."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from gemmscale.columns import Record
from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.series import Point, Series
from gemmscale.labels import count, significant
from gemmscale.scaling import SERIES_KEY

MOST_FINDINGS = 4

_ALL_ELSE = tuple(name for name in SERIES_KEY if name != "interconnect")
_LAYOUT = ("ranks", "nodes", "extents")
_PLAN = ("grid", "algorithm", "panel")


def gains(all_series: list[Series]) -> Iterator[Finding]:
    """A finding per pair of interconnects, from the most ranks at which both ran."""
    rivals: dict[object, dict[str, Series]] = defaultdict(dict)
    for series in all_series:
        values = series.points[0].values
        key = tuple(values[name] for name in _ALL_ELSE)
        rivals[key][values["interconnect"] or "default"] = series
    matches: dict[tuple[str, str], list[tuple[Point, Point]]] = defaultdict(list)
    for named in rivals.values():
        for one, other in combinations(sorted(named), 2):
            theirs = {_layout(point): point for point in named[other].points}
            both = [p for p in named[one].points if p.ranks > 1 and _layout(p) in theirs]
            if both:
                matches[one, other].append((both[-1], theirs[_layout(both[-1])]))
    found = sorted(map(_finding, matches.values()), key=lambda one: -one.evidence["time_ratio"])
    yield from found[:MOST_FINDINGS]


def _layout(point: Point) -> tuple[object, ...]:
    return tuple(point.values[name] for name in _LAYOUT)


def _ratio(match: tuple[Point, Point]) -> float:
    return float(match[1].values["time_s"] / match[0].values["time_s"])


def _is_clear(fast: Point, slow: Point) -> bool:
    high, low = fast.values["time_hi_s"], slow.values["time_lo_s"]
    return high is not None and low is not None and bool(high < low)


def _weight(match: tuple[Point, Point]) -> tuple[float, ...]:
    """The largest job leads; among its problems a clear difference, and then the longest."""
    return match[0].ranks, _is_clear(*match) or _is_clear(*match[::-1]), match[0].values["time_s"]


def _alone(match: tuple[Point, Point]) -> tuple[float, float] | None:
    first, second = (point.typical("comm_only_s") for point in match)
    return (first, second) if first and second else None


def _finding(matches: list[tuple[Point, Point]]) -> Finding:
    lead = max(matches, key=_weight)
    if _ratio(lead) < 1:
        lead, matches = (lead[1], lead[0]), [(second, first) for first, second in matches]
    fast, slow = (point.values for point in lead)
    one, other = fast["interconnect"], slow["interconnect"]
    times = f"{words.seconds(fast['time_s'])} against {words.seconds(slow['time_s'])}"
    clear, comm = _is_clear(*lead), _alone(lead)
    if clear:
        text = f"Interconnect {one} is {_times(_ratio(lead))} as fast as {other}"
    else:
        text = f"Interconnects {one} and {other} show no clear difference in time"
    text += f" on {lead[0].job}"
    text += f", in one of {len(matches)} problems." if clear and len(matches) > 1 else "."
    if against := sum(_is_clear(*match[::-1]) for match in matches):
        text += f" In {count(against, 'other problem')}, {other} is clearly faster."
    details = [f"That is in {words.case(lead[0].rows[0] | {'interconnect': None})}: {times}."]
    if comm:
        # These times have no interval, so they make a headline only if every problem agrees.
        if len({first <= second for first, second in filter(None, map(_alone, matches))}) == 1:
            ahead = one if comm[0] <= comm[1] else other
            text += f" In communication alone {ahead} is {_times(max(comm) / min(comm))} as fast."
        details.append(
            f"Communication alone takes {words.seconds(comm[0])} over {one} and "
            f"{words.seconds(comm[1])} over {other}."
        )
    if fast["nodes"] == 1:
        details.append("Both ran within one node, so this says nothing of the links between nodes.")
    if any(fast[name] != slow[name] for name in _PLAN):
        details.append("The two runs also differ in their grid, algorithm or panel.")
    if len(matches) > 1:
        ratios = sorted(map(_ratio, matches))
        details.append(
            f"Across {len(matches)} problems, {other} takes {significant(ratios[0], 3)} to "
            f"{_times(ratios[-1])} as long."
        )
    evidence: Record = {
        "faster": one,
        "slower": other,
        "clear": clear,
        "time_ratio": _ratio(lead),
        "comm_only_ratio": comm[1] / comm[0] if comm else None,
        "cases": words.origins(lead[0].rows + lead[1].rows),
        "problems": [
            {"time_ratio": _ratio(match), "cases": words.origins(match[0].rows + match[1].rows)}
            for match in matches[: words.LISTED]
        ],
    }
    return Finding("interconnect", text, evidence=evidence, details=details)


def _times(ratio: float) -> str:
    return f"{significant(ratio, 3)} times"
