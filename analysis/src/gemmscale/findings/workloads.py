"""How long each workload takes, which of its terms take that time, and where it has no total."""

from collections.abc import Iterator
from dataclasses import replace

from gemmscale.findings import gains, words
from gemmscale.findings.finding import WORKLOAD, Finding
from gemmscale.findings.inputs import is_measure
from gemmscale.io.columns import Record, to_records
from gemmscale.model import labels, names, scaling, totals
from gemmscale.model.study import Study

MAX_FINDINGS = 4
LEADING = 3  # the terms that a sentence names
GROWTH = 0.02  # of the total, by which a term's share must rise to be remarked on

_TAKES = {scaling.PREDICTED: "is predicted to take", scaling.REPLAY: "takes, in a replay,"}
_WAYS = {
    gains.INTERCONNECT: "over",
    gains.MACHINE: "on",
    gains.OVERLAP: "with overlap",
    gains.ENGINE: "with",
}
_LARGE = 76 * 2**30  # what a run can use of the H100 whose rates `plan` assumes
_NO_LIMIT = 2**63 - 1  # a file's `memory_limit`
_ALWAYS_SAID = ("name", "type")
_SAID_BY_VERB = ("mode", "scaling", "weak_base")


def find(study: Study) -> Iterator[Finding]:
    """A finding for each of the first series of totals. Those not measured say so."""
    every = study.totals.series
    said = subjects([series[-1] for series in every])
    for place, series in enumerate(every[:MAX_FINDINGS]):
        finding = _finding(study, series, said[place])
        if place == MAX_FINDINGS - 1 and (more := len(every) - MAX_FINDINGS):
            finding.details.append(f"The tables have {more} more series of totals.")
        yield finding
    # What --where leaves out is not lacking.
    lacking = [one for one in study.totals.lacking if not (study.where and one["only_missing"])]
    if lacking := [one for one in lacking if one["terms"] > 1]:
        lines = [f"{totals.lacks(one)}." for one in lacking[: words.SPELLED_OUT + 1]]
        text = f"The workload {lines[0]}"
        text += f" In all, {len(lacking)} jobs have none." * (len(lacking) > 1)
        evidence = {"count": len(lacking), "cases": words.origins(lacking)}
        details = words.details(lines[1:], len(lacking) - 1)
        yield Finding("no-total", text, [], [], "warning", evidence, details)


def with_totals(study: Study, compared: list[Finding]) -> list[Finding]:
    """These comparisons. One that leads with a workload's term also gives both sides' totals."""
    found, summary = study.totals, study.summary
    if found.shown.empty:
        return compared
    place = dict(
        zip(summary.index, zip(summary["file"], summary["case"], strict=True), strict=True)
    )
    total_of = {
        place[index]: total
        for total in to_records(found.shown.reset_index())
        for term in found.terms[total["point"]]
        for index in term["cases"]
    }

    def extended(finding: Finding) -> Finding:
        if finding.kind not in _WAYS:
            return finding
        cases = finding.evidence["cases"]
        one, other = (total_of.get((case["file"], case["case"])) for case in (cases[0], cases[-1]))
        if not one or not other or one is other or _content(one) != _content(other):
            return finding
        sides, way = gains.side_names(finding.evidence), _WAYS[finding.kind]
        if finding.kind == gains.OVERLAP and "overlap=" not in (one["settings"] or ""):
            sides[0] = "auto"  # which may have left some terms without
        times = " and ".join(
            f"{words.seconds(total['time_s'])} {way} {side}"
            for total, side in zip((one, other), sides, strict=True)
        )
        whole = f"The whole workload {totals.workload_name(one)}"
        return replace(
            finding, text=f"{finding.text} {whole} {_TAKES.get(one['mode'], 'takes')} {times}."
        )

    return list(map(extended, compared))


def _content(total: Record) -> tuple[object, ...]:
    """What two totals share if they are the same work."""
    return total["workload"], total["terms"], f"{total['tflops'] * total['time_s']:.6g}"


