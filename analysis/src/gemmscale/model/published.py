"""Measured rates beside the data sheet's, and beside those that others have published."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gemmscale.io import fields, kinds
from gemmscale.io.columns import Record, to_records
from gemmscale.io.machine_files import Figure, KnownMachine
from gemmscale.io.reader import Machine
from gemmscale.model import hardware, labels

# A rate is far below normal under this share of the published one. Sound machines come down to
# about 75% of it, for example in an all-reduce without the switch's help.
FAR_BELOW = 0.6
# The same where only the data sheet is known, of which the files' runs reach 63% or more.
FAR_BELOW_DATA_SHEET = 0.35

# Smaller cases do not fill the hardware, and vary too much with the software to be judged.
LARGE_GEMM, LARGE_MESSAGE, LARGE_COPY = 4096, 2**25, 2**28
_FULL_MESSAGE = 2**28  # from this size on, every operation comes near its link's rate

_REAL_TYPE = {"cf32": "f32", "cf64": "f64"}
_SAME_RATE = {"f16": "bf16", "bf16": "f16"}
_RINGS = ("all-gather", "reduce-scatter", "all-reduce", "broadcast")
_DIRECT = ("all-to-all", "send-receive")
_USUAL_OPTIONS = {"group", "bytes", "type", "root", "grid"}


@dataclass(frozen=True)
class Reference:
    """What the hardware is known to do, in flops or bytes per second."""

    machine: str
    data_sheet: float | None
    published: float | None = None
    source: str | None = None  # of the published figure, and how it was measured


@dataclass(frozen=True)
class Rating:
    """One measured rate beside its reference."""

    row: Record
    subject: str
    rate: float
    reference: Reference
    size: int  # the shortest side of a GEMM, or bytes
    unjudged: str = ""  # why a low share says nothing against the hardware

    @property
    def is_gemm(self) -> bool:
        """Whether the rate is in flops, and not in bytes."""
        return self.subject.endswith("GEMM")

    @property
    def data_sheet_share(self) -> float | None:
        """The rate over the data sheet's."""
        return self.reference.data_sheet and self.rate / self.reference.data_sheet

    @property
    def published_share(self) -> float | None:
        """The rate over the published one."""
        return self.reference.published and self.rate / self.reference.published

    @property
    def margin(self) -> float:
        """The rate over the least that is normal."""
        if self.published_share:
            return self.published_share / FAR_BELOW
        return (self.data_sheet_share or 0) / FAR_BELOW_DATA_SHEET

    @property
    def is_far_below(self) -> bool:
        """Whether the rate is too low for sound hardware."""
        return not self.unjudged and self.margin < 1


def gemm_reference(row: Record, stated: KnownMachine | None) -> Reference | None:
    """One GPU's GEMM rates in the row's type."""
    machine, element = hardware.machine_of(row, stated), row["type"]
    # These variables make cuBLAS multiply in another arithmetic than the type's.
    if not machine or not element or re.search("TF32|EMULAT", row["settings"] or ""):
        return None
    peak = hardware.figure(machine, "gemm-peak", _REAL_TYPE.get(element, element))
    data_sheet = peak.value if peak else None
    for like in (element, _SAME_RATE.get(element)):
        if like and (run := hardware.figure(machine, "gemm", like)):
            source = run.source + f", in {like}" * (like != element)
            return Reference(machine.name, data_sheet, run.value, source)
    return Reference(machine.name, data_sheet) if data_sheet else None


def _local_gemm(row: Record, stated: KnownMachine | None) -> Rating | None:
    """That of one GPU alone, in `gemm` or in the kernels that call the BLAS."""
    alone = row["name"] in ("blas", "stress") if row["kind"] == kinds.KERNELS else False
    tflops = row["tflops"] if alone else row["local_tflops"]
    if row["kind"] == "gemm" and row["ranks"] == 1:
        tflops = tflops or row["tflops"]
    sides = [row[name] or row["n"] for name in "mnk"]
    if not (alone or row["kind"] == "gemm") or not tflops or None in sides:
        return None
    if not (reference := gemm_reference(row, stated)):
        return None
    parts = 1 if alone else max(map(int, re.findall(r"\d+", row["grid"] or "") or [row["ranks"]]))
    size = min(sides) // parts
    reasons = {
        "too small to judge": size < LARGE_GEMM,
        "odd sizes are slower": any(side % 16 for side in sides),
        "this op is slower in tf32": (row["type"], row["op"]) == ("tf32", "TN"),
    }
    return Rating(row, f"{row['type']} GEMM", tflops * 1e12, reference, size, _first(reasons))


