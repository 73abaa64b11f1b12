"""The outcome of looking for culprits, and the ranks that merely wait for them."""

from dataclasses import dataclass

import numpy as np

from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.survey import Case, Survey
from gemmscale.labels import count

NOTABLE_WAIT = 0.10


@dataclass(frozen=True)
class Verdict:
    """Who is to blame, if anybody."""

    findings: list[Finding]
    culprits: list[int]  # devices
    cases: list[Case]  # those that the fault showed in
    judged: int  # how many devices had peers to be compared with


def waiting(survey: Survey, devices: Verdict, links: Verdict) -> list[Finding]:
    """Say that the others' lost time is not their fault, by the case in which they lose most."""
    culprits = devices.culprits + links.culprits
    files = {case.row["file"] for case in devices.cases + links.cases}
    waits = []
    for case in survey.cases:
        if case.row["file"] not in files or not case.sound or "compute_s" not in case.ranks:
            continue
        assert case.launch
        innocent = ~np.isin(case.launch.devices, culprits)
        if innocent.any() and not innocent.all() and case.row["time_s"]:
            busy = case.ranks["compute_s"] + case.ranks.get("pack_s", 0)
            # An iteration lasts until its slowest rank ends, so a rank that ends early waits too.
            idle = 1 - float(np.median(busy[innocent])) / case.row["time_s"]
            if idle >= NOTABLE_WAIT:
                waits.append((idle, int(innocent.sum()), case))
    if not waits:
        return []
    idle, others, case = max(waits, key=lambda wait: wait[0])
    assert case.launch
    causes = [
        name
        for name, verdict in (("device", devices), ("link", links))
        if np.isin(case.launch.devices, verdict.culprits).any()
    ]
    text = (
        f"Ranks that run beside a slow {' and a slow '.join(causes)} merely wait, and nothing "
        f"points to a fault in them. In {words.case(case.row)}, {count(others, 'such rank')} "
        f"waited for {words.percent(idle)} of an iteration."
    )
    evidence = {"waiting_ranks": others, "share": idle, "cases": words.origins([case.row])}
    return [Finding("waiting", text, severity="warning", evidence=evidence)]


def checked(devices: Verdict, links: Verdict) -> list[Finding]:
    """Say what was searched in vain, and what could not be searched."""
    sentences = []
    if not devices.judged:
        sentences.append("No device could be compared with a peer.")
    elif not devices.culprits:
        sentences.append(f"None of the {devices.judged} devices compared is consistently slow.")
    if not links.judged:
        sentences.append("Too few pairs of ranks were soundly probed to single out a slow link.")
    elif not links.culprits:
        sentences.append(f"No slow link was traced to any of the {links.judged} ranks compared.")
    evidence = {"slow-device": devices.judged, "slow-link": links.judged}
    return [Finding("checked", " ".join(sentences), evidence=evidence)] if sentences else []
