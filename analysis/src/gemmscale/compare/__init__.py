"""Two sets of results, case by case: the same, faster, slower or unclear."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gemmscale.compare import totals
from gemmscale.compare.differences import differences, is_retimed, of_nodes
from gemmscale.findings import with_faults
from gemmscale.io import columns, fields, kinds
from gemmscale.io.columns import Record
from gemmscale.io.sources import PathArgument
from gemmscale.model import ratios, trust
from gemmscale.model.gaps import Gap
from gemmscale.model.labels import count
from gemmscale.model.scaling import IMPORTED, MEASURED, PREDICTED, REPLAY, UNMEASURED
from gemmscale.model.study import Study, read_study

TOLERANCE = 0.05
_NOT_OURS = (*UNMEASURED, IMPORTED)  # the modes that gemmscale did not measure on a cluster
NOT_MEASURED = "not-measured"  # the verdict on a prediction, or on a replay beside a real run
NOT_COMPARED = "not-compared"  # both sides have bad rows, or were timed in different ways

# Rows match if they agree in this. The extents tell apart weak runs from different bases.
KEY = ("kind", "problem", "ranks", "scaling", "extents")
# Rows of one side that differ in any of this are not repeats of each other.
VARIANT = (
    "engine",
    *("device", "library", "interconnect", "asked_grid", "asked_algorithm", "asked_panel"),
    *("asked_strategy", "nodes", "threads", "mode", "oversubscribed", "device_name", "name"),
    *("system", "asked_settings", "asked_transport", "rates", "pattern"),
)

Rows = dict[int, Record]  # by index in their side's table


@dataclass(frozen=True)
class Comparison:
    """The matched cases, the others, and what differs between the two sides."""

    cases: list[Record]
    unmatched: list[Record]
    differences: list[Record]
    missing: list[Record]  # `name` and `why`, of what NEW lacks
    totals: list[Record]  # of the workloads that both sides have

    @property
    def regressions(self) -> int:
        """The cases that got slower, or that do not give a checked, right result as they should."""
        failing = ("slower", "broken", NOT_COMPARED, trust.UNVERIFIED)
        return sum(case["verdict"] in failing for case in self.cases)


def compare(old: PathArgument, new: PathArgument, tolerance: float = TOLERANCE) -> Comparison:
    """Match the cases of two files or folders, and judge each by its samples."""
    examined = [with_faults(read_study([path])) for path in (old, new)]
    sides = [study.current for study, _ in examined]
    runs = [ratios.read_runs(side.results, side.summary) for side in sides]
    keyed: dict[tuple[object, ...], tuple[Rows, Rows]] = defaultdict(lambda: ({}, {}))
    for number, side in enumerate(sides):
        timed = side.summary[~kinds.untimed(side.summary)]
        for index, row in zip(timed.index, columns.to_records(timed), strict=True):
            row["asked_settings"] = fields.settings(row["settings"]).asked
            row["library"] = fields.library(row["transport"])
            row["asked_transport"] = row["asked_transport"] or row["transport"]
            if row["mode"] == REPLAY:
                row["asked_grid"] = row["grid"]
            keyed[tuple(row[name] for name in KEY)][number][index] = row

    paired, unmatched = [], []
    for both in keyed.values():
        for variant, part in _parts(both):
            first = next(iter((part[0] or part[1]).values()))
            rows = part[0], part[1] or _fastest_setup(first, *both)
            case = {name: first[name] for name in ("name", "type", *KEY)} | {"variant": variant}
            if rows[0] and rows[1]:
                times = [_time(*side) for side in zip(rows, runs, strict=True)]
                paired.append((case, rows, times[0], times[1]))
            else:
                if first["mode"] in _NOT_OURS and f"mode={first['mode']}" not in variant:
                    case["variant"] = f"mode={first['mode']} {variant}".strip()
                unmatched.append(case | {"verdict": "only-old" if rows[0] else "only-new"})
    timed_pairs = {n: ratios.ratio(a, b) for n, (_, _, a, b) in enumerate(paired) if a and b}
    sorts = [tuple(paired[n][0][name] for name in ("type", "ranks")) for n in timed_pairs]
    found = dict(zip(timed_pairs, ratios.corroborated([*timed_pairs.values()], sorts), strict=True))
    cases = [
        case | _judge(rows, before, after, found.get(number), tolerance)
        for number, (case, rows, before, after) in enumerate(paired)
    ]
    matches = [(list(rows[0].values()), list(rows[1].values())) for _, rows, _, _ in paired]
    differing = of_nodes(*examined) + differences(sides[0], sides[1], matches)
    missing = [{"name": gap.name, "why": gap.why} for gap in _lacking(sides[0], sides[1], new)]
    verdicts = {
        index: case["verdict"]
        for case, (_, rows, _, _) in zip(cases, paired, strict=True)
        for index in rows[1]
    }
    return Comparison(cases, unmatched, differing, missing, _totals(sides, verdicts, tolerance))


def _totals(sides: list[Study], verdicts: dict[int, str], tolerance: float) -> list[Record]:
    keyed: dict[tuple[object, ...], tuple[Rows, Rows]] = defaultdict(lambda: ({}, {}))
    for number, side in enumerate(sides):
        for point, row in totals.rows(side).items():
            keyed[tuple(row[name] for name in ("name", *KEY))][number][point] = row
    found = []
    for variant, rows in (part for both in keyed.values() for part in _parts(both)):
        if rows[0] and rows[1]:
            old, new = (min(side.values(), key=lambda row: row["time_s"]) for side in rows)
            case = {name: new[name] for name in ("name", "type", *KEY)}
            case |= {"extents": None, "variant": variant}
            found.append(case | totals.judge(old, new, verdicts, tolerance))
    return found


def _lacking(old: Study, new: Study, path: PathArgument) -> list[Gap]:
    """A folder of loose files has no list of what was to run, so OLD's jobs stand in for it."""
    is_file = any(os.fspath(path).endswith(one.path.name) for one in new.results.sources.values())
    if new.results.studies or is_file:
        return new.gaps
    before, after = (
        set(side.without(*UNMEASURED).summary["ranks"].dropna()) for side in (old, new)
    )
    why = "OLD has a run of that size, and NEW has none"
    return new.gaps + [Gap(count(ranks, "rank"), why, []) for ranks in sorted(before - after)]


