"""The report's tables."""

import re
from dataclasses import dataclass

from gemmscale.kernels import NAMES, STRESS
from gemmscale.scaling import PREDICTED, REPLAY, UNMEASURED
from gemmscale.study import Study
from gemmscale.tables import (
    accuracy,
    allocation,
    fleet,
    inventory,
    kernels,
    links,
    machine,
    results,
)
from gemmscale.tables.table import Table

__all__ = ["Chapter", "Table", "chapters", "is_ours"]

_FILE_NAME = re.compile(
    r"((allocation|machine|roofs|roofline"
    r"|(results|predicted|replay)-(strong|weak|weak-work|contractions))"
    r"-[1-9][0-9]*|links|links-by-size|link-pairs|left-out|paths|environment|files|commands"
    rf"|kernels-({'|'.join((*NAMES, STRESS, kernels.OTHER))})|fleet|tuning"
    r"|prediction-error)\.(tex|md|csv)"
)


@dataclass(frozen=True)
class Chapter:
    """The tables under one heading of the page."""

    anchor: str
    heading: str
    tables: list[Table]


def chapters(study: Study) -> list[Chapter]:
    """Every table that has a line, in the page's order."""
    measured = study.without(*UNMEASURED)
    predictions = [accuracy.prediction_error(study), *results.tables(study, PREDICTED)]
    made = (
        ("allocation", "For an allocation proposal", allocation.tables(measured)),
        ("results", "Results", [*results.tables(study), *links.tables(study)]),
        ("kernels", "Kernels", [fleet.table(study), *kernels.tables(study)]),
        ("tuning", "Tuning", [kernels.tuning(study)]),
        ("predictions", "Predictions", predictions),
        ("replays", "Replays", results.tables(study, REPLAY)),
        ("left-out", "Cases left out", [inventory.left_out(study)]),
        ("machine", "Machine", machine.tables(study.without(PREDICTED))),
        ("files", "Files", [inventory.files(study), inventory.commands(study)]),
    )
    return [
        Chapter(anchor, heading, filled)
        for anchor, heading, tables in made
        if (filled := [table for table in tables if table.lines])
    ]


def is_ours(file_name: str) -> bool:
    """Whether a report may have written a table under this name."""
    return bool(_FILE_NAME.fullmatch(file_name))
