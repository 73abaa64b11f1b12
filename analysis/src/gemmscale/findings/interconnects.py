"""How much one interconnect gains over another, with all else the same, and what they shared."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from gemmscale.findings import gains, words
from gemmscale.findings.finding import Finding
from gemmscale.findings.inputs import Survey
from gemmscale.findings.series import Point, Series
from gemmscale.io import fields, reader
from gemmscale.model import ratios
from gemmscale.model.labels import count
from gemmscale.model.names import shown
from gemmscale.model.scaling import SERIES_KEY

# Communication alone is one median of a few short samples, so it drifts more than an iteration.
ALONE_DRIFT = 2  # the power of the iteration's margin that it must exceed
ALONE_SLICES_S = 0.025

# An interconnect may rule copy engines out, so that `auto` takes another transport over it.
_ALL_ELSE = (
    *(name for name in SERIES_KEY if name not in ("interconnect", "transport")),
    "asked_transport",
)
_LAYOUT = ("ranks", "nodes", "extents")
_PLAN = ("grid", "algorithm", "panel", "block")


class _Match(NamedTuple):
    """One problem over two interconnects. A sign is 1 where the first is clearly the faster."""

    first: Point
    second: Point
    sign: int
    sign_alone: int
    margin: float
    is_of_compute: bool
    reach: tuple[float, float] | None

    @property
    def ratio(self) -> float:
        return float(self.second.values["time_s"] / self.first.values["time_s"])

    @property
    def alone(self) -> tuple[float, float] | None:
        first, second = (point.typical("comm_only_s") for point in self[:2])
        return (first, second) if first and second else None

    def swapped(self) -> "_Match":
        signs, reach = (-self.sign, -self.sign_alone), self.gain().swapped().reach
        return _Match(self.second, self.first, *signs, self.margin, self.is_of_compute, reach)

    def gain(self) -> gains.Gain:
        return gains.Gain(self.first.rows, self.second.rows, self.ratio, self.reach, self.sign)


def find(survey: Survey, all_series: list[Series]) -> Iterator[Finding]:
    """A finding per pair of interconnects, from the most ranks at which both ran."""
    rivals: dict[object, dict[str, Series]] = defaultdict(dict)
    for series in all_series:
        values = series.points[0].values
        key = tuple(values[name] for name in _ALL_ELSE)
        rivals[key][values["interconnect"] or "default"] = series
    met: dict[tuple[str, str], list[tuple[Point, Point]]] = defaultdict(list)
    for named in rivals.values():
        for one, other in combinations(sorted(named), 2):
            theirs = {_layout(point): point for point in named[other].points}
            both = [p for p in named[one].points if p.ranks > 1 and _layout(p) in theirs]
            if both:
                met[one, other].append((both[-1], theirs[_layout(both[-1])]))
    results = survey.study.results
    cases = {c.index for pairs in met.values() for pair in pairs for p in pair for c in p.cases}
    runs = ratios.read_runs(results, survey.study.summary.loc[sorted(cases)])
    yield from gains.largest(_finding(_matches(pairs, runs)) for pairs in met.values())
    yield from _shared_interfaces(survey)


def _layout(point: Point) -> tuple[object, ...]:
    return tuple(point.values[name] for name in _LAYOUT)


def _matches(pairs: list[tuple[Point, Point]], runs: dict[int, ratios.Run]) -> list[_Match]:
    def timing(point: Point) -> ratios.Timing:
        launches = [runs[case.index] for case in point.cases]
        return ratios.Timing(launches, point.values["device"] == "host")

    found = ratios.corroborated(
        [ratios.ratio(timing(first), timing(second)) for first, second in pairs],
        [(first.values["system"], first.ranks) for first, _ in pairs],
        caution=gains.EITHER_WAY,
    )
    matches = []
    for (first, second), ratio in zip(pairs, found, strict=True):
        ahead = _is_ahead_alone(first, second, ratio.margin, runs)
        behind = _is_ahead_alone(second, first, ratio.margin, runs)
        # What only the quickest multiplies show is no gain of a network.
        sign, of_compute = (0, False) if ratio.quickest else (ratio.sign, ratio.is_of_compute)
        alone, reach = ahead - behind, gains.reach(ratio)
        matches.append(_Match(first, second, sign, alone, ratio.margin, of_compute, reach))
    return matches


def _is_ahead_alone(fast: Point, slow: Point, margin: float, runs: dict[int, ratios.Run]) -> bool:
    """Whether every launch of one clearly beats every launch of the other."""
    own, theirs = ([row["comm_only_s"] or 0 for row in point.rows] for point in (fast, slow))
    # On a busy host, a few samples of communication may each have waited for several time slices.
    launches = [runs[case.index] for case in slow.cases]
    waits = max(run.busy * (ALONE_SLICES_S + run.turn_s) for run in launches)
    return bool(0 < max(own) * margin**ALONE_DRIFT < min(theirs) - waits)


def _finding(matches: list[_Match]) -> Finding:
    # The largest job leads; among its problems a clear difference, and then the longest.
    lead = max(
        matches, key=lambda one: (one.first.ranks, abs(one.sign), one.first.values["time_s"])
    )
    if lead.ratio < 1:
        place, matches = matches.index(lead), [match.swapped() for match in matches]
        lead = matches[place]
    fast, slow = lead.first.values, lead.second.values
    case = words.case(lead.first.rows[0] | {"interconnect": None})
    clear, comm = lead.sign > 0, lead.alone
    every = [match.gain() for match in matches]
    evidence = gains.evidence("interconnect", every[matches.index(lead)], every, case, clear)
    text, (one, other) = gains.sentence(evidence), gains.side_names(evidence)
    if against := sum(match.sign < 0 for match in matches):
        text += f" In {count(against, 'other problem')}, {other} is clearly faster."
    # These times have no interval, so they make a headline only if every problem agrees.
    alone = {match.sign_alone for match in matches if match.alone}
    if clear_alone := bool(comm and alone in ({1}, {-1})):
        assert comm
        ahead = one if lead.sign_alone > 0 else other
        text += f" In communication alone {ahead} is {gains.times(max(comm) / min(comm))} as fast."
    text += f" {gains.OF_COMPUTE}" * lead.is_of_compute
    text += "".join(gains.doubts(lead.gain(), "interconnect", "over"))

    details = [
        f"An iteration takes {words.seconds(fast['time_s'])} over {one} and "
        f"{words.seconds(slow['time_s'])} over {other}. Launches drift, so a difference counts "
        f"from {words.percent(lead.margin - 1)}; with study --repeat, a smaller one does."
    ]
    if comm:
        details.append(
            f"Communication alone takes {words.seconds(comm[0])} over {one} and "
            f"{words.seconds(comm[1])} over {other}."
        )
    if fast["nodes"] == 1:
        details.append("Both ran within one node, so this says nothing of the links between nodes.")
    if any(fast[name] != slow[name] for name in _PLAN):
        details.append("The two runs also differ in their grid, algorithm or panel.")
    if len(matches) > 1 and not clear:
        details.append(
            f"Across {len(matches)} problems, {other} takes {gains.span(evidence)} as long."
        )
    evidence |= {
        "interconnects": [fast["interconnect"], slow["interconnect"]],
        "clear_alone": clear_alone,
        "comm_only_ratio": comm[1] / comm[0] if comm else None,
        "in_multiplies": lead.is_of_compute,
    }
    return Finding(gains.INTERCONNECT, text, evidence=evidence, details=details)


def _shared_interfaces(survey: Survey) -> Iterator[Finding]:
    """Two names for one network make a comparison of nothing."""
    spanning = [case for case in survey.cases if case.ok and (case.row["nodes"] or 0) > 1]
    if len({case.row["interconnect"] for case in spanning}) < 2:
        return
    results = survey.study.results
    older = results.rows.loc[[case.index for case in spanning if case.row["interfaces"] is None]]
    by_rank = reader.read_datasets(
        results, older, ["interfaces"], lambda data: ",".join(map(str, data.get("interfaces", ())))
    )
    used: dict[object, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for case in spanning:
        row = case.row
        names = (row["interfaces"] or by_rank.get(case.index, "")).split(",")
        own = used[row["system"], row["device"], fields.library(row["transport"])]
        own[row["interconnect"] or "default"].update(set(names) - {"", "lo", "..."})
    pairs = [
        (one, other, sorted(own[one] & own[other]), own[one] == own[other])
        for own in used.values()
        for one, other in combinations(sorted(own), 2)
        if own[one] & own[other]
    ]
    if pairs:
        lines = [
            f"Interconnects {' and '.join(shown(name, 'interconnect') for name in both)} used "
            f"{'' if alike else 'some of '}the same interfaces: {', '.join(shared)}."
            for *both, shared, alike in sorted(pairs, key=lambda pair: not pair[3])
        ]
        listed = [{"interconnects": pair[:2], "interfaces": pair[2]} for pair in pairs]
        text = f"{lines[0]} If they are meant to be different networks, check their settings."
        evidence = {"pairs": listed[: words.LISTED]}
        yield Finding(
            "same-interfaces", text, [], [], "warning", evidence, words.details(lines[1:])
        )
