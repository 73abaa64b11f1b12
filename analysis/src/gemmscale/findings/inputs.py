"""What the findings need of a study's files, read once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gemmscale.io import columns, kinds, reader
from gemmscale.io.columns import Record, Samples
from gemmscale.model import trust
from gemmscale.model.launches import Device, Launch, read_launches
from gemmscale.model.scaling import MEASURED
from gemmscale.model.stats import spread
from gemmscale.model.study import Study

_PER_RANK = ("preempted_share", *columns.PER_RANK, *columns.COUNTERS)
_OF_KERNELS = ("throttle_reasons", *columns.COUNTERS)
_PER_ITERATION = ("compute_s", "pack_s")
_OF_HOST = ("local_s", "local_preempted_share")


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
        return kinds.has_passed(self.row)

    def has(self, doubt: str) -> bool:
        """Whether the row has a doubt of this kind."""
        return doubt in trust.kinds_in(self.row["doubts"])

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
    results, summary = study.results, study.summary
    launches, devices = read_launches(study.machines, summary)
    # A fleet has tens of thousands of kernels' cases, and of most only the counters matter.
    timed = summary[~kinds.untimed(summary)]
    plain = kinds.kernels(timed) & timed["throttled_by"].isna()
    names = _PER_RANK + _PER_ITERATION + _OF_HOST
    digests = reader.read_datasets(results, timed[~plain], names, _digest)
    digests |= reader.read_datasets(results, timed[plain], _OF_KERNELS, _digest)
    cases = []
    for index, row in zip(summary.index, columns.to_records(summary), strict=True):
        launch = launches.get(row["file"])
        values, jitter = digests.get(index, ({}, 0.0))
        shape = launch.hosts.shape if launch else None
        fitting = {name: array for name, array in values.items() if array.shape == shape}
        cases.append(Case(index, row, launch, fitting, jitter))
    return Survey(study, cases, devices)


def resurveyed(survey: Survey, study: Study) -> Survey:
    """The survey, of the same study with more doubts, other baselines or fewer cases."""
    changing = columns.to_records(study.summary[[*trust.COLUMNS, *columns.DERIVED]])
    new = dict(zip(study.summary.index, changing, strict=True))
    cases = [replace(one, row=one.row | new[one.index]) for one in survey.cases if one.index in new]
    return Survey(study, cases, survey.devices)


def ranks_of(devices: Iterable[int], cases: Iterable[Case]) -> tuple[str, list[int]]:
    """The file, of those of `cases`, that holds most of these devices, and their ranks in it."""
    wanted = np.fromiter(devices, dtype=np.intp)
    launches = {case.row["file"]: case.launch.devices for case in cases if case.launch}
    found = {file: np.flatnonzero(np.isin(held, wanted)) for file, held in launches.items()}
    file = max(found, key=lambda name: (len(found[name]), len(launches[name])))
    return file, found[file].tolist()


def _digest(datasets: reader.Datasets) -> tuple[dict[str, Samples], float]:
    values = {name: datasets[name] for name in _PER_RANK if name in datasets}
    jitter = 0.0
    for name in _PER_ITERATION:
        times = datasets.get(name)
        if times is None or times.ndim != 2 or not times.size:
            continue
        values[name] = np.median(times, axis=1)
        values[f"quickest_{name}"] = times.min(axis=1)
        some = times[:: len(times) // 64 + 1]
        if name == "compute_s" and np.all(some > 0):
            jitter = float(np.median([spread(np.log(rank)) for rank in some]))
    local, preempted = (datasets.get(name, np.empty(0)) for name in _OF_HOST)
    if local.ndim == 2 and local.size and preempted.shape == local.shape[:1]:
        values |= {"quickest_local_s": local.min(axis=1), "mean_local_s": local.mean(axis=1)}
        values |= {"local_s": np.median(local, axis=1), "local_preempted_share": preempted}
    return values, jitter
