"""The NICs and NVLink domains of a launch's ranks, and so the way between any two of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gemmscale.findings.inputs import Case, Survey
from gemmscale.io import reader
from gemmscale.model.stats import Indices, Mask

_TEXTS = ("nic", "nvlink_domain", "interfaces")


@dataclass(frozen=True)
class Routes:
    """Each array has an entry per rank. A text is empty where the file does not say."""

    hosts: NDArray[Any]
    nics: NDArray[Any]  # a rail is the NICs of one name
    domains: NDArray[Any]
    interfaces: NDArray[Any]
    mixed: bool  # NVLink joined some nodes, and a network others

    def share_nvlink(self, senders: Indices, receivers: Indices) -> Mask:
        """Which of these pairs are in one NVLink domain."""
        _, domain = np.unique(self.domains, return_inverse=True)
        shared: Mask = (domain[senders] == domain[receivers]) & (self.domains != "")[senders]
        return shared

    def relays(self, senders: Indices, receivers: Indices) -> Indices:
        """For pairs on different nodes, the rank whose NIC the data left through.

        Where it can, NCCL hands the data to the GPU that has the NIC on the receiver's rail. The
        sender's interfaces then include that NIC.
        """
        nics, hosts = self.nics.tolist(), self.hosts.tolist()
        # Ranks that share a NIC are matched in their order.
        taken, rails, rail_of = Counter[tuple[str, str]](), dict[tuple[str, int], int](), []
        on_host: dict[str, list[int]] = {}
        for rank, (host, nic) in enumerate(zip(hosts, nics, strict=True)):
            taken[host, nic] += 1
            rail_of.append(rails.setdefault((nic, taken[host, nic]), len(rails)))
            on_host.setdefault(host, []).append(rank)
        relay = np.repeat(np.arange(len(nics))[:, None], len(rails), axis=1)
        for rank, used in enumerate(self.interfaces.tolist()):
            for other in on_host[hosts[rank]]:
                names = set(nics[other].split(","))
                if nics[other] not in ("", nics[rank]) and names <= set(used.split(",")):
                    relay[rank, rail_of[other]] = other
        found: Indices = relay[senders, np.array(rail_of)[receivers]]
        return found


def is_mixed(case: Case) -> bool:
    """Whether NVLink joined some of its nodes, and a network others."""
    paths = case.row["path_inter"] or ""
    return "p2p/mnnvl" in paths and "net/" in paths


def read_routes(survey: Survey, cases: Iterable[Case]) -> dict[int, Routes]:
    """By the index of each of these cases, which have launches."""
    cases, results = list(cases), survey.study.results
    rows = results.rows.loc[list({case.index for case in cases if case.row["path_inter"]})]
    stored = reader.read_datasets(results, rows.sort_index(), _TEXTS, dict)
    routes = {}
    for case in cases:
        assert case.launch
        hosts, texts = case.launch.hosts, stored.get(case.index, {})
        nics, domains, interfaces = (
            texts[name].astype(str)
            if name in texts and texts[name].shape == hosts.shape
            else np.full(hosts.shape, "")
            for name in _TEXTS
        )
        routes[case.index] = Routes(hosts, nics, domains, interfaces, is_mixed(case))
    return routes
