"""What the hardware itself counted while it was timed: errors, and throttling."""

from collections.abc import Hashable, Iterator

import numpy as np

from gemmscale.findings import words
from gemmscale.findings.finding import Finding, Severity
from gemmscale.findings.inputs import Case, Survey, ranks_of
from gemmscale.findings.verdict import Verdict
from gemmscale.model.labels import count
from gemmscale.model.stats import Indices
from gemmscale.model.throttling import POWER_CAP, SLOWDOWNS

# The dataset behind each kind of finding.
KINDS = {"ecc-errors": "ecc_errors", "port-errors": "port_errors", "throttling": "throttle_reasons"}

_ERRORS: dict[str, tuple[str, Severity]] = {
    "ecc-errors": ("The GPUs' ECC errors", "fault"),
    "port-errors": ("The network ports' errors", "warning"),
}


def topics(kind: str, case: Case) -> list[Hashable]:
    """What a case that has the reading can show. Only a like load can show that it is gone."""
    values = case.ranks.get(KINDS[kind])
    if values is None or not np.isfinite(values).any():
        return []
    return [(case.row["kind"], case.row["name"], case.row["interconnect"])]


def read_on(kind: str, cases: list[Case]) -> set[int]:
    """The devices for which any of the cases has the reading."""
    found: set[int] = set()
    for case in cases:
        if case.launch and KINDS[kind] in case.ranks:
            found.update(case.launch.devices[np.isfinite(case.ranks[KINDS[kind]])].tolist())
    return found


def judge(kind: str, survey: Survey) -> Verdict:
    """Name the devices that counted errors, or were slowed down."""
    cases, devices = _showing(survey, KINDS[kind], sum(SLOWDOWNS) if kind == "throttling" else -1)
    judged = len(read_on(kind, survey.cases))
    if not cases:
        return Verdict([], [], [], judged)
    hosts, (file, ranks) = survey.hosts(devices), ranks_of(devices, cases)
    evidence = {"ranks_in": file, "cases": words.origins([case.row for case in cases])}
    if kind in _ERRORS:
        subject, severity = _ERRORS[kind]
        most = int(max(np.nanmax(case.ranks[KINDS[kind]]) for case in cases))
        text = (
            f"{subject} rose on {words.hosts(hosts)} during {count(len(cases), 'case')}, "
            f"by up to {most} in one."
        )
        finding = Finding(kind, text, ranks, hosts, severity, evidence | {"most": most})
    else:
        every = np.concatenate([_counts(case, KINDS[kind]) for case in cases])
        why = ", ".join(name for bit, name in SLOWDOWNS.items() if np.any(every & bit))
        lowest, extent = _extent(cases, sum(SLOWDOWNS))
        text = f"{count(len(devices), 'GPU')} on {words.hosts(hosts)} throttled ({why}) {extent}"
        finding = Finding(
            kind, text, ranks, hosts, "warning", evidence | {"lowest_clock_hz": lowest}
        )
    return Verdict([finding], sorted(devices), cases, judged)


def power_cap(survey: Survey) -> Iterator[Finding]:
    """The power cap blames nobody, so it is told of all runs together."""
    cases, devices = _showing(survey, KINDS["throttling"], POWER_CAP)
    if cases:
        lowest, extent = _extent(cases, POWER_CAP)
        gpus = count(len(devices), "GPU")
        text = f"The power cap throttled {gpus} {extent} That is usual for large GEMMs."
        evidence = {"lowest_clock_hz": lowest, "cases": words.origins([c.row for c in cases])}
        yield Finding("power-cap", text, evidence=evidence)


def is_capped(case: Case) -> bool:
    """Whether a GPU of this case ran at its power limit."""
    name = KINDS["throttling"]
    return name in case.ranks and bool(np.any(_counts(case, name) & POWER_CAP))


def _counts(case: Case, name: str) -> Indices:
    return np.nan_to_num(case.ranks[name]).clip(0, 2**62).astype(np.intp)


def _showing(survey: Survey, name: str, bits: int) -> tuple[list[Case], set[int]]:
    cases, devices = [], set()
    for case in survey.cases:
        if (
            case.launch
            and name in case.ranks
            and (struck := (_counts(case, name) & bits) > 0).any()
        ):
            cases.append(case)
            devices.update(case.launch.devices[struck].tolist())
    return cases, devices


def _extent(cases: list[Case], bits: int) -> tuple[float | None, str]:
    clocks: list[float] = []
    for case in cases:
        if "clock_hz" in case.ranks:
            own = case.ranks["clock_hz"][(_counts(case, KINDS["throttling"]) & bits) > 0]
            clocks += own[own > 0].tolist()
    lowest = min(clocks, default=None)
    end = f", with a mean clock as low as {lowest / 1e6:.0f} MHz." if lowest else "."
    return lowest, f"in {count(len(cases), 'case')}{end}"
