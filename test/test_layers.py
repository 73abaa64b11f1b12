"""Includes point down the layers of docs/internals/architecture.md; libraries stay in theirs."""

import re

from harness import ROOT

LAYERS = [
    "cli",
    "study",
    "tune",
    "suite",
    "run",
    "comm",
    "device",
    "kernels",
    "record",
    "plan",
    "base",
]
HOMES = {
    r"nccl\.h": ("comm/nccl.c",),
    r"hdf5\.h": ("record/",),
    r"hwloc.*": ("device/topology.c",),
    r"mpi\.h": ("comm/",),
    r"cu(da|blas).*": ("device/", "kernels/"),
}


def includes():
    source = ROOT / "src"
    found = [
        (path.relative_to(source).as_posix(), header)
        for path in source.glob("*/*")
        for header in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE)
    ]
    assert len(found) > 100
    return found


def test_includes_point_down():
    upward = [
        (file, header)
        for file, header in includes()
        if header.split("/")[0] in LAYERS[: LAYERS.index(file.split("/")[0])]
    ]
    assert upward == []


def test_libraries_stay_in_their_layers():
    strays = [
        (file, header)
        for file, header in includes()
        for pattern, homes in HOMES.items()
        if re.fullmatch(pattern, header) and not file.startswith(homes)
    ]
    assert strays == []
