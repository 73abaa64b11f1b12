"""The report's tables, as text that is ready to show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from gemmscale import labels, scaling
from gemmscale.columns import Record, to_records
from gemmscale.reader import INCOMPLETE
from gemmscale.study import Study

# A column is a heading and how to fill its cell from a line.
_Columns = Mapping[str, Callable[[Record], object]]

_PROSE = {"Series", "Remarks", "File", "Name", "Problem", "Why", "State", "Command"}


@dataclass(frozen=True)
class Table:
    """A table of text. `prose` marks the columns that hold words, not numbers."""

    title: str
    caption: str
    headings: list[str]
    prose: list[bool]
    lines: list[list[str]]


def tables(study: Study) -> list[Table]:
    """Every table that has a line."""
    made = [_excluded(study), *(_points(study, kind) for kind in scaling.SCALINGS), _files(study)]
    return [table for table in made if table.lines]


def notices(study: Study) -> list[str]:
    """What the reader must know before trusting the figures."""
    files, rows = study.results.files, study.summary
    said = [f"Skipped {file}: {why}." for file, why in study.results.skipped.items()]
    said += [f"{file}: {INCOMPLETE}." for file in files.loc[~files["complete"], "file"]]
    ok = rows["status"].isin(["ok"])
    statuses = rows.loc[~ok, "status"].fillna("unknown").value_counts()
    said += [
        f"{labels.count(number, 'case')} with status {status}: listed below, not plotted."
        for status, number in statuses.items()
    ]
    if unchecked := int((ok & rows["verified"].isna()).sum()):
        said.append(f"{labels.count(unchecked, 'case')} unverified: the result was not checked.")
    return said


def _points(study: Study, kind: str) -> Table:
    points = study.points[study.points["scaling"] == kind]
    words = labels.describe(points)
    points = points.assign(slower=~points.index.isin(scaling.fastest(points).index))
    series: _Columns = {"Series": lambda p: words.own[p["family"]]} if words.differing else {}
    sizes: _Columns = {"Extents": lambda p: labels.extents(p["extents"] or "")}
    columns: _Columns = {
        **series,
        "Ranks": lambda p: p["ranks"],
        "Nodes": lambda p: p["nodes"],
        **(sizes if kind != "strong" else {}),
        "Grid": lambda p: p["grid"],
        "Algorithm": lambda p: p["algorithm"],
        "Time (s)": lambda p: labels.significant(p["time_s"]),
        "95% interval": _interval,
        "Rate": lambda p: labels.rate(p["tflops"]),
        "Speed-up": lambda p: None if p["speedup"] is None else f"{p['speedup']:.2f}",
        "Efficiency": lambda p: None if p["efficiency"] is None else f"{p['efficiency']:.1%}",
        "Remarks": _remarks,
    }
    ordered = points.sort_values(["family", "ranks", "nodes", "slower"])
    return _table(f"Results: {kind}", words.shared, ordered, columns)


def _interval(point: Record) -> str | None:
    ends = point["time_lo_s"], point["time_hi_s"]
    return None if None in ends else " to ".join(map(labels.significant, ends))


def _remarks(point: Record) -> str:
    baseline = (point["ranks"], point["tflops"]) == (
        point["baseline_ranks"],
        point["baseline_tflops"],
    )
    remarks = {
        "baseline": baseline,
        "no baseline": point["baseline_ranks"] is None,
        "shared GPU: no measure of scaling": point["mode"] == scaling.SHARED_GPU,
        "oversubscribed: no measure of scaling": point["oversubscribed"],
        "unverified": point["unverified"],
        f"{point['runs']} runs pooled": point["runs"] > 1,
        "not the fastest at this rank count": point["slower"],
    }
    return "; ".join(remark for remark, applies in remarks.items() if applies)


def _excluded(study: Study) -> Table:
    rows = study.summary.assign(why=scaling.exclusions(study.summary))
    columns: _Columns = {
        "File": lambda row: row["file"],
        "Case": lambda row: row["case"],
        "Name": lambda row: row["name"],
        "Problem": lambda row: row["problem"],
        "Scaling": lambda row: row["scaling"],
        "Ranks": lambda row: row["ranks"],
        "Status": lambda row: row["status"],
        "Why": lambda row: row["note"] or row["why"],
    }
    caption = "These cases are in no figure and have no speed-up."
    return _table("Cases left out", caption, rows[rows["why"] != ""], columns)


def _files(study: Study) -> Table:
    columns: _Columns = {
        "File": lambda file: file["file"],
        "Cases": lambda file: file["cases"],
        "State": lambda file: "complete" if file["complete"] else INCOMPLETE,
        "Started (UTC)": lambda file: file["started"],
        "Version": lambda file: file["version"],
        "Command": lambda file: file["command_line"],
    }
    return _table("Files", "", study.results.files, columns)


def _table(title: str, caption: str, frame: pd.DataFrame, columns: _Columns) -> Table:
    cells = ([cell(line) for cell in columns.values()] for line in to_records(frame))
    lines = [["" if value is None else str(value) for value in line] for line in cells]
    return Table(title, caption, list(columns), [name in _PROSE for name in columns], lines)
