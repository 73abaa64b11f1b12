"""Each device against its peers, by its own samples of the kernels that all of them ran."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gemmscale.io import kinds, reader
from gemmscale.io.columns import Record, Samples, to_records
from gemmscale.model import kernels, outliers, scaling, trust
from gemmscale.model.launches import Device, Launch, read_launches
from gemmscale.model.stats import MAD_TO_SIGMA, Indices, Mask

COMPUTE, SUSTAINED, MEMORY, HOST_LINK = "compute", "sustained compute", "memory", "host link"
RESOURCES = (COMPUTE, SUSTAINED, MEMORY, HOST_LINK)

HOST_LINK_MARGIN = 0.30  # sound GPUs differ in their switch and in their way to the host's memory
SHORTEST_CALL_S, SHORTEST_SAMPLE_S = 1e-4, 1e-3
FEWEST_SAMPLES = 3
FEWEST_TO_NAME = 3  # of two devices, either may be the odd one

# `batch` is left out: it is bound by launches as much as by the device.
_RESOURCE_OF = {
    **dict.fromkeys(("blas", "wmma", "precision", "fused", "nbody"), COMPUTE),
    **dict.fromkeys(("copy", "permute", "minmax"), MEMORY),
    kernels.STRESS: SUSTAINED,
}
_SAME_CASE = ("system", "device", "threads", "problem", "settings", "tile")
_KEPT = (
    *_SAME_CASE,
    *("name", "variant", "type", "device_name", "time_s", "tflops", "bandwidth", "file", "case"),
)
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Contest:
    """Devices of one model at one case. Each array has an entry per device."""

    resource: str
    model: str
    rows: dict[int, Record]  # by index in the results
    devices: Indices
    shares: Samples  # of the typical device's rate
    typical_s: float
    slow: Mask
    confirmed: Mask  # slow in its quickest samples too

    @property
    def row(self) -> Record:
        """One of its rows, for what they share."""
        return next(iter(self.rows.values()))

    @property
    def typical(self) -> float:
        """The typical device's TFLOP/s, or its bytes per second where the case has no flops."""
        rate = self.row["tflops"] or self.row["bandwidth"] or math.nan
        return float(rate * self.row["time_s"] / self.typical_s)


@dataclass(frozen=True)
class Fleet:
    """The comparisons, and how each device came out of them."""

    devices: list[Device]
    launches: dict[str, Launch]
    contests: list[Contest]
    slow_in_gemm: frozenset[Device] = frozenset()  # by the products' own evidence

    @cached_property
    def places(self) -> dict[int, Record]:
        """Each device's identity, and its rank in the first file that has it."""
        found: dict[int, Record] = {}
        for file, launch in self.launches.items():
            for rank, device in enumerate(launch.devices.tolist()):
                if device not in found:
                    place = {"pci": str(launch.pci[rank]), "file": file, "rank": rank}
                    found[device] = self.devices[device]._asdict() | place
        return found

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A line per device and resource, in the order of the hosts.

        `share` is the median over its comparisons, and `slow_share` over those that it was slow in.
        `consistent` says that it was slow time after time, and `off` that it can be named for that.
        """
        lines: list[Record] = [
            self.places[device] | {"device": device, "resource": resource} | standing
            for resource in RESOURCES
            for device, standing in self._judge(resource)
        ]
        hosts = {one.host: _DIGITS.sub(lambda n: n[0].zfill(20), one.host) for one in self.devices}
        lines.sort(key=lambda one: (one["system"], hosts[one["host"]], one["pci"], one["device"]))
        return pd.DataFrame(lines, columns=None if lines else ["device", "peers", "off"])

    def label(self, device: int) -> str:
        """A device in a few words. Unlike its rank, a GPU's address is the same in every file."""
        place = self.places[device]
        where = f"GPU at {place['pci']}" if place["pci"] else f"rank {place['rank']}"
        return f"{place['host']}, {where}"

    def _judge(self, resource: str) -> Iterator[tuple[int, Record]]:
        contests = [one for one in self.contests if one.resource == resource]
        if not contests:
            return
        size = len(self.devices)
        most = np.zeros(size, dtype=np.intp)
        models, kind = np.empty(size, dtype=object), np.empty(size, dtype=object)
        for one in contests:
            most[one.devices] = np.maximum(most[one.devices], len(one.devices))
            models[one.devices], kind[one.devices] = one.model, one.row["device"]
        consistent = _consistent(contests, size)
        off = _consistent([one for one in contests if len(one.devices) >= FEWEST_TO_NAME], size)
        entrants, shares, slow = (
            np.concatenate([getattr(one, name) for one in contests])
            for name in ("devices", "shares", "slow")
        )
        entries, losses = (np.bincount(some, minlength=size) for some in (entrants, entrants[slow]))
        slow_shares = dict(zip(*outliers.medians(entrants[slow], shares[slow]), strict=True))
        for device, share in zip(*outliers.medians(entrants, shares), strict=True):
            # What is too little to name a device suffices where the products have named it.
            if share < 1 - outliers.GPU_MARGIN and self.devices[device] in self.slow_in_gemm:
                off[device] = True
                slow_shares.setdefault(device, share)
            standing = {
                "model": models[device],
                "on_gpu": kind[device] != "host",
                "peers": int(most[device]) - 1,
                "comparisons": int(entries[device]),
                "share": float(share),
                "slow_in": int(losses[device]),
                "slow_share": float(slow_shares.get(device, math.nan)),
                "consistent": bool(consistent[device] or off[device]),
                "off": bool(off[device]),
            }
            yield int(device), standing


