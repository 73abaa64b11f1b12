"""Which known machine a row ran on, as far as its file can tell. Where it cannot, none."""

import re
from functools import cache

from gemmscale.io.columns import Record
from gemmscale.io.machine_files import Figure, KnownMachine, known_machines
from gemmscale.io.reader import Machine
from gemmscale.model.scaling import IMPORTED, MEASURED

_PORT = re.compile(r"(\S+) ([0-9.]+) Gb/s")
_SMALLEST_BOARD = 4  # GPUs; such a board has no switch, and joins each pair by its own links


def _model(gpu: str) -> str:
    """Older drivers leave out the maker."""
    return gpu.lower().removeprefix("nvidia ")


def may_have(machine: KnownMachine, gpu: str | None) -> bool:
    """Whether the machine has this GPU, or one of the two does not say.

    The whole name must match, since a PCIe card's or a MIG slice's begins the same way.
    """
    return not gpu or not machine.gpus or _model(gpu) in map(_model, machine.gpus)


@cache
def _by_gpu(gpu: str) -> KnownMachine | None:
    return next((one for one in known_machines().values() if may_have(one, gpu)), None)


def has_whole_gpus(row: Record) -> bool:
    """Whether the row was measured with a GPU and a core for each rank."""
    measured = row["mode"] in (MEASURED, IMPORTED)
    return measured and row["device"] == "cuda" and not row["oversubscribed"]


def machine_of(row: Record, stated: KnownMachine | None = None) -> KnownMachine | None:
    """The `stated` machine if the row's GPU may be its own, or else the known one with that GPU."""
    if not has_whole_gpus(row):
        return None
    if stated and may_have(stated, row["device_name"]):
        return stated
    return _by_gpu(row["device_name"]) if row["device_name"] else None


def figure(machine: KnownMachine, name: str, of: str | None = None) -> Figure | None:
    """The figure of that name which holds for this type or GPU."""
    fitting = (one for one in machine.figures if one.name == name)
    return next((one for one in fitting if _model(one.of) in ("", _model(of or ""))), None)


def value(machine: KnownMachine, name: str) -> float:
    """That of a figure which holds for the whole machine, or 0."""
    found = figure(machine, name)
    return found.value if found else 0


def stays_on_nvlink(row: Record, machine: KnownMachine) -> bool:
    """Whether the job lay on one node, or within one NVLink domain."""
    by_network = "net/" in (row["path_inter"] or "")
    in_domain = row["ranks"] <= value(machine, "gpus-per-domain") and not by_network
    return row["nodes"] == 1 or in_domain


def links_in_doubt(row: Record, machine: KnownMachine, file: Machine | None, stated: bool) -> str:
    """Why a row of `links` may not have had the machine's links, or "" if it had.

    With `stated`, the user has said that it ran on this machine.
    """
    per_node = value(machine, "gpus-per-node") or row["ranks"]
    if not row["nodes"] or row["ranks"] % row["nodes"] or row["ranks"] > row["nodes"] * per_node:
        return f"the ranks did not lie on equal nodes of up to {per_node:.0f} GPUs"
    if row["mode"] == IMPORTED and file and _lists_a_gpu_twice(file):
        return "ranks shared a GPU"
    if row["interconnect"] not in (None, "default") and _took_a_slower_path(row):
        return "--interconnect chose a slower path"
    if stated:
        return ""
    if row["nodes"] == 1:
        uses_every_link = row["ranks"] >= _SMALLEST_BOARD and row["operation"] != "send-receive"
        is_sure = uses_every_link or row["ranks"] == per_node
        return "" if is_sure else "on part of a node, the rate depends on whether it has a switch"
    if stays_on_nvlink(row, machine) and "p2p/mnnvl" in (row["path_inter"] or ""):
        return ""
    if stays_on_nvlink(row, machine):
        return "the results do not say whether NVLink joined the nodes"
    stating = set(map(str, file.ranks.get("link_rates", []))) if file else set()
    if not stating or "" in stating:
        return "the results do not state the network's speed"
    port = value(machine, "port-peak")
    if all(_has_ports(text, port, per_node) for text in stating):
        return ""
    return f"the nodes do not state a port of {port * 8e-9:.0f} Gbit/s for each GPU"


def _lists_a_gpu_twice(file: Machine) -> bool:
    """Old logs give only a bus number, which several GPUs can have in common."""
    places = zip(file.ranks.get("host", []), file.ranks.get("pci", []), strict=False)
    gpus = [(host, pci) for host, pci in places if ":" in str(pci)]
    return len(set(gpus)) < len(gpus)


def _took_a_slower_path(row: Record) -> bool:
    inside = (row["path_intra"] or "p2p").split(",")
    between = row["path_inter"] or ""
    return not all(path.strip().startswith("p2p") for path in inside) or bool(
        re.search("socket|-gdr", between)
    )


def _has_ports(link_rates: str, bytes_per_s: float, count: float) -> bool:
    """Whether the node's fastest ports have this rate, and there are so many of them."""
    ports = _PORT.findall(link_rates)
    # An RDMA port, which has a number after a colon, shows up again as a plain interface.
    rates = [float(rate) for name, rate in ports if ":" in name] or [float(r) for _, r in ports]
    wanted = round(bytes_per_s * 8e-9)
    return max(rates, default=0) == wanted and rates.count(wanted) >= count
