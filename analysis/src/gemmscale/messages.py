"""What the user is told on stderr, and the error for input that cannot be used."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

PROGRAM = "gemmscale-analysis"

_QUIET_S = 2.0  # before the first line of progress, and between two
_last_progress: list[float] = []  # when it was last shown, within `showing_progress`


class InputError(ValueError):
    """The paths or options cannot be used. The command line exits with status 2."""


def printable(text: str) -> str:
    """The text with codes for its line breaks and terminal controls."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def warn(text: str) -> None:
    """Print one line, whatever a file name holds."""
    print(f"{PROGRAM}: {printable(text)}", file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Let `progress` speak. Outside this, as in a user's own program, it is silent."""
    _last_progress.append(time.monotonic())
    try:
        yield
    finally:
        _last_progress.pop()


def progress(step: str) -> None:
    """Name the step that starts now, unless the user has only just been told of one."""
    if _last_progress and time.monotonic() - _last_progress[-1] >= _QUIET_S:
        _last_progress[-1] = time.monotonic()
        warn(f"{step} ...")
