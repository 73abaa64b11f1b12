"""A workload's total: the sum of `count` times `time_s` over its terms.

Totals have the columns of points, so series, baselines, figures and tables treat them alike.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import pandas as pd

from gemmscale.io import columns, fields, kinds, reader
from gemmscale.io.columns import INTEGER, REAL, TEXT, Record, to_frame, to_records
from gemmscale.model import baseline_match, labels, names, scaling, trust
from gemmscale.model.scaling import MEASURED, POINT_KEY, SERIES_KEY, SHARED_GPU, UNMEASURED
from gemmscale.model.workloads import join_passes

LEAVES_OUT = "A total leaves out moving data between cases, and all that is not a product."
MIXED = "mixed"  # the `scaling` of a total whose terms differ in it

_TIMES = ("time_s", "time_lo_s", "time_hi_s")
_JOB = ("setup", "mode", "ranks", "nodes")
_OWN = ("workload", "workload_options", "definition", "definitions", "terms", "setup")
_JOINED = [name for name in (*SERIES_KEY, *POINT_KEY, "asked_transport") if name != "extents"]
_SIZES = ("extents", "grown_sizes")  # a total's extents are its grown sizes
_DTYPES = {
    **{name: columns.ROW.get(name, TEXT) for name in (*_JOINED, *_SIZES, *_OWN[:2])},
    **dict.fromkeys((*_TIMES, "tflops"), REAL),
    **dict.fromkeys((*_OWN[2:], "memory_bytes", "runs", "iterations"), INTEGER),
}
_NAMED_TERMS = 3


@dataclass(frozen=True)
class Totals:
    """The totals of a study, and the jobs that have none."""

    points: pd.DataFrame  # as `Study.points`
    terms: dict[int, list[Record]]  # by point, the longest first; `cases` index the summary
    lacking: list[Record]  # with `why`, `cases`, and whether terms are `only_missing`

    @cached_property
    def shown(self) -> pd.DataFrame:
        """The points that say more than their one case does."""
        several = [len(terms) > 1 or terms[0]["count"] > 1 for terms in self.terms.values()]
        return self.points.loc[[one for one, keep in zip(self.terms, several, strict=True) if keep]]

    @cached_property
    def series(self) -> list[list[Record]]:
        """Each series' fastest totals by rank count: measures first, then the largest jobs.

        Jobs with more ranks than cores are left out of a series that has others.
        """
        found = defaultdict(list)
        for line in to_records(scaling.fastest(self.shown).reset_index()):
            found[line["series"]].append(line)
        fair = [[one for one in own if not one["oversubscribed"]] or own for own in found.values()]

        def order(lines: list[Record]) -> tuple[object, ...]:
            last = lines[-1]
            evidence = (MEASURED, SHARED_GPU, scaling.REPLAY)
            mode = evidence.index(last["mode"]) if last["mode"] in evidence else len(evidence)
            return mode, bool(last["oversubscribed"]), -last["ranks"], last["scaling"] != "strong"

        return sorted(fair, key=order)

    @cached_property
    def shares(self) -> dict[int, float]:
        """By index of the summary, the share that a case's term has of its total."""
        terms = (term for some in self.terms.values() for term in some)
        return {index: term["share"] for term in terms for index in term["cases"]}

    def cases(self, points: pd.DataFrame) -> list[int]:
        """The summary's lines that these totals add up."""
        return [i for point in points.index for term in self.terms[point] for i in term["cases"]]

    @property
    def table(self) -> pd.DataFrame:
        """What `export` gives."""
        ordered = self.points.sort_values(["family", "ranks", "series"], kind="stable")
        return ordered[list(columns.TOTALS)].astype(columns.TOTALS).reset_index(drop=True)


