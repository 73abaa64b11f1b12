"""A report's findings and its verdict, from the command line and from the studies' own files."""

from collections.abc import Sequence

from gemmscale.findings import examine
from gemmscale.findings.acceptance import Acceptance, accept
from gemmscale.findings.requirements import read_stored
from gemmscale.messages import InputError
from gemmscale.model.study import Study
from gemmscale.model.where import parse_where


def judge(
    study: Study, where: Sequence[str], requirements: Sequence[str], kinds: Sequence[str]
) -> tuple[Study, Acceptance]:
    """The rows that `where` picks, and how they fare.

    What a study itself requires is judged on all rows, so that no choice of rows can pass it.
    """
    stored, stored_kinds = read_stored(study.results.requirements, study.summary)
    study, findings = examine(study)
    if not where:
        return study, accept(study, findings, [*stored, *requirements], [*stored_kinds, *kinds])
    whole = accept(study, findings, stored, stored_kinds)
    try:
        choice = parse_where(",".join(where), study.summary)
    except ValueError as error:
        raise InputError(f"--where: {error}") from error
    if lack := choice.lack(study.summary):
        raise InputError(f"--where: {lack}")
    study, findings = examine(study.only(choice))
    part = accept(study, findings, requirements, kinds)
    known = {one.text for one in part.failures + part.unchecked}
    failures = [one for one in whole.failures if one.text not in known]
    unchecked = [one for one in whole.unchecked if one.text not in known]
    said = {one.text for one in failures}
    return study, Acceptance(
        [*failures, *unchecked, *(one for one in part.findings if one.text not in said)],
        failures + part.failures,
        unchecked + part.unchecked,
        whole.checks + [one for one in part.checks if one not in whole.checks],
    )