def read_fleet(results: reader.Results, machines: Mapping[str, reader.Machine]) -> Fleet:
    """Compare the devices in every case that is sound evidence, within and across launches."""
    rows = results.rows
    rows = rows[kinds.kernels(rows) & rows["name"].isin(list(_RESOURCE_OF))]
    sound = rows["mode"].isin([scaling.MEASURED]) & ~rows["oversubscribed"].fillna(False)
    unknown_cpu = rows["device"].isin(["host"]) & rows["device_name"].isin(["mixed"])
    rows = rows[sound & ~unknown_cpu]
    # Short cases are not even read. A case is kept or left whole, in all its launches.
    same = scaling.number(rows, (*_SAME_CASE, "device_name"))
    call = rows["time_s"].astype(float)
    sample = call * rows["repeats"].astype(float).fillna(1)
    long = (call >= SHORTEST_CALL_S) & ((sample >= SHORTEST_SAMPLE_S) | rows["repeats"].isna())
    rows = rows[long.astype(float).groupby(same).transform("mean") >= 0.5]

    launches, devices = read_launches(machines, rows)
    times = reader.read_datasets(results, rows, ["total_s", "preempted_share"], _digest)
    groups: dict[tuple[object, ...], dict[int, Record]] = defaultdict(dict)
    for index, row in zip(rows.index, to_records(rows[list(_KEPT)]), strict=True):
        launch, own = launches.get(row["file"]), times.get(index)
        if launch and own is not None and len(own) == len(launch.devices):
            cpu = row["device_name"] if row["device"] == "host" else None
            groups[(cpu, *(row[name] for name in _SAME_CASE))][index] = row
    crowds = {file: launch.crowds for file, launch in launches.items()}
    contests = [
        contest
        for group in groups.values()
        for contest in _contests(group, launches, crowds, times)
    ]
    return Fleet(devices, launches, contests)


def _digest(datasets: reader.Datasets) -> Samples | None:
    """By rank: the median time, the lower quartile, the relative scatter, the share preempted."""
    times = datasets.get("total_s")
    if times is None or times.ndim != 2 or times.shape[1] < FEWEST_SAMPLES:
        return None
    if not np.all(np.isfinite(times) & (times > 0)):
        return None
    count, ordered = times.shape[1], np.sort(times, axis=1)
    middle = (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2
    low, high = ordered[:, count // 4], ordered[:, -1 - count // 4]
    preempted = datasets.get("preempted_share", np.empty(0))
    preempted = np.nan_to_num(preempted) if preempted.shape == low.shape else 0 * low
    return np.column_stack([middle, low, MAD_TO_SIGMA * np.log(high / low) / 2, preempted])


def _contests(
    rows: dict[int, Record],
    launches: dict[str, Launch],
    crowds: dict[str, Indices],
    times: dict[int, Samples | None],
) -> Iterator[Contest]:
    first = next(iter(rows.values()))
    on_host = first["device"] == "host"
    resource = HOST_LINK if first["variant"] in kernels.HOST_LINK else _RESOURCE_OF[first["name"]]
    margin = outliers.CPU_MARGIN if on_host else outliers.GPU_MARGIN
    margin = HOST_LINK_MARGIN if resource == HOST_LINK else margin
    files = [row["file"] for row in rows.values()]
    entrants = np.concatenate([launches[file].devices for file in files])
    models = np.concatenate([launches[file].models for file in files])
    own = np.concatenate([np.asarray(times[index]) for index in rows])
    crowd = np.concatenate([crowds[file] for file in files])
    if not on_host and resource != HOST_LINK:  # elsewhere, a node's ranks share its memory
        crowd = np.zeros_like(crowd)
    for model, ranks in sorted(set(zip(models.tolist(), crowd.tolist(), strict=True))):
        chosen = (models == model) & (crowd == ranks)
        devices, middle = outliers.medians(entrants[chosen], own[chosen, 0])
        if len(devices) < 2:
            continue
        _, quick = outliers.medians(entrants[chosen], own[chosen, 1])
        typical, gap = outliers.standard(1 / middle, margin, float(np.median(own[chosen, 2])))
        if 1 / typical < SHORTEST_CALL_S:
            continue
        shares = 1 / middle / typical
        slow = shares < math.exp(-gap)
        _, preempted = outliers.medians(entrants[chosen], own[chosen, 3])
        on_core = shares / outliers.left_by(preempted)
        beyond = outliers.beyond_disturbance(shares, on_core / np.median(on_core[~slow]))
        slow &= beyond | (preempted <= trust.PREEMPTED)
        # A CPU may lose a short case whole to another process.
        steady = not on_host or resource == SUSTAINED
        confirmed = slow & (quick * typical > math.exp(gap * outliers.CONFIRMING)) & steady
        name = (first["device_name"] if on_host else model) or "unknown hardware"
        yield Contest(resource, name, rows, devices, shares, 1 / typical, slow, confirmed)


def _consistent(contests: list[Contest], size: int) -> Mask:
    """Who is slow in most comparisons, or in those of one type or one direction of the link."""
    comparisons = []
    for one in contests:
        part = {COMPUTE: one.row["type"], HOST_LINK: one.row["variant"]}.get(one.resource, "")
        comparisons.append((part, one.devices, one.slow, one.confirmed))
    return outliers.tally(comparisons, size)[0]