def add_up(
    results: reader.Results,
    members: pd.DataFrame,
    machines: Mapping[str, reader.Machine],
    doubts: trust.Doubts,
    baseline: tuple[int | None, str],
) -> Totals:
    """The totals of these rows. `members` is from `workloads.identify`, and may list more."""
    if members.empty:
        return _no_totals()
    rows = results.rows[results.rows.index.isin(members.index)]
    rows = rows.assign(**{name: members.loc[rows.index, name] for name in members.columns})
    runs = scaling.classify(rows)
    lines = to_records(rows.assign(point=runs["point"].astype("Int64"), index=rows.index))
    jobs: dict[int, list[Record]] = defaultdict(list)
    for line, total in zip(lines, join_passes(lines, _JOB, ["point"]), strict=True):
        line["total"] = total
        jobs[total].append(line)
    total_of = pd.Series([line["total"] for line in lines], index=rows.index, dtype="int64")

    # A term pools its own repeats alone, even if another workload has the very same case.
    runs = runs.assign(point=scaling.number(runs.assign(total=total_of), ["total", "term"]))
    pooled = scaling.pool(runs, reader.read_samples(results, scaling.repeats(runs)))
    times = dict(zip(pooled.index, to_records(pooled), strict=True))
    time_of = {index: times[point] for index, point in zip(runs.index, runs["point"], strict=True)}

    terms, sums, lacking, carried = {}, {}, [], trust.Doubts()
    for total, job in jobs.items():
        found = _terms(job, time_of)
        if len(found) < job[0]["terms"]:
            lacking.append(_lack(job, found))
            continue
        sums[total] = _sum(job[0], found) | dict.fromkeys(_SIZES, _grown(job))
        terms[total] = sorted(found, key=lambda term: -term["share"])
        carried |= _doubts(job, found, doubts)
    doubted = rows.assign(total=total_of).loc[list(carried)]
    return Totals(_points(sums, doubted, machines, carried, baseline), terms, lacking)


@cache
def _no_totals() -> Totals:
    """Most studies have no workload, and pandas takes as long over no lines as over a few."""
    rows = to_frame([], columns.ROW | columns.ORIGIN | columns.RUN | {"total": INTEGER})
    return Totals(_points({}, rows, {}, {}, (None, "ranks")), {}, [])


def _points(
    sums: Mapping[int, Record],
    doubted: pd.DataFrame,
    machines: Mapping[str, reader.Machine],
    doubts: trust.Doubts,
    baseline: tuple[int | None, str],
) -> pd.DataFrame:
    """The totals as points. `doubted` holds the rows of `doubts`, each with its `total`."""
    table = to_frame(list(sums.values()), _DTYPES).set_axis(pd.Index(list(sums), dtype="int64"))
    rows = doubted.assign(efficiency=0.0, baseline_ranks=0)
    _, points = trust.mark(rows, _scaled(table, *baseline), rows["total"], machines, doubts)
    return points.rename_axis("point")


def lacks(line: Record) -> str:
    """A line of `Totals.lacking` as a sentence, less its full stop."""
    name = " ".join(filter(None, (names.of(line, "workload"), line["workload_options"])))
    how = f", {labels.mode(line['mode'])}" * (line["mode"] in UNMEASURED)
    link = line["interconnect"] not in (None, "default")
    over = f" over {names.of(line, 'interconnect')}" if link else ""
    grown = f" at {line['grown_sizes']}" * bool(line["grown_sizes"])
    return f"{name} has no total on {labels.job(line)}{grown}{over}{how}: {line['why']}"


def workload_name(total: Record) -> str:
    """The workload's name, with what its total covers where a suite says so."""
    scope = labels.option_phrases(total).get(labels.SCOPE)
    return names.of(total, "workload") + f" ({scope})" * bool(scope)


def summing(mode: str | None) -> str:
    """How a total of this mode comes about."""
    if mode == scaling.PREDICTED:
        return "A total is the sum of its terms' times, each times its count."
    return (
        "A total is the sum of its terms' median times, each times its count, and its interval is "
        "the sum of their 95% intervals."
    )


def term_name(term: Record) -> str:
    """What figures, tables and sentences call a term."""
    return names.shown(term["label"], "name")


def _labels(job: list[Record]) -> dict[int, str]:
    """Each term's name, or else what it computes, with its number where that is not enough."""

    def label(line: Record) -> str:
        if line["name"] not in (None, line["kind"]):
            return str(line["name"])
        problem = fields.problem(line["problem"])
        if line["kind"] == "contract":
            return problem.subject
        return labels.extents(problem.extents) if line["scaling"] == "strong" else ""

    said = {line["term"]: label(line) for line in job}
    uses = Counter(said.values())
    return {
        term: text if text and uses[text] == 1 else f"{text} term {term}".strip()
        for term, text in said.items()
    }


def _terms(job: list[Record], time_of: Mapping[int, Record]) -> list[Record]:
    """The terms that have a time, in the workload's order."""
    called, found = _labels(job), dict[int, Record]()
    for line in job:
        if (time := time_of.get(line["index"])) is not None:
            own = {name: line[name] for name in ("term", "count", "expr")}
            term = found.setdefault(line["term"], time | own | {"cases": []})
            term["label"] = called[line["term"]]
            term["cases"].append(line["index"])
    return [found[term] for term in sorted(found)]


