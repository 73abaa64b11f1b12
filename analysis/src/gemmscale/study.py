"""A set of result files, read and analysed: what every command starts from."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from gemmscale import lineage, reader, scaling
from gemmscale.fleet import Fleet, read_fleet
from gemmscale.sources import PathArgument


@dataclass(frozen=True)
class Study:
    """The files, a summary line per case, and the points that the cases make."""

    results: reader.Results
    summary: pd.DataFrame
    points: pd.DataFrame
    point_of: "pd.Series[int]"  # by index of `summary`, for the cases that are in a point

    @cached_property
    def fleet(self) -> Fleet:
        """Each device against its peers in the kernels, which findings, figures and tables use."""
        return read_fleet(self.results)

    def without(self, *modes: str) -> "Study":
        """The study less the cases of these modes, and less the files that hold no others."""
        dropped = self.summary["mode"].isin(modes)
        if not dropped.any():
            return self
        summary, whole = self.summary[~dropped], self.results
        gone = set(self.summary["file"]) - set(summary["file"])
        results = replace(
            whole,
            rows=whole.rows[~dropped],
            files=whole.files[~whole.files["file"].isin(gone)],
            sources={file: source for file, source in whole.sources.items() if file not in gone},
        )
        points = self.points[~self.points["mode"].isin(modes)]
        return Study(results, summary, points, self.point_of[self.point_of.isin(points.index)])


def read_study(paths: Sequence[PathArgument], baseline_ranks: int | None = None) -> Study:
    """Read `paths`, pool the repeats and find each series' baseline."""
    results = reader.read_results(paths)
    runs = scaling.classify(results.rows)
    samples = reader.read_samples(results, scaling.repeats(runs))
    points = lineage.continued(scaling.add_baselines(scaling.pool(runs, samples), baseline_ranks))
    return Study(results, scaling.summarise(results.rows, runs, points), points, runs["point"])


def load(
    path: PathArgument | Iterable[PathArgument],
    *more: PathArgument,
    baseline_ranks: int | None = None,
) -> pd.DataFrame:
    """The summary of result files, or of folders of them: a line per case.

    A string `NAME=PATH` renames the system. Each series is compared with its smallest rank count
    that ran, or with `baseline_ranks`. Unusable files are named on stderr and skipped; InputError
    is raised if a path does not exist or nothing can be read.
    """
    first = [path] if isinstance(path, str | os.PathLike) else list(path)
    return read_study([*first, *more], baseline_ranks).summary