def _parts(both: tuple[Rows, Rows]) -> Iterator[tuple[str, tuple[Rows, Rows]]]:
    # Parted by mode first, a side's predictions cannot change how its measurements match.
    mixed = any(row["mode"] in _NOT_OURS for side in both for row in side.values())
    return _split(both, ("mode",) * mixed + VARIANT)


def _fastest_setup(lacking: Record, old: Rows, new: Rows) -> Rows:
    """`import` numbers a case's faster set-ups. One that NEW lacks meets NEW's fastest instead.

    The slowest keeps the plain name. Without that in OLD, the number is the user's, as in `ib-400`.
    """

    def unnumbered(row: Record) -> Record:
        plain = re.sub(r"-\d+$", "", row["interconnect"] or "")
        return {name: row[name] for name in VARIANT} | {"interconnect": plain}

    wanted = unnumbered(lacking)
    others = {row["interconnect"] for row in old.values()} - {lacking["interconnect"]}
    if lacking["mode"] != IMPORTED or wanted["interconnect"] not in others:
        return {}
    like = {index: row for index, row in new.items() if unnumbered(row) == wanted}
    fastest = min(like.values(), key=lambda row: row["time_s"] or np.inf, default=lacking)
    return {i: row for i, row in like.items() if row["interconnect"] == fastest["interconnect"]}


def _split(
    both: tuple[Rows, Rows], names: Sequence[str]
) -> Iterator[tuple[str, tuple[Rows, Rows]]]:
    """Part rows by what varies within a side. What differs only between the sides is compared."""
    for name in names:
        if any(len({row[name] for row in side.values()}) > 1 for side in both):
            parts: dict[object, tuple[Rows, Rows]] = defaultdict(lambda: ({}, {}))
            for number, side in enumerate(both):
                for index, row in side.items():
                    parts[row[name]][number][index] = row
            said = "transport" if name == "library" else name.removeprefix("asked_")
            for value, part in parts.items():
                for variant, rows in _split(part, names):
                    yield f"{said}={value} {variant}".strip(), rows
            return
    yield "", both


def _time(rows: Rows, runs: dict[int, ratios.Run]) -> ratios.Timing | None:
    """The samples of the repeats that ended ok."""
    repeats = [
        runs[index] for index, row in rows.items() if kinds.has_passed(row) and index in runs
    ]
    on_host = any(row["device"] == "host" for row in rows.values())
    return ratios.Timing(repeats, on_host) if repeats else None