def _lack(job: list[Record], found: list[Record]) -> Record:
    timed, called = {term["term"] for term in found}, _labels(job)
    by_state: dict[str, dict[str, str | None]] = defaultdict(dict)  # each term's note
    for line in job:
        if line["term"] not in timed:
            state = line["status"] if line["status"] != "ok" else None
            state = "wrong" if line["verified"] is False else state or "without a rate"
            by_state[state][called[line["term"]]] = line["note"] if state == "skipped" else None
    said = []
    for state, some in by_state.items():
        more = f" and {len(some) - _NAMED_TERMS} more" * (len(some) > _NAMED_TERMS)
        reason = ": ".join(filter(None, (state, *list(some.values())[:1])))
        said.append(f"{', '.join(list(some)[:_NAMED_TERMS])}{more} ({reason})")
    if missing := job[0]["terms"] - len(called):
        said.append(f"{missing} of its {job[0]['terms']} terms (missing)")
    cases = [line["index"] for line in job]
    why = f"it lacks {'; '.join(said)}"
    return job[0] | {"why": why, "cases": cases, "only_missing": not by_state}


def _grown(job: list[Record]) -> str | None:
    """The named sizes that weak scaling grew, unless the terms differ in them."""
    sizes = {line["grown_sizes"] for line in job}
    return sizes.pop() if len(sizes) == 1 else None


def _sum(first: Record, terms: list[Record]) -> Record:
    """The total's line. It also gives each term its `share` of the time."""
    total = {name: first[name] for name in _OWN} | {name: _joined(name, terms) for name in _JOINED}
    for name in _TIMES:
        known = all(term[name] is not None for term in terms)
        total[name] = sum(term["count"] * term[name] for term in terms) if known else None
    for term in terms:
        term["share"] = term["count"] * term["time_s"] / total["time_s"]
    total["tflops"] = sum(term["share"] * term["tflops"] for term in terms)
    for name, pick in (("memory_bytes", max), ("runs", min), ("iterations", min)):
        values = [term[name] for term in terms]
        total[name] = None if None in values else pick(values)
    return total | {"kind": kinds.TOTAL, "name": first["workload"], "pattern": None}


def _joined(name: str, terms: list[Record]) -> object:
    """What the terms have in this column, as one value."""
    values = list(dict.fromkeys(term[name] for term in terms if term[name] is not None))
    if len(values) < 2:
        return values[0] if values else None
    if name == "settings":
        return " ".join(dict.fromkeys(" ".join(values).split()))
    if name == "transport" and len({term["asked_transport"] for term in terms}) == 1:
        return max(values)  # as `auto` names a series
    if name == "oversubscribed":
        return True
    if _DTYPES[name] != TEXT:
        return None
    return MIXED if name == "scaling" else ",".join(dict.fromkeys(",".join(values).split(",")))


def _doubts(job: list[Record], terms: list[Record], own: trust.Doubts) -> trust.Doubts:
    """What each row brings against its total. That of a repeat that went wrong counts too."""
    called = _labels(job)
    wide = {term["cases"][0]: trust.wide(term) for term in terms}
    return {
        line["index"]: [
            trust.Doubt(doubt.kind, f"{doubt.reason} (in {called[line['term']]})")
            for doubt in (*own.get(line["index"], ()), *wide.get(line["index"], ()))
        ]
        for line in job
    }


def _options(total: Record) -> str:
    """The options that no other column says, and the definition where there are several."""
    said = set((total["settings"] or "").split())
    said |= {f"{name.replace('_', '-')}={total[name]}" for name in SERIES_KEY}
    said |= {f"{name}={total[f'asked_{name}']}" for name in ("algorithm", "panel", "strategy")}
    rest = [word for word in (total["workload_options"] or "").split() if word not in said]
    return " ".join(rest + [f"definition={total['definition']}"] * (total["definitions"] > 1))


def _scaled(points: pd.DataFrame, baseline_ranks: int | None, x: str) -> pd.DataFrame:
    """The totals in series, with their baselines and ratios."""
    options = map(_options, to_records(points))
    points = points.assign(problem=pd.array([text or None for text in options], dtype="string"))
    # `auto` may take copy engines on some rank counts alone.
    points["transport"] = points.groupby("setup")["transport"].transform("max")
    # Set-ups that the other columns do not tell apart keep all their options.
    clash = points["setup"].groupby(scaling.number(points, SERIES_KEY)).transform("nunique") > 1
    points["problem"] = points["problem"].mask(clash, points["workload_options"])
    points = points.assign(
        family=scaling.number(points, ["setup"]), series=scaling.number(points, ["setup", "mode"])
    )
    return baseline_match.continued(scaling.add_baselines(points, baseline_ranks, x))
