"""Which files a report holds."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from gemmscale import figures, tables
from gemmscale.findings import Finding
from gemmscale.io.csvfile import write_csv
from gemmscale.messages import progress
from gemmscale.model.study import Study
from gemmscale.report import evidence, page, typeset
from gemmscale.report.folder import PAGE, check, publish

_SUMMARY, _FINDINGS = "summary.csv", "findings.json"


def write_report(
    study: Study, findings: Sequence[Finding], folder: Path, x: str = "ranks", style: str = "paper"
) -> Path:
    """Write the report and return the page's path. Only an earlier report's files are touched."""
    check(folder, (PAGE, _SUMMARY, _FINDINGS))  # so that a refusal need not wait for the drawing
    sections = figures.draw_all(study, x, style, findings)
    progress("making the tables")
    chapters = tables.chapters(study)
    entries = [evidence.plain(asdict(finding)) for finding in findings]
    files = {
        _SUMMARY: _csv(study.summary),
        _FINDINGS: (json.dumps(entries, indent=1, allow_nan=False) + "\n").encode(),
    }
    for picture in (picture for section in sections for picture in section.pictures):
        for suffix, contents in (picture.contents | {"csv": _csv(picture.data)}).items():
            files[f"figures/{picture.stem}.{suffix}"] = contents
    for table in (table for chapter in chapters for table in chapter.tables):
        progress(f"setting the table {table.stem}")
        files[f"tables/{table.stem}.tex"] = typeset.latex(table).encode()
        files[f"tables/{table.stem}.md"] = typeset.markdown(table).encode()
        files[f"tables/{table.stem}.csv"] = _csv(table.data)
    files[PAGE] = page.render(study, findings, sections, chapters).encode(errors="backslashreplace")
    progress(f"writing {len(files)} files")
    publish(folder, files)
    return folder / PAGE


def _csv(table: pd.DataFrame) -> bytes:
    stream = io.StringIO(newline="")
    write_csv(table, stream)
    return stream.getvalue().encode(errors="backslashreplace")
