"""A finding's evidence as strict JSON, and as text short enough for the page."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gemmscale import labels

_MOST_ITEMS = 16
_MOST_CHARACTERS = 600


@dataclass(frozen=True)
class Exhibit:
    """One entry of the evidence: a text, or a small table if it has `headings`."""

    name: str
    text: str
    headings: list[str]
    lines: list[list[str]]


def plain(value: Any) -> Any:
    """A value in JSON's own types, with None for what is unknown or not finite."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if isinstance(value, str | int | float) else str(value)


def exhibits(evidence: Mapping[str, Any]) -> list[Exhibit]:
    """The entries that say something. A list of records becomes a table."""
    made = []
    for name, value in plain(evidence).items():
        if value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            shown = value[:_MOST_ITEMS]
            headings = list(dict.fromkeys(key for item in shown for key in item))
            lines = [[_short(item.get(key)) for key in headings] for item in shown]
            made.append(Exhibit(name, _rest(value).strip(), headings, lines))
        elif text := _short(value):
            made.append(Exhibit(name, text, [], []))
    return made


def _short(value: Any) -> str:
    text = _text(value)
    return (
        text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS].rpartition(" ")[0] + " …"
    )


def _text(value: Any, nested: bool = False) -> str:
    if isinstance(value, dict | list):
        if isinstance(value, dict):
            first = list(value.items())[:_MOST_ITEMS]
            items = [f"{key}: {_text(item, nested=True)}" for key, item in first]
        else:
            items = [_text(item, nested=True) for item in value[:_MOST_ITEMS]]
        text = ", ".join(items) + _rest(value)
        return f"({text})" if nested else text
    if value is None:
        return "unknown" if nested else ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return labels.significant(value) if isinstance(value, float) else str(value)


def _rest(items: list[Any] | dict[str, Any]) -> str:
    return f" and {len(items) - _MOST_ITEMS} more" if len(items) > _MOST_ITEMS else ""
