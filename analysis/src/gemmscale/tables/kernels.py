"""The rows of `gemmscale kernels` and of `gemmscale tune`."""

from collections.abc import Sequence
from statistics import median

import pandas as pd

from gemmscale.io import kinds
from gemmscale.io.columns import Record, to_records
from gemmscale.model import kernels, labels, scaling
from gemmscale.model.study import Study
from gemmscale.tables import points
from gemmscale.tables.table import Column, Table, band, build, formatted, number, sentences, words

OTHER = "other"  # kernels that this version does not know
_CASE = ("type", "n", "batch", "cache")
_WHERE = ("set_up", "name", "variant", *_CASE)
_ORIGIN = ("remarks", "file", "case")
_SIZE = (words("Type", "type"), Column("n", "n"), Column("Batch", "batch"), words("Cache", "cache"))
_ONE_DEVICE = "A line is one call on one device, the launch's slowest"
_BYTES = "Bandwidth is the least that a call must read plus write, over its time"
_BY_BYTES = ("batch", "copy", "permute", "minmax", OTHER)
_NOTES = {
    "precision": "Errors are over the root mean square of the f64 product, and include the "
    "rounding of the inputs",
    "copy": "A copy to or from the host counts once",
}


def tables(study: Study) -> list[Table]:
    """The ranked rooflines, then a table for each kernel."""
    rows = study.summary
    cases = kernels.cases(rows)
    known = cases["name"].isin([*kernels.NAMES, kernels.STRESS])
    made: list[Table | None] = [
        table
        for place, launch in enumerate(kernels.rooflines(rows), 1)
        for table in _roofline(place, *launch)
    ]
    made.append(_stress(rows[kinds.kernels(rows) & rows["name"].isin([kernels.STRESS])]))
    made += [_kernel(name, cases[cases["name"].isin([name])]) for name in kernels.NAMES]
    return [table for table in (*made, _kernel(OTHER, cases[~known])) if table]


def tuning(study: Study) -> Table:
    """What each search kept."""
    rows = study.summary
    shared, lines = _lines(rows[kinds.tuning(rows) & kinds.passed(rows)])
    for line in lines:
        line["remarks"] = "; ".join(_doubts(line))
    columns = (
        band("Set-up", "own"),
        words("Tuned", "name"),
        words("Case", "problem"),
        words("Kept", "note"),
        formatted("Gain", "reference_ratio", ".3f"),
        words("Remarks", "remarks"),
    )
    caption = sentences(
        shared,
        "The gain is the default's time over that of the setting kept; it is 1 where the default "
        "stays. These lines are in no figure, and meet no requirement",
    )
    fields = ("set_up", "name", "problem", "note", "reference_ratio", *_ORIGIN)
    return build("tuning", "Outcome of tuning", caption, lines, columns, fields)


def _lines(rows: pd.DataFrame) -> tuple[str, list[Record]]:
    """The set-up that all share, and the lines, each with its own and its remarks."""
    lines = to_records(rows.assign(setup=scaling.number(rows, kernels.SETUP)))
    lines.sort(key=lambda line: line["setup"])
    said = kernels.describe({line["setup"]: line for line in lines})
    for line in lines:
        line["own"], line["set_up"] = said.own[line["setup"]], kernels.subject(line)
        remarks = [line["note"], line["settings"], *_doubts(line)]
        line["remarks"] = "; ".join(filter(None, remarks))
    return points.set_up(said.shared_phrases), lines


def _doubts(line: Record) -> list[str]:
    no_measure = line["mode"] == scaling.SHARED_GPU or line["oversubscribed"]
    return ["no measure of speed"] * bool(no_measure) + [line["warnings"]] * bool(line["warnings"])


def _rate(lines: Sequence[Record]) -> Column:
    factor, unit = labels.rate_unit(
        median([one["tflops"] for one in lines if one["tflops"]] or [1])
    )
    return number(f"Rate ({unit})", "tflops", factor)


def _throttled(line: Record) -> str | None:
    if not line["throttled_samples"]:
        return None
    why = (line["throttled_by"] or "unknown").replace(",", ", ")
    return f"{line['throttled_samples']} of {line['iterations']}: {why}"


