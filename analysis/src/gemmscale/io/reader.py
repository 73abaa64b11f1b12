"""Result files to DataFrames. No other module knows HDF5."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gemmscale.io import columns, damage, kinds, secrets
from gemmscale.io.columns import BOOLEAN, INTEGER, TEXT, Record, Samples
from gemmscale.io.copies import Publication, find_copies
from gemmscale.io.sources import PathArgument, Source, find_sources, run_names
from gemmscale.messages import InputError, warn

FORMAT_VERSION = 1
FOREIGN = "not a gemmscale result file"
INCOMPLETE = "the run was cut short or is still running"

FILES = {
    "file": TEXT,
    "cases": INTEGER,
    "complete": BOOLEAN,
    "started": TEXT,
    "version": TEXT,
    "command_line": TEXT,
}

# Version 0.1.0, which wrote no attribute `secrets`, left out each variable that held one of these.
_ONCE_LEFT_OUT = re.compile("key|token|secret|passw|credential|auth", re.IGNORECASE)

# What h5py and NumPy raise on a file whose contents are not what its header promises.
_DAMAGE = (OSError, LookupError, ValueError, TypeError, RuntimeError, AttributeError, OverflowError)

_DAMAGED = "damaged, as by a crash or a bad copy"

# Locks fail on many cluster file systems, and a published file never changes. The releases of HDF5
# that lack the option look at this variable whenever they open a file.
_HDF5 = h5py.version.hdf5_version_tuple
_NO_LOCKS = {"locking": False} if _HDF5 >= (1, 12, 1) or (1, 10, 7) <= _HDF5 < (1, 11) else {}
if not _NO_LOCKS:
    os.environ["HDF5_USE_FILE_LOCKING"] = "FALSE"

# How a row of `links` joins its ranks' times, by its `average`. Other rows take the slowest.
_AVERAGES: dict[str, Callable[[Samples], Samples]] = {
    "rank0": lambda ranks: ranks[0],
    "mean": lambda ranks: ranks.mean(axis=0),
    "min": lambda ranks: ranks.min(axis=0),
    "max": lambda ranks: ranks.max(axis=0),
    "device": lambda ranks: ranks[np.median(ranks, axis=1).argmax()],
}

_T = TypeVar("_T")
Datasets = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Results:
    """The rows of a set of files. Their datasets stay on disk until they are asked for."""

    rows: pd.DataFrame  # a line per case
    files: pd.DataFrame  # a line per file that was read
    sources: dict[str, Source]  # by the `file` column
    skipped: dict[str, str]  # why each unusable file or folder was not read
    copies: dict[str, str] = field(default_factory=dict)  # the file that was read in each's place
    studies: list[Path] = field(default_factory=list)  # the study folders that were searched
    requirements: list[Path] = field(default_factory=list)  # the files of them in those searched
    aliases: dict[str, str] = field(default_factory=dict)  # each path met, and the file read for it


@dataclass(frozen=True)
class Machine:
    """A file's root attributes, and its datasets under `/ranks`."""

    attributes: Record
    ranks: Datasets

    @cached_property
    def environment(self) -> dict[str, str]:
        """The recorded variables."""
        entries = self.attributes.get("environment")
        settings = [str(entry) for entry in entries] if isinstance(entries, list) else []
        return {name: value for name, _, value in (entry.partition("=") for entry in settings)}

    def is_silent_on(self, name: str, value: str) -> bool:
        """Whether this file would lack the variable even if its run had had that value."""
        if name in self.environment or "secrets" in self.attributes:
            return False
        return secrets.MARK in value or bool(_ONCE_LEFT_OUT.search(f"{name}={value}"))


class _Unreadable(Exception):
    """A file cannot be used; the text says why."""


def read_results(arguments: Sequence[PathArgument]) -> Results:
    """Read the rows of every usable file, each run once, and name the others on stderr."""
    found = find_sources(arguments)
    skipped = dict(found.skipped)
    read: dict[str, Publication] = {}
    damaged = damage.find_damaged([source.path for source in found.sources], _read_everything)
    for source in found.sources:
        try:
            if source.path in damaged:
                raise _Unreadable(_DAMAGED)
            with _open(source) as file:
                read[source.label] = _read_publication(file, source)
        except _Unreadable as error:
            skipped[source.label] = str(error)
    for label, reason in skipped.items():
        warn(f"skipped {label}: {reason}")
    if not read:
        places = ", ".join(os.fspath(argument) for argument in arguments) or "an empty list"
        raise InputError(f"no readable result file (*.h5, *.hdf5) in {places}")
    copies = find_copies(read)
    names = run_names(found.sources)
    rows: list[Record] = []
    files: list[Record] = []
    for label, run in read.items():
        if label in copies:
            warn(f"{label} holds the same run as {copies[label]}, which counts once")
            continue
        if not run.complete:
            warn(f"{label}: {INCOMPLETE}")
        rows += [kinds.with_engine(row) | {"file": label, "run": names[label]} for row in run.rows]
        about = {name: run.attributes.get(name) or None for name in FILES}
        files.append(about | {"file": label, "cases": len(run.rows), "complete": run.complete})
    kept = read.keys() - copies.keys()
    return Results(
        columns.to_frame(rows, columns.ROW | columns.ORIGIN | columns.RUN),
        columns.to_frame(files, FILES),
        {source.label: source for source in found.sources if source.label in kept},
        skipped,
        copies,
        found.studies,
        found.requirements,
        {path: copies.get(label, label) for path, label in found.aliases.items()},
    )


