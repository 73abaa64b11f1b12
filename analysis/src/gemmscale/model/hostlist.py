"""Host names as a Slurm host list.

ClusterShell's RangeSet folds the numbers. Its NodeSet would take `!`, `&` and `[` in a name for
operators, and whatever its `fold_axis`, it writes `a[1-2].ib`, which Slurm 22.05 refuses.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

_NUMBERED = re.compile(r"(.*[^0-9])([0-9]{1,18})")  # Slurm reads the number into 64 bits


def host_list(hosts: Iterable[str]) -> str:
    """Each host once, in order, as in `login,n[01-03,07]`."""
    groups: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for host in set(hosts):
        stem, number = parts.groups() if (parts := _NUMBERED.fullmatch(host)) else (host, "")
        groups[stem, bool(number)].append(number)
    return ",".join(stem + _folded(numbers) for (stem, _), numbers in sorted(groups.items()))


def _folded(numbers: list[str]) -> str:
    if len(numbers) == 1:
        return numbers[0]
    # Imported here, so that test/gpu.sh can load one machine's results without ClusterShell.
    from ClusterShell.RangeSet import RangeSet

    return f"[{RangeSet(numbers)}]"