def _kernel(name: str, cases: pd.DataFrame) -> Table | None:
    if cases.empty:
        return None
    shared, lines = _lines(cases)
    factor, unit = labels.time_unit(median(line["time_s"] for line in lines))
    several = any(line["runs"] > 1 for line in lines)
    references = dict.fromkeys(line["reference"] for line in lines if line["reference"])
    ends = ("least_time_s", "most_time_s") if several else ("time_lo_s", "time_hi_s")
    columns = (
        band("Set-up", "own"),
        *([words("Kernel", "name")] if name == OTHER else []),
        words("Variant", "variant"),
        *_SIZE,
        words("Tile", "tile"),
        number(f"Time ({unit})", "time_s", factor),
        points.span(f"{'All launches' if several else '95% interval'} ({unit})", *ends, factor),
        *([Column("Launches", "runs")] if several else []),
        _rate(lines),
        formatted("Of peak", "peak_share", ".1%"),
        *([number("Bandwidth (GB/s)", "bandwidth", 1e-9)] if name in _BY_BYTES else []),
        number("Products per second", "products_per_s"),
        formatted(f"Speed over {' or '.join(references)}", "reference_ratio", ".2f"),
        formatted("Largest error", "max_error", ".2e"),
        formatted("Mean error", "mean_error", ".2e"),
        words("Throttled samples", _throttled),
        points.TUNING,
        words("Remarks", "remarks"),
    )
    caption = sentences(
        shared,
        _ONE_DEVICE,
        "Of several launches, it is the median one" * several,
        _BYTES * (name in _BY_BYTES),
        _NOTES.get(name),
    )
    fields = (
        *(*_WHERE, "tile", "runs", "time_s", "time_lo_s", "time_hi_s", "least_time_s"),
        *("most_time_s", "tflops", "peak_share", "bandwidth", "products_per_s", "reference"),
        *("reference_ratio", "max_error", "mean_error", "throttled_samples", "throttled_by"),
        *("tuning", *_ORIGIN),
    )
    title = "Other kernels" if name == OTHER else f"Kernel {name}"
    return build(f"kernels-{name}", title, caption, lines, columns, fields, shown=100)


def _stress(rows: pd.DataFrame) -> Table | None:
    """Every launch, the slowest first: a median one would hide the node that overheats."""
    if rows.empty:
        return None
    shared, lines = _lines(rows.sort_values(["problem", "tflops"]))
    several = len({line["file"] for line in lines}) > 1
    columns = (
        band("Set-up", "own"),
        *_SIZE[:2],
        Column("Samples", "iterations"),
        _rate(lines),
        formatted("Of peak", "peak_share", ".1%"),
        formatted("Spread", "spread", ".1%"),
        formatted("Drift", "drift", "+.1%"),
        number("Lowest clock (MHz)", "lowest_clock_hz", 1e-6),
        number("Highest power (W)", "highest_power_w", digits=3),
        formatted("Highest temperature (°C)", "highest_temperature_c", ".0f"),
        number("GFLOP/s per W", "gflops_per_watt"),
        words("Throttled samples", _throttled),
        points.TUNING,
        words("Remarks", "remarks"),
        *([words("File", "file")] if several else []),
    )
    caption = sentences(
        shared,
        "The rate is that of the launch's slowest device, and spread and drift are the worst of "
        "any. The spread is the range of the middle "
        "90% of the times over their median, and the drift the last quarter's rate over the "
        "first's, less one",
    )
    fields = (
        *(*_WHERE, "iterations", "tflops", "peak_share", "spread", "drift", "lowest_clock_hz"),
        *("highest_power_w", "highest_temperature_c", "gflops_per_watt", "memory_used_bytes"),
        *("throttled_samples", "throttled_by", "tuning", *_ORIGIN),
    )
    return build("kernels-stress", "Kernel stress", caption, lines, columns, fields)


def _roofline(place: int, launch: pd.DataFrame, runs: int) -> list[Table | None]:
    shared, lines = _lines(launch)
    roofs = [line for line in lines if line["variant"] != kernels.SHARE]
    shares = [line for line in lines if line["variant"] == kernels.SHARE]
    shares.sort(key=lambda line: -(line["roof_share"] or 0))
    chosen = f"Of {runs} launches, this is the one with the median roofs" * (runs > 1)
    rates = (_rate(lines), number("Bandwidth (GB/s)", "bandwidth", 1e-9))
    fields = ("set_up", "variant", "reference", *_CASE, "tflops", "bandwidth", "intensity")
    return [
        build(
            f"roofs-{place}",
            "Measured roofs",
            sentences(
                shared,
                "A roof is the best rate of the launch's cases on its slowest device. At the "
                "ridge, a type's roof meets the memory's",
                chosen,
            ),
            roofs,
            (
                words("Roof", lambda line: line["type"] if line["tflops"] else "memory"),
                *rates,
                number("Ridge (flop/B)", "intensity"),
                words("Set by", "reference"),
                *_SIZE[1:],
                words("Remarks", "remarks"),
            ),
            (*fields, *_ORIGIN),
        ),
        build(
            f"roofline-{place}",
            "Kernels by share of their roof",
            sentences(
                shared,
                "The share is the larger of a case's two rates over their roofs, and the "
                "bottleneck is that roof. A low share means that neither holds the case back",
                chosen,
            ),
            shares,
            (
                words("Kernel", "reference"),
                *_SIZE,
                words("Tile", "tile"),
                *rates,
                number("Intensity (flop/B)", "intensity"),
                formatted("Share of roof", "roof_share", ".1%"),
                words("Bottleneck", "bottleneck"),
                words("Remarks", "remarks"),
            ),
            (*fields, "tile", "roof_share", "bottleneck", *_ORIGIN),
            shown=150,
            folded=len(shares) > 20,
        ),
    ]
