"""The table that an allocation proposal asks for, for each series."""

import math
from collections import defaultdict

import pandas as pd

from gemmscale.io import kinds
from gemmscale.io.columns import Record
from gemmscale.model import labels, scaling, totals
from gemmscale.model.study import Study
from gemmscale.tables import points, published
from gemmscale.tables.table import Column, Table, build, number, rounded, sentences, words

_OF_PRODUCT = "Time is the median of one iteration, which computes the whole product once"
_OF_TOTAL = "Time is the total of one iteration, which runs the whole workload once"
_FIELDS = (
    *("series_label", "mode", "nodes", "ranks", "gpus", "extents", "time_s", "tflops"),
    *("baseline_ranks", "speedup", "efficiency", "node_hours_per_1000_iterations", "remarks"),
    *("time_lo_s", "time_hi_s", "ideal_time_s", "node_memory_bytes"),
    *published.SHARE_FIELDS,
)


def tables(study: Study) -> list[Table]:
    """A table for each measured series that has two rank counts or more, the longest first.

    Workloads' totals lead, and stand in for the series of their terms.
    """
    shown = study.totals.shown
    sums = _series(shown[~shown["mode"].isin(scaling.UNMEASURED)])
    summed = study.totals.cases(shown.loc[[line["point"] for one in sums for line in one]])
    ran = study.without(*scaling.UNMEASURED).points
    terms = ran["family"].isin(ran.loc[study.point_of[summed], "family"])
    series = sums + _series(ran[~terms])
    return [_table(study, f"allocation-{place}", one) for place, one in enumerate(series, 1)]


def _series(every: pd.DataFrame) -> list[list[Record]]:
    lines = [
        line
        for machine in points.by_machine(every)
        for _, part in machine.groupby("scaling")
        for line in points.described(part)[1]
    ]
    fastest: dict[int, dict[tuple[int, int | None], Record]] = defaultdict(dict)
    lone: dict[int, Record] = {}
    for line in lines:
        fastest[line["series"]].setdefault((line["ranks"], line["nodes"]), line)
        if line["ranks"] == 1 and line["mode"] == scaling.MEASURED:
            lone.setdefault(line["family"], line)
    series = [_with_baseline(list(chosen.values()), lone) for chosen in fastest.values()]
    series = [one for one in series if len({line["ranks"] for line in one}) > 1]
    return sorted(series, key=len, reverse=True)


def _with_baseline(lines: list[Record], lone: dict[int, Record]) -> list[Record]:
    """A series on a shared GPU, led by the measured run on one rank that it is compared with."""
    first = lines[0]
    if first["baseline_ranks"] == 1 < first["ranks"] and first["family"] in lone:
        return [lone[first["family"]], *lines]
    return lines


def _table(study: Study, stem: str, series: list[Record]) -> Table:
    last = series[-1]
    whole = last["kind"] == kinds.TOTAL
    own_gpus = last["device"] == "cuda" and last["mode"] == scaling.MEASURED
    lines = [
        line
        | {
            "gpus": line["ranks"] if own_gpus else None,
            "ideal_time_s": line["efficiency"] and line["time_s"] * line["efficiency"],
            "node_memory_bytes": _node_memory(line),
            "node_hours_per_1000_iterations": points.node_hours(line),
            "remarks": "; ".join(["baseline"] * line["is_baseline"] + points.doubts(line)),
        }
        for line in series
    ]
    shares = published.add_product_shares(lines, study.stated_machine)
    ranks = "GPUs" if own_gpus else "CPU ranks" if last["device"] == "host" else "Ranks"
    columns = (
        Column("Nodes", "nodes"),
        Column(ranks, "ranks"),
        words("Size", points.size),
        *[points.WORK] * whole,
        number("Time (s)", "time_s"),
        points.span("Interval (s)" if whole else "95% interval (s)", "time_lo_s", "time_hi_s", 1),
        number("Ideal (s)", "ideal_time_s"),
        points.rate_column(lines),
        *points.RATIOS,
        number("GiB per node", "node_memory_bytes", 2**-30, 3),
        points.NODE_HOURS,
        *published.SHARES,
        words("Remarks", "remarks"),
    )
    caption = sentences(
        points.set_up(last["phrases"]),
        f"{_OF_TOTAL if whole else _OF_PRODUCT}; the ideal is that at an efficiency of 100%",
        *[totals.summing(last["mode"]), totals.LEAVES_OUT] * whole,
        _ratios(last, "GPU" if own_gpus else "rank"),
        shares,
        f"Node-hours are nodes times the time of {points.ITERATIONS} iterations, without start-up; "
        "a partly used node counts in full",
        "Memory is that of the matrices and their buffers, on all of a node's devices"
        + ", in the term that needs most; the workload's other data come on top" * whole,
        _warning(lines),
    )
    of = f" of {totals.workload_name(last)}" if whole else ""
    title = points.on_system(f"{last['scaling'].capitalize()} scaling{of}", last)
    if last["own"]:
        title += f": {last['own']}"
    return build(stem, title, caption, lines, columns, _FIELDS)


def _node_memory(line: Record) -> int | None:
    """As if every rank of the fullest node needed the most that any does."""
    if line["nodes"] is None or line["memory_bytes"] is None:
        return None
    return int(line["memory_bytes"] * math.ceil(line["ranks"] / line["nodes"]))


def _ratios(line: Record, noun: str) -> str:
    if line["baseline_ranks"] is None:
        return "The series has no run at the baseline's rank count, and so no speed-up"
    factor, unit = labels.rate_unit(line["baseline_tflops"])
    growing = "" if line["scaling"] == "strong" else "The size grows, so times do not compare. "
    return (
        f"{growing}Speed-up is the rate over the {rounded(line['baseline_tflops'] * factor)} "
        f"{unit} of {labels.count(line['baseline_ranks'], noun)}, and efficiency is that ratio "
        f"per {noun}"
    )


def _warning(lines: list[Record]) -> str | None:
    crowded = any(line["oversubscribed"] or line["baseline_oversubscribed"] for line in lines)
    if not crowded and all(line["mode"] != scaling.SHARED_GPU for line in lines):
        return None
    return "Where the remarks say so, ranks shared a GPU or cores: that is no measure of scaling"
