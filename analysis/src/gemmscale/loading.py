"""The summary as a user's own program and `export` get it."""

import os
from collections.abc import Iterable

import pandas as pd

from gemmscale.findings import with_faults
from gemmscale.io.sources import PathArgument
from gemmscale.model.study import read_study


def load(
    path: PathArgument | Iterable[PathArgument],
    *more: PathArgument,
    baseline_ranks: int | None = None,
) -> pd.DataFrame:
    """The summary of result files, or of folders of them: a line per case.

    A string `NAME=PATH` renames the system. Each series is compared with its smallest rank count
    that ran, or with `baseline_ranks`. Unusable files are named on stderr and skipped; InputError
    is raised if a path does not exist or nothing can be read.
    """
    first = [path] if isinstance(path, str | os.PathLike) else list(path)
    return with_faults(read_study([*first, *more], baseline_ranks))[0].summary
