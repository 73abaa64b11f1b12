"""What the findings need of a study's files, read once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gemmscale import columns, reader
from gemmscale.columns import Record
from gemmscale.scaling import MEASURED
from gemmscale.stats import Samples, spread
from gemmscale.study import Study

Indices = NDArray[np.intp]

_PER_RANK = (*columns.PER_RANK, "ecc_errors", "port_errors")
_PER_ITERATION = ("compute_s", "pack_s")


class Device(NamedTuple):
    """A GPU, or a rank's place among a host's CPUs: the same in every file, unlike its rank."""

    system: str
    host: str
    name: str


@dataclass(frozen=True)
class Launch:
    """Where one file's ranks ran. Each array has an entry per rank."""

    devices: Indices  # into `Survey.devices`
    hosts: NDArray[Any]
    models: NDArray[Any]
    pci: NDArray[Any]
    cpus: NDArray[Any]
    probe: tuple[Samples, Samples, Samples] | None  # peer, latency, bandwidth


@dataclass(frozen=True)
class Case:
    """A summary line, and what each of its ranks measured."""

    index: int
    row: Record
    launch: Launch | None
    ranks: dict[str, Samples]  # times by iteration are reduced to their medians
    jitter: float  # the typical rank's relative scatter of `compute_s` over iterations

    @property
    def ok(self) -> bool:
        """Whether it ran, and nothing was found wrong with it."""
        return self.row["status"] == "ok" and self.row["verified"] is not False

    @property
    def sound(self) -> bool:
        """Whether its times say something about the hardware."""
        return self.ok and is_measure(self.row)


@dataclass(frozen=True)
class Survey:
    """A study's cases and devices."""

    study: Study
    cases: list[Case]
    devices: list[Device]

    def hosts(self, devices: Iterable[int]) -> list[str]:
        """The hosts of these devices, each once."""
        return sorted({self.devices[device].host for device in devices})


def is_measure(row: Record) -> bool:
    """Whether every rank had a GPU and a core of its own."""
    return row["mode"] == MEASURED and not row["oversubscribed"]


def read_survey(study: Study) -> Survey:
    """Read the files' machines, and reduce each case to a few numbers per rank."""
    results, rows = study.results, columns.to_records(study.summary)
    systems = {row["file"]: row["system"] or "" for row in rows}
    numbers: dict[Device, int] = {}
    launches = {
        file: _launch(machine.ranks, systems[file], numbers)
        for file, machine in reader.read_machines(results).items()
        if file in systems and "host" in machine.ranks
    }
    digests = reader.read_datasets(results, results.rows, _PER_RANK + _PER_ITERATION, _digest)
    cases = []
    for index, row in zip(study.summary.index, rows, strict=True):
        launch = launches.get(row["file"])
        values, jitter = digests.get(index, ({}, 0.0))
        shape = launch.hosts.shape if launch else None
        fitting = {name: array for name, array in values.items() if array.shape == shape}
        cases.append(Case(index, row, launch, fitting, jitter))
    return Survey(study, cases, list(numbers))


def ranks_of(devices: Iterable[int], cases: Iterable[Case]) -> tuple[str, list[int]]:
    """The file, of those of `cases`, that holds most of these devices, and their ranks in it."""
    wanted = np.fromiter(devices, dtype=np.intp)
    launches = {case.row["file"]: case.launch.devices for case in cases if case.launch}
    found = {file: np.flatnonzero(np.isin(held, wanted)) for file, held in launches.items()}
    file = max(found, key=lambda name: (len(found[name]), len(launches[name])))
    return file, found[file].tolist()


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


def _digest(datasets: reader.Datasets) -> tuple[dict[str, Samples], float]:
    values = {name: datasets[name] for name in _PER_RANK if name in datasets}
    jitter = 0.0
    for name in _PER_ITERATION:
        times = datasets.get(name)
        if times is None or times.ndim != 2 or not times.size:
            continue
        values[name] = np.median(times, axis=1)
        some = times[:: len(times) // 64 + 1]
        if name == "compute_s" and np.all(some > 0):
            jitter = float(np.median([spread(np.log(rank)) for rank in some]))
    return values, jitter
