"""DataFrames as CSV, spelled as the benchmark spells its own."""

import io
import json
from typing import TextIO

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t")


class _UnixLines(io.StringIO):
    """Passes rows on with LF for their CRLF. With LF rows, older Pythons leave a CR unquoted."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, row: str) -> int:
        return self._stream.write(row.removesuffix("\r\n") + "\n")


def write_csv(table: pd.DataFrame, stream: TextIO) -> None:
    """Write a header and the lines. Numbers keep every digit; unknown values are empty."""
    texts = table.select_dtypes(exclude="number").astype(object)
    spelled = table.assign(**{name: texts[name].map(_cell, "ignore") for name in texts.columns})
    spelled.rename(columns=_cell).to_csv(_UnixLines(stream), index=False, lineterminator="\r\n")


def _cell(value: object) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe."""
    if isinstance(value, str):
        return "'" + value if value.startswith(_FORMULA_STARTS) else value
    return str(value) if isinstance(value, float) else json.dumps(value, default=str)
