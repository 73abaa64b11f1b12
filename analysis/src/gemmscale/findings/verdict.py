"""The outcome of looking for culprits, and the ranks that merely wait for them."""

from dataclasses import dataclass

import numpy as np

from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.inputs import Case, Survey
from gemmscale.io.kinds import KERNELS, TUNE
from gemmscale.model.fleet import Fleet
from gemmscale.model.labels import count
from gemmscale.model.outliers import CPU_MARGIN

NOTABLE_WAIT = 0.10


@dataclass(frozen=True)
class Verdict:
    """Who is to blame, if anybody."""

    findings: list[Finding]
    culprits: list[int]  # devices
    cases: list[Case]  # those that the fault showed in
    judged: int  # how many devices had peers to be compared with
    compared: list[Case] | None = None  # the cases that had peers, unless all had


def waiting(survey: Survey, devices: Verdict, links: Verdict) -> list[Finding]:
    """Say that the others' lost time is not their fault, by the case in which they lose most."""
    culprits = devices.culprits + links.culprits
    waits = []
    for cause, verdict in (("device", devices), ("link", links)):
        files = {case.row["file"] for case in verdict.cases}
        for case in survey.cases:
            if case.row["file"] not in files or not case.sound or "compute_s" not in case.ranks:
                continue
            assert case.launch
            guilty = np.isin(case.launch.devices, verdict.culprits)
            innocent = ~np.isin(case.launch.devices, culprits)
            if not (guilty.any() and innocent.any() and case.row["time_s"]):
                continue
            busy = case.ranks["compute_s"] + case.ranks.get("pack_s", 0)
            # A slow device costs the others only its extra time; the rest may be the network's.
            until = float(busy[guilty].max()) if cause == "device" else case.row["time_s"]
            idle = (until - float(np.median(busy[innocent]))) / case.row["time_s"]
            if idle >= NOTABLE_WAIT:
                waits.append((idle, int(innocent.sum()), cause, case))
    if not waits:
        return []
    worst = {wait[2]: wait for wait in sorted(waits, key=lambda wait: wait[0])}
    causes = " and a slow ".join(sorted(worst))
    text = f"The other ranks merely wait for a slow {causes}. Nothing points to a fault in them."
    details = [
        f"In {words.case(case.row)}, {count(others, 'rank')} waited for {words.percent(idle)} of "
        f"an iteration, {'for the slow device' if cause == 'device' else 'on all links together'}."
        for idle, others, cause, case in worst.values()
    ]
    idle, others, _, case = max(waits, key=lambda wait: wait[0])
    evidence = {"waiting_ranks": others, "share": idle, "cases": words.origins([case.row])}
    return [Finding("waiting", text, severity="warning", evidence=evidence, details=details)]


def checked(survey: Survey, devices: Verdict, links: Verdict, fleet: Fleet) -> list[Finding]:
    """Say what was searched in vain, and what could not be searched."""
    standings = fleet.standings
    sentences = []
    if not devices.judged and standings.empty:
        sentences.append("Devices were not checked: none could be compared with another.")
    elif devices.judged and not devices.culprits:
        sentences.append(f"No slow device was found among {count(devices.judged, 'device')}.")
    if len(standings) and not devices.culprits and not standings["consistent"].any():
        lowest = standings["share"].min()
        sentences.append(
            f"In the kernels, none of {standings['device'].nunique()} devices is slower than "
            f"its peers; the lowest has {words.percent(lowest)} of their rate."
            if lowest >= 1 - 2 * CPU_MARGIN
            else f"In the kernels, one device has {words.percent(lowest)} of its peers' rate, but "
            "in too few or too noisy comparisons to be named; run them again."
        )
    if links.judged:
        if not links.culprits:
            sentences.append(f"No slow link was found among {count(links.judged, 'rank')}.")
    elif not survey.cases or any(case.row["kind"] not in (KERNELS, TUNE) for case in survey.cases):
        sentences.append("Links were not checked: too few were measured to single one out.")
    evidence = {"slow-device": devices.judged, "slow-link": links.judged}
    if not sentences and not all(evidence.values()):  # `--fail-on` reads the evidence
        sentences.append("The kernels do not check the links between devices.")
    return [Finding("checked", " ".join(sentences), evidence=evidence)] if sentences else []
