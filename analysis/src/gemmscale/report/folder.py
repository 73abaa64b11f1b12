"""Replaces the files that an earlier report wrote in a folder, and touches no others.

A report lists its files with their checksums. So a file of the user's that has one of our names is
not taken for ours, and neither is a file of ours that the user has since edited.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gemmscale.messages import InputError

MANIFEST = ".gemmscale-report"
PAGE = "index.html"

_NAME = r"(?:figures/|tables/)?\w[\w.-]*"
_HEADER = "# The files that gemmscale report wrote here, which the next report may replace.\n"
_NAMED = 3
_COPYING_S = 60  # how far apart a copy of a folder may leave its files' times


def check(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The earlier report's files with their checksums. Refuses if another is among `names`."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder; choose another -o")
    try:
        earlier = _earlier(folder)
    except PermissionError as error:
        raise InputError(f"cannot read {error.filename}; choose another -o") from error
    taken = [name for name in names if name not in earlier and os.path.lexists(folder / name)]
    if taken:
        more = f" and {len(taken) - _NAMED} more" * (len(taken) > _NAMED)
        listed = ", ".join(str(folder / name) for name in taken[:_NAMED])
        raise InputError(
            f"the report would replace {listed}{more}, which no report wrote, or which changed "
            "since; move that away, or choose another -o"
        )
    return earlier


def publish(folder: Path, files: Mapping[str, bytes]) -> None:
    """Put `files` in the place of the earlier report's."""
    earlier = check(folder, files)
    for parent in sorted({(folder / name).parent for name in files}):
        try:
            parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            problem = f"cannot make {parent}: {error.strerror}"
            raise InputError(f"{problem}; choose another -o") from error
    sums = [(name, _checksum(contents)) for name, contents in files.items()]
    # Until the last file is replaced, the folder holds some of each report.
    _replace(folder, {MANIFEST: _manifest([*earlier.items(), *sums]), **files})
    for name in earlier.keys() - files.keys():
        (folder / name).unlink(missing_ok=True)
    _replace(folder, {MANIFEST: _manifest(sums)})


def _earlier(folder: Path) -> dict[str, str]:
    if not os.path.lexists(folder / MANIFEST):
        return _checksums(folder, _linked(folder))
    text = _text(folder / MANIFEST)
    if not text.startswith(_HEADER):
        raise InputError(f"{folder / MANIFEST} is damaged; remove it, or choose another -o")
    listed = set(re.findall(rf"^([0-9a-f]{{64}})  ({_NAME})$", text, re.MULTILINE))
    found = _checksums(folder, {name for _, name in listed})
    return {name: checksum for name, checksum in found.items() if (checksum, name) in listed}


def _linked(folder: Path) -> set[str]:
    """The files of a report that has no list: its page, and what the page links to.

    The page was written last, so a file that is much newer has been edited.
    """
    page = _text(folder / PAGE)
    if not re.search(r"^<footer>Written by gemmscale-analysis \S+</footer>$", page, re.MULTILINE):
        return set()
    names = {PAGE, *re.findall(rf'<a href="({_NAME})">', page)}
    if "All are in the folder <code>tables</code>" in page:  # it had too many to link to them all
        for path in folder.glob("tables/*.tex"):
            text = _text(path)
            if text.startswith("% Written by gemmscale.") and f"{{tab:{path.stem}}}" in text:
                names |= {f"tables/{path.stem}.{suffix}" for suffix in ("tex", "md", "csv")}
    latest = (folder / PAGE).stat().st_mtime + _COPYING_S
    return {n for n in names if _is_plain(folder / n) and (folder / n).stat().st_mtime <= latest}


def _is_plain(path: Path) -> bool:
    """A report writes no links, so a link is the user's, wherever it leads."""
    return path.is_file() and not path.is_symlink()


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if _is_plain(path) else ""


def _checksum(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def _checksums(folder: Path, names: Collection[str]) -> dict[str, str]:
    return {n: _checksum((folder / n).read_bytes()) for n in names if _is_plain(folder / n)}


def _manifest(sums: Iterable[tuple[str, str]]) -> bytes:
    lines = (f"{checksum}  {name}\n" for name, checksum in sorted(set(sums)))
    return (_HEADER + "".join(lines)).encode()


def _replace(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write every file under another name first, so a full disk leaves the old report whole."""
    drafts: dict[Path, Path] = {}
    path = folder
    try:
        for name, contents in files.items():
            path = folder / name
            drafts[path] = path.with_name(f".{path.name}.{os.getpid()}.part")
            drafts[path].write_bytes(contents)
            with suppress(FileNotFoundError):
                shutil.copymode(path, drafts[path])
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
