"""What differs between the machines, software and plans behind two sets of results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from gemmscale import reader
from gemmscale.columns import Record
from gemmscale.hostlist import host_list
from gemmscale.scaling import DEFAULT_TUNING

_SOFTWARE = ("version", "commit", "blas", "mpi_gpu_memory")
_HARDWARE = ("gpu_name", "driver", "link_rates")
_ROW = (
    *("system", "device", "device_name", "threads", "nodes", "mode", "oversubscribed"),
    *("transport", "interconnect", "path_intra", "path_inter", "settings"),
    *("grid", "algorithm", "panel", "strategy", "placement", "rates", "tile"),
    "tuning",
)
# These differ from job to job, or say again what a row does.
_VOLATILE = (
    *("SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_JOB_NODELIST", "SLURM_NTASKS"),
    *("OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix", "OMPI_MCA_initial_wdir"),
    *("OMPI_MCA_num_procs", "OMPI_MCA_shmem_RUNTIME_QUERY_hint"),
)
_UNSET = "(unset)"

Match = tuple[list[Record], list[Record]]


def differences(old: reader.Results, new: reader.Results, matches: Sequence[Match]) -> list[Record]:
    """`what`, `old` and `new`; and `cases`, how many, for what is a property of a case."""
    facts = []
    for number, side in enumerate((old, new)):
        files = {row["file"] for match in matches for row in match[number]}
        machines = reader.read_machines(side)
        facts.append(_facts([machines[file] for file in machines if file in files or not files]))
    found: list[Record] = []
    for what in sorted({*facts[0], *facts[1]}, key=lambda what: (what.startswith("$"), what)):
        before, after = (side.get(what, {_UNSET}) for side in facts)
        if before != after:
            join = host_list if what == "hosts" else _join
            found.append({"what": what, "old": join(before), "new": join(after), "cases": None})
    for name in _ROW:
        changes = [
            tuple({_value(row, name) for row in rows} for rows in match) for match in matches
        ]
        if changes := [change for change in changes if change[0] != change[1]]:
            before, after = (set[str]().union(*side) for side in zip(*changes, strict=True))
            found.append(
                {"what": name, "old": _join(before), "new": _join(after), "cases": len(changes)}
            )
    return found


def _value(row: Record, name: str) -> str:
    if row[name] is None:  # older files have no `tuning`
        return DEFAULT_TUNING if name == "tuning" else "(none)"
    return str(row[name])


def _facts(machines: list[reader.Machine]) -> dict[str, set[str]]:
    """Each property's values over the files. A variable's name starts with `$`."""
    facts: dict[str, set[str]] = defaultdict(set)
    for machine in machines:
        for name, value in machine.attributes.items():
            if (name in _SOFTWARE or name.endswith("_version")) and value not in (None, ""):
                facts[name].add(str(value))
        for name in (*_HARDWARE, "host"):
            if values := {str(value) for value in machine.ranks.get(name, ()) if value}:
                facts["hosts" if name == "host" else name] |= values
    environments = [_environment(machine) for machine in machines]
    for name in {name for environment in environments for name in environment}:
        facts[f"${name}"] = {environment.get(name, _UNSET) for environment in environments}
    return facts


def _environment(machine: reader.Machine) -> dict[str, str]:
    entries = machine.attributes.get("environment")
    settings = [str(entry).partition("=") for entry in entries] if isinstance(entries, list) else []
    return {name: value for name, _, value in settings if not name.startswith(_VOLATILE)}


def _join(values: Iterable[str]) -> str:
    return " | ".join(sorted(values))