def read_samples(results: Results, rows: pd.DataFrame) -> dict[int, Samples]:
    """The times whose median is `time_s`, by index of `rows`, where they were recorded.

    They are the slowest rank's in each iteration; of a kernel, all those of the slowest device;
    and of `links`, what its `average` says.
    """

    def join(average: str, case: h5py.Group) -> Samples | None:
        if "total_s" not in case or not (ranks := _numbers(case["total_s"], dimensions=2)).size:
            return None
        times = _AVERAGES.get(average, _AVERAGES["max"])(ranks)
        return times if np.all(np.isfinite(times) & (times > 0)) else None

    def read(average: str, alike: pd.DataFrame) -> dict[int, Samples | None]:
        return _read_cases(results, alike, lambda _: partial(join, average))

    averages = results.rows.loc[rows.index, "average"].fillna("max")
    found: dict[int, Samples | None] = {}
    for average, alike in rows.groupby(averages.mask(rows["kind"].isin([kinds.KERNELS]), "device")):
        found |= read(str(average), alike)
    return {index: times for index, times in found.items() if times is not None}


def read_ranks(results: Results) -> pd.DataFrame:
    """A line per case and rank, for the cases that ranks timed."""
    return _read_lines(results, _rank_reader, columns.RANKS)


def read_iterations(results: Results) -> pd.DataFrame:
    """A line per case, rank and timed iteration."""
    return _read_lines(results, _iteration_reader, columns.SAMPLES)


def _read_lines(
    results: Results,
    reader_for: Callable[[h5py.File], Callable[[h5py.Group], Record]],
    dtypes: Mapping[str, str],
) -> pd.DataFrame:
    timed = results.rows[~kinds.untimed(results.rows)]
    found = _read_cases(results, timed, reader_for)
    if not found and not timed.empty:
        raise InputError("no file holds readable data on its ranks")
    owners = np.repeat(list(found), [len(case["rank"]) for case in found.values()])
    of_case = [*columns.RANK_CASE, *columns.LATER_OF_CASE]
    table = results.rows.loc[owners, of_case].reset_index(drop=True)
    for name, dtype in dtypes.items():
        if name not in of_case:
            values = np.concatenate([case[name] for case in found.values()] or [[]])
            table[name] = pd.Series(values, dtype=dtype)
    return table[list(dtypes)]


def read_machines(results: Results, files: Iterable[str] | None = None) -> dict[str, Machine]:
    """What each file says of the machine and the software, by the `file` column."""
    machines = {}
    for label in results.sources if files is None else files:
        try:
            with _open(results.sources[label]) as file:
                attributes = _attributes(file)
                ranks = {name: _array(data) for name, data in file.get("ranks", {}).items()}
        except _Unreadable as error:
            warn(f"skipped the machine of {label}: {error}")
            continue
        machines[label] = Machine(attributes, ranks)
    return machines


def read_datasets(
    results: Results, rows: pd.DataFrame, names: Sequence[str], digest: Callable[[Datasets], _T]
) -> dict[int, _T]:
    """`digest` of those of the named datasets that each of `rows` has, by index of `rows`.

    One case is in memory at a time, so let `digest` keep only what is needed.
    """

    def read(case: h5py.Group) -> _T:
        held = (name for name in names if name.encode() in case.id)
        return digest({name: _member(case, name) for name in held})

    return _read_cases(results, rows, lambda _: read)


def read_texts(results: Results, rows: pd.DataFrame, name: str) -> dict[int, NDArray[Any]]:
    """The ranks' texts in the named dataset, by index of `rows`; none where a case lacks it."""
    return _read_cases(results, rows, lambda _: lambda case: _texts(case, name, 0))


