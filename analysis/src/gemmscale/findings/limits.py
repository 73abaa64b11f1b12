"""What limits each series, and where its efficiency goes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from gemmscale.columns import Record
from gemmscale.findings import words
from gemmscale.findings.finding import Finding
from gemmscale.findings.pairs import typical_link
from gemmscale.findings.series import Point, Series
from gemmscale.labels import count

EFFICIENT = 0.8
EXPLAINS = 0.5  # of the time, which the longer lane must take to be called its limit
FLOWING = 0.25  # of the communication's time, which its bytes must take at the probed rate
NOISY = 0.05

_HEADINGS = {
    "compute-bound": "Compute-bound",
    "bandwidth-bound": "Bandwidth-bound",
    "latency-bound": "Latency-bound",
    "communication-bound": "Bound by communication, though not clearly by bandwidth or latency",
    "overhead-bound": "Bound by neither compute nor communication alone",
}


def bounds(all_series: list[Series]) -> Iterator[Finding]:
    """A finding per kind of limit, with the series that end in it."""
    found: dict[str, list[tuple[str, Record]]] = defaultdict(list)
    for series in all_series:
        limits = [limit for limit in map(_limit, series.points) if limit]
        if not limits:
            continue
        last = limits[-1]
        sentence = (
            f"on {last['ranks']} ranks an iteration takes {words.seconds(last['time_s'])}, compute "
            f"alone {words.seconds(last['compute_only_s'])} and communication alone "
            f"{words.seconds(last['comm_only_s'])}"
        )
        if last["bound"] != "compute-bound" and "probe_bandwidth" in last:
            sentence += (
                f", for {words.size(last['bytes_received'])} a rank on links probed at "
                f"{words.size(last['probe_bandwidth'])}/s and "
                f"{words.seconds(last['probe_latency_s'])}"
            )
        stages = [
            (bound, [limit["ranks"] for limit in stage])
            for bound, stage in groupby(limits, key=lambda limit: limit["bound"])
        ]
        if len(stages) > 1:
            sentence += "; it is " + ", then ".join(
                f"{bound} on {ranks[0]}{f' to {ranks[-1]}' if len(ranks) > 1 else ''} ranks"
                for bound, ranks in stages
            )
        evidence = {"series": series.label, "points": limits}
        found[last["bound"]].append((series.says(sentence + "."), evidence))
    total = sum(map(len, found.values()))
    for kind, entries in found.items():
        share = f": {len(entries)} of {total} series, at the most ranks" if total > 1 else ""
        yield _gather(kind, f"{_HEADINGS[kind]}{share}.", entries)


def efficiency(all_series: list[Series]) -> Iterator[Finding]:
    """The series that fall under 80%, and those that do not."""
    low, high = [], []
    for series in all_series:
        base = series.points[0].values
        if base["baseline_ranks"] is None or base["baseline_oversubscribed"]:
            continue
        points = [point for point in series.points if point.ranks > base["baseline_ranks"]]
        if not points:
            continue
        against = f"against {count(base['baseline_ranks'], 'rank')}"
        first = next((point for point in points if not _efficient(point)), None)
        told, last = first or points[-1], points[-1]
        sentence = f"efficiency {against} is {_share(told)} on {told.ranks} ranks"
        if _straddles(told):
            sentence += " (80% is within its noise)"
        if told is not last:
            sentence += f", and {_share(last)} on {last.ranks}"
        evidence = {
            "series": series.label,
            "baseline_ranks": base["baseline_ranks"],
            "falls_at_ranks": first.ranks if first else None,
            "efficiency": {str(point.ranks): point.values["efficiency"] for point in points},
            "cases": words.origins(told.rows),
        }
        entry = series.says(sentence + "."), evidence
        if first:
            low.append((first.ranks, entry))
        else:
            high.append(entry)
    total = len(low) + len(high)
    if low:
        low.sort(key=lambda fall: fall[0])
        where = f"in {len(low)} of {total} series, first " if total > 1 else ""
        heading = f"Efficiency falls under 80% {where}at {low[0][0]} ranks."
        yield _gather("low-efficiency", heading, [entry for _, entry in low])
    if high:
        where = f" in {len(high)} of {total} series" if total > 1 else ""
        yield _gather("high-efficiency", f"Efficiency stays at 80% or more{where}.", high)


def noise(all_series: list[Series]) -> Iterator[Finding]:
    """Points whose time is uncertain."""
    points = [point for series in all_series for point in series.points]
    noisy = [(doubt, point) for point in points if (doubt := _doubt(point)) > NOISY]
    short = [point for point in points if point.values["time_lo_s"] is None]
    sentences = []
    if noisy:
        doubt, worst = max(noisy, key=lambda pair: pair[0])
        sentences.append(
            f"In {len(noisy)} of {count(len(points), 'point')} the time is uncertain by more than "
            f"5%, going by its interval and its repeats; by {words.percent(doubt)} in "
            f"{words.case(worst.rows[0])}."
        )
    if short:
        sentences.append(
            f"In {len(short)} of {count(len(points), 'point')} the samples are too few for an "
            "interval."
        )
    if sentences:
        rows = [row for point in [*(point for _, point in noisy), *short] for row in point.rows]
        evidence = {"noisy": len(noisy), "short": len(short), "cases": words.origins(rows)}
        yield Finding("noise", " ".join(sentences), severity="warning", evidence=evidence)


def _gather(kind: str, heading: str, entries: list[tuple[str, Record]]) -> Finding:
    text = words.examples([sentence for sentence, _ in entries], "There are {} more such series.")
    return Finding(
        kind,
        f"{heading} {text}".replace("There are 1 more", "There is 1 more"),
        severity="warning" if kind == "low-efficiency" else "info",
        evidence={"series": [evidence for _, evidence in entries]},
    )


def _limit(point: Point) -> Record | None:
    compute, comm = point.typical("compute_only_s"), point.typical("comm_only_s")
    if point.ranks == 1 or compute is None or comm is None:
        return None
    time, case = point.values["time_s"], point.cases[0]
    limit: Record = {"ranks": point.ranks, "time_s": time, "cases": words.origins(point.rows)}
    limit |= {"compute_only_s": compute, "comm_only_s": comm}
    if max(compute, comm) < EXPLAINS * time:
        return limit | {"bound": "overhead-bound"}
    if compute >= comm:
        return limit | {"bound": "compute-bound"}
    link, received = case.launch and typical_link(case.launch), case.row["bytes_received"]
    if not link or received is None:
        return limit | {"bound": "communication-bound"}
    latency, bandwidth = link
    # Each panel is at least one collective, which has at least the depth of a binary tree.
    panels = math.ceil((case.row["k"] or 1) / (case.row["panel"] or 1))
    starting, flowing = panels * math.log2(point.ranks) * latency, received / bandwidth
    if starting > flowing:
        bound = "latency-bound"
    else:
        bound = "bandwidth-bound" if flowing >= FLOWING * comm else "communication-bound"
    probed = {"probe_latency_s": latency, "probe_bandwidth": bandwidth}
    return limit | probed | {"bound": bound, "bytes_received": received}


def _efficient(point: Point) -> bool:
    return bool(round(point.values["efficiency"], 9) >= EFFICIENT)


def _share(point: Point) -> str:
    """The efficiency, never rounded up to the threshold that it misses."""
    value = point.values["efficiency"]
    near = not _efficient(point) and value >= EFFICIENT - 0.005
    return f"{math.floor(value * 1000) / 10}%" if near else words.percent(value)


def _straddles(point: Point) -> bool:
    values = point.values
    needed = values["time_s"] * values["efficiency"] / EFFICIENT
    return values["time_lo_s"] is not None and values["time_lo_s"] < needed < values["time_hi_s"]


def _doubt(point: Point) -> float:
    """Half the width of the interval, or of the range of repeats on the same hosts, if wider."""
    values = point.values
    times: dict[object, list[float]] = defaultdict(list)
    for case in point.cases:
        times[case.launch and case.launch.hosts.tobytes()].append(case.row["time_s"])
    widths = [max(repeats) - min(repeats) for repeats in times.values()]
    if values["time_lo_s"] is not None and values["time_hi_s"] is not None:
        widths.append(values["time_hi_s"] - values["time_lo_s"])
    return float(max(widths) / 2 / values["time_s"])
