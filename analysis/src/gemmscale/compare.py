"""Two sets of results, case by case: the same, faster, slower or unclear."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gemmscale import columns, kinds, reader
from gemmscale.columns import Record
from gemmscale.differences import differences
from gemmscale.scaling import MEASURED, PREDICTED, REPLAY, UNMEASURED, split_settings
from gemmscale.sources import PathArgument
from gemmscale.stats import Samples, median_interval

TOLERANCE = 0.05
NOT_MEASURED = "not-measured"  # the verdict on a prediction, or on a replay beside a real run
FEWEST_SAMPLES = 4  # their range holds the median 7 times in 8

# Rows match if they agree in this. The extents tell apart weak runs from different bases.
KEY = ("kind", "problem", "ranks", "scaling", "extents")
# Rows of one side that differ in any of this are not repeats of each other.
VARIANT = (
    *("device", "transport", "interconnect", "asked_grid", "asked_algorithm", "asked_panel"),
    *("asked_strategy", "nodes", "threads", "mode", "oversubscribed", "device_name", "name"),
    *("system", "asked_settings", "rates"),
)

Rows = dict[int, Record]  # by index in their side's table


@dataclass(frozen=True)
class Comparison:
    """The matched cases, the others, and what differs between the two sides."""

    cases: list[Record]
    unmatched: list[Record]
    differences: list[Record]

    @property
    def regressions(self) -> int:
        """The cases that got slower, or that no longer end ok."""
        return sum(case["verdict"] in ("slower", "broken") for case in self.cases)


@dataclass(frozen=True)
class _Time:
    samples: Samples
    median: float
    interval: tuple[float, float] | None


def compare(old: PathArgument, new: PathArgument, tolerance: float = TOLERANCE) -> Comparison:
    """Match the cases of two files or folders, and judge each by its samples."""
    sides = [reader.read_results([path]) for path in (old, new)]
    samples = [reader.read_samples(side, side.rows) for side in sides]
    keyed: dict[tuple[object, ...], tuple[Rows, Rows]] = defaultdict(lambda: ({}, {}))
    for number, side in enumerate(sides):
        timed = side.rows[~kinds.untimed(side.rows)]
        for index, row in zip(timed.index, columns.to_records(timed), strict=True):
            row["asked_settings"] = split_settings(row["settings"])[0]
            row["asked_strategy"] = row["asked_strategy"] or "auto"
            if row["mode"] == REPLAY:
                row["asked_grid"] = row["grid"]
            keyed[tuple(row[name] for name in KEY)][number][index] = row

    cases, unmatched, matches = [], [], []
    for both in keyed.values():
        # Parted by mode first, a side's predictions cannot change how its measurements match.
        mixed = any(row["mode"] in UNMEASURED for side in both for row in side.values())
        for variant, rows in _split(both, ("mode",) * mixed + VARIANT):
            first = next(iter((rows[0] or rows[1]).values()))
            case = {name: first[name] for name in ("name", "type", *KEY)} | {"variant": variant}
            if rows[0] and rows[1]:
                times = [_time(*side) for side in zip(rows, samples, strict=True)]
                cases.append(case | _judge(rows, times[0], times[1], tolerance))
                matches.append((list(rows[0].values()), list(rows[1].values())))
            else:
                if first["mode"] in UNMEASURED and f"mode={first['mode']}" not in variant:
                    case["variant"] = f"mode={first['mode']} {variant}".strip()
                unmatched.append(case | {"verdict": "only-old" if rows[0] else "only-new"})
    return Comparison(cases, unmatched, differences(sides[0], sides[1], matches))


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
            for value, part in parts.items():
                for variant, rows in _split(part, names):
                    yield f"{name.removeprefix('asked_')}={value} {variant}".strip(), rows
            return
    yield "", both


def _is_ok(row: Record) -> bool:
    return row["status"] == "ok" and row["verified"] is not False


def _time(rows: Rows, stored: dict[int, Samples]) -> _Time | None:
    """The pooled samples of the repeats that ended ok."""
    repeats = []
    for index, row in rows.items():
        if not _is_ok(row):
            continue
        if index in stored:
            repeats.append(stored[index])
        elif row["time_s"]:
            repeats.append(np.array([row["time_s"]]))
        elif row["bytes"] and row["bandwidth"]:  # a row of `links matrix` has only a rate
            repeats.append(np.array([row["bytes"] / row["bandwidth"]]))
    if not repeats:
        return None
    pooled = np.sort(np.concatenate(repeats))
    if len(pooled) < FEWEST_SAMPLES:
        return _Time(pooled, float(np.median(pooled)), None)
    # Launches differ by more than the iterations of one, and pooling alone would hide that.
    ends = [*_interval(pooled), *_interval(np.array([np.median(one) for one in repeats]))]
    return _Time(pooled, float(np.median(pooled)), (min(ends), max(ends)))


def _interval(samples: Samples) -> tuple[float, float]:
    _, low, high = median_interval(samples)
    return low or float(samples.min()), high or float(samples.max())


def _judge(
    rows: tuple[Rows, Rows], old: _Time | None, new: _Time | None, tolerance: float
) -> Record:
    result: Record = {
        "verdict": "unclear",
        "old_time_s": old and old.median,
        "new_time_s": new and new.median,
        **dict.fromkeys(("ratio", "ratio_lo", "ratio_hi")),
        "old_samples": len(old.samples) if old else 0,
        "new_samples": len(new.samples) if new else 0,
    }
    faults = [sorted({_fault(row) for row in side.values() if not _is_ok(row)}) for side in rows]
    notes = [
        f"{name}: {', '.join(found)}"
        for name, found in zip(("old", "new"), faults, strict=True)
        if found
    ]
    if any(
        row["mode"] not in (MEASURED, *UNMEASURED) or row["oversubscribed"]
        for side in rows
        for row in side.values()
    ):
        notes.append("ranks shared a GPU or a core")
    firsts = [next(iter(side.values())) for side in rows]
    notes += [
        f"{name}: {row['mode']}" + (f" ({row['rates']})" if row["rates"] else "")
        for name, row in zip(("old", "new"), firsts, strict=True)
        if row["mode"] in UNMEASURED
    ]
    modes = [row["mode"] for row in firsts]
    if PREDICTED in modes or modes.count(REPLAY) == 1:
        ratio = new.median / old.median if old and new else None
        return result | {"verdict": NOT_MEASURED, "ratio": ratio, "note": "; ".join(notes)}
    if old and new:
        ratio = result["ratio"] = new.median / old.median
        if np.array_equal(old.samples, new.samples):
            result |= {"verdict": "same", "ratio_lo": 1.0, "ratio_hi": 1.0}
            notes.append("the very same samples")
        elif old.interval and new.interval:
            # The two medians' errors are independent, so they add in quadrature.
            below = math.hypot(
                *np.log([new.median / new.interval[0], old.interval[1] / old.median])
            )
            above = math.hypot(
                *np.log([new.interval[1] / new.median, old.median / old.interval[0]])
            )
            low, high = ratio * math.exp(-below), ratio * math.exp(above)
            verdict = _verdict(low, ratio, high, 1 + tolerance)
            result |= {"verdict": verdict, "ratio_lo": low, "ratio_hi": high}
        else:
            notes.append("too few samples")
    elif not old and not new and faults[0] == faults[1]:
        result["verdict"] = "same"
    if faults[1] and not faults[0]:
        result["verdict"] = "broken"
    return result | {"note": "; ".join(notes)}


def _fault(row: Record) -> str:
    return "wrong" if row["status"] == "ok" else str(row["status"])


def _verdict(low: float, ratio: float, high: float, margin: float) -> str:
    if low >= 1 / margin and high <= margin:
        return "same"
    if low > 1 and ratio > margin:
        return "slower"
    return "faster" if high < 1 and ratio < 1 / margin else "unclear"