def _copy(row: Record, stated: KnownMachine | None) -> Rating | None:
    is_copy = (row["kind"], row["name"], row["variant"]) == (kinds.KERNELS, "copy", "device")
    machine = hardware.machine_of(row, stated)
    if not is_copy or not machine or not row["bandwidth"] or (row["bytes"] or 0) < LARGE_COPY:
        return None
    peak, run = (hardware.figure(machine, n, row["device_name"]) for n in ("copy-peak", "copy"))
    if not peak and not run:
        return None
    known = (run.value, run.source) if run else ()
    reference = Reference(machine.name, peak.value if peak else None, *known)
    return Rating(row, "memory copy", row["bandwidth"], reference, row["bytes"])


def _ports(row: Record) -> float:
    per_node = row["ranks"] // row["nodes"]
    if row["operation"] == "all-to-all":  # the pieces for its own node take no port
        return float((row["ranks"] - 1) / (row["ranks"] - per_node))
    return float(per_node if row["operation"] in _RINGS else 1)


def _link_peak(row: Record, machine: KnownMachine) -> float:
    """The data sheet's rate, or 0 if the machine's file has none.

    A ring leaves a node through the ports of all its ranks there, and a send through its own.
    """
    nvlink = hardware.value(machine, "intra-peak")
    if not hardware.stays_on_nvlink(row, machine):
        return min(nvlink or np.inf, _ports(row) * hardware.value(machine, "port-peak"))
    peers = 1 if row["operation"] == "send-receive" else row["ranks"] - 1
    return float(min(nvlink, peers * hardware.value(machine, "pair-peak") or nvlink))


def _curve(row: Record, machine: KnownMachine) -> list[Figure]:
    """The published run of the row's operation over the same links, with as many ranks a node."""
    on_nvlink = hardware.stays_on_nvlink(row, machine)
    domain = hardware.value(machine, "gpus-per-domain")
    like = [
        one
        for one in machine.figures
        if one.name == row["operation"]
        and one.ranks * row["nodes"] == row["ranks"] * one.nodes
        and (one.nodes > 1) == (row["nodes"] > 1)
        and (one.nodes == 1 or one.ranks <= domain) == on_nvlink
    ]
    nearest = min(like, key=lambda one: abs(np.log(one.nodes / row["nodes"])), default=None)
    return [one for one in like if nearest and one.nodes == nearest.nodes]


def _published_bandwidth(row: Record, curve: list[Figure]) -> float | None:
    """Time is linear in the size between two points. Past the last, its rate holds."""
    # On another number of nodes, the like message is one with the same piece for each rank.
    size = row["bytes"] * (
        1 if row["operation"] == "send-receive" else curve[0].ranks / row["ranks"]
    )
    sizes = [one.bytes for one in curve]
    if size < 0.99 * sizes[0]:
        return None
    size = min(max(size, sizes[0]), sizes[-1])
    return float(size / np.interp(size, sizes, [one.bytes / one.value for one in curve]))


def _is_like_nccl_tests(row: Record) -> bool:
    """Whether NCCL ran as nccl-tests runs it by default."""
    return (
        row["transport"] == "nccl"
        and "ctas=nccl" in fields.settings(row["settings"]).words
        and row["reduction"] in (None, "sum")
        and fields.problem(row["problem"]).options.keys() <= _USUAL_OPTIONS
    )


def _is_plain_link(row: Record) -> bool:
    whole = row["kind"] == "links" and row["group"] == "world" and (row["ranks"] or 0) > 1
    return bool(whole and row["operation"] in _RINGS + _DIRECT and row["bus_bandwidth"])