def subjects(points: list[Record]) -> list[str]:
    """Each total's workload, type and sizes, and what tells it from the others of its mode."""
    found = [""] * len(points)
    for mode in {labels.mode(point["mode"]) for point in points}:
        alike = {at: one for at, one in enumerate(points) if labels.mode(one["mode"]) == mode}
        phrases = {at: labels.series_phrases(one) for at, one in alike.items()}
        sizes = {at: labels.option_phrases(one) for at, one in alike.items()}
        rest = {
            at: {
                topic: phrase
                for topic, phrase in own.items()
                if topic not in (*_ALWAYS_SAID, *_SAID_BY_VERB, *sizes[at])
                and not (topic == "grow" and alike[at]["extents"])
            }
            for at, own in phrases.items()
        }
        telling = labels.contrast(rest).own_phrases
        for at, point in alike.items():
            fixed = [said for topic, said in sizes[at].items() if topic not in _grown(point)]
            always = map(names.shown, [phrases[at]["type"], *fixed])
            said = ", ".join(filter(None, [*always, *telling[at]]))
            found[at] = names.of(point, "workload") + f" ({said})" * bool(said)
    return found


def _grown(point: Record) -> dict[str, str]:
    """The named sizes that grew, as run, by their topics."""
    sizes = (point["extents"] or "").split(",")
    return {size.partition("=")[0] + "=": size for size in sizes if size}


def growth(point: Record) -> str:
    """How a total's sizes came from those that name it, if they grew."""
    if point["scaling"] == "strong":
        return ""
    if point["scaling"] == totals.MIXED:
        return ", with some terms grown by weak scaling"
    base = f" from {labels.count(point['weak_base'], 'rank')}" if point["weak_base"] else ""
    if grown := _grown(point):
        given = [said for topic, said in labels.option_phrases(point).items() if topic in grown]
        at = base.replace("from", "on")
        base = f" from {', '.join(given)}{at} to {', '.join(grown.values())}"
    return f", grown by {point['scaling']} scaling{base}"


def _finding(study: Study, series: list[Record], subject: str) -> Finding:
    last, terms = series[-1], study.totals.terms[series[-1]["point"]]
    compared = last["ranks"] > (last["baseline_ranks"] or last["ranks"])
    takes = _TAKES.get(last["mode"], "takes")
    text = (
        f"The workload {subject}{growth(last)}{',' * bool(growth(last))} {takes} "
        f"{words.seconds(last['time_s'])} on {labels.job(last)}"
    )
    if compared:
        whose = f", {labels.mode(last['baseline_mode'])}" * (last["baseline_mode"] != last["mode"])
        base = labels.job(last, last["baseline_ranks"]) + whose
        text += f", at {words.percent(last['efficiency'])} efficiency against {base}"
        text += ", the smallest job that has a total" * _lacks_smaller(study, series)
    text += f".{_cautions(last, compared)}{_unfitted(study, series)}{_fastest(series)}"
    if len(terms) > 1:
        text += f" {_longest(terms)}{_rising(study, series)}"
    text += f" {totals.LEAVES_OUT}"
    details = [
        f"On {labels.job(one)}{_at(one)}: {words.seconds(one['time_s'])}. "
        f"{_longest(study.totals.terms[one['point']])}"
        for one in series[-words.SPELLED_OUT : -1]
        if len(terms) > 1
    ]
    evidence = {
        name: last[name]
        for name in ("workload", "workload_options", "grown_sizes", "mode", "ranks", "time_s")
    } | {
        "tflops": last["tflops"],
        "baseline_ranks": last["baseline_ranks"],
        "efficiency": {str(one["ranks"]): one["efficiency"] for one in series},
        "terms": [
            {name: term[name] for name in ("term", "name", "count", "time_s", "share")}
            for term in terms[: words.LISTED]
        ],
    }
    return Finding(WORKLOAD, text, evidence=evidence, details=details)


