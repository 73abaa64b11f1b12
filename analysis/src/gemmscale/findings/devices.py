"""Slow devices, from each rank's own local GEMM, which no link and no peer can hold up."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.inputs import Case, Survey, ranks_of
from gemmscale.findings.verdict import Verdict
from gemmscale.io.columns import Record, Samples
from gemmscale.model import outliers, trust
from gemmscale.model.labels import count, rate
from gemmscale.model.ratios import LONGEST_UNBROKEN_S, SLICE_S
from gemmscale.model.stats import Indices, Mask

SHORTEST_GPU_S = 1e-3  # below this a GEMM times the launch of its kernel
LEAST_LEFT = 0.3  # of its core, that a rank is taken to have had; waits at barriers inflate more

# One-node files that agree in all this ran the same local GEMM.
_SAME_GEMM = (
    *("system", "device", "device_name", "threads", "ranks", "kind", "type", "problem"),
    *("scaling", "extents", "grid", "algorithm", "strategy", "settings"),
)


class _Entrants(NamedTuple):
    """Each array has an entry per rank, which is NaN where it is unknown."""

    devices: Indices
    classes: NDArray[Any]  # of peers
    tflops: Samples
    times: Samples  # in the multiplies of a timed iteration
    on_core: Samples  # TFLOP/s, less the time that the rank waited for a core
    preempted: Samples
    free_times: Samples  # the quickest of `times`, if it holds no wait for a core


@dataclass(frozen=True)
class _Contest:
    """Devices of one model at one local GEMM. Each array has an entry per device."""

    cases: list[Case]
    devices: Indices
    tflops: Samples
    typical: float
    slow: Indices  # positions in the arrays, as is `confirmed`
    confirmed: Indices  # slow in the timed iterations' multiplies too
    excused: Mask  # slow, but no more than other work explains; this neither blames nor clears
    passing: Mask  # a CPU that is no slower than a passing spell explains; once is no proof


def judge(survey: Survey) -> Verdict:
    """Find the devices that are slower than their peers, time after time."""
    contests = list(_contests(survey))
    by_type = map(_decided, contests)
    guilty, confirmed, entries = outliers.tally(by_type, len(survey.devices))
    for contest in contests:
        guilty[contest.devices[contest.passing]] &= entries[contest.devices[contest.passing]] > 1

    culprits = np.flatnonzero(guilty).tolist()
    against = [one for one in contests if guilty[one.devices[one.slow]].any()]
    cases = [case for contest in against for case in contest.cases]
    findings = [_blame(survey, culprits, against, entries)] if culprits else []
    if passing := np.flatnonzero(confirmed & ~guilty).tolist():
        text = (
            f"The local GEMM of {count(len(passing), 'device')} was slow in some cases, but not "
            "consistently. That is too little to blame a device; more cases would settle it."
        )
        listed = [survey.devices[device]._asdict() for device in passing[: words.LISTED]]
        findings.append(Finding("noise", text, severity="warning", evidence={"devices": listed}))
    compared = [case for contest in contests for case in contest.cases]
    return Verdict(findings, culprits, cases, int(np.count_nonzero(entries)), compared)


def _decided(contest: _Contest) -> tuple[str, Indices, Mask, Mask]:
    counted = np.flatnonzero(~contest.excused)
    slow, confirmed = (np.isin(counted, some) for some in (contest.slow, contest.confirmed))
    return contest.cases[0].row["type"], contest.devices[counted], slow, confirmed


def _contests(survey: Survey) -> Iterator[_Contest]:
    groups: dict[object, list[Case]] = defaultdict(list)
    for case in survey.cases:
        row = case.row
        if not case.sound or "local_tflops" not in case.ranks:
            continue
        if row["device"] == "host":
            if row["device_name"] == "mixed":  # the file does not say which rank had which CPU
                continue
        elif (row["compute_only_s"] or row["time_s"] or 0) < SHORTEST_GPU_S:
            continue
        key = tuple(row[name] for name in _SAME_GEMM) if row["nodes"] == 1 else case.index
        groups[key].append(case)
    for cases in groups.values():
        entrants = _Entrants(*map(np.concatenate, zip(*map(_entrants, cases), strict=True)))
        measured = np.isfinite(entrants.tflops) & (entrants.tflops > 0)
        for alike in np.unique(entrants.classes[measured]):
            chosen = measured & (entrants.classes == alike)
            if len(np.unique(entrants.devices[chosen])) > 1:
                yield _contest(cases, _Entrants(*(part[chosen] for part in entrants)))


def _entrants(case: Case) -> _Entrants:
    assert case.launch
    own, tflops = case.ranks, case.ranks["local_tflops"]
    unknown = np.full(len(tflops), np.nan)
    if case.row["device"] != "host":
        times = own.get("compute_s", unknown)
        return _Entrants(case.launch.devices, case.launch.models, tflops, times, *[unknown] * 3)
    # Other work lengthens most of a CPU's samples, so its quickest ones speak for it.
    on_core, preempted = unknown, own.get("local_preempted_share", unknown)
    times = own.get("quickest_compute_s", unknown)
    had_core = own.get("preempted_share", unknown) <= trust.PREEMPTED
    free = np.where(had_core | (times < LONGEST_UNBROKEN_S), times, np.nan)
    if "local_s" in own and np.all((quickest := own["quickest_local_s"]) > 0):
        work, left = tflops * own["local_s"], outliers.left_by(preempted)
        on_core = work / own["mean_local_s"] / left
        # No sample that outlasts a time slice escapes, so the waiting is taken out of those.
        least = np.minimum(quickest, own["mean_local_s"] * np.maximum(left, LEAST_LEFT))
        least = np.where(quickest > SLICE_S, least, quickest)
        tflops, times = work / least, times * least / quickest
    # Ranks on a fuller node have less cache and memory bandwidth.
    return _Entrants(
        case.launch.devices, case.launch.crowds, tflops, times, on_core, preempted, free
    )


def _contest(cases: list[Case], entrants: _Entrants) -> _Contest:
    devices, tflops = outliers.medians(entrants.devices, entrants.tflops)
    times, on_core, preempted, free_times = (
        outliers.medians(entrants.devices, part)[1] for part in entrants[3:]
    )
    on_host = cases[0].row["device"] == "host"
    margin = outliers.CPU_MARGIN if on_host else outliers.GPU_MARGIN
    typical, gap = outliers.standard(
        tflops, margin, float(np.median([case.jitter for case in cases]))
    )
    is_slow = tflops < typical * math.exp(-gap)
    is_late = times > np.median(times[~is_slow]) * math.exp(gap * outliers.CONFIRMING)
    excused = np.zeros_like(is_slow)
    if on_host:
        disturbed = np.fmax(preempted, np.median(preempted[~is_slow])) > trust.PREEMPTED
        beyond = outliers.beyond_disturbance(
            tflops / typical, on_core / np.median(on_core[~is_slow])
        )
        beyond |= free_times * outliers.GROSS > np.median(free_times[~is_slow])
        is_slow &= (is_late | ~(times > 0)) & (beyond | ~disturbed)
        excused = disturbed & ~is_slow & (tflops < typical * (1 - margin))
    slow, confirmed = np.flatnonzero(is_slow), np.flatnonzero(is_slow & is_late)
    passing = on_host & is_slow & (tflops > typical * outliers.SPELL)
    return _Contest(cases, devices, tflops, typical, slow, confirmed, excused, passing)


def _blame(
    survey: Survey, culprits: list[int], contests: list[_Contest], entries: Samples
) -> Finding:
    losses: dict[int, list[tuple[float, _Contest]]] = {device: [] for device in culprits}
    for contest in contests:
        for at in contest.slow:
            if (device := int(contest.devices[at])) in losses:
                losses[device].append((float(contest.tflops[at]) / contest.typical, contest))
    middle = {
        device: sorted(lost, key=lambda loss: loss[0])[len(lost) // 2]
        for device, lost in losses.items()
    }
    sentences, listed = [], list[Record]()
    for device in sorted(culprits, key=lambda device: middle[device][0])[: words.LISTED]:
        share, contest = middle[device]
        cases = [case for _, lost in losses[device] for case in lost.cases]
        cases = [case for case in cases if case.launch and device in case.launch.devices]
        file, (rank, *_) = ranks_of([device], cases)
        launch = next(case.launch for case in cases if case.row["file"] == file)
        assert launch
        place, others = survey.devices[device], len(contest.devices) - 1
        gpu = f", GPU at {launch.pci[rank]}" if launch.pci[rank] else ""
        sentences.append(
            f"{place.host}, rank {rank} of {len(launch.devices)}{gpu}: "
            f"{rate(share * contest.typical)} against {rate(contest.typical)} for its "
            f"{count(others, 'peer')}; slow in "
            f"{len(losses[device])} of {count(int(entries[device]), 'comparison')}."
        )
        listed.append(
            place._asdict()
            | {"file": file, "rank": rank, "share": share, "peers": others}
            | {"local_tflops": share * contest.typical, "peers_tflops": contest.typical}
            | {"slow_in": len(losses[device]), "comparisons": int(entries[device])}
            | {"cases": words.origins([case.row for case in cases])}
        )
    hosts = survey.hosts(culprits)
    file, ranks = ranks_of(culprits, [case for contest in contests for case in contest.cases])
    slowest = words.percent(listed[0]["share"])
    some, which = (
        ("1 device is", "It")
        if len(culprits) == 1
        else (f"{len(culprits)} devices are", "The slowest")
    )
    text = (
        f"{some} slow, on {words.hosts(hosts)}. "
        f"{which} multiplies at {slowest} of the rate of its peers."
    )
    evidence = {"ranks_in": file, "devices": listed}
    details = words.details(sentences, len(culprits))
    return Finding("slow-device", text, ranks, hosts, "fault", evidence, details)
