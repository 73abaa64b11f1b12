"""What the user is told on stderr, and the error for input that cannot be used."""

import sys

PROGRAM = "gemmscale-analysis"


class InputError(ValueError):
    """The paths or options cannot be used. The command line exits with status 2."""


def warn(text: str) -> None:
    """Print one line, whatever line breaks or terminal controls a file name holds."""
    line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    print(f"{PROGRAM}: {line}", file=sys.stderr)
