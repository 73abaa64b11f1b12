"""A set of result files, read and analysed: what every command starts from."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from gemmscale.io import columns, reader
from gemmscale.io.machine_files import KnownMachine
from gemmscale.io.sources import PathArgument, lying_in
from gemmscale.messages import InputError
from gemmscale.model import baseline_match, published, scaling, trust, workloads
from gemmscale.model.fleet import Fleet, read_fleet
from gemmscale.model.gaps import Gap, find_gaps
from gemmscale.model.totals import Totals, add_up
from gemmscale.model.where import Where

_NCCL_WITHIN_NODE = re.compile("NCCL_(?!IB_|NET|SOCKET|CROSS_NIC|COLLNET|PXN|OOB|DEBUG|MNNVL)")


@dataclass(frozen=True)
class Study:
    """The files, a summary line per case, and the points that the cases make."""

    results: reader.Results
    summary: pd.DataFrame
    points: pd.DataFrame
    point_of: "pd.Series[int]"  # by index of `summary`, for the cases that are in a point
    gaps: list[Gap]  # what is missing
    machines: dict[str, reader.Machine]  # by file
    doubts: trust.Doubts  # what each row's own run has against it
    baseline: tuple[int | None, str]  # the rank count that was asked for, and the figures' axis
    members: pd.DataFrame  # the workload of each row that was read and is a term of one
    newest_fleet: Fleet | None = None  # once the findings have told the nodes' visits apart
    outdated: frozenset[int] = frozenset()  # cases that ran again; they are in no point
    where: str = ""  # what picked the rows, unless these are all
    stated_machine: KnownMachine | None = None  # the one that the user says the rows are of

    @cached_property
    def current(self) -> "Study":
        """The study less its outdated cases: what figures, tables and requirements rest on."""
        return self._less(self.outdated) if self.outdated else self

    @cached_property
    def fleet(self) -> Fleet:
        """Each device against its peers in the kernels, which findings, figures and tables use."""
        return self.newest_fleet or read_fleet(self.results, self.machines)

    @cached_property
    def ratings(self) -> published.Ratings:
        """The rates beside the data sheet's and the published ones, less the outdated cases."""
        if self.outdated:
            return self.current.ratings
        return published.rate(self.summary, self.machines, self.stated_machine)

    @cached_property
    def totals(self) -> Totals:
        """The workloads' totals, which leave out the outdated cases."""
        if self.outdated:
            return self.current.totals
        return add_up(self.results, self.members, self.machines, self.doubts, self.baseline)

    def doubting(self, more: trust.Doubts) -> "Study":
        """The study with these doubts too, and all of them in its summary and its points."""
        doubts = self.doubts | {i: self.doubts.get(i, []) + some for i, some in more.items()}
        summary, points = trust.mark(
            self.summary, self.points, self.point_of, self.machines, doubts
        )
        return replace(self, summary=summary, points=points, doubts=doubts)

    def outdating(self, cases: Collection[int]) -> "Study":
        """The study with these cases still in its summary, but out of its points and baselines."""
        rest = self._less(cases)
        summary = self.summary.assign(**{name: rest.summary[name] for name in columns.DERIVED})
        study = replace(self, summary=summary, points=rest.points, point_of=rest.point_of)
        return replace(study, outdated=frozenset(cases)).doubting({})

    def _less(self, cases: Collection[int]) -> "Study":
        results = replace(self.results, rows=self.results.rows.drop(list(cases)))
        summary, points, point_of = _scaled(results, self.machines, *self.baseline)
        study = replace(self, results=results, summary=summary, points=points, point_of=point_of)
        return replace(study, outdated=frozenset()).doubting({})

    def only(self, where: Where) -> "Study":
        """The study of these rows alone. They keep the doubts that the others have raised."""
        return replace(self._part(where.picks(self.summary)), where=where.text)

    def within(self, folder: Path) -> "Study":
        """The study of what this folder holds and lacks, which may be this very one."""
        aliases = self.results.aliases
        held = lying_in(folder, [*aliases, *(gap.name for gap in self.gaps)])
        picked = self.summary["file"].isin({aliases[path] for path in held & aliases.keys()})
        gaps = [gap for gap in self.gaps if gap.name in held]
        if picked.all() and gaps == self.gaps:
            return self
        return replace(self._part(picked), gaps=gaps)

    def _part(self, picked: "pd.Series[bool]") -> "Study":
        results = self._results_less(~picked)
        machines = {file: one for file, one in self.machines.items() if file in results.sources}
        return replace(self, results=results, machines=machines, newest_fleet=None)._less(())

    def _results_less(self, dropped: "pd.Series[bool]") -> reader.Results:
        whole = self.results
        gone = set(self.summary["file"]) - set(self.summary.loc[~dropped, "file"])
        return replace(
            whole,
            rows=whole.rows[~dropped],
            files=whole.files[~whole.files["file"].isin(gone)],
            sources={file: source for file, source in whole.sources.items() if file not in gone},
        )

    def without(self, *modes: str) -> "Study":
        """The study less the cases of these modes, and less the files that hold no others."""
        dropped = self.summary["mode"].isin(modes)
        if not dropped.any():
            return self
        summary, results = self.summary[~dropped], self._results_less(dropped)
        points = self.points[~self.points["mode"].isin(modes)]
        point_of = self.point_of[self.point_of.isin(points.index)]
        return replace(self, results=results, summary=summary, points=points, point_of=point_of)


def _within_node(machine: reader.Machine) -> str:
    """The settings of NCCL that also act within a node."""
    settings = sorted(machine.environment.items())
    return str([one for one in settings if _NCCL_WITHIN_NODE.match(one[0])])


def read_study(
    paths: Sequence[PathArgument], baseline_ranks: int | None = None, x: str = "ranks"
) -> Study:
    """Read `paths`, pool the repeats, find each series' baseline and mark the doubtful rows."""
    results = reader.read_results(paths)
    machines = reader.read_machines(results)
    scaled = _scaled(results, machines, baseline_ranks, x)
    members = workloads.identify(results.rows)
    study = Study(results, *scaled, find_gaps(results), machines, {}, (baseline_ranks, x), members)
    return study.doubting(trust.of_rows(results, results.rows))


def _scaled(
    results: reader.Results, machines: dict[str, reader.Machine], baseline_ranks: int | None, x: str
) -> tuple[pd.DataFrame, pd.DataFrame, "pd.Series[int]"]:
    """The summary, the points, and each case's point."""
    runs = scaling.classify(results.rows)
    samples = reader.read_samples(results, scaling.repeats(runs))
    points = scaling.add_baselines(scaling.pool(runs, samples), baseline_ranks, x)
    if len(points) and points["baseline_ranks"].isna().all():
        ran = ", ".join(str(ranks) for ranks in sorted(set(points["ranks"])))
        raise InputError(f"no baseline at {baseline_ranks} ranks; those that ran ok are {ran}")
    within = {file: _within_node(machine) for file, machine in machines.items()}
    twins = scaling.twin_baselines(runs, points, runs["file"].map(within))
    if len(twins):
        pooled = scaling.pool(twins, reader.read_samples(results, twins))
        points = scaling.share_baselines(points, runs["point"], twins["point"], pooled)
    points = baseline_match.continued(points)
    return scaling.summarise(results.rows, runs, points), points, runs["point"]
