"""What the runs themselves reported: statuses, paths, error counters and throttling."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gemmscale.findings import words
from gemmscale.findings.finding import Finding, Severity
from gemmscale.findings.survey import Case, Survey, ranks_of
from gemmscale.kinds import KERNELS, ROOFLINE
from gemmscale.labels import count
from gemmscale.scaling import REPLAY, SHARED_GPU
from gemmscale.throttling import POWER_CAP, SLOWDOWNS


def find(survey: Survey) -> Iterator[Finding]:
    """Each kind at most once or twice, however many cases show it."""
    ran = [c for c in survey.cases if (c.row["kind"], c.row["name"]) != (KERNELS, ROOFLINE)]
    yield from _statuses(survey, ran)
    yield from _mixed_paths(survey.cases)
    yield from _counter(survey, "ecc_errors", "The GPUs' ECC errors", "fault")
    yield from _counter(survey, "port_errors", "The network ports' errors", "warning")
    yield from _throttling(survey)
    yield from _no_measure(ran)
    yield from _incomplete(survey)


def _statuses(survey: Survey, cases: list[Case]) -> Iterator[Finding]:
    def having(status: str) -> list[Case]:
        return [case for case in cases if case.row["status"] == status]

    def finding(kind: str, some: list[Case], what: str, severity: Severity) -> Finding:
        row = some[0].row
        note = f": {row['note'].rstrip('.')}" if row["note"] else ""
        which = "It is" if len(some) == 1 else "The first is"
        text = (
            f"{len(some)} of {count(len(cases), 'case')} {what}. {which} {words.case(row)}{note}."
        )
        # Among several nodes, a wrong block may come of what any of them sent.
        alone = [case for case in some if kind == "wrong-result" and case.row["nodes"] == 1]
        devices = {device for case in some if kind == "wrong-result" for device in _wrong(case)}
        hosts = sorted(
            {*survey.hosts(devices), *(str(case.launch.hosts[0]) for case in alone if case.launch)}
        )
        if hosts:
            text += f" Wrong with no other node involved: {words.hosts(hosts)}."
        evidence = {"count": len(some), "cases": words.origins([case.row for case in some])}
        ranks: list[int] = []
        if devices:
            evidence["ranks_in"], ranks = ranks_of(devices, some)
            evidence["devices"] = [
                survey.devices[device]._asdict() for device in sorted(devices)[: words.LISTED]
            ]
        return Finding(kind, text, ranks, hosts, severity, evidence)

    wrong = [c for c in cases if c.row["status"] == "wrong" or c.row["verified"] is False]
    if wrong:
        yield finding("wrong-result", wrong, "gave a wrong result", "fault")
    if strayed := having("wrong-path"):
        yield finding("unexpected-path", strayed, "took a path other than that asked for", "fault")
    if failed := having("failed"):
        yield finding("not-run", failed, "failed", "fault")
    if skipped := having("skipped"):
        yield finding("not-run", skipped, "had to be skipped", "warning")


def _wrong(case: Case) -> list[int]:
    """The devices whose own result of a kernel was wrong. No data moves between them."""
    errors, tolerance = case.ranks.get("error"), case.row["tolerance"]
    if case.row["kind"] != KERNELS or not case.launch or errors is None or tolerance is None:
        return []
    return list(case.launch.devices[~(errors <= tolerance)].tolist())


def _mixed_paths(cases: list[Case]) -> Iterator[Finding]:
    seen: dict[tuple[str, ...], dict[str, Case]] = defaultdict(dict)
    for case in cases:
        row = case.row
        if case.ok and row["path_inter"] not in (None, "unknown"):
            key = tuple(row[name] for name in ("system", "device", "transport", "interconnect"))
            seen[key].setdefault(row["path_inter"], case)
    if mixed := {key: paths for key, paths in seen.items() if len(paths) > 1}:
        lines = [
            f"Interconnect {interconnect} with {transport} on {system}: {', '.join(sorted(paths))}."
            for (system, _, transport, interconnect), paths in mixed.items()
        ]
        rows = [case.row for paths in mixed.values() for case in paths.values()]
        yield Finding(
            "unexpected-path",
            "Runs on the same interconnect did not all take the same path between nodes.",
            severity="warning",
            evidence={"cases": words.origins(rows)},
            details=words.details(lines),
        )


def _counter(survey: Survey, name: str, subject: str, severity: Severity) -> Iterator[Finding]:
    cases = [case for case in survey.cases if np.any(case.ranks.get(name, 0) > 0)]
    if not cases:
        return
    devices: set[int] = set()
    for case in cases:
        assert case.launch
        devices.update(case.launch.devices[case.ranks[name] > 0].tolist())
    hosts, (file, ranks) = survey.hosts(devices), ranks_of(devices, cases)
    most = int(max(np.nanmax(case.ranks[name]) for case in cases))
    text = (
        f"{subject} rose on {words.hosts(hosts)} during {count(len(cases), 'case')}, "
        f"by up to {most} in one."
    )
    evidence = {"ranks_in": file, "most": most, "cases": words.origins([c.row for c in cases])}
    yield Finding(name.replace("_", "-"), text, ranks, hosts, severity, evidence)


def _throttling(survey: Survey) -> Iterator[Finding]:
    for kind, bits in (("throttling", sum(SLOWDOWNS)), ("power-cap", POWER_CAP)):
        devices: set[int] = set()
        cases, clocks, seen = [], list[float](), 0
        for case in survey.cases:
            if case.launch is None or "throttle_reasons" not in case.ranks:
                continue
            reasons = np.nan_to_num(case.ranks["throttle_reasons"]).astype(np.int64) & bits
            if reasons.any():
                cases.append(case)
                seen |= int(np.bitwise_or.reduce(reasons))
                devices.update(case.launch.devices[reasons > 0].tolist())
                own = case.ranks.get("clock_hz", np.zeros(len(reasons)))[reasons > 0]
                clocks += [float(own[own > 0].min())] if np.any(own > 0) else []
        if not cases:
            continue
        lowest = min(clocks, default=None)
        extent = f"in {count(len(cases), 'case')}" + (
            f", with a mean clock as low as {lowest / 1e6:.0f} MHz." if lowest else "."
        )
        gpus = count(len(devices), "GPU")
        evidence = {"lowest_clock_hz": lowest, "cases": words.origins([c.row for c in cases])}
        if kind == "power-cap":
            text = f"The power cap throttled {gpus} {extent} That is usual for large GEMMs."
            yield Finding(kind, text, evidence=evidence)
        else:
            hosts, (file, ranks) = survey.hosts(devices), ranks_of(devices, cases)
            why = ", ".join(name for bit, name in SLOWDOWNS.items() if seen & bit)
            text = f"{gpus} on {words.hosts(hosts)} throttled ({why}) {extent}"
            yield Finding(kind, text, ranks, hosts, "warning", evidence | {"ranks_in": file})


def _no_measure(cases: list[Case]) -> Iterator[Finding]:
    rows = [case.row for case in cases if case.ok and not case.sound and case.row["mode"] != REPLAY]
    if not rows:
        return
    causes = dict.fromkeys(
        "ranks shared a GPU"
        if row["mode"] == SHARED_GPU
        else "ranks outnumbered the cores"
        if row["oversubscribed"]
        else f"the mode is {row['mode'] or 'unknown'}"
        for row in rows
    )
    text = (
        f"In {len(rows)} of {count(len(cases), 'case')} {' or '.join(causes)}. Such runs are no "
        "measure of scaling or of the speed of a device or link, and no finding on those uses them."
    )
    evidence = {"count": len(rows), "cases": words.origins(rows)}
    yield Finding("no-measure", text, severity="warning", evidence=evidence)


def _incomplete(survey: Survey) -> Iterator[Finding]:
    results = survey.study.results
    cut = results.files.loc[~results.files["complete"], "file"].tolist()
    parts = [
        *([f"{count(len(results.skipped), 'file')} could not be read"] if results.skipped else []),
        *([f"{count(len(cut), 'run')} did not reach the end"] if cut else []),
    ]
    if parts:
        text = f"Results may be missing: {' and '.join(parts)}."
        evidence = {"unread": list(results.skipped), "unfinished": cut}
        yield Finding("incomplete", text, severity="warning", evidence=evidence)
