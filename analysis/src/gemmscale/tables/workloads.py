"""The workloads' totals, the terms that they add up, and the jobs that have no total."""

import pandas as pd

from gemmscale.io.columns import Record, to_records
from gemmscale.model import labels, names, scaling, totals
from gemmscale.model.study import Study
from gemmscale.tables import points, results
from gemmscale.tables.table import Column, Table, band, build, formatted, number, sentences, words

_OF_TOTALS = (
    *("series_label", "workload", "workload_options", "mode", "ranks", "nodes", "runs", "time_s"),
    *("time_lo_s", "time_hi_s", "tflops", "baseline_ranks", "speedup", "efficiency"),
    *("node_hours_per_1000_iterations", "longest_term", "longest_share", "remarks", "grown_sizes"),
)
_OF_TERMS = (
    *("series_label", "workload", "workload_options", "mode", "ranks", "nodes", "term", "name"),
    *("count", "pattern", "expr", "extents", "grid", "time_s", "share", "tflops", "efficiency"),
    "remarks",
)


def tables(study: Study) -> list[Table]:
    """For each machine, and apart for predictions and replays: the totals, then their terms."""
    shown, made = study.totals.shown, []
    modes = shown["mode"]
    for mode in (None, *reversed(scaling.UNMEASURED)):
        chosen = shown[modes.isin([mode]) if mode else ~modes.isin(scaling.UNMEASURED)]
        for place, machine in enumerate(points.by_machine(chosen), 1):
            shared, lines = _lines(study, machine)
            stem = f"{mode or 'results'}-{{}}-{place}".format
            made.append(_totals(stem("totals"), shared, lines))
            made.append(_terms(stem("terms"), shared, lines, study))
    return made


def lacking(study: Study) -> Table:
    """The jobs in which some term has no time."""
    lines = study.totals.lacking
    columns = (
        words("Workload", lambda line: names.of(line, "workload")),
        words("Options", "workload_options"),
        words("Mode", lambda line: labels.mode(line["mode"])),
        Column("Ranks", "ranks"),
        words("Why", "why"),
        words("File", "file"),
    )
    fields = ("workload", "workload_options", "mode", "ranks", "why", "file")
    caption = "A total needs every one of its workload's terms."
    return build("no-total", "Jobs without a total", caption, lines, columns, fields)


def _lines(study: Study, chosen: pd.DataFrame) -> tuple[str, list[Record]]:
    shared, lines = results.remarked(chosen)
    for line in lines:
        longest = study.totals.terms[line["point"]][0]
        line["longest_term"], line["longest_share"] = totals.term_name(longest), longest["share"]
        line["node_hours_per_1000_iterations"] = points.node_hours(line)
    return shared, lines


def _totals(stem: str, shared: str, lines: list[Record]) -> Table:
    factor, unit = points.time_unit(lines)
    columns = (
        band("Series", "own"),
        Column("Ranks", "ranks"),
        Column("Nodes", "nodes"),
        words("Size", points.size),
        *[points.WORK] * any(line["scaling"] != "strong" for line in lines),
        number(f"Time ({unit})", "time_s", factor),
        points.span(f"Interval ({unit})", "time_lo_s", "time_hi_s", factor),
        points.rate_column(lines),
        *points.RATIOS,
        points.NODE_HOURS,
        words("Longest term", lambda line: f"{line['longest_term']} ({line['longest_share']:.0%})"),
        words("Remarks", "remarks"),
    )
    caption = sentences(
        shared,
        results.MODES.get(lines[0]["mode"]),
        totals.summing(lines[0]["mode"]),
        totals.LEAVES_OUT,
        "An iteration runs the whole workload once",
    )
    return build(stem, results.title("Totals", lines[0]), caption, lines, columns, _OF_TOTALS)


def _terms(stem: str, shared: str, lines: list[Record], study: Study) -> Table:
    """Those of each series' largest job."""
    largest = {line["family"]: line for line in lines if not line["slower"]}
    of_cases = dict(zip(study.points.index, to_records(study.points), strict=True))
    terms = []
    for line in largest.values():
        compared = line["efficiency"] is not None and not line["is_baseline"]
        base = study.totals.terms[line["baseline_point"]] if compared else []
        rates = {term["term"]: term["tflops"] / line["baseline_ranks"] for term in base}
        whose = {name: line[name] for name in ("series_label", "workload", "workload_options")}
        whose["job"] = labels.join([line["own"], labels.job_on_nodes(line)])
        for term in study.totals.terms[line["point"]]:
            rate = rates.get(term["term"])
            efficiency = rate and term["tflops"] / line["ranks"] / rate
            point = of_cases[study.point_of[term["cases"][0]]]
            remarks = {"remarks": "; ".join(points.doubts(point)), "warnings": point["warnings"]}
            terms.append(term | whose | remarks | {"efficiency": efficiency})
    factor, unit = points.time_unit(terms)
    columns = (
        band("Job", "job"),
        words("Term", totals.term_name),
        Column("Count", "count"),
        words("Pattern", lambda term: names.of(term, "pattern")),
        words("Expression", lambda term: term["expr"] if term["kind"] == "contract" else None),
        words("Extents", points.size),
        Column("Grid", "grid"),
        number(f"Time of one ({unit})", "time_s", factor),
        formatted("Share", "share", ".1%"),
        points.rate_column(terms),
        points.RATIOS[1],
        words("Remarks", "remarks"),
    )
    caption = sentences(
        shared,
        results.MODES.get(lines[0]["mode"]),
        "The share is count times time, over the total. Efficiency is against the same term in the "
        "total's baseline",
    )
    title = results.title("Terms of the largest jobs", lines[0])
    return build(stem, title, caption, terms, columns, _OF_TERMS, folded=len(largest) > 1)
