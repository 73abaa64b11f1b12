"""Where each file's ranks ran, with one number for a device in all files."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gemmscale.io import reader
from gemmscale.io.columns import Samples
from gemmscale.model.stats import Indices


class Device(NamedTuple):
    """A GPU, or a rank's place among a host's CPUs: the same in every file, unlike its rank."""

    system: str
    host: str
    name: str


@dataclass(frozen=True)
class Launch:
    """Where one file's ranks ran. Each array has an entry per rank."""

    devices: Indices  # into the list that `read_launches` gives
    hosts: NDArray[Any]
    models: NDArray[Any]
    pci: NDArray[Any]
    cpus: NDArray[Any]
    probe: tuple[Samples, Samples, Samples] | None  # peer, latency, bandwidth

    @property
    def crowds(self) -> Indices:
        """How many ranks each rank's node has."""
        _, node, ranks = np.unique(self.hosts, return_inverse=True, return_counts=True)
        return ranks[node]


def read_launches(
    machines: Mapping[str, reader.Machine], rows: pd.DataFrame
) -> tuple[dict[str, Launch], list[Device]]:
    """The launches behind `rows`, by file, and all their devices."""
    systems = dict(zip(rows["file"].tolist(), rows["system"].fillna("").tolist(), strict=True))
    numbers: dict[Device, int] = {}
    launches = {
        file: _launch(machine.ranks, systems[file], numbers)
        for file in systems
        if (machine := machines.get(file)) and "host" in machine.ranks
    }
    return launches, list(numbers)


def _launch(ranks: reader.Datasets, system: str, numbers: dict[Device, int]) -> Launch:
    count = len(ranks["host"])

    def text(name: str) -> NDArray[Any]:
        known = name in ranks and ranks[name].shape == (count,)
        return ranks[name].astype(str) if known else np.full(count, "")

    hosts, seen, devices = text("host"), Counter[tuple[str, str]](), []
    places = (text(name).tolist() for name in ("host", "gpu_uuid", "cpus"))
    for host, uuid, cpus in zip(*places, strict=True):
        seen[host, cpus] += 1
        name = uuid or f"process {seen[host, cpus]} on CPUs {cpus}"
        devices.append(numbers.setdefault(Device(system, host, name), len(numbers)))
    peer, latency, bandwidth = (
        ranks.get(f"probe_{name}", np.empty(0)) for name in ("peer", "latency_s", "bandwidth")
    )
    whole = peer.ndim == 2 and len(peer) == count and peer.shape == latency.shape == bandwidth.shape
    probe = (peer, latency, bandwidth) if whole else None
    numbered = np.array(devices, dtype=np.intp)
    return Launch(numbered, hosts, text("gpu_name"), text("pci"), text("cpus"), probe)
