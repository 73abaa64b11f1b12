"""Rates between pairs of ranks, from the short probe and from `links matrix`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gemmscale.findings.inputs import Case, Survey
from gemmscale.findings.routes import Routes, is_mixed, read_routes
from gemmscale.io import fields, reader
from gemmscale.io.columns import Samples
from gemmscale.model.launches import Launch
from gemmscale.model.stats import Indices, Mask

SMALLEST_MESSAGE = 256 * 1024  # a smaller one times the latency
NEAR, FAR = 16, 96  # the partners of each rank that are taken from a large matrix

_NETWORK = ("system", "device", "transport", "interconnect")

_Measured = tuple[Indices, Indices, Samples]  # senders, receivers, rates


@dataclass(frozen=True)
class Pairs:
    """One measurement of links that should be alike. Each array has an entry per direction."""

    network: tuple[object, ...]
    within: bool  # a node, or else between nodes
    cases: list[Case]
    senders: Indices  # devices; between nodes, the one whose NIC the data left through
    receivers: Indices
    rates: Samples
    origins: Indices  # the devices that the data came from
    nics: dict[int, str]  # by device, where known

    @property
    def nvlink(self) -> bool:
        """Whether these pairs are on different nodes of one NVLink domain."""
        return bool(self.network[-1])


def read_pairs(survey: Survey) -> list[Pairs]:
    """Every sound measurement. Like files of one node each make one together."""
    sound = [case for case in survey.cases if case.sound and case.launch]
    found: list[tuple[Case, object, _Measured]] = []
    # The probe ran once, on the first case's transport.
    firsts = {case.row["file"]: case for case in reversed(survey.cases)}
    for file in dict.fromkeys(case.row["file"] for case in sound):
        launch = firsts[file].launch
        if launch and launch.probe:
            found.append((firsts[file], "probe", _from_probe(launch)[0]))
    results = survey.study.results
    for case in sound:
        row, launch = case.row, case.launch
        is_matrix = (row["operation"], row["group"]) == ("matrix", "world")
        if launch and is_matrix and (row["bytes"] or 0) >= SMALLEST_MESSAGE:
            rows = results.rows.loc[[case.index]]
            for data in reader.read_datasets(results, rows, ["matrix"], dict).values():
                if "matrix" in data and data["matrix"].shape == launch.hosts.shape * 2:
                    found.append((case, row["bytes"], _from_matrix(launch, data.pop("matrix"))))

    # The probe has no datasets of its own, and the file's other cases have the same ranks.
    crossing = {
        (case.row["file"], fields.library(case.row["transport"])): case
        for case in reversed(survey.cases)
        if case.launch and case.row["path_inter"]
    }
    sources = [
        crossing.get((case.row["file"], fields.library(case.row["transport"])), case)
        if how == "probe"
        else case
        for case, how, _ in found
    ]
    routes = read_routes(survey, sources)

    groups: dict[tuple[tuple[object, ...], object], list[Pairs]] = defaultdict(list)
    for (case, method, measured), source in zip(found, sources, strict=True):
        row = case.row
        alike = (method, row["device_name"]) if row["nodes"] == 1 else (method, case.index)
        for layout, pairs in _split(case, measured, routes[source.index]):
            groups[pairs.network, (pairs.within, alike, layout)].append(pairs)
    return [
        Pairs(
            parts[0].network,
            parts[0].within,
            [case for part in parts for case in part.cases],
            np.concatenate([part.senders for part in parts]),
            np.concatenate([part.receivers for part in parts]),
            np.concatenate([part.rates for part in parts]),
            np.concatenate([part.origins for part in parts]),
            {device: nic for part in parts for device, nic in part.nics.items()},
        )
        for parts in groups.values()
    ]


def _split(case: Case, measured: _Measured, routes: Routes) -> Iterator[tuple[str, Pairs]]:
    """A measurement's pairs by their kind of link, and within nodes by the node's layout."""
    assert case.launch
    (origins, receivers, rates), devices = measured, case.launch.devices
    row = case.row | {"transport": fields.library(case.row["transport"])}
    network = tuple(row[name] for name in _NETWORK)

    def part(chosen: Mask, *, within: bool, link: str = "") -> Pairs:
        source, target = origins[chosen], receivers[chosen]
        by_nic = not within and not link and bool((routes.nics != "").any())
        senders = routes.relays(source, target) if by_nic else source
        nics = dict(zip(devices.tolist(), routes.nics.tolist(), strict=True)) if by_nic else {}
        ends = devices[senders], devices[target]
        return Pairs((*network, link), within, [case], *ends, rates[chosen], devices[source], nics)

    inside = routes.hosts[origins] == routes.hosts[receivers]
    nvlink = routes.share_nvlink(origins, receivers)
    # A file of version 0.1.0 does not say which of its pairs NVLink joined.
    if not routes.mixed or (routes.domains != "").any():
        for link, chosen in ("", ~inside & ~nvlink), ("nvlink", ~inside & nvlink):
            if chosen.any():
                yield "", part(chosen, within=False, link=link)
    if case.row["device_name"] != "mixed":
        names, layouts = np.unique(_layouts(case), return_inverse=True)
        for at, name in enumerate(names):
            if (chosen := inside & (layouts[origins] == at)).any():
                yield name, part(chosen, within=True)


def typical_link(survey: Survey, case: Case) -> tuple[float, float] | None:
    """The probe's median latency and bandwidth, on the farthest kind of link that the case took."""
    launch = case.launch
    if not launch or not launch.probe:
        return None
    (senders, receivers, rates), latencies = _from_probe(launch)
    chosen = launch.hosts[senders] != launch.hosts[receivers]
    if is_mixed(case):
        routes = read_routes(survey, [case])[case.index]
        chosen &= ~routes.share_nvlink(senders, receivers)
        if not chosen.any() or (routes.domains == "").all():
            return None
    chosen = (chosen if chosen.any() else ~chosen) & np.isfinite(latencies)
    if not chosen.any():
        return None
    return float(np.median(latencies[chosen])), float(np.median(rates[chosen]))


def _layouts(case: Case) -> list[str]:
    """By rank, the places that the launch uses on its node. Other places have other links."""
    assert case.launch
    places = case.launch.cpus if case.row["device"] == "host" else case.launch.pci
    used: dict[str, list[str]] = defaultdict(list)
    for host, place in zip(case.launch.hosts, places, strict=True):
        used[host].append(place)
    layouts = {host: ";".join(sorted(own)) for host, own in used.items()}
    return [layouts[host] for host in case.launch.hosts]


def _from_probe(launch: Launch) -> tuple[_Measured, Samples]:
    assert launch.probe
    peers, latencies, rates = launch.probe
    known = (peers >= 0) & (peers < len(peers)) & np.isfinite(rates) & (rates > 0)
    return (peers[known].astype(np.intp), np.nonzero(known)[0], rates[known]), latencies[known]


def _from_matrix(launch: Launch, matrix: Samples) -> _Measured:
    count = len(matrix)
    steps = np.arange(1, count)
    if count > 2 * NEAR + FAR:
        far = np.linspace(NEAR + 1, count - NEAR - 1, FAR).astype(np.intp)
        steps = np.concatenate([steps[:NEAR], far, steps[-NEAR:]])
    by_host = np.argsort(launch.hosts, kind="stable")
    receivers = np.repeat(by_host, len(steps))
    senders = by_host[(np.arange(count)[:, None] + steps) % count].ravel()
    rates = matrix[receivers, senders]
    known = np.isfinite(rates) & (rates > 0)
    return senders[known], receivers[known], rates[known]
