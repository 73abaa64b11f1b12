"""Every point of every series: GEMMs by their kind of scaling, and contractions."""

from collections import Counter

import pandas as pd

from gemmscale.io.columns import Record
from gemmscale.model import labels, names, scaling
from gemmscale.model.study import Study
from gemmscale.tables import points, published
from gemmscale.tables.table import Column, Table, band, build, number, sentences, words

_FIELDS = (
    *("series_label", "mode", "name", "type", "expr", "extents", "ranks", "nodes", "grid"),
    *("algorithm", "strategy", "runs", "iterations", "time_s", "time_lo_s", "time_hi_s", "pack_s"),
    *("tflops", "baseline_ranks", "speedup", "efficiency", "remarks"),
    *("placement", "bytes_over_bound", "rates", "baseline_mode", "tuning"),
    *published.SHARE_FIELDS,
)
_SHORT = 24  # lines
_TRAFFIC = number("Traffic over minimum", "bytes_over_bound", digits=3)
_RATE = "The rate is of all ranks together"
MODES = {
    scaling.PREDICTED: "These are a model's predictions, not measurements",
    scaling.REPLAY: "One device ran one rank's part, with local copies in place of the network; "
    "the numbers hold if all ranks were alike, and are no measurement of a cluster",
}


def tables(study: Study, mode: str | None = None) -> list[Table]:
    """For each machine, a table for each kind of scaling and one of contractions.

    They hold the predictions or the replays if `mode` says so, and otherwise all but those.
    """
    modes = study.points["mode"]
    every = study.points[modes.isin([mode]) if mode else ~modes.isin(scaling.UNMEASURED)]
    runs = study.summary.groupby(study.point_of)
    every = every.join(runs["expr"].first()).join(runs[["pack_s", "bytes_over_bound"]].median())
    summed = study.point_of[study.totals.cases(study.totals.shown)]
    every = every.assign(in_total=every.index.isin(summed))
    contracted = every["kind"].isin(["contract"])
    gemms = every[~contracted]
    parts = {kind: gemms[gemms["scaling"] == kind] for kind in scaling.SCALINGS}
    return [
        (_contractions if kind == "contractions" else _gemms)(
            study, f"{mode or 'results'}-{kind}-{place}", machine
        )
        for kind, part in (parts | {"contractions": every[contracted]}).items()
        for place, machine in enumerate(points.by_machine(part), 1)
    ]


def _gemms(study: Study, stem: str, chosen: pd.DataFrame) -> Table:
    shared, lines = remarked(chosen)
    factor, unit = points.time_unit(lines)
    kind = lines[0]["scaling"]
    columns = (
        band("Series", "own"),
        Column("Ranks", "ranks"),
        Column("Nodes", "nodes"),
        *([] if kind == "strong" else [words("Size", points.size)]),
        Column("Grid", "grid"),
        Column("Grid per node", "placement"),
        words("Algorithm", "algorithm"),
        number(f"Time ({unit})", "time_s", factor),
        points.span(f"95% interval ({unit})", "time_lo_s", "time_hi_s", factor),
        points.rate_column(lines),
        *points.RATIOS,
        *published.SHARES,
        _TRAFFIC,
        points.TUNING,
        words("Remarks", "remarks"),
    )
    caption = sentences(
        shared, *_notes(lines), published.add_product_shares(lines, study.stated_machine)
    )
    scaled = any(line["speedup"] is not None for line in lines) or kind != "strong"
    heading = title(f"GEMM, {kind} scaling" if scaled else "GEMM", lines[0])
    return build(stem, heading, caption, lines, columns, _FIELDS, folded=_are_terms(lines))


def _contractions(study: Study, stem: str, chosen: pd.DataFrame) -> Table:
    shared, lines = remarked(chosen)
    factor, unit = points.time_unit(lines)
    alone = all(line["ranks"] == 1 for line in lines)
    columns = (
        words(
            "Name", lambda line: None if line["name"] == line["kind"] else names.of(line, "name")
        ),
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
        *published.SHARES,
        _TRAFFIC,
        points.TUNING,
        words("Remarks", "remarks"),
    )
    caption = sentences(
        shared,
        *_notes(lines),
        published.add_product_shares(lines, study.stated_machine),
        "Packing is the part of the time spent in permutations, conversions and sums, on the rank "
        "that spent most",
    )
    heading, folded = title("Contractions", lines[0]), _are_terms(lines)
    return build(stem, heading, caption, lines, columns, _FIELDS, shown=100, folded=folded)


def _are_terms(lines: list[Record]) -> bool:
    """Whether the table is long, and the tables of totals sum up all of it."""
    return len(lines) > _SHORT and all(line["in_total"] for line in lines)


def title(subject: str, line: Record) -> str:
    """A title that names the line's system, and its mode unless it was measured."""
    said = points.on_system(subject, line)
    return f"{said}, {labels.mode(line['mode'])}" if line["mode"] in MODES else said


def _notes(lines: list[Record]) -> list[str | None]:
    notes = [MODES.get(lines[0]["mode"]), _RATE]
    if any(line["bytes_over_bound"] is not None for line in lines):
        notes.append(
            "Traffic over minimum is the data that the busiest rank receives, over the least that "
            "any algorithm needs: near 1, no other grid or algorithm would move much less"
        )
    return notes


def remarked(chosen: pd.DataFrame) -> tuple[str, list[Record]]:
    """The shared words and the lines. A point with nothing to be compared with has no ratios."""
    slower = ~chosen.index.isin(scaling.fastest(chosen).index)
    shared, lines = points.described(chosen.assign(slower=slower))
    members = Counter(line["family"] for line in lines)
    for line in lines:
        compared = members[line["family"]] > 1 or points.borrows(line)
        if not compared:
            line |= {"speedup": None, "efficiency": None}
        pooled = "predictions" if line["mode"] == scaling.PREDICTED else "runs"
        remarks = {
            "baseline": line["is_baseline"] and compared,
            **dict.fromkeys(points.doubts(line), True),
            _against(line): points.borrows(line),
            f"{line['runs']} {pooled} pooled": line["runs"] > 1,
            "not the fastest at this rank count": line["slower"],
        }
        line["remarks"] = "; ".join(remark for remark, applies in remarks.items() if applies)
    return shared, lines


def _against(line: Record) -> str:
    ranks = labels.count(line["baseline_ranks"], "rank")
    if line["baseline_mode"] == scaling.PREDICTED:
        return f"against {ranks} predicted without overrides"
    return f"against {ranks} measured"


def _beyond_the_case(line: Record) -> str:
    """The series' own words, less those that have columns of their own."""
    name = names.shown(f"name {line['name']}")
    elsewhere = (name, line["expr"], labels.extents(line["extents"] or ""))
    return labels.join(phrase for phrase in line["own_phrases"] if phrase not in elsewhere)
