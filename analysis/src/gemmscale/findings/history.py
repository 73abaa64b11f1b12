"""Faults are judged on each node's newest runs. This module alone decides which those are.

A *visit* is runs that belong together in time: a study with all its repeats, and whatever else ran
around it. Each visit's evidence on a node is judged apart from that of the node's other visits, and
a fault stands until a later visit has checked the node for it in the same way.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.inputs import Case, Survey, ranks_of
from gemmscale.findings.verdict import Verdict
from gemmscale.io.columns import to_records
from gemmscale.model import trust
from gemmscale.model.labels import count
from gemmscale.model.scaling import SERIES_KEY

PAUSE = timedelta(hours=1)  # without a run, after which a new visit begins
_UNDATED = datetime.fromtimestamp(0, timezone.utc)
_SAME_CASE = (*SERIES_KEY, "ranks", "nodes", "asked_grid", "oversubscribed")

Node = tuple[str, str]  # system and host
Topics = Callable[[Case], Iterable[Hashable]]  # what a case can show of its nodes


class Blame(NamedTuple):
    """A host's fault, and the visits during which it is taken to have had it."""

    finding: Finding
    node: Node
    devices: set[int]
    cases: list[Case]  # those that it showed in
    visits: range
    stands: bool


@dataclass(frozen=True)
class Judgement:
    """The verdict on the newest runs, and every blame, past ones too."""

    verdict: Verdict
    blames: list[Blame]


@dataclass(frozen=True)
class History:
    """When each file's run began, and its visit. Visits are numbered from the oldest."""

    survey: Survey
    started: dict[str, datetime]
    visit: dict[str, int]
    nodes: dict[str, Counter[Node]]  # how many ranks a file has on each

    def generations(self, cases: list[Case]) -> list[list[Case]]:
        """First the cases with no later visit to any of their nodes, then those before them..."""
        files: dict[int, set[str]] = defaultdict(set)
        for case in cases:
            files[self.visit[case.row["file"]]].add(case.row["file"])
        later: dict[Node, int] = {}
        depth: dict[str, int] = {}
        for visit in sorted(files, reverse=True):
            for file in files[visit]:
                depth[file] = max((later.get(node, 0) for node in self.nodes[file]), default=0)
            for file in files[visit]:
                for node in self.nodes[file]:
                    later[node] = max(later.get(node, 0), depth[file] + 1)
        found: list[list[Case]] = [[] for _ in range(max(depth.values(), default=0) + 1)]
        for case in cases:
            found[depth[case.row["file"]]].append(case)
        return found

    def judge(
        self, judge: Callable[[Survey], Verdict], topics: Topics, wait: timedelta = timedelta()
    ) -> Judgement:
        """`judge` each generation of the cases that have topics. A fault is not cleared by a run
        that began less than `wait` after it."""
        checks = _Checks(self, topics)
        findings, culprits, showing, blames, judged = [], set[int](), list[Case](), [], 0
        for cases in self.generations([case for case in self.survey.cases if topics(case)]):
            verdict = judge(replace(self.survey, cases=cases))
            judged = max(judged, verdict.judged)
            for finding in verdict.findings:
                own = list(self._blames(finding, verdict, checks, wait))
                standing = [blame for blame in own if blame.stands]
                if standing:
                    findings.append(self._narrowed(finding, standing))
                elif not own and not checks.cover(cases):
                    findings.append(finding)
                culprits.update(*(blame.devices for blame in standing))
                showing += {c.index: c for blame in standing for c in blame.cases}.values()
                blames += own
            if verdict.judged:
                checks.add(cases if verdict.compared is None else verdict.compared)
        findings += self._past(blames)
        return Judgement(Verdict(findings, sorted(culprits), showing, judged), blames)

    def outdated(self) -> set[int]:
        """The `ok` cases that ran again on all their nodes: after a pause, or after a fault came
        or went."""
        if not any(self.visit.values()):
            return set()

        def places(case: Case) -> list[Hashable]:
            same = tuple(case.row[name] for name in _SAME_CASE)
            return [(node, same) for node in self.nodes[case.row["file"]]]

        def began(case: Case) -> datetime:
            return self.started[case.row["file"]]

        def replaces(new: Case, old: Case) -> bool:
            has_changed = old.has(trust.FAULT) != new.has(trust.FAULT)
            is_later = self.visit[new.row["file"]] > self.visit[old.row["file"]]
            return is_later and (has_changed or began(new) - began(old) >= PAUSE)

        cases = sorted((case for case in self.survey.cases if case.ok), key=began)
        newest = {place: case for case in cases for place in places(case)}
        return {
            case.index
            for case in cases
            if (own := places(case)) and all(replaces(newest[one], case) for one in own)
        }

    def account_of(self, outdated: set[int]) -> Finding:
        """Tells the reader what the figures and tables leave out."""
        cases = [case for case in self.survey.cases if case.index in outdated]
        text = (
            f"Newer runs on the same nodes stand in for {count(len(cases), 'older case')}, from "
            f"{self.date(cases)} or before. To draw those, report on their files alone."
        )
        evidence = {"cases": words.origins([case.row for case in cases])}
        return Finding("outdated", text, evidence=evidence)

    def date(self, cases: Iterable[Case]) -> str:
        """When the last of these cases' runs began."""
        last = max(self.started[case.row["file"]] for case in cases)
        return "an unknown date" if last == _UNDATED else f"{last:%Y-%m-%d %H:%M} UTC"

    def _blames(
        self, finding: Finding, verdict: Verdict, checks: "_Checks", wait: timedelta
    ) -> Iterator[Blame]:
        if not finding.hosts:
            return
        hosts, networks = set(finding.hosts), finding.evidence.get("files")
        devices: dict[Node, set[int]] = defaultdict(set)
        for device in verdict.culprits:
            if self.survey.devices[device].host in hosts:
                devices[self.survey.devices[device][:2]].add(device)
        # The evidence lists only the first files; a full list tells one network's from another's.
        listed = set(networks) if networks and len(networks) < words.LISTED else None
        shown: dict[Node, list[Case]] = defaultdict(list)
        for case in verdict.cases:
            if listed is None or case.row["file"] in listed:
                for node in self.nodes[case.row["file"]].keys() & devices.keys():
                    shown[node].append(case)
        for node, cases in shown.items():
            first = min(self.visit[case.row["file"]] for case in cases)
            cleared = checks.cleared(node, cases, wait)
            visits = range(first, len(self.visit) if cleared is None else cleared)
            yield Blame(finding, node, devices[node], cases, visits, cleared is None)

    def _narrowed(self, finding: Finding, standing: list[Blame]) -> Finding:
        """The finding with its date, and without the hosts that were checked again."""
        cases = [case for blame in standing for case in blame.cases]
        hosts = sorted({blame.node[1] for blame in standing})
        text, evidence = finding.text, finding.evidence | {"measured": self.date(cases)}
        if any(self.visit.values()):
            text += f" That was measured on {self.date(cases)}."
        if again := set(finding.hosts) - set(hosts):
            text += f" Later runs speak for {words.hosts(again)}, which this no longer blames."
            devices = [device for blame in standing for device in blame.devices]
            evidence["ranks_in"], ranks = ranks_of(devices, cases)
            finding = replace(finding, hosts=hosts, ranks=ranks)
        return replace(finding, text=text, evidence=evidence)

    def _past(self, blames: list[Blame]) -> Iterator[Finding]:
        faulty = {blame.node for blame in blames if blame.stands}
        last = {blame.node: blame for blame in reversed(blames) if blame.node not in faulty}
        if last:
            hosts, kind = sorted({host for _, host in last}), blames[0].finding.kind
            lines = [f"{host}: {self.date(one.cases)}." for (_, host), one in sorted(last.items())]
            text = f"Earlier runs showed {kind} on {words.hosts(hosts)}, but the newest do not."
            evidence = {"kind": kind, "earlier_hosts": hosts}
            yield Finding("earlier-fault", text, evidence=evidence, details=words.details(lines))


