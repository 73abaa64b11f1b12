"""DataFrames as CSV, spelled as the benchmark spells its own."""

import json
import re
from typing import Any, TextIO

import pandas as pd

from gemmscale.io.columns import TEXT, to_values

_FORMULA_STARTS = ("=", "+", "-", "@", "\t")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_CHUNK_LINES = 10_000


def write_csv(table: pd.DataFrame, stream: TextIO) -> None:
    """Write a header and the lines. Numbers keep every digit; unknown values are empty."""
    stream.write(",".join(_cell(name) for name in table.columns) + "\n")
    for start in range(0, len(table), _CHUNK_LINES):
        chunk = table.iloc[start : start + _CHUNK_LINES]
        cells = [_cells(chunk[name]) for name in chunk.columns]
        stream.writelines(",".join(line) + "\n" for line in zip(*cells, strict=True))


def _cells(column: "pd.Series[Any]") -> list[str]:
    values = to_values(column)
    if column.dtype == TEXT:  # few texts, many times each
        spelled = {text: _cell(text) for text in set(values)}
        return [spelled[text] for text in values]
    return ["" if value is None else _cell(value) for value in values]


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return str(value)
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    if text.startswith(_FORMULA_STARTS):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
