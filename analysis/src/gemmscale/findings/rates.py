"""What one device can do, by the kernels' best cases."""

from collections.abc import Iterator

import pandas as pd

from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.inputs import is_measure
from gemmscale.io import kinds
from gemmscale.io.columns import Record, to_records
from gemmscale.model import kernels
from gemmscale.model.labels import count, rate

_UNCACHED_BYTES = 2**28  # a warm case that moves less may be served by a cache


def find(rows: pd.DataFrame) -> Iterator[Finding]:
    """One finding, with lines for each set-up that is a measure."""
    setups: dict[int, list[Record]] = {}
    for row in filter(is_measure, to_records(kernels.cases(rows))):
        setups.setdefault(row["setup"], []).append(row)
    if not setups:
        return
    said = kernels.describe({setup: cases[0] for setup, cases in setups.items()})
    lines, listed = [], []
    for setup, cases in setups.items():
        start = f"{said.own[setup]}: " if said.own[setup] else ""
        best = _best(cases)
        if rates := ", ".join(f"{what} {_rate(row)}" for what, row in best.items()):
            lines.append(f"{start}{rates}.")
        lines += [start + _sustained(row) for row in cases if row["name"] == kernels.STRESS]
        listed += [
            {"best": what} | {name: row[name] for name in ("problem", "tflops", "bandwidth")}
            for what, row in best.items()
        ]
    ran = rows[rows["kind"].isin([kinds.KERNELS]) & ~kinds.roofline(rows)]
    ran = ran[~ran["status"].isin(["skipped"])]
    right = int((kinds.passed(ran) & ran["verified"].fillna(False)).sum())
    unverified = int((kinds.passed(ran) & ran["verified"].isna()).sum())
    where = f" ({said.shared})" if said.shared else ""
    text = f"{right} of {count(len(ran) - unverified, 'kernel case')} passed their check{where}."
    if unverified == len(ran):
        text = f"{count(unverified, 'kernel case')} ran, unverified{where}."
    elif unverified:
        text += f" {unverified} more ran, unverified."
    if lines:
        text += " These are the best rates of one device."
    evidence = {"rates": listed[: words.LISTED]}
    yield Finding("device-rates", text, evidence=evidence, details=words.details(lines))


def _best(cases: list[Record]) -> dict[str, Record]:
    """The fastest case of each type, of the memory, and of each way over the host link."""
    best: dict[str, Record] = {}
    for row in cases:
        if row["tflops"]:
            what = None if kernels.emulated(row) else row["type"]
        elif row["variant"] in kernels.HOST_LINK:
            what = row["variant"]
        else:
            what = "memory" if (row["bytes"] or 0) >= _UNCACHED_BYTES else None
        if what and row["settings"]:  # which may change the arithmetic
            what += f" ({row['settings']})"
        if what and _value(row) > (_value(best[what]) if what in best else 0):
            best[what] = row
    return dict(sorted(best.items(), key=lambda item: not item[1]["tflops"]))


def _value(row: Record) -> float:
    return float(row["tflops"] or row["bandwidth"] or 0)


def _rate(row: Record) -> str:
    return (rate if row["tflops"] else kernels.bandwidth)(_value(row))


def _sustained(row: Record) -> str:
    drift = "" if row["drift"] is None else f", with a drift of {row['drift']:+.1%}"
    how = " (multiplied in f32)" * kernels.emulated(row)
    return f"Sustained in {row['type']}{how} at n={row['n']}: {_rate(row)}{drift}."
