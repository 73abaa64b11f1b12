"""Host names as a Slurm host list."""

import re
from collections.abc import Iterable

# Slurm reads the number into 64 bits, and its older versions take no text after a bracket.
_NUMBERED = re.compile(r"(.*?)(?<![0-9])([0-9]{1,18})")


def host_list(hosts: Iterable[str]) -> str:
    """Each host once, in order, as in `n[01-03,07],login`."""
    groups: dict[tuple[str, bool], list[str]] = {}
    for host in set(hosts):
        parts = _NUMBERED.fullmatch(host)
        if parts and parts[1]:
            groups.setdefault((parts[1], True), []).append(parts[2])
        else:
            groups[host, False] = [""]
    return ",".join(stem + _ranges(numbers) for (stem, _), numbers in sorted(groups.items()))


def _ranges(numbers: list[str]) -> str:
    """A range pads every number to the width of its first."""
    if len(numbers) == 1:
        return numbers[0]
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda text: (len(text), text)):
        if runs and number == str(int(runs[-1][1]) + 1).zfill(len(runs[-1][0])):
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return "[" + ",".join(low if low == high else f"{low}-{high}" for low, high in runs) + "]"
