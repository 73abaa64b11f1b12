"""Cases of `links` that share an operation and a size stay apart in figures and tables."""

from pytest import approx

from figure_cases import message
from gemmscale import tables
from gemmscale.figures.messages import message_latency
from gemmscale.figures.rows import Rows
from gemmscale.model.study import read_study
from synthetic import study

TIMES = {
    ("gemmscale", "", True): 1,
    ("gemmscale", " out-of-place", False): 2,
    ("gemmscale", " type=bf16 reduction=max", True): 3,
    ("mpi", " collectives=mpi", True): 4,
}
NAMES = [
    "gemmscale's collectives, in place",
    "gemmscale's collectives, out of place",
    "gemmscale's collectives, bf16, reduction max, in place",
    "MPI's own collectives, in place",
]


def row(ranks, collectives, unusual, in_place, micros, operation="all-reduce"):
    columns = {"collectives": collectives, "in_place": in_place, "average": "mean"}
    columns |= {"problem": f"{operation} group=world bytes=64{unusual}", "latency_s": micros * 1e-6}
    return message(ranks, operation, 64, micros * 1e-6, **columns)


def plots(folder, cases):
    return message_latency(Rows(read_study([study(folder, cases)])), "ranks").plots


def test_each_case_has_a_series_and_a_line_of_its_own(tmp_path):
    cases = [row(2, *key, micros) for key, micros in TIMES.items()]
    (plot,) = plots(tmp_path, [*cases, message(2, "all-reduce", 64, 5e-6, latency_s=5e-6)])
    names = [key.text.replace(" · ", ", ") for key in plot.keys]
    assert names == [*NAMES, "earlier timing method"]
    assert plot.data["value"].tolist() == approx([1, 2, 3, 4, 5])

    chapters = tables.chapters(read_study([tmp_path]))
    (ends,) = (table for one in chapters for table in one.tables if table.stem == "links")
    how, time = (ends.headings.index(name) for name in ("How", "Its time (µs)"))
    assert [line[how] for line in ends.lines][:4] == NAMES
    assert [float(line[time]) for line in ends.lines] == [1, 2, 3, 4, 5]


def test_many_series_get_a_picture_for_each_placement(tmp_path):
    cases = [row(ranks, *key, 1) for ranks in range(2, 8) for key in list(TIMES)[:2]]
    out, inside = plots(tmp_path, cases)
    assert (len(out.keys), len(inside.keys)) == (6, 6)
    assert "out of place" in out.subject
    assert "in place" in inside.subject


def test_every_operation_gets_a_panel(tmp_path):
    cases = [row(2, "nccl", "", True, 1, operation=f"op-{i}") for i in range(10)]
    assert [len(plot.panels) for plot in plots(tmp_path, cases)] == [6, 4]
