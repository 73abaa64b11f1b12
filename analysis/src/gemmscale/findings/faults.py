"""The nodes' faults, by their newest runs, and the rows that were measured through them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gemmscale.findings import counters, devices, fleet, links, verdict, words
from gemmscale.findings.finding import Finding
from gemmscale.findings.history import PAUSE, Blame, History, read_history
from gemmscale.findings.inputs import Case, Survey, resurveyed
from gemmscale.io import fields, kinds
from gemmscale.model import trust
from gemmscale.model.fleet import read_fleet
from gemmscale.model.scaling import PREDICTED
from gemmscale.model.study import Study

_NETWORK = ("system", "device", "interconnect")


def locate(study: Study, survey: Survey) -> tuple[Study, list[Finding]]:
    """`survey` is of `study`, less its predictions."""
    history = read_history(survey)
    by_gemm = history.judge(devices.judge, _gemm_topics)
    by_links = history.judge(links.judge, _link_topics)
    # A node's generations are each read once, and the fullest is the one that is drawn.
    fleets = []

    def judge_kernels(part: Survey) -> verdict.Verdict:
        rows = study.results.rows.loc[[case.index for case in part.cases]]
        fleets.append(read_fleet(replace(study.results, rows=rows), study.machines))
        return fleet.judge(fleets[-1], part)

    by_kernels = history.judge(judge_kernels, _kernel_topics)
    slow = frozenset(survey.devices[device] for device in by_gemm.verdict.culprits)
    drawn = replace(max(fleets, key=lambda one: len(one.devices)), slow_in_gemm=slow)
    slow_devices = fleet.joined(survey, by_gemm.verdict, by_kernels.verdict)
    # An error in one of several runs in a row is not undone by the next.
    counted = {
        kind: history.judge(partial(counters.judge, kind), partial(counters.topics, kind), PAUSE)
        for kind in counters.KINDS
    }
    found = [
        *(finding for one in counted.values() for finding in one.verdict.findings),
        *counters.power_cap(survey),
        *slow_devices.findings,
        *by_links.verdict.findings,
        *verdict.waiting(survey, by_gemm.verdict, by_links.verdict),
        *verdict.checked(survey, slow_devices, by_links.verdict, drawn),
    ]
    touched = _touched(history, by_gemm.blames + by_kernels.blames + by_links.blames)
    study = replace(study, newest_fleet=drawn)
    if touched:
        study = study.doubting(touched)
        history = replace(history, survey=resurveyed(survey, study.without(PREDICTED)))
    if outdated := history.outdated():
        return study.outdating(outdated), [*found, history.account_of(outdated)]
    return study, found


def _gemm_topics(case: Case) -> list[Hashable]:
    return [(case.row["device"], case.row["type"])] * (case.sound and "local_tflops" in case.ranks)


def _kernel_topics(case: Case) -> list[Hashable]:
    row = case.row
    is_evidence = case.sound and row["kind"] == kinds.KERNELS
    return [(row["device"], row["name"], row["variant"], row["type"])] * is_evidence


def _link_topics(case: Case) -> list[Hashable]:
    """A launch speaks for the links within its nodes, and between them if it has enough."""
    row, launch = case.row, case.launch
    if not launch or not (launch.probe or row["operation"] == "matrix"):
        return []
    network = (row["device"], fields.library(row["transport"]), row["interconnect"])
    return [(*network, nodes) for nodes in range(1, min(row["nodes"] or 1, 3) + 1)]


def _touched(history: History, blames: list[Blame]) -> trust.Doubts:
    """The rows whose time includes that of a slow device or link."""
    by_node = defaultdict(list)
    for blame in blames:
        by_node[blame.node].append(blame)
    found = {}
    for case in history.survey.cases if blames else ():
        file = case.row["file"]
        parts = defaultdict(set)
        for node in history.nodes[file].keys() & by_node.keys():
            for blame in by_node[node]:
                if case.ok and history.visit[file] in blame.visits:
                    for part in _used(case, blame, history.nodes[file][node]):
                        parts[part].add(node[1])
        if parts:
            said = (f"a slow {part} at {words.hosts(parts[part])}" for part in sorted(parts))
            found[case.index] = [trust.Doubt(trust.FAULT, f"measured through {' and '.join(said)}")]
    return found


def _used(case: Case, blame: Blame, ranks_there: int) -> Iterator[str]:
    row = case.row
    assert case.launch
    if blame.finding.kind == "slow-device":
        if row["kind"] != "links" and np.isin(case.launch.devices, list(blame.devices)).any():
            yield "device"
    elif blame.finding.kind == "slow-link" and row["kind"] != kinds.KERNELS:
        crossed = ranks_there if blame.finding.evidence["within_node"] else row["nodes"] or 1
        if crossed > 1 and all(row[name] == blame.cases[0].row[name] for name in _NETWORK):
            yield "link"
