"""The steps that `--trace` kept, as Chrome's trace-event JSON, which Perfetto opens."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import TextIO

import numpy as np
import pandas as pd

from gemmscale.io import reader
from gemmscale.io.columns import Record, to_records
from gemmscale.io.reader import Datasets, Results
from gemmscale.messages import InputError, warn
from gemmscale.model import labels
from gemmscale.model.scaling import REPLAY

_FIELDS = ("start_s", "end_s", "lane", "kind", "bytes", "flops")
_LANES = {0: "compute", 1: "communication", 2: "copy engines"}
_KINDS = {0: "transfer", 1: "multiply", 2: "pack", 3: "sum"}
_ABOUT_A_CASE = ("system", "name", "problem", "extents", "scaling", "interconnect", "grid")


def write_trace(
    results: Results,
    stream: TextIO,
    cases: Sequence[int] | None = None,
    ranks: Sequence[int] | None = None,
) -> None:
    """Write a process per case and rank, and a thread per lane. Every case starts at time 0.

    `cases` are numbers within a file, as in the `case` column. One case is in memory at a time.
    """
    events = _events(results, _chosen(results, cases, ranks), ranks)
    first = next(events, None)
    if first is None:
        raise InputError("no trace could be read; run gemm or contract again with --trace")
    stream.write('{"displayTimeUnit": "ms", "traceEvents": [\n' + json.dumps(first))
    stream.writelines(",\n" + json.dumps(event, allow_nan=False) for event in events)
    stream.write("\n]}\n")


def _chosen(
    results: Results, cases: Sequence[int] | None, ranks: Sequence[int] | None
) -> pd.DataFrame:
    rows = reader.having(results, results.rows, "trace/start_s")
    if rows.empty:
        raise InputError("no case has a trace; run gemm or contract with --trace")
    if cases is not None:
        traced = sorted(set(rows["case"]))
        if absent := sorted(set(cases) - set(traced)):
            listed = ", ".join(map(str, traced[:20])) + (" ..." if len(traced) > 20 else "")
            raise InputError(f"case {absent[0]} has no trace; those run with --trace are {listed}")
        rows = rows[rows["case"].isin(cases)]
    most = rows["ranks"].mask(rows["mode"].isin([REPLAY]), 1).fillna(0).max()
    if ranks is not None and (absent := sorted(r for r in ranks if not 0 <= r < most)):
        raise InputError(f"no traced case has rank {absent[0]}; the last rank is {most - 1}")
    return rows


def _events(results: Results, rows: pd.DataFrame, ranks: Sequence[int] | None) -> Iterator[Record]:
    pids = count(1)
    for label, cases in rows.groupby("file", sort=False):
        machine = reader.read_machines(results, [str(label)]).get(str(label))
        hosts = list(machine.ranks.get("host", [])) if machine else []
        for index, row in zip(cases.index, to_records(cases), strict=True):
            names = [f"trace/{field}" for field in _FIELDS]
            steps = reader.read_datasets(results, cases.loc[[index]], names, _whole).get(index)
            if steps is None:
                continue
            title = f"{label} case {row['case']}: " if len(rows) > 1 else ""
            for rank in range(len(steps["start_s"])) if ranks is None else sorted(set(ranks)):
                if rank < len(steps["start_s"]):
                    host = f" on {hosts[rank]}" if rank < len(hosts) else ""
                    pid = next(pids)
                    replayed = row["mode"] == REPLAY
                    who = f"replay of one rank of {row['grid']}" if replayed else f"rank {rank}"
                    yield from _process(pid, f"{title}{who}{host}", row)
                    yield from _steps(pid, {field: steps[field][rank] for field in _FIELDS})
            if row["status"] != "ok":
                warn(f"{label}: traced case {row['case']} has the status {row['status']}")


def _whole(datasets: Datasets) -> Datasets:
    steps = {field: datasets[f"trace/{field}"] for field in _FIELDS}
    if steps["start_s"].ndim != 2 or len({values.shape for values in steps.values()}) > 1:
        raise ValueError("the trace's datasets are not all ranks x steps")
    return steps


def _process(pid: int, name: str, row: Record) -> Iterator[Record]:
    about = ", ".join(f"{key} {row[key]}" for key in _ABOUT_A_CASE if row[key] is not None)
    yield _metadata("process_name", pid, name=name)
    yield _metadata("process_labels", pid, labels=about)
    yield _metadata("process_sort_index", pid, sort_index=pid)


def _metadata(what: str, pid: int, tid: int | None = None, **values: object) -> Record:
    thread = {} if tid is None else {"tid": tid}
    return {"ph": "M", "name": what, "pid": pid, **thread, "args": values}


def _steps(pid: int, steps: Datasets) -> Iterator[Record]:
    ran = np.isfinite(np.array([steps[field] for field in _FIELDS[:4]])).all(axis=0)
    for lane in sorted({0, 1, *steps["lane"][ran].astype(int).tolist()}):
        # Perfetto takes a thread whose id is a process's for that process's main thread.
        tid = 2**24 + 8 * pid + lane
        yield _metadata("thread_name", pid, tid, name=_LANES.get(lane, f"lane {lane}"))
        numbers = np.flatnonzero(ran & (steps["lane"] == lane))
        numbers = numbers[np.argsort(steps["start_s"][numbers], kind="stable")]
        values = [steps[field][numbers].tolist() for field in _FIELDS]
        free = 0
        for number, start, end, _, kind, size, flops in zip(numbers.tolist(), *values, strict=True):
            # A viewer drops a step that overlaps the last, as one may by its clock's resolution.
            first = max(round(start * 1e9), free)
            free = max(round(end * 1e9), first)
            what = _KINDS.get(int(kind), f"kind {int(kind)}")
            words, arguments = _work(what, end - start, size, flops)
            yield {
                "ph": "X",
                "name": words,
                "cat": what,
                "pid": pid,
                "tid": tid,
                "ts": first / 1e3,
                "dur": (free - first) / 1e3,
                "args": {"step": number, **arguments},
            }


def _work(what: str, seconds: float, size: float, flops: float) -> tuple[str, Record]:
    """A step's name, and its amounts and rates."""
    arguments: Record = {"bytes": int(size)} if math.isfinite(size) else {}
    if 0 < flops < math.inf:
        arguments["flops"] = int(flops)
        name = f"{what} {_scaled(flops, 'FLOP')}"
        if seconds > 0:
            arguments["tflops"] = flops / seconds / 1e12
            name += f" at {labels.rate(arguments['tflops'])}"
    elif 0 < size < math.inf:
        name = f"{what} {_scaled(size, 'B')}"
        if seconds > 0:
            arguments["bytes_per_s"] = size / seconds
            name += f" at {_scaled(size / seconds, 'B/s')}"
    else:
        name = what
    return name, arguments


def _scaled(value: float, unit: str) -> str:
    power = min(max(int(math.log10(value)) // 3, 0), 5)
    return f"{labels.significant(value / 1000**power)} {' kMGTP'[power].strip()}{unit}"
