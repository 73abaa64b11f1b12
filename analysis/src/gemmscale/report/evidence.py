"""A finding's evidence as strict JSON, and as text short enough for the page."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gemmscale.findings import words
from gemmscale.model import labels

_MAX_ITEMS = 16
_MAX_CHARACTERS = 600
_SHARES = re.compile(r"(.*_)?(share|efficiency)")
# The names that say too little once their underscores and units are gone.
_NAMES = {
    "time_s": "time of an iteration",
    "compute_only_s": "compute alone",
    "comm_only_s": "communication alone",
    "comm_only_ratio": "ratio of communication alone",
    "compute_tflops": "rate per rank of compute alone",
    "baseline_compute_tflops": "the baseline's rate of compute alone",
    "local_tflops": "rate of one plain GEMM",
    "baseline_local_tflops": "the baseline's rate of one plain GEMM",
    "bytes_over_bound": "traffic over minimum",
    "bound": "limit",
    "falls_at_ranks": "under 80% from ranks",
    "ranks_in": "ranks as numbered in",
    "pci": "PCI address",
    "noisy": "noisy measurements",
    "short": "measurements with too few iterations",
    "disturbed": "disturbed measurements",
    "time_ratio": "speed ratio",  # the second side's time over the first's
    "least_ratio": "least speed ratio",
    "most_ratio": "largest speed ratio",
    "clear": "clear difference",
    "clear_alone": "clear difference in communication",
    "slow-device": "devices compared",
    "slow-link": "ranks whose links were compared",
    "checked": "cases checked",
}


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
    """The entries that say something, in words and with units. Records become a table."""
    made = []
    for name, value in plain(evidence).items():
        if _are_records(value) and not _are_cases(value):
            records = [line for item in value[:_MAX_ITEMS] for line in _flattened(item)]
            keys = dict.fromkeys(key for one in records for key in one if _short(key, one[key]))
            lines = [[_short(key, one.get(key)) for key in keys] for one in records]
            made.append(Exhibit(_name(name), _rest(value).strip(), list(map(_name, keys)), lines))
        elif text := _short(name, value):
            made.append(Exhibit(_name(name), text, [], []))
    return made


def _are_records(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(one, dict) for one in value)


def _are_cases(value: Any) -> bool:
    return _are_records(value) and all(one.keys() == {"file", "case"} for one in value)


def _flattened(record: dict[str, Any]) -> list[dict[str, Any]]:
    """A record that holds a list of records gives a line to each, and heads the first."""
    for key, value in record.items():
        if _are_records(value) and not _are_cases(value):
            inner = [line for item in value[:_MAX_ITEMS] for line in _flattened(item)]
            outer = {name: item for name, item in record.items() if name != key}
            own = [{f"{key}_{n}" if n in outer else n: v for n, v in one.items()} for one in inner]
            return [outer | own[0], *own[1:]]
    return [record]


def _name(key: str) -> str:
    if not re.fullmatch(r"[a-z_-]+", key):  # it is the user's own text, or a host's name
        return key
    return _NAMES.get(key) or re.sub(r"_(s|hz|w|c)$", "", key).replace("tflops", "rate").replace(
        "_", " "
    )


def _short(key: str, value: Any) -> str:
    text = "" if value is None else _text(key, value)
    return (
        text if len(text) <= _MAX_CHARACTERS else text[:_MAX_CHARACTERS].rpartition(" ")[0] + " …"
    )


def _text(key: str, value: Any) -> str:
    if _are_cases(value):
        files: dict[str, list[int]] = {}
        for one in value:
            files.setdefault(one["file"], []).append(one["case"])
        value = [f"{file}, case {_text('', sorted(cases))}" for file, cases in files.items()]
        return "; ".join(value[:_MAX_ITEMS]) + _rest(value)
    if isinstance(value, dict):
        first = list(value.items())[:_MAX_ITEMS]
        items = [
            f"{_text(key, item)} on {labels.count(int(name), 'rank')}"
            if key == "efficiency"
            else f"{_name(name)}: {_text(name, item)}"
            for name, item in first
        ]
        return ", ".join(items) + _rest(value)
    if isinstance(value, list):
        joint = "; " if any(isinstance(item, dict | list) for item in value) else ", "
        return joint.join(_text(key, item) for item in value[:_MAX_ITEMS]) + _rest(value)
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, str) else _number(key, value)


def _number(key: str, value: float) -> str:
    """A number in the unit that its name implies."""
    if key.endswith("_s"):
        return words.seconds(value)
    if key.endswith("tflops"):
        return labels.rate(value)
    if key.endswith("bandwidth"):
        return f"{words.size(value)}/s"
    if key in ("bytes", "bytes_received"):
        return words.size(value)
    if _SHARES.fullmatch(key):
        return words.percent(value)
    for ending, factor, unit in (("_hz", 1e-6, "MHz"), ("_w", 1, "W"), ("_c", 1, "°C")):
        if key.endswith(ending):
            return f"{labels.significant(value * factor)} {unit}"
    return labels.significant(value) if isinstance(value, float) else str(value)


def _rest(items: list[Any] | dict[str, Any]) -> str:
    return f" and {len(items) - _MAX_ITEMS} more" if len(items) > _MAX_ITEMS else ""
