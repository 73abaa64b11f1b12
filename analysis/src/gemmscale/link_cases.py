"""What tells apart the cases of `links` that share an operation, a group and a size."""

import re

from gemmscale.columns import Record

# The program ends `problem` with whatever is not as usual. The grid and the placement have columns.
_UNUSUAL = re.compile(r" (?!group=|bytes=|grid=)(\w+)=(\S+)")
_WORDS = {
    "collectives": "MPI's own collectives",
    "type": "{}",
    "aggregated": "{} operations at once",
    "graph": "CUDA graph, {} launches",
    "unalign": "misaligned by {}",
    "average": "{} of the ranks",
}
_PLACEMENTS = {True: "in place", False: "out of place", None: None}


def manner(row: Record) -> str:
    """The placement, type, implementation and method in words; empty in old files."""
    unusual = _UNUSUAL.findall(row["problem"] or "")
    said = [_WORDS.get(name, name + " {}").format(value) for name, value in unusual]
    return ", ".join(filter(None, (*said, _PLACEMENTS[row["in_place"]])))