class _Checks:
    """The runs of later generations that checked each node for each topic."""

    def __init__(self, history: History, topics: Topics) -> None:
        self._history, self._topics = history, topics
        self._files: dict[tuple[Node, Hashable], list[str]] = defaultdict(list)

    def add(self, cases: list[Case]) -> None:
        if any(self._history.visit.values()):
            for file, topic in self._pairs(cases):
                for node in self._history.nodes[file]:
                    self._files[node, topic].append(file)

    def cleared(self, node: Node, cases: list[Case], wait: timedelta) -> int | None:
        """The visit by which what these cases showed had been checked again, on as many ranks."""
        history, visits = self._history, []
        for file, topic in self._pairs(cases):
            again = [
                history.visit[later]
                for later in self._files.get((node, topic), ())
                if history.nodes[later][node] >= history.nodes[file][node]
                and history.started[later] - history.started[file] >= wait
            ]
            if not again:
                return None
            visits.append(min(again))
        return max(visits, default=None)

    def cover(self, cases: list[Case]) -> bool:
        return all(
            (node, topic) in self._files
            for file, topic in self._pairs(cases)
            for node in self._history.nodes[file]
        )

    def _pairs(self, cases: list[Case]) -> set[tuple[str, Hashable]]:
        return {(case.row["file"], topic) for case in cases for topic in self._topics(case)}


def read_history(survey: Survey) -> History:
    """Sort the runs into visits. One ends at a pause, or when a node is measured anew."""
    results = survey.study.results
    started = {one["file"]: _time(one["started"]) for one in to_records(results.files)}
    studies = set(results.studies)
    nodes: dict[str, Counter[Node]] = defaultdict(Counter)
    units: dict[object, set[str]] = defaultdict(set)
    measured: dict[str, set[Hashable]] = defaultdict(set)
    for case in survey.cases:
        row, file = case.row, case.row["file"]
        folder = results.sources[file].path.parent
        units[folder if folder in studies else file].add(file)
        if file not in nodes and case.launch:
            nodes[file] = Counter(survey.devices[device][:2] for device in case.launch.devices)
        # Files that were started by hand, one for each rank count, make a study between them.
        for size in (row["ranks"], None) if folder in studies else (row["ranks"],):
            measured[file].add((row["kind"], row["transport"], row["interconnect"], size))

    visit: dict[str, int] = {}
    number, last, seen = -1, _UNDATED - 2 * PAUSE, dict[Hashable, datetime]()
    for files in sorted(units.values(), key=lambda files: min(map(started.__getitem__, files))):
        began = min(started[file] for file in files)
        own = {(node, what) for file in files for node in nodes[file] for what in measured[file]}
        if began - last > PAUSE or any(seen.get(one, began) < began for one in own):
            number, seen = number + 1, {}
        seen |= dict.fromkeys(own, began)
        last = max(last, *(started[file] for file in files))
        visit |= dict.fromkeys(files, number)
    return History(survey, started, visit, nodes)


def _time(text: str | None) -> datetime:
    try:
        time = datetime.fromisoformat((text or "").replace("Z", "+00:00"))
    except ValueError:
        return _UNDATED
    return time.replace(tzinfo=time.tzinfo or timezone.utc)
