"""Every point of every series: GEMMs by their kind of scaling, and contractions."""

from collections import Counter

import pandas as pd

from gemmscale import labels, scaling
from gemmscale.columns import Record
from gemmscale.study import Study
from gemmscale.tables import points
from gemmscale.tables.table import Column, Table, band, build, number, rounded, sentences, words

_FIELDS = (
    *("series_label", "mode", "name", "type", "expr", "extents", "ranks", "nodes", "grid"),
    *("algorithm", "strategy", "runs", "iterations", "time_s", "time_lo_s", "time_hi_s", "pack_s"),
    *("tflops", "baseline_ranks", "speedup", "efficiency", "remarks"),
)
_RATE = "The rate is of all ranks together"


def tables(study: Study) -> list[Table]:
    """For each machine, a table for each kind of scaling and one of contractions."""
    runs = scaling.classify(study.results.rows).groupby("point")
    every = study.points.assign(expr=runs["expr"].first(), pack_s=runs["pack_s"].median())
    every = every.assign(slower=~every.index.isin(scaling.fastest(every).index))
    contracted = every["kind"].isin(["contract"])
    gemms = every[~contracted]
    parts = {kind: gemms[gemms["scaling"] == kind] for kind in scaling.SCALINGS}
    return [
        (_contractions if kind == "contractions" else _gemms)(f"results-{kind}-{place}", machine)
        for kind, part in (parts | {"contractions": every[contracted]}).items()
        for place, machine in enumerate(points.by_machine(part), 1)
    ]


def _gemms(stem: str, chosen: pd.DataFrame) -> Table:
    shared, lines = _lines(chosen)
    factor, unit = points.time_unit(lines)
    kind = lines[0]["scaling"]
    columns = (
        band("Series", "own"),
        Column("Ranks", "ranks"),
        Column("Nodes", "nodes"),
        *([] if kind == "strong" else [words("Size", points.size)]),
        Column("Grid", "grid"),
        words("Algorithm", "algorithm"),
        number(f"Time ({unit})", "time_s", factor),
        Column(f"95% interval ({unit})", lambda line: _interval(line, factor)),
        points.rate_column(lines),
        *points.RATIOS,
        words("Remarks", "remarks"),
    )
    caption = sentences(shared, _RATE)
    scaled = any(line["speedup"] is not None for line in lines) or kind != "strong"
    title = points.on_system(f"GEMM, {kind} scaling" if scaled else "GEMM", lines[0])
    return build(stem, title, caption, lines, columns, _FIELDS)


def _contractions(stem: str, chosen: pd.DataFrame) -> Table:
    shared, lines = _lines(chosen)
    factor, unit = points.time_unit(lines)
    alone = all(line["ranks"] == 1 for line in lines)
    columns = (
        words("Name", lambda line: None if line["name"] == line["kind"] else line["name"]),
        words("Expression", "expr"),
        words("Extents", points.size),
        words("Series", _beyond_the_case),
        Column("Ranks", "ranks"),
        *([] if alone else [Column("Nodes", "nodes"), Column("Grid", "grid")]),
        words("Strategy", "strategy"),
        number(f"Time ({unit})", "time_s", factor),
        number(f"Packing ({unit})", "pack_s", factor, 3),
        points.rate_column(lines),
        *points.RATIOS,
        words("Remarks", "remarks"),
    )
    caption = sentences(
        shared,
        _RATE,
        "Packing is the part of the time spent in permutations, conversions and sums, on the rank "
        "that spent most",
    )
    title = points.on_system("Contractions", lines[0])
    return build(stem, title, caption, lines, columns, _FIELDS, shown=100)


def _lines(chosen: pd.DataFrame) -> tuple[str, list[Record]]:
    """The shared words and the lines. A point with nothing to be compared with has no ratios."""
    shared, lines = points.described(chosen)
    members = Counter(line["family"] for line in lines)
    for line in lines:
        compared = members[line["family"]] > 1
        if not compared:
            line |= {"speedup": None, "efficiency": None}
        remarks = {
            "baseline": line["is_baseline"] and compared,
            **dict.fromkeys(points.doubts(line), True),
            f"{line['runs']} runs pooled": line["runs"] > 1,
            "not the fastest at this rank count": line["slower"],
        }
        line["remarks"] = "; ".join(remark for remark, applies in remarks.items() if applies)
    return points.set_up(shared), lines


def _beyond_the_case(line: Record) -> str:
    """The series' own words, less those that have columns of their own."""
    elsewhere = (f"name {line['name']}", line["expr"], labels.extents(line["extents"] or ""))
    phrases = line["own"].split(labels.SEPARATOR)
    return labels.SEPARATOR.join(phrase for phrase in phrases if phrase not in elsewhere)


def _interval(line: Record, factor: float) -> str | None:
    ends = line["time_lo_s"], line["time_hi_s"]
    return None if None in ends else " to ".join(rounded(end * factor) for end in ends)
