"""What the hardware itself counted during a run: errors, lost links, and throttling."""

from collections.abc import Hashable, Iterator

import numpy as np

from gemmscale.findings import words
from gemmscale.findings.finding import Finding, Severity
from gemmscale.findings.inputs import Case, Survey, ranks_of
from gemmscale.findings.verdict import Verdict
from gemmscale.io import reader
from gemmscale.model.labels import count
from gemmscale.model.stats import Indices
from gemmscale.model.throttling import POWER_CAP, SLOWDOWNS

_ROSE = "{} rose on {{hosts}} during {{cases}}, by up to {{most}} in one."
# For each kind of finding: its dataset, its severity, and what a value above 0 says.
_ERRORS: dict[str, tuple[str, Severity, str]] = {
    "ecc-errors": ("ecc_errors", "fault", _ROSE.format("The GPUs' ECC errors")),
    "remapped-rows": ("remapped_rows", "fault", _ROSE.format("The GPUs' remapped memory rows")),
    "remap-pending": (
        "remap_state",
        "fault",
        "A row remapping is pending or has failed on {hosts}: reset the GPU, or else replace it.",
    ),
    "port-errors": ("port_errors", "warning", _ROSE.format("The network ports' errors")),
    "nvlink-errors": ("nvlink_errors", "warning", _ROSE.format("The GPUs' NVLink errors")),
    "nvlink-down": (
        "nvlinks_down",
        "warning",
        "NVLinks were down on {hosts} in {cases}: up to {most} of a GPU's.",
    ),
    "pcie-replays": ("pcie_replays", "warning", _ROSE.format("The GPUs' PCIe replays")),
    "pcie-width": (
        "pcie_lanes_down",
        "warning",
        "PCIe links were narrowed on {hosts} in {cases}, by up to {most} of their lanes.",
    ),
}
KINDS = {kind: said[0] for kind, said in _ERRORS.items()} | {"throttling": "throttle_reasons"}
_NAMED = 4  # the devices that a finding's text lists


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
        name, severity, sentence = _ERRORS[kind]
        most = int(max(np.nanmax(case.ranks[name]) for case in cases))
        text = sentence.format(hosts=words.hosts(hosts), cases=count(len(cases), "case"), most=most)
        parts = _ports(survey, cases) if kind == "port-errors" else _gpus(survey, cases, name)
        if parts:
            more = f", and {len(parts) - _NAMED} more" * (len(parts) > _NAMED)
            text += f" See {', '.join(parts[:_NAMED])}{more}."
        finding = Finding(
            kind, text, ranks, hosts, severity, evidence | {"most": most, "devices": parts}
        )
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


def _gpus(survey: Survey, cases: list[Case], name: str) -> list[str]:
    found = set()
    for case in cases:
        assert case.launch
        for rank in np.flatnonzero(_counts(case, name)):
            device = survey.devices[case.launch.devices[rank]]
            found.add((device.host, case.launch.pci[rank] or device.name))
    return [f"GPU {gpu} of {host}" for host, gpu in sorted(found)]


def _ports(survey: Survey, cases: list[Case]) -> list[str]:
    """Files of older releases do not name the ports."""
    rows = survey.study.summary.loc[[case.index for case in cases]]
    stored = reader.read_texts(survey.study.results, rows, "error_ports")
    found = {
        (host, port)
        for case in cases
        if case.launch
        for host, ports in zip(case.launch.hosts, stored.get(case.index, ()), strict=False)
        for port in (ports.split(",") if ports else ())
    }
    return [f"port {port} of {host}" for host, port in sorted(found)]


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