def having(results: Results, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Those of `rows` whose case has the named dataset or group."""
    found = _read_cases(results, rows, lambda _: lambda case: name in case)
    return rows.loc[[index for index in rows.index if found.get(index)]]


def _member(group: h5py.Group, name: str) -> NDArray[Any]:
    """`_array` of a group's dataset. For small ones, h5py's low level is several times quicker."""
    dataset = h5py.h5d.open(group.id, name.encode())
    if dataset.get_type().get_class() != h5py.h5t.FLOAT or (shape := dataset.shape) is None:
        return _array(group[name])
    values = np.empty(shape)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.NATIVE_DOUBLE)
    return values


def _array(dataset: h5py.Dataset) -> NDArray[Any]:
    """Numbers as float64, and text as Python strings."""
    if dataset.dtype.kind in "OS":
        return np.array([_shown(_plain(text)) for text in dataset[()]], dtype=object)
    return np.asarray(dataset[()], dtype=np.float64)


@contextmanager
def _open(source: Source) -> Iterator[h5py.File]:
    """Open a result file. Damage met while it is open is raised as _Unreadable too."""
    if not os.path.isfile(source.path):
        raise _Unreadable("not a regular file")
    try:
        with h5py.File(source.path, "r", **_NO_LOCKS) as file:
            _check_format(file)
            yield file
    except PermissionError as error:
        raise _Unreadable("permission denied") from error
    except _DAMAGE as error:
        raise _Unreadable(_why_unread(source.path, error)) from error


def _why_unread(path: Path, error: Exception) -> str:
    with suppress(OSError), path.open("rb") as file:
        if re.search(rb"busbw|bus_bw|# OSU ", file.read(2**24)) and not h5py.is_hdf5(path):
            return "a log of nccl-tests or OSU; make it a result file with gemmscale import"
    return f"truncated, damaged or not HDF5 ({error})"


def _read_everything(path: Path) -> Iterator[None]:
    """The trial for damage. What is refused as it is opened passes, to be named for that cause."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(_open(Source(path, None)))
        except _Unreadable:
            return
        _attributes(file)
        for dataset in file.get("ranks", {}).values():
            _array(dataset)
        names = list(file.get("cases", ()))
        table = file["rows"][()] if "rows" in file and file["rows"].shape == (len(names),) else []
        if not all(table):
            raise ValueError("a row is missing")
        for name in names:
            yield
            case = file["cases"][name]
            if name == names[-1] or len(table) == 0:
                dict(case.attrs)
            _read_members(case)
        if names and _ends_in_zeros(path, file, case):
            raise ValueError("its end is lost")


def _ends_in_zeros(path: Path, file: h5py.File, last: h5py.Group) -> bool:
    """HDF5 takes zeros for numbers, and for free room where the last attributes were."""
    if "hdf5_version" in file.attrs and "local_extents" not in last.attrs:
        return damage.is_zero_from(path, path.stat().st_size - 8)
    start = last["total_s"].id.get_offset() if "total_s" in last else None
    return bool(start) and damage.is_zero_from(path, start + last["total_s"].nbytes - 8)


def _read_members(group: h5py.Group) -> None:
    for name in group:
        if isinstance(h5py.h5o.open(group.id, name.encode()), h5py.h5g.GroupID):
            _read_members(group[name])
        else:
            _member(group, name)


def _check_format(file: h5py.File) -> None:
    version = _plain(file.attrs.get("format_version"))
    if _plain(file.attrs.get("format")) != "gemmscale" or not isinstance(version, int):
        raise _Unreadable(FOREIGN)
    if version > FORMAT_VERSION:
        raise _Unreadable(
            f"format {version} is newer than format {FORMAT_VERSION}; upgrade gemmscale-analysis"
        )


def _attributes(file: h5py.File) -> Record:
    attributes = {_plain(name): _plain(value) for name, value in file.attrs.items()}
    return {
        name: secrets.hide_in_command(value)
        if name == "command_line" and isinstance(value, str)
        else _shown(value)
        for name, value in attributes.items()
    }


def _read_publication(file: h5py.File, source: Source) -> Publication:
    attributes, ranks = _attributes(file), file.get("ranks", {})
    complete = bool(attributes.pop("complete", True))
    places = [_array(ranks[name]).tolist() for name in ("host", "gpu_uuid") if name in ranks]
    return Publication(attributes, places, _read_rows(file, source), complete)


def _read_rows(file: h5py.File, source: Source) -> list[Record]:
    names = sorted(file.get("cases", ()), key=int)
    rows = _rows_from_table(file, len(names)) or [
        {
            _plain(key): _plain(value)
            for key, value in file["cases"][name].attrs.items()
            if key != "seed"
        }
        for name in names
    ]
    renamed = {"system": source.system} if source.system else {}
    return [
        {
            key: None if value is None else columns.checked(key, _shown(value))
            for key, value in row.items()
        }
        | renamed
        | {"case": int(name)}
        for name, row in zip(names, rows, strict=True)
    ]


def _rows_from_table(file: h5py.File, count: int) -> list[Record] | None:
    """`/rows`, which is far quicker to read than attributes, if it is whole."""
    if "rows" in file and file["rows"].shape == (count,):
        with suppress(ValueError):
            return [json.loads(_plain(line)) for line in file["rows"][()]]
    return None


def _read_cases(
    results: Results,
    rows: pd.DataFrame,
    reader_for: Callable[[h5py.File], Callable[[h5py.Group], _T]],
) -> dict[int, _T]:
    """Read something from the group of each of `rows`, opening each file once."""
    found: dict[int, _T] = {}
    for label, cases in rows.groupby("file", sort=False)["case"]:
        try:
            with _open(results.sources[str(label)]) as file:
                read, groups = reader_for(file), file["cases"]
                wanted = zip(cases.index, cases, strict=True)
                found |= {index: read(groups[f"{case:06d}"]) for index, case in wanted}
        except _Unreadable as error:
            warn(f"skipped the datasets of {label}: {error}")
    return found


def _rank_reader(file: h5py.File) -> Callable[[h5py.Group], Record]:
    ranks = file["ranks"]
    count = len(ranks["host"])
    place: Record = {"rank": np.arange(count)}
    for name in columns.RANK_PLACE | columns.RANK_DETAILS:
        place[name] = _texts(ranks, name, count)
    for name in columns.PROBE:
        stored = ranks.get(f"probe_{name}")
        turns = np.empty(0) if stored is None else _numbers(stored, dimensions=2).T
        for turn in range(columns.PROBE_ROUNDS):
            known = turn < len(turns)
            place[f"probe{turn + 1}_{name}"] = turns[turn] if known else np.full(count, np.nan)

    def read(case: h5py.Group) -> Record:
        texts = columns.RANK_PATHS | columns.RANK_FABRIC
        values = place | {name: _texts(case, name, count) for name in texts}
        numbers = columns.PER_RANK | columns.RANK_ERRORS | columns.RANK_PREEMPTION
        numbers |= columns.RANK_HEALTH
        for name in columns.PER_ITERATION | numbers:
            if name not in case or case[name].size == 0:
                values[name] = np.full(count, np.nan)
            elif name in columns.PER_ITERATION:
                values[name] = np.median(_numbers(case[name], dimensions=2), axis=1)
            else:
                values[name] = _numbers(case[name], dimensions=1)
        for name, array in values.items():
            if len(array) != count:
                raise ValueError(f"{name} has {len(array)} entries for {count} ranks")
        return values

    return read


def _iteration_reader(file: h5py.File) -> Callable[[h5py.Group], Record]:
    hosts = _texts(file["ranks"], "host", 0)

    def read(case: h5py.Group) -> Record:
        held = {name: _numbers(case[name], 2) for name in columns.PER_ITERATION if name in case}
        shape = held["total_s"].shape if "total_s" in held else (len(hosts), 0)
        if any(times.shape != (len(hosts), shape[1]) for times in held.values()):
            raise ValueError(f"the timings of {case.name} differ in shape")
        ranks, iterations = np.indices(shape).reshape(2, -1)
        times = {name: held.get(name, np.full(shape, np.nan)) for name in columns.PER_ITERATION}
        return {"rank": ranks, "host": hosts[ranks], "iteration": iterations} | {
            name: values.ravel() for name, values in times.items()
        }

    return read


def _texts(group: h5py.Group, name: str, count: int) -> NDArray[Any]:
    texts: Iterable[Any] = group[name][()] if name in group else [""] * count
    return np.array([_shown(_plain(text)) or None for text in texts], dtype=object)


def _numbers(dataset: h5py.Dataset, dimensions: int) -> Samples:
    if dataset.ndim != dimensions:
        raise ValueError(f"{dataset.name} has the shape {dataset.shape}")
    return np.asarray(dataset[()], dtype=np.float64)


def _shown(value: Any) -> Any:
    """A value without its secrets. All text that leaves this module passes through here."""
    if isinstance(value, list):
        return [_shown(item) for item in value]
    return secrets.hide(value) if isinstance(value, str) else value


def _plain(value: Any) -> Any:
    """An HDF5 value as a Python one. Text that is not UTF-8 gets replacement characters."""
    if type(value) is bytes:  # by far the commonest: a rank's text
        return value.decode("utf-8", "replace")
    if isinstance(value, h5py.Empty):
        return None
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        value = value.encode("utf-8", "surrogateescape")
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else value
