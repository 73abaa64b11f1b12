"""Finds damaged files before HDF5 reads them here, where it might spin for ever or crash.

src/record/damage.c does the same for the benchmark's own commands.
"""

import faulthandler
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

import numpy as np

# The benchmark puts a seal after HDF5's last byte: this, and the sum of all 64-bit words before.
_MAGIC = b"gemmscal"
_SEAL_BYTES = 16
_SUPERBLOCK = b"\x89HDF\r\n\x1a\n\0"  # of version 0, which has the file's length at byte 40
_BLOCK_BYTES = 1 << 22

_STEP_S = 1.0  # of CPU time, which a slow disk or a busy machine does not use up
_SLOWEST_BYTES_PER_S = 20e6

Trial = Callable[[Path], Iterator[None]]


def find_damaged(paths: Sequence[Path], trial: Trial) -> set[Path]:
    """The files whose seal is broken, and those without one on which `trial` fails.

    `trial` reads all that may be read later, and yields after each small step.
    """
    damaged, unsealed = set(), []
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), path.open("rb") as file:  # the reader names the cause
            whole = _check_seal(file)
            if whole is None:
                unsealed.append(path)
            elif not whole:
                damaged.add(path)
    while unsealed and sys.platform != "win32":
        passed = _count_passed(unsealed, trial)
        damaged.update(unsealed[passed : passed + 1])
        del unsealed[: passed + 1]
    return damaged


def is_zero_from(path: Path, offset: int) -> bool:
    """Whether the file holds only zeros from `offset` on."""
    with path.open("rb") as file:
        file.seek(offset)
        return not any(block.strip(b"\0") for block in iter(lambda: file.read(4096), b""))


def _check_seal(file: BinaryIO) -> bool | None:
    """None without a seal: version 0.1.0 wrote none, and HDF5 drops it when a user edits a file."""
    size = os.fstat(file.fileno()).st_size - _SEAL_BYTES
    start = file.read(48)
    file.seek(max(size, 0))
    seal = file.read()
    if not seal.startswith(_MAGIC):
        had_one = start.startswith(_SUPERBLOCK) and int.from_bytes(start[40:], "little") == size
        return False if had_one else None
    file.seek(0)
    total = 0
    for offset in range(0, size, _BLOCK_BYTES):
        block = file.read(min(_BLOCK_BYTES, size - offset))
        total += int(np.frombuffer(block + bytes(-len(block) % 8), "<u8").sum())
    return seal == _MAGIC + (total % 2**64).to_bytes(8, "little")


def _count_passed(paths: Sequence[Path], trial: Trial) -> int:
    """Try the files in a child process, which ends at the first bad one."""
    ours, theirs = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about threads, whose locks the child does not take
        child = os.fork()
    if child == 0:
        _try_each(paths, trial, theirs)
    os.close(theirs)
    try:
        with open(ours, "rb") as reports:
            return len(reports.read())
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        with suppress(ChildProcessError):  # a caller may ignore SIGCHLD
            os.waitpid(child, 0)


def _try_each(paths: Sequence[Path], trial: Trial, reports: int) -> NoReturn:
    try:
        import resource  # Windows lacks it

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.disable()
        gc.disable()  # it might close the files that the parent has open, and takes CPU time
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        for path in paths:
            limit = _STEP_S + path.stat().st_size / _SLOWEST_BYTES_PER_S
            signal.setitimer(signal.ITIMER_PROF, limit)
            for _ in trial(path):
                signal.setitimer(signal.ITIMER_PROF, limit)
            os.write(reports, b".")
    finally:
        os._exit(0)
