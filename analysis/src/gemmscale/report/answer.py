"""The page's first screen, in words for someone who has never heard of a rank."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gemmscale.figures import Picture, Section
from gemmscale.findings import Finding, gains, published, words, workloads
from gemmscale.findings.acceptance import Check
from gemmscale.findings.finding import WORKLOAD
from gemmscale.findings.inputs import is_measure
from gemmscale.findings.requirements import Requirement
from gemmscale.io.columns import Record, to_records
from gemmscale.io.kinds import TOTAL
from gemmscale.model import labels, names, scaling, totals, units
from gemmscale.model.hostlist import host_list
from gemmscale.model.study import Study

_COLUMNS = {
    "efficiency": "Scaling efficiency",
    "speedup": "Speed-up",
    "tflops": "Computing rate",
    "tflops_per_rank": "Computing rate per device",
    "local_tflops": "Each device's own rate",
    "bus_bandwidth": "Bus bandwidth",
    "bandwidth": "Bandwidth",
    "latency_s": "Latency",
    "time_s": "Time",
    "temperature_c": "Temperature",
    "power_w": "Power",
}
_KINDS = {
    "wrong-result": "wrong results",
    "slow-device": "slow devices",
    "slow-link": "slow links",
    "below-published": "rates far below published figures",
    "unexpected-path": "data on an unexpected path",
    "ecc-errors": "memory errors",
    "remapped-rows": "worn GPU memory",
    "remap-pending": "GPU memory that awaits repair",
    "nvlink-down": "NVLinks that are down",
    "nvlink-errors": "NVLink errors",
    "pcie-width": "narrowed PCIe links",
    "pcie-replays": "PCIe retransmissions",
    "port-errors": "network port errors",
    "not-run": "tests that did not run",
    "no-total": "workloads without a total",
    "incomplete": "missing results",
    "same-interfaces": "interconnects on the same hardware",
    "unfair-baseline": "unfair baselines",
    "unverified": "unverified results",
    "low-efficiency": "efficiency under 80%",
    "no-measure": "runs that shared a GPU or core",
    "noise": "noisy timings",
    "requirement": "missed a requirement",
}
_RELATIONS = {
    ">=": "at least",
    "<=": "at most",
    "==": "exactly",
    "!=": "not",
    ">": "over",
    "<": "under",
}
_UNSAID = ("requirement", "unchecked", "waiting")  # the checks, or the fault itself, say these
_OF_FAULT = {"slow-link": ("link-matrix-bandwidth", "link-matrix"), "slow-device": ("fleet",)}
_OF_SCALING = ("strong-scaling-efficiency", "weak-scaling-efficiency")
_MAX_LINES, _MAX_TOTALS = 3, 2
_MAX_CHARACTERS = 120


class Line(NamedTuple):
    """Required against measured."""

    state: str  # `fail`, `unchecked` or `pass`
    subject: str
    scope: str
    required: str
    measured: str
    remark: str
    whose: str


class Number(NamedTuple):
    """A headline, and what it is of."""

    name: str
    value: str
    notes: list[str]
    alarming: bool = False


class Answer(NamedTuple):
    """All that the first screen shows."""

    verdict: str  # empty if nothing was required
    summary: str
    concerns: str
    lines: list[Line]
    numbers: list[Number]
    sentences: list[str]  # on workloads and comparisons
    picture: Picture | None

    @property
    def says_rank(self) -> bool:
        """Whether the figure or a borrowed sentence has the word, which then needs explaining."""
        drawn = self.picture.contents["svg"].decode(errors="replace") if self.picture else ""
        texts = (drawn, *self.sentences, *(line.remark for line in self.lines))
        return any(re.search(r"\b[Rr]anks?\b", text) for text in texts)


def answer(
    study: Study, findings: Sequence[Finding], checks: Sequence[Check], sections: Sequence[Section]
) -> Answer:
    """Put the outcome into words."""
    failed = sum(not one.passed for one in checks)
    unchecked = sum(_state(one) == "unchecked" for one in checks)
    total = labels.count(len(checks), "check")
    if not checks:
        verdict, summary = "", "Nothing was required, so there is no verdict."
    elif failed:
        verdict, summary = "FAIL", f"{failed} of {total} failed."
    else:
        verdict, summary = "PASS", f"{len(checks) - unchecked} of {total} passed."
    summary += f" {unchecked} could not be made in full." * bool(unchecked)
    said = {*_UNSAID, *(one.subject for one in checks if isinstance(one.subject, str))}
    others = [one.kind for one in findings if one.severity != "info" and one.kind not in said]
    return Answer(
        verdict,
        summary,
        ", ".join(map(_kind, dict.fromkeys(others))),
        _lines(checks),
        [*_workload(study), *_scale(study), *_normal(study), *_drain(study, findings)],
        _sentences(findings),
        _picture(findings, checks, sections),
    )


def _sentences(findings: Sequence[Finding]) -> list[str]:
    """Those on workloads, of which only the last says what a total leaves out; then comparisons."""
    sums = [one.text for one in findings if one.kind == WORKLOAD][:_MAX_TOTALS]
    sums[:-1] = [text.removesuffix(totals.LEAVES_OUT).strip() for text in sums[:-1]]
    return sums + [one.text for one in findings if one.kind in gains.KINDS][:_MAX_LINES]


def _kind(kind: str) -> str:
    return _KINDS.get(kind, kind.replace("-", " "))


def _state(check: Check) -> str:
    if not check.passed:
        return "fail"
    return "unchecked" if any(one.kind == "unchecked" for one in check.findings) else "pass"


def _lines(checks: Sequence[Check]) -> list[Line]:
    """The failures first. The kinds of finding that there is none of share a line."""
    lines, absent = [], defaultdict(list)
    for check in checks:
        if isinstance(check.subject, Requirement):
            lines.append(_required(check, check.subject))
        elif (state := _state(check)) == "pass":
            absent[check.whose].append(_kind(check.subject))
        else:
            found = "found" if check.measured else "unknown"
            why = "" if check.measured else check.findings[0].text.partition(": ")[2]
            name = _capital(_kind(check.subject))
            remark = _on(check) or _capital(why)
            lines.append(Line(state, name, "", "none", found, remark, check.whose))
    for whose, kinds in absent.items():
        lines.append(Line("pass", _capital(", ".join(kinds)), "", "none", "none", "", whose))
    return sorted(lines, key=lambda line: ("fail", "unchecked", "pass").index(line.state))


def _required(check: Check, asked: Requirement) -> Line:
    value, state = check.measured, _state(check)
    of_totals = any("of_totals" in one.evidence for one in check.findings)
    is_plain = state == "pass" or (value is not None and not asked.holds(value))
    why = "" if is_plain else check.findings[0].text.removeprefix(f"The requirement {asked.text}")
    return Line(
        state,
        _COLUMNS.get(asked.column, asked.column) + ", whole workload" * of_totals,
        asked.where.text if asked.where else "",
        f"{_RELATIONS[asked.comparison]} {asked.shown(asked.limit)}",
        "nothing" if value is None else asked.shown(value),
        _on(check) if is_plain else f"This{why}",
        check.whose,
    )


def _on(check: Check) -> str:
    return f"Traced to {words.hosts(check.hosts)}." if check.hosts else ""


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _workload(study: Study) -> Iterator[Number]:
    """The leading total. Where no case was measured, its rate and efficiency too."""
    if not study.totals.series:
        return
    last = study.totals.series[0][-1]
    unmeasured = last["mode"] in scaling.UNMEASURED
    how = f", {labels.mode(last['mode'])}" * unmeasured
    notes = [f"All its products once, on {_job(last)}{workloads.growth(last)}."]
    if (number := len(study.totals.series)) > 1:
        notes.append(f"Of {number} set-ups, it is the first below.")
    notes += [] if unmeasured else _cautions([last], False)
    yield Number(f"Time of {totals.workload_name(last)}{how}", words.seconds(last["time_s"]), notes)
    if study.current.points["mode"].isin(scaling.UNMEASURED).all():
        yield Number(f"Total rate{how}", units.show("tflops", last["tflops"]), ["Of that job."])
        if last["ranks"] > (last["baseline_ranks"] or last["ranks"]):
            note = f"Speed of each of {_devices(last)}, against a job of {last['baseline_ranks']}."
            yield Number(f"Efficiency{how}", units.show("efficiency", last["efficiency"]), [note])


def _scale(study: Study) -> Iterator[Number]:
    """Rate and efficiency of the largest jobs. Those on shared hardware count only if all are.

    A workload's total stands in for its terms.
    """
    sums, every = study.totals.shown, []
    points = study.current.points
    terms = points.loc[study.current.point_of[study.totals.cases(sums)], "family"]
    for some in (sums, points[~points["family"].isin(terms)]):
        every += to_records(scaling.fastest(some[~some["mode"].isin(scaling.UNMEASURED)]))
    every = [one for one in every if is_measure(one)] or every
    if not every:
        return
    most = max(one["ranks"] for one in every)
    largest = {at: one | {"series": at} for at, one in enumerate(every) if one["ranks"] == most}
    best = max(largest.values(), key=lambda one: one["tflops"])
    phrases = {series: _phrases(one) for series, one in largest.items()}
    own = labels.contrast(phrases).own_phrases

    def setup(point: Record) -> str:
        said = phrases[point["series"]]
        topics = (
            ("name", labels.SCOPE, "type", "extents")
            if point["kind"] == TOTAL
            else ("type", "kind", "extents")
        )
        always = [names.shown(said.get(topic)) for topic in topics]
        return ", ".join(filter(None, dict.fromkeys([*always, *own[point["series"]]])))

    fastest = f", in the fastest of {len(largest)} set-ups" * (len(largest) > 1)
    notes = [f"On {_job(best)}{fastest}: {setup(best)}.", *_cautions([best], False)]
    yield Number("Total rate", units.show("tflops", best["tflops"]), notes)

    name = "Efficiency at the largest scale"
    scaled = [one for one in largest.values() if most > (one["baseline_ranks"] or most)]
    if not scaled:
        yield Number(name, "Not measured", ["There is no smaller job to compare with."])
        return
    scaled.sort(key=lambda one: one["efficiency"])
    ends = [scaled[0], scaled[-1]]
    value = " to ".join(dict.fromkeys(units.show("efficiency", one["efficiency"]) for one in ends))
    bases = " or ".join(map(str, sorted({one["baseline_ranks"] for one in scaled})))
    notes = [f"Speed of each of {_devices(best)}, against a job of {bases}."]
    if len(largest) > 1:
        lowest = f"The lowest of {len(scaled)} set-ups" if len(scaled) > 1 else "The set-up"
        notes.append(f"{lowest}: {setup(scaled[0])}.")
    yield Number(name, value, notes + _cautions(ends, True))


def _normal(study: Study) -> Iterator[Number]:
    """Whether the hardware does what others have seen it do."""
    judged = [one for one in study.ratings.telling if not one.unjudged]
    if not judged:
        return
    span, of = published.share_range(judged)
    low = sorted((one for one in judged if one.is_far_below), key=lambda one: one.margin)
    machines = " and ".join(dict.fromkeys(one.reference.machine for one in judged))
    rates = f"{labels.count(len(judged), 'rate')} of GPUs or links, beside those of {machines}."
    worst = f"The {low[0].subject} is far below" if low else "None is far below"
    more = f", and {len(low) - 1} more" * (len(low) > 1)
    notes = [rates, f"{worst}{more}.", *[published.LOWEST] * study.ratings.has_repeats]
    yield Number(f"Against {of}", span, notes, alarming=bool(low))


def _phrases(point: Record) -> dict[str, str | None]:
    """Those of its series, but with the size that ran in place of how the series grew to it."""
    size = {"extents": labels.extents(point["extents"] or ""), "weak_base": None, "grow": None}
    return labels.series_phrases(point) | size | {"scaling": f"{point['scaling']} scaling"}


def _devices(point: Record) -> str:
    if point["device"] == "cuda" and point["mode"] in (scaling.MEASURED, scaling.PREDICTED):
        return labels.count(point["ranks"], "GPU")
    noun = "process" if point["ranks"] == 1 else "processes"
    return f"{point['ranks']} {'CPU ' * (point['device'] == 'host')}{noun}"


def _job(point: Record) -> str:
    nodes = f" in {labels.count(point['nodes'], 'node')}" if point["nodes"] else ""
    return _devices(point) + nodes


def _cautions(points: list[Record], to_baseline: bool) -> list[str]:
    shared = any(
        not is_measure(one) or (to_baseline and one["baseline_oversubscribed"]) for one in points
    )
    said = ["They shared a GPU or core, so this is no measure of the machine."] * shared
    doubt = words.in_doubt((one["doubts"] for one in points), to_baseline).strip()
    return said + [doubt] * bool(doubt)


def _drain(study: Study, findings: Sequence[Finding]) -> Iterator[Number]:
    name = "Nodes to drain"
    blamed: dict[str, set[str]] = defaultdict(set)
    for finding in findings:
        if finding.severity == "fault" and finding.hosts:
            blamed[finding.kind].update(finding.hosts)
    if hosts := set[str]().union(*blamed.values()):
        if explained := {host for kind in blamed.keys() - {"requirement"} for host in blamed[kind]}:
            blamed["requirement"] -= explained
        notes = [
            f"{_capital(_kind(k))}: {words.hosts(some)}." for k, some in blamed.items() if some
        ]
        listed = host_list(hosts)
        if len(listed) > _MAX_CHARACTERS:  # the whole list must still be there to copy
            listed, notes = labels.count(len(hosts), "node"), [*notes, listed]
        yield Number(name, listed, ["Take out of service and inspect.", *notes], alarming=True)
    elif not study.without(*scaling.UNMEASURED).summary.empty:
        searched = next((one.evidence for one in findings if one.kind == "checked"), {})
        missed = [_kind(kind) for kind, number in searched.items() if not number]
        notes = [f"There was too little evidence to look for {' or '.join(missed)}."] * bool(missed)
        unknown = len(missed) == len(searched) > 0
        yield Number(name, "Not known" if unknown else "None", notes or ["No node stands out."])


def _picture(
    findings: Sequence[Finding], checks: Sequence[Check], sections: Sequence[Section]
) -> Picture | None:
    """That of a fault, of a workload, of a comparison if no verdict is asked for, or of scaling."""
    drawn = {one.stem: one for section in sections for one in section.pictures}
    wanted = [stem for one in findings for stem in _OF_FAULT.get(one.kind, ())]
    wanted.append("workload-terms")
    compared = ["comparison-single", "comparison"]
    wanted += [*_OF_SCALING, *compared] if checks else [*compared, *_OF_SCALING]
    return next((drawn[stem] for stem in (*wanted, *drawn) if stem in drawn), None)
