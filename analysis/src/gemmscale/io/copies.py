"""Files that hold the same run, whose samples must count once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from gemmscale.io.columns import Record


@dataclass(frozen=True)
class Publication:
    """A file's contents. A run publishes its file again and again, each time with more rows."""

    attributes: Record
    places: list[list[str]]  # the ranks' hosts and GPUs
    rows: list[Record]
    complete: bool


def find_copies(files: Mapping[str, Publication]) -> dict[str, str]:
    """For each file whose rows are the first rows of another's of the same run, that other file.

    Times are recorded with every digit, so two runs that started alike still differ in their rows.
    """
    copies = {}
    kept: dict[str, dict[str, list[str]]] = defaultdict(dict)  # by the run, then by its first row
    for label in sorted(files, key=lambda label: (-len(files[label].rows), -files[label].complete)):
        file = files[label]
        run = kept[repr((sorted(file.attributes.items()), file.places))]
        first = repr(sorted(file.rows[0].items())) if file.rows else next(iter(run), "")
        alike = run.setdefault(first, [])
        for other in alike:
            if files[other].rows[: len(file.rows)] == file.rows:
                copies[label] = other
                break
        else:
            alike.append(label)
    return copies
