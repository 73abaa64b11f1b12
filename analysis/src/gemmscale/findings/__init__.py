"""What the results say, in sentences, each with its evidence."""

from gemmscale.findings import (
    devices,
    fleet,
    health,
    interconnects,
    limits,
    links,
    noise,
    rates,
    verdict,
)
from gemmscale.findings.finding import KINDS, SEVERITIES, Finding
from gemmscale.findings.series import read_series
from gemmscale.findings.survey import read_survey
from gemmscale.scaling import PREDICTED
from gemmscale.study import Study

__all__ = ["KINDS", "Finding", "find"]


def find(study: Study) -> list[Finding]:
    """The study's findings, the gravest first. A prediction is evidence of nothing."""
    survey = read_survey(study.without(PREDICTED))
    slow_devices, slow_links = devices.judge(survey), links.judge(survey)
    series = read_series(survey)
    found = [
        *health.find(survey),
        *slow_devices.findings,
        *fleet.find(study.fleet, study.results),
        *rates.find(study.summary),
        *slow_links.findings,
        *verdict.waiting(survey, slow_devices, slow_links),
        *verdict.checked(survey, slow_devices, slow_links, study.fleet),
        *limits.efficiency(series),
        *limits.bounds(series),
        *noise.find(survey, series),
        *interconnects.gains(series),
    ]
    return sorted(found, key=lambda one: (SEVERITIES.index(one.severity), KINDS.index(one.kind)))