def _link(row: Record, machine: KnownMachine) -> Rating | None:
    usual = _is_like_nccl_tests(row)
    curve = _curve(row, machine) if usual else []
    published = _published_bandwidth(row, curve) if curve else None
    source = None
    peak = _link_peak(row, machine)
    if published:
        nearest = min(curve, key=lambda one: abs(np.log(one.bytes / row["bytes"])))
        # On fewer nodes, more of an all-to-all stays off the network.
        job = {"ranks": nearest.ranks, "nodes": nearest.nodes}
        if peak:
            published *= peak / _link_peak(row | job, machine)
        elif not hardware.stays_on_nvlink(row, machine):
            published *= _ports(row) / _ports(row | job)
        elsewhere = nearest.nodes != row["nodes"]
        source = nearest.source + f", on {labels.count(nearest.nodes, 'node')}" * elsewhere
    elif not peak:
        return None
    reasons = {
        "not NCCL as nccl-tests runs it": not usual,
        "no like run is published": not published and row["nodes"] > 1,
        "too small to judge": row["bytes"] < (LARGE_MESSAGE if published else _FULL_MESSAGE) * 0.99,
    }
    reference = Reference(machine.name, peak or None, published, source)
    subject = f"{row['operation']} of {row['ranks']} GPUs on {labels.count(row['nodes'], 'node')}"
    return Rating(row, subject, row["bus_bandwidth"], reference, row["bytes"], _first(reasons))


def _first(reasons: Mapping[str, bool]) -> str:
    return next((reason for reason, applies in reasons.items() if applies), "")


@dataclass(frozen=True)
class Ratings:
    """A study's rates on known hardware, and what could not be rated."""

    every: list[Rating]
    unknown_gpus: list[str]
    unknown_links: dict[str, str]  # why rows of `links` were left out, and their GPU's machine
    stated: KnownMachine | None  # the machine that the user named

    @property
    def telling(self) -> list[Rating]:
        """One for each system and subject: each launch's most telling, and of those the lowest."""
        chosen = (_lowest(map(_most_telling, each.values())) for each in self._launches())
        return sorted(chosen, key=lambda one: (one.row["system"] or "", one.row["kind"] == "links"))

    @property
    def has_repeats(self) -> bool:
        """Whether some telling rate is the lowest of several launches."""
        return any(len(each) > 1 for each in self._launches())

    def _launches(self) -> Iterable[dict[object, list[Rating]]]:
        launches: dict[tuple[object, ...], dict[object, list[Rating]]] = defaultdict(dict)
        for one in self.every:
            key = (one.row["system"], one.row["device_name"], one.subject, *_how(one))
            launches[key].setdefault((one.row["file"], one.row["log"]), []).append(one)
        return launches.values()


def _how(rating: Rating) -> tuple[object, ...]:
    of_links = rating.row["kind"] == "links"
    return tuple(rating.row[name] for name in ("mode", "transport", "interconnect") if of_links)


def _most_telling(ratings: list[Rating]) -> Rating:
    """The best rate, at the largest size if it is of a link."""
    return max(ratings, key=lambda one: (not one.unjudged, one.size * (not one.is_gemm), one.rate))


def _lowest(ratings: Iterable[Rating]) -> Rating:
    return min(ratings, key=lambda one: (bool(one.unjudged), one.margin))


def rate(rows: pd.DataFrame, files: Mapping[str, Machine], stated: KnownMachine | None) -> Ratings:
    """Rate every row that passed. `stated` is the machine that the user says they ran on."""
    ratings = Ratings([], [], {}, stated)
    on_gpus = rows["device"].isin(["cuda"]) & kinds.passed(rows) & ~kinds.untimed(rows)
    for row in filter(hardware.has_whole_gpus, to_records(rows[on_gpus])):
        machine = hardware.machine_of(row, stated)
        if not machine:
            if (gpu := row["device_name"] or "an unnamed GPU") not in ratings.unknown_gpus:
                ratings.unknown_gpus.append(gpu)
        elif not _is_plain_link(row):
            ratings.every.extend(filter(None, (_local_gemm(row, stated), _copy(row, stated))))
        elif why := hardware.links_in_doubt(
            row, machine, files.get(row["file"]), machine is stated
        ):
            ratings.unknown_links[why] = machine.name
        elif rating := _link(row, machine):
            ratings.every.append(rating)
        else:
            ratings.unknown_links["its file has no figure for them"] = machine.name
    return ratings