def _judge(
    rows: tuple[Rows, Rows],
    old: ratios.Timing | None,
    new: ratios.Timing | None,
    ratio: ratios.Ratio | None,
    tolerance: float,
) -> Record:
    result: Record = {
        "verdict": "unclear",
        "old_time_s": old and old.median,
        "new_time_s": new and new.median,
        **dict.fromkeys(("ratio", "ratio_lo", "ratio_hi", "margin")),
        "old_samples": len(old.samples) if old else 0,
        "new_samples": len(new.samples) if new else 0,
    }
    faults = [_faults(side) for side in rows]
    doubts = [_doubts(side) for side in rows]
    notes = [
        f"{name}: {', '.join([*own, *trust.labels_of(more)])}"
        for name, own, more in zip(("old", "new"), faults, doubts, strict=True)
        if own or more
    ]
    if any(
        row["mode"] not in (MEASURED, *_NOT_OURS) or row["oversubscribed"]
        for side in rows
        for row in side.values()
    ):
        notes.append("ranks shared a GPU or a core")
    firsts = [next(iter(side.values())) for side in rows]
    notes += [
        f"{name}: {row['mode']}" + (f" ({row['rates']})" if row["rates"] else "")
        for name, row in zip(("old", "new"), firsts, strict=True)
        if row["mode"] in _NOT_OURS
    ]
    modes = [row["mode"] for row in firsts]
    if PREDICTED in modes or modes.count(REPLAY) == 1:
        value = ratio.value if ratio else None
        return result | {"verdict": NOT_MEASURED, "ratio": value, "note": "; ".join(notes)}
    if old and new and ratio:
        result |= {"ratio": ratio.value, "margin": max(ratio.margin - 1, tolerance)}
        if np.array_equal(old.samples, new.samples):
            result |= {"verdict": "same", "ratio_lo": 1.0, "ratio_hi": 1.0}
            notes.append("the very same samples")
        elif ratio.interval:
            result |= dict(zip(("ratio_lo", "ratio_hi"), ratio.interval, strict=True))
            result["verdict"] = _verdict(ratio, 1 + tolerance)
            if ratio.quickest:
                notes.append(f"by its quickest iteration, whose ratio is {ratio.quickest:.2f}")
        elif IMPORTED in modes:
            result["verdict"] = _verdict_by_margin(ratio, 1 + tolerance)
            notes.append("by the margin alone")
        else:
            notes.append("too few samples")
    elif faults[0] == faults[1] == ["skipped"]:
        result["verdict"] = "same"
    # A product that nobody checked may be fast because it was not computed.
    unverified = [trust.UNVERIFIED in side for side in doubts]
    if unverified[1] and result["verdict"] != "slower" and not unverified[0] and old:
        result["verdict"] = trust.UNVERIFIED
    elif any(unverified) and result["verdict"] == "faster":
        result["verdict"] = "unclear"
    if retimed := old and new and is_retimed(rows[0].values(), rows[1].values()):
        notes.append("timed by different methods; measure OLD again")
    if faults[1] and not faults[0]:
        result["verdict"] = "broken"
    elif retimed or set(faults[1]) - {"skipped"}:
        result |= {"verdict": NOT_COMPARED} | dict.fromkeys(("ratio", "ratio_lo", "ratio_hi"))
    return result | {"note": "; ".join(notes)}


def _faults(rows: Rows) -> list[str]:
    """The statuses of a side's repeats that did not pass."""
    statuses = {str(row["status"]) for row in rows.values() if not kinds.has_passed(row)}
    return sorted({"wrong" if status == "ok" else status for status in statuses})


def _doubts(rows: Rows) -> set[str]:
    """What there is against the times of a side's repeats, which their interval does not show."""
    found = {kind for row in rows.values() for kind in trust.kinds_in(row["doubts"])}
    return found & {trust.UNVERIFIED, trust.FAULT, trust.DISTURBED}


def _verdict(ratio: ratios.Ratio, tolerance: float) -> str:
    assert ratio.interval
    if (ratio.quickest or ratio.value) ** ratio.sign > tolerance:
        return "slower" if ratio.sign > 0 else "faster"
    within = ratio.interval[0] >= 1 / tolerance and ratio.interval[1] <= tolerance
    return "same" if within else "unclear"


def _verdict_by_margin(ratio: ratios.Ratio, tolerance: float) -> str:
    """A log has one time for a case, but that is the mean of many iterations."""
    change = max(ratio.value, 1 / ratio.value)
    if change > max(ratio.margin, tolerance):
        return "slower" if ratio.value > 1 else "faster"
    return "same" if change <= tolerance else "unclear"