def _at(point: Record) -> str:
    return f", at {point['extents']}" * bool(point["extents"])


def _lacks_smaller(study: Study, series: list[Record]) -> bool:
    """Whether the baseline is the series' first job because a smaller one has no total."""
    first = series[0]
    return first["ranks"] == series[-1]["baseline_ranks"] and any(
        (one["setup"], one["mode"]) == (first["setup"], first["mode"])
        and one["ranks"] < first["ranks"]
        for one in study.totals.lacking
    )


def _unfitted(study: Study, series: list[Record]) -> str:
    """The jobs that may well not fit, if they were planned without a limit on memory."""

    def is_unchecked(total: Record) -> bool:
        file = study.summary.at[study.totals.terms[total["point"]][0]["cases"][0], "file"]
        return bool(study.machines[str(file)].attributes.get("memory_limit") == _NO_LIMIT)

    planned = [one for one in series if one["mode"] == scaling.PREDICTED]
    large = [one for one in planned if (one["memory_bytes"] or 0) > _LARGE and is_unchecked(one)]
    if not large:
        return ""
    ends = {one["ranks"]: one for one in (large[0], large[-1])}.values()
    needs = " and ".join(
        f"{labels.significant(one['memory_bytes'] / 2**30, 3)} GiB a rank on {labels.job(one)}"
        for one in ends
    )
    return f" It needs {needs}; plan checks the fit only with --memory-limit."


def _fastest(series: list[Record]) -> str:
    """The job that is quickest, if it is clearly not the largest."""
    best, last = min(series, key=lambda one: one["time_s"]), series[-1]
    slowest, quickest = best["time_hi_s"] or best["time_s"], last["time_lo_s"] or last["time_s"]
    if last["scaling"] != "strong" or slowest >= quickest:
        return ""
    return f" It is quicker on {labels.job(best)}, at {words.seconds(best['time_s'])}."


def _longest(terms: list[Record]) -> str:
    said = [f"{totals.term_name(one)} ({words.percent(one['share'])})" for one in terms[:LEADING]]
    listed = f"{', '.join(said[:-1])} and {said[-1]}"
    some = f"The longest of its {len(terms)} terms" if len(terms) > LEADING else "Its terms"
    return f"{some} are {listed}."


def _rising(study: Study, series: list[Record]) -> str:
    """The term whose share rises most along the series, if the intervals leave no doubt of it."""
    first, last = series[0], series[-1]
    if last["mode"] != scaling.PREDICTED and None in (first["time_lo_s"], last["time_lo_s"]):
        return ""
    before = {term["term"]: term for term in study.totals.terms[first["point"]]}

    def share(term: Record, total: Record, own_end: str, other_end: str) -> float:
        if total[other_end] is None:
            return float(term["share"])
        own = term["count"] * term[own_end]
        return float(own / (own + total[other_end] - term["count"] * term[other_end]))

    def rise(term: Record) -> float:
        least = share(term, last, "time_lo_s", "time_hi_s")
        return least - share(before[term["term"]], first, "time_hi_s", "time_lo_s")

    term = max(study.totals.terms[last["point"]], key=rise)
    if rise(term) < GROWTH:
        return ""
    return (
        f" The share of {totals.term_name(term)} rises from "
        f"{words.percent(before[term['term']]['share'])} on {labels.job(first)} to "
        f"{words.percent(term['share'])}."
    )


def _cautions(point: Record, compared: bool) -> str:
    if point["mode"] == scaling.REPLAY:
        return " One device ran one rank's part, without a network."
    if point["mode"] == scaling.PREDICTED:
        return words.prediction(point)
    shared = not is_measure(point) or (compared and point["baseline_oversubscribed"])
    said = " Ranks shared a GPU or a core, so this is no measure of scaling." * bool(shared)
    return said + words.in_doubt([point["doubts"]], compared)
