"""The report's folder: which files it holds, and how they replace an earlier report's."""

import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from gemmscale import evidence, figures, page, tables, typeset
from gemmscale.csvfile import write_csv
from gemmscale.findings import Finding
from gemmscale.messages import InputError
from gemmscale.study import Study

_FOLDERS: dict[str, Callable[[str], bool]] = {"figures": figures.is_ours, "tables": tables.is_ours}


def write_report(
    study: Study, findings: Sequence[Finding], folder: Path, x: str = "ranks", style: str = "paper"
) -> Path:
    """Write the report and return the page's path. Only files with our names are touched."""
    for name in _FOLDERS:
        try:
            (folder / name).mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            problem = f"cannot make {folder / name}: {error.strerror}"
            raise InputError(f"{problem}; choose another -o") from error

    sections = figures.draw_all(study, x, style)
    chapters = tables.chapters(study)
    entries = [evidence.plain(finding.as_json()) for finding in findings]
    files = {
        "summary.csv": _csv(study.summary),
        "findings.json": (json.dumps(entries, indent=1, allow_nan=False) + "\n").encode(),
    }
    for picture in (picture for section in sections for picture in section.pictures):
        for suffix, contents in (picture.contents | {"csv": _csv(picture.data)}).items():
            files[f"figures/{picture.stem}.{suffix}"] = contents
    for table in (table for chapter in chapters for table in chapter.tables):
        files[f"tables/{table.stem}.tex"] = typeset.latex(table).encode()
        files[f"tables/{table.stem}.md"] = typeset.markdown(table).encode()
        files[f"tables/{table.stem}.csv"] = _csv(table.data)
    html = page.render(study, findings, sections, chapters)
    files["index.html"] = html.encode(errors="backslashreplace")

    _publish(folder, files)
    for name, is_ours in _FOLDERS.items():
        for path in list((folder / name).iterdir()):
            if is_ours(path.name) and f"{name}/{path.name}" not in files and not path.is_dir():
                path.unlink(missing_ok=True)
    return folder / "index.html"


def _csv(table: pd.DataFrame) -> bytes:
    stream = io.StringIO(newline="")
    write_csv(table, stream)
    return stream.getvalue().encode(errors="backslashreplace")


def _publish(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write every file under another name first, so a full disk leaves the old report whole."""
    drafts: dict[Path, Path] = {}
    path = folder
    try:
        for name, contents in files.items():
            path = folder / name
            drafts[path] = path.with_name(f".{path.name}.{os.getpid()}.part")
            drafts[path].write_bytes(contents)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
