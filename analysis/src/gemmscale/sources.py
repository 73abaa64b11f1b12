"""From the PATH arguments to the files that they stand for."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gemmscale.messages import InputError, warn

PathArgument = str | os.PathLike[str]

SUFFIXES = (".h5", ".hdf5")


@dataclass(frozen=True)
class Source:
    """A file, and the name that the user gave its system, if any."""

    path: Path
    system: str | None

    @property
    def label(self) -> str:
        """The path as valid UTF-8, which a file name need not be."""
        return _valid_text(str(self.path))


def find_sources(arguments: Iterable[PathArgument]) -> list[Source]:
    """Every file once, in the order given. A file keeps the first name that it was given."""
    found: dict[str, Source] = {}
    for argument in arguments:
        system, path = _split(argument)
        for file in _walk(path) if path.is_dir() else [path]:
            identity = os.path.realpath(file)
            earlier = found.get(identity)
            if earlier is None or earlier.system is None:
                found[identity] = Source(earlier.path if earlier else file, system)
            elif system not in (None, earlier.system):
                warn(f"{file} is given twice; it counts once, as {earlier.system}")
    return list(found.values())


def _split(argument: PathArgument) -> tuple[str | None, Path]:
    """Split NAME=PATH, unless the whole text is a path that exists, such as `runs/n=4096`."""
    text = os.fspath(argument)
    if os.path.exists(text):
        return None, Path(text)
    name, _, rest = text.partition("=")
    if isinstance(argument, str) and name and os.path.exists(rest):
        return _valid_text(name), Path(rest)
    raise InputError(f"{text or 'an empty path'}: no such file or folder")


def _walk(folder: Path) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        warn(f"skipped {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if not name.startswith(".") and name.lower().endswith(SUFFIXES):
                yield Path(parent, name)


def _valid_text(text: str) -> str:
    return os.fsencode(text).decode("utf-8", "backslashreplace")
