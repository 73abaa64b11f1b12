"""Whether a set of results is whole: the one judgement of what is missing from it, by name.

A study's folder lists what was to run in `study.txt`, so a point is missed even if its job left no
file. Any other file can only say whether its own run reached the end.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from os.path import realpath
from pathlib import Path
from typing import NamedTuple

from gemmscale.io import reader
from gemmscale.io.columns import to_records
from gemmscale.io.sources import Source
from gemmscale.model.labels import count

_MAX_POINTS = 10**6  # far more than `gemmscale study` plans
_ATTEMPT = re.compile(r"(.+)\.\d+\.h5")


class Gap(NamedTuple):
    """A study's point, or a file, that lacks rows."""

    name: str
    why: str
    files: list[str]  # those that hold a part of it, or cannot be read


class _Point(NamedTuple):
    name: str
    cases: int  # 0 where only the run itself knows how many it has
    host: str | None


def find_gaps(results: reader.Results) -> list[Gap]:
    """The points that studies lack, then the other files that are unreadable or cut short."""
    read = {realpath(results.sources[one["file"]].path): one for one in to_records(results.files)}
    read |= {
        realpath(copy): read[realpath(results.sources[kept].path)]
        for copy, kept in results.copies.items()
    }
    unread = {realpath(file): file for file in results.skipped}
    gaps, accounted = [], set()
    for folder in results.studies:
        try:
            points, attempts = list(_planned(folder)), _attempts(folder)
        except (OSError, ValueError) as error:
            why = f"what was to run is unknown ({getattr(error, 'strerror', None) or error})"
            gaps.append(Gap(Source(folder / "study.txt", None).label, why, []))
            continue
        for point in points:
            parts = [read[path] for path in attempts[point.name] if path in read]
            damaged = [unread[path] for path in attempts[point.name] if path in unread]
            files = [part["file"] for part in parts] + damaged
            accounted.update(files)
            # A resumed point has a first file that was cut short, and is whole all the same.
            rows = sum(part["cases"] for part in parts)
            if rows >= point.cases if point.cases else any(part["complete"] for part in parts):
                continue
            name = Source(folder / point.name, None).label + f" ({point.host})" * bool(point.host)
            gaps.append(Gap(name, _shortfall(point, rows, bool(damaged)), files))
    for file, why in results.skipped.items():
        if file not in accounted and why != reader.FOREIGN:
            gaps.append(Gap(file, why, [file]))
    for one in to_records(results.files):
        if not one["complete"] and one["file"] not in accounted:
            why = f"the run was cut short after {count(one['cases'], 'case')}, or is still running"
            gaps.append(Gap(one["file"], why, [one["file"]]))
    return gaps


def _shortfall(point: _Point, rows: int, damaged: bool) -> str:
    if damaged:
        return "its result file is truncated or damaged"
    if not rows:
        return "it has no results"
    if point.cases:
        return f"it has {rows} of its {point.cases} cases"
    return f"it was cut short after {count(rows, 'case')}"


def _attempts(folder: Path) -> dict[str, list[str]]:
    """The result files of each point."""
    found = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if named := _ATTEMPT.fullmatch(path.name):
            found[named[1]].append(realpath(path))
    return found


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "surrogateescape").split("\n")


def _planned(folder: Path) -> Iterator[_Point]:
    """The points that are to write a result file, named as `gs_study_add_job` names them."""
    settings = defaultdict(list)
    for line in _lines(folder / "study.txt"):
        key, _, value = line.partition(" ")
        settings[key].append(value)
    if "gemmscale-study" not in settings and any(settings):  # someone else's study.txt
        return
    if not settings["job"]:
        raise ValueError("it lists no job")
    never_started = folder.name.startswith("dry-run-") and not any(folder.glob("*.out"))
    if never_started or settings["writes-file"] == ["0"]:
        return
    (repeats,), each_node = map(int, settings["repeats"]), settings["each-node"] == ["1"]
    for job in settings["job"]:
        ranks, nodes, cases = map(int, job.split()[:3])
        if repeats * (nodes if each_node else 1) > _MAX_POINTS:
            raise ValueError("it lists too many launches")
        name = f"each-of-{nodes}" if each_node else f"ranks-{ranks}"
        listed = folder / f"{name}.hosts"
        hosts = dict(enumerate(_lines(listed))) if each_node and listed.is_file() else {}
        for link, repeat, node in product(
            [f"-{link}" for link in settings["interconnect-name"]] or [""],
            range(repeats),
            range(nodes if each_node else 1),
        ):
            suffix = f"-repeat{repeat + 1}" * (repeats > 1) + f"-node{node + 1}" * each_node
            yield _Point(name + link + suffix, cases, hosts.get(node))
