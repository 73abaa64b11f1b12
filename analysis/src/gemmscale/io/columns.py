"""The columns of every table, in order, with their nullable dtypes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

TEXT, INTEGER, REAL, BOOLEAN = "string", "Int64", "Float64", "boolean"

Record = dict[str, Any]
Samples = NDArray[np.float64]

# Columns keep their names and their places in the exports, so new ones go at the end of a table.
_FIRST_OF_ROW = {
    "kind": TEXT,
    "name": TEXT,
    "type": TEXT,
    "problem": TEXT,
    "system": TEXT,
    "ranks": INTEGER,
    "nodes": INTEGER,
    "device": TEXT,
    "transport": TEXT,
    "interconnect": TEXT,
    "path_intra": TEXT,
    "path_inter": TEXT,
    "mode": TEXT,
    "status": TEXT,
    "note": TEXT,
    "iterations": INTEGER,
    "time_s": REAL,
    "time_lo_s": REAL,
    "time_hi_s": REAL,
    "verified": BOOLEAN,
    "error": REAL,
    "tolerance": REAL,
    "energy_j": REAL,
    "expr": TEXT,
    "extents": TEXT,
    "m": INTEGER,
    "n": INTEGER,
    "k": INTEGER,
    "batch": INTEGER,
    "op": TEXT,
    "out_type": TEXT,
    "scaling": TEXT,
    "grid": TEXT,
    "algorithm": TEXT,
    "panel": INTEGER,
    "strategy": TEXT,
    "tflops": REAL,
    "compute_only_s": REAL,
    "comm_only_s": REAL,
    "bound_share": REAL,
    "local_tflops": REAL,
    "gemm_share": REAL,
    "bytes_received": INTEGER,
    "memory_bytes": INTEGER,
    "device_name": TEXT,
    "threads": INTEGER,
    "oversubscribed": BOOLEAN,
    "weak_base": INTEGER,
    "grow": TEXT,
    "asked_grid": TEXT,
    "asked_algorithm": TEXT,
    "asked_panel": TEXT,
    "settings": TEXT,
    "operation": TEXT,
    "group": TEXT,
    "bytes": INTEGER,
    "bandwidth": REAL,
    "bus_bandwidth": REAL,
    "latency_s": REAL,
}
_REST_OF_ROW = {
    "asked_strategy": TEXT,
    "pack_s": REAL,
    "placement": TEXT,
    "bytes_over_bound": REAL,
    "rates": TEXT,
    "variant": TEXT,
    "cache": TEXT,
    "tile": TEXT,
    "tuning": TEXT,
    "repeats": INTEGER,
    "reference": TEXT,
    "reference_ratio": REAL,
    "peak_share": REAL,
    "products_per_s": REAL,
    "max_error": REAL,
    "mean_error": REAL,
    "throttled_samples": INTEGER,
    "throttled_by": TEXT,
    "lowest_clock_hz": REAL,
    "highest_power_w": REAL,
    "highest_temperature_c": REAL,
    "spread": REAL,
    "drift": REAL,
    "gflops_per_watt": REAL,
    "memory_used_bytes": INTEGER,
    "intensity": REAL,
    "roof_share": REAL,
    "bottleneck": TEXT,
    "arithmetic": TEXT,
    "interfaces": TEXT,
    "collectives": TEXT,
    "in_place": BOOLEAN,
    "reduction": TEXT,
    "root": INTEGER,
    "p99_s": REAL,
    "slowest_s": REAL,
    "average": TEXT,
    "channels": INTEGER,
    "asked_transport": TEXT,
    "overlap": TEXT,
    "reduce_type": TEXT,
    "schedule": TEXT,
    "cuda_graph": BOOLEAN,
    "pattern": TEXT,
    "workload": TEXT,
    "workload_options": TEXT,
    "term": INTEGER,
    "terms": INTEGER,
    "count": INTEGER,
    "tool": TEXT,
    "log": TEXT,
    "engine": TEXT,
    "engine_library": TEXT,
    "block": TEXT,
    "search_s": REAL,
    "grown_sizes": TEXT,
}
ROW = _FIRST_OF_ROW | _REST_OF_ROW
DERIVED = {"tflops_per_rank": REAL, "baseline_ranks": INTEGER, "speedup": REAL, "efficiency": REAL}
ORIGIN = {"file": TEXT, "case": INTEGER}
TRUST = {"doubts": TEXT, "warnings": TEXT}
RUN = {"run": TEXT}
SUMMARY = _FIRST_OF_ROW | DERIVED | ORIGIN | _REST_OF_ROW | TRUST | RUN

_OF_TOTAL = SUMMARY | {"definition": INTEGER, "runs": INTEGER, "baseline_mode": TEXT}
TOTALS = {
    name: _OF_TOTAL[name]
    for name in (
        *("workload", "ranks", "nodes", "time_s", "tflops", "speedup", "efficiency"),
        *("workload_options", "definition", "terms", "scaling", "type", "mode", "rates", "system"),
        *("device", "device_name", "threads", "oversubscribed", "transport", "interconnect"),
        *("settings", "path_intra", "path_inter", "grid", "algorithm", "tuning", "runs"),
        *("time_lo_s", "time_hi_s", "tflops_per_rank", "baseline_ranks", "baseline_mode", *TRUST),
        *("engine", "grow", "weak_base", "grown_sizes"),
    )
}

# The table of ranks: the case that a line belongs to, where the rank ran, and what it measured.
RANK_CASE = (
    "file",
    "case",
    "system",
    "kind",
    "name",
    "type",
    "problem",
    "scaling",
    "device",
    "transport",
    "interconnect",
    "mode",
    "status",
    "ranks",
    "nodes",
    "grid",
    "algorithm",
)
LATER_OF_CASE = {"engine": TEXT}  # these come last, so that older columns keep their places
RANK_PLACE = dict.fromkeys(("host", "gpu_name", "gpu_uuid", "pci", "cpus"), TEXT)
PER_ITERATION = dict.fromkeys(("total_s", "compute_s", "pack_s", "wait_s", "comm_s"), REAL)
PER_RANK = {
    "compute_only_s": REAL,
    "comm_only_s": REAL,
    "local_tflops": REAL,
    "error": REAL,
    "clock_hz": REAL,
    "power_w": REAL,
    "temperature_c": REAL,
    "throttle_reasons": INTEGER,
}
RANK_DETAILS = dict.fromkeys(("numa", "gpu_numa", "driver", "link_rates"), TEXT)
RANK_PATHS = dict.fromkeys(("path_intra", "path_inter", "interfaces"), TEXT)
RANK_ERRORS = dict.fromkeys(("ecc_errors", "port_errors"), INTEGER)
RANK_HEALTH = dict.fromkeys(
    (
        *("remapped_rows", "remap_state", "pcie_replays", "pcie_width", "pcie_lanes_down"),
        *("nvlink_errors", "nvlinks_up", "nvlinks_down"),
    ),
    INTEGER,
)
COUNTERS = (*RANK_ERRORS, *RANK_HEALTH)  # what the hardware itself says of its health
RANK_FABRIC = dict.fromkeys(("nic", "nvlink_domain"), TEXT)
RANK_PREEMPTION = dict.fromkeys(("preempted_share", "local_preempted_share"), REAL)
PROBE_ROUNDS = 4
PROBE = {"peer": INTEGER, "latency_s": REAL, "bandwidth": REAL}
RANKS = (
    {name: SUMMARY[name] for name in RANK_CASE}
    | {"rank": INTEGER}
    | RANK_PLACE
    | PER_ITERATION
    | PER_RANK
    | RANK_DETAILS
    | RANK_PATHS
    | RANK_ERRORS
    | {f"probe{turn + 1}_{name}": PROBE[name] for turn in range(PROBE_ROUNDS) for name in PROBE}
    | RANK_FABRIC
    | RANK_PREEMPTION
    | RANK_HEALTH
    | LATER_OF_CASE
)
SAMPLES = (
    {name: SUMMARY[name] for name in RANK_CASE}
    | {"rank": INTEGER, "host": TEXT, "iteration": INTEGER}
    | PER_ITERATION
    | LATER_OF_CASE
)


def checked(name: str, value: Any) -> Any:
    """A row's value as its column's type, or None if unknown. Raises ValueError on a misfit."""
    if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
        return None
    dtype = ROW.get(name)
    number = isinstance(value, int | float)
    if dtype is None:
        return value
    if dtype == TEXT and (number or isinstance(value, str)):
        return str(value)
    if dtype == REAL and number:
        return float(value)
    if dtype == INTEGER and number and value == int(value) and abs(value) < 2**63:
        return int(value)
    if dtype == BOOLEAN and value in (0, 1):
        return bool(value)
    raise ValueError(f"column {name} holds {value!r}")


def to_frame(records: Sequence[Record], dtypes: Mapping[str, str]) -> pd.DataFrame:
    """A table with all of `dtypes`' columns, then any others that the records hold."""
    others = sorted({name for record in records for name in record} - set(dtypes))
    cells: dict[str, Any] = {
        name: [record.get(name) for record in records] for name in (*dtypes, *others)
    }
    table = {name: pd.array(cells[name], cast(Any, dtype)) for name, dtype in dtypes.items()}
    found = {name: pd.Series(cells[name], dtype=object).convert_dtypes() for name in others}
    return pd.DataFrame(table | found, copy=False)


def to_values(column: "pd.Series[Any]") -> list[Any]:
    """A column as plain Python values, with None for what is unknown."""
    array = column.array  # a Series' own methods cost far more than a short column's values
    values = np.array(array.astype(object))
    values[np.asarray(array.isna())] = None
    return list(values.tolist())


def to_records(frame: pd.DataFrame) -> list[Record]:
    """The table's lines as plain dictionaries, with None for what is unknown."""
    names = [str(name) for name in frame.columns]
    lines = frame.to_numpy(dtype=object, na_value=cast(Any, None)).tolist()
    return [dict(zip(names, line, strict=True)) for line in lines]
