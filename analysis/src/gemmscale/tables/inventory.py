"""What went into the report, and what did not."""

from gemmscale import labels, scaling
from gemmscale.columns import to_records
from gemmscale.reader import FILES, INCOMPLETE
from gemmscale.study import Study
from gemmscale.tables import links
from gemmscale.tables.table import Column, Table, build, words

_NAMED = 5


def notices(study: Study) -> list[str]:
    """What the reader must know before trusting the figures."""
    read, rows = study.results.files, study.summary
    skipped = [f"Skipped {file}: {why}." for file, why in study.results.skipped.items()]
    cut = [f"{file}: {INCOMPLETE}." for file in read.loc[~read["complete"], "file"]]
    said = _first(skipped, "skipped") + _first(cut, "incomplete")
    ok = rows["status"].isin(["ok"])
    statuses = rows.loc[~ok, "status"].fillna("unknown").value_counts()
    said += [
        f"{labels.count(number, 'case')} with status {status}: listed below, not plotted."
        for status, number in statuses.items()
    ]
    if unchecked := int((ok & rows["verified"].isna()).sum()):
        said.append(f"{labels.count(unchecked, 'case')} unverified: the result was not checked.")
    return said


def left_out(study: Study) -> Table:
    """Every row that is not ok, or is in no other table, with the reason. Wrong results lead."""
    rows = study.summary.assign(reason=scaling.exclusions(study.summary))
    lines = to_records(rows[(rows["reason"] != "") & ~links.measured(rows)])
    for line in lines:
        ours = line["reason"] if line["status"] == "ok" else None
        line["reason"] = "; ".join(filter(None, (ours, line["note"]))) or "no reason was recorded"
    lines.sort(key=lambda line: (line["status"] in ("skipped", "ok"), line["status"] != "wrong"))
    columns = (
        words("Status", lambda line: line["status"] or "unknown"),
        words("Why", "reason"),
        words("Name", "name"),
        words("Problem", "problem"),
        words("Scaling", "scaling"),
        Column("Ranks", "ranks"),
        words("File", "file"),
        Column("Case", "case"),
    )
    fields = ("status", "reason", "name", "problem", "scaling", "ranks", "file", "case")
    caption = "These cases are in no figure and have no speed-up."
    return build("left-out", "Cases left out", caption, lines, columns, fields, shown=200)


def files(study: Study) -> Table:
    """The files that were skipped, and those that were read."""
    lines = [
        dict.fromkeys(FILES) | {"file": file, "state": f"skipped: {why}"}
        for file, why in study.results.skipped.items()
    ]
    read = sorted(to_records(study.results.files), key=lambda file: file["complete"])
    lines += [file | {"state": "complete" if file["complete"] else INCOMPLETE} for file in read]
    columns = (
        words("File", "file"),
        Column("Cases", "cases"),
        words("State", "state"),
        Column("Started (UTC)", "started"),
        Column("Version", "version"),
    )
    fields = ("file", "cases", "state", "started", "version")
    return build("files", "Files read and skipped", "", lines, columns, fields, shown=100)


def commands(study: Study) -> Table:
    """The command line that made each file."""
    lines = [file for file in to_records(study.results.files) if file["command_line"]]
    columns = (words("File", "file"), words("Command", "command_line"))
    fields = ("file", "command_line")
    return build("commands", "Command lines", "", lines, columns, fields, folded=len(lines) > 4)


def _first(notes: list[str], state: str) -> list[str]:
    if len(notes) <= _NAMED + 1:
        return notes
    return [*notes[:_NAMED], f"{len(notes) - _NAMED} more files are {state}; see Files."]
