"""`compare`: its verdicts, its matching and its output."""

import csv
import io
import json

import numpy as np
import pytest
from pytest import approx

from clusters import matrix_case, rates
from gemmscale.cli import main
from gemmscale.compare import compare
from synthetic import case, problem, write

STEADY = np.linspace(0.99, 1.01, 9)
NOISY = np.linspace(0.7, 1.3, 9)


def files(folder, old, new):
    return str(write(folder / "old.h5", old)), str(write(folder / "new.h5", new))


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (STEADY, 1.3 * STEADY, "slower"),
        (STEADY, STEADY / 1.3, "faster"),
        (STEADY, 1.02 * STEADY, "same"),
        (STEADY, 1.045 * STEADY, "unclear"),
        (NOISY, 1.001 * NOISY, "unclear"),
        (NOISY, 1.1 * NOISY, "unclear"),
        (STEADY[:4], 1.3 * STEADY[:4], "slower"),
        ([1, 1, 1], [2, 2, 2], "unclear"),
        (NOISY, NOISY, "same"),
        ([1], [1], "same"),
    ],
)
def test_verdicts(tmp_path, old, new, verdict):
    (found,) = compare(*files(tmp_path, [case(2, samples=old)], [case(2, samples=new)])).cases
    assert (found["verdict"], found["ratio"]) == (verdict, approx(np.median(new) / np.median(old)))


def test_the_interval_holds_the_true_ratio_19_times_in_20(tmp_path):
    rng = np.random.default_rng(1)
    old, new = (
        [case(1, samples=time * rng.lognormal(0, 0.1, 12), problem=problem(n)) for n in range(80)]
        for time in (1, 1.3)
    )
    cases = compare(*files(tmp_path, old, new)).cases
    assert sum(one["ratio_lo"] <= 1.3 <= one["ratio_hi"] for one in cases) >= 76
    assert sum(one["verdict"] == "slower" for one in cases) >= 76


def test_repeats_are_pooled_and_their_scatter_counts(tmp_path):
    old = [case(1, samples=time * STEADY) for time in (1, 1, 1, 1.3)]
    (found,) = compare(*files(tmp_path, old, [case(1, samples=1.15 * STEADY)])).cases
    assert (found["old_samples"], found["verdict"]) == (36, "unclear")


def test_variants_are_matched_and_never_pooled(tmp_path):
    old = [case(2, 1, interconnect="ib"), case(2, 3, interconnect="tcp"), case(2, 1, type="f64")]
    new = [case(2, 2, interconnect="tcp", grid="1x2"), case(2, 1, interconnect="efa")]
    found = compare(*files(tmp_path, old, new))
    assert [(one["variant"], one["verdict"]) for one in found.cases + found.unmatched] == [
        ("interconnect=tcp", "faster"),
        ("interconnect=ib", "only-old"),
        ("interconnect=efa", "only-new"),
        ("", "only-old"),
    ]
    assert found.differences == [{"what": "grid", "old": "2x1", "new": "1x2", "cases": 1}]


def test_rows_without_samples_and_rows_that_did_not_run_are_the_same_as_themselves(tmp_path):
    path = write(tmp_path / "r.h5", [matrix_case(rates(2)), case(2, 1, status="skipped")])
    assert [one["verdict"] for one in compare(path, path).cases] == ["same", "same"]


def test_what_differs_between_the_machines(tmp_path):
    before = {"nccl_version": "2.20", "environment": ["NCCL_ALGO=Ring", "SLURM_JOB_ID=1"]}
    after = {"nccl_version": "2.21", "environment": ["SLURM_JOB_ID=2"]}
    old = write(tmp_path / "old.h5", [case(2, 1, path_inter="net/ib")], **before)
    new = write(tmp_path / "new.h5", [case(2, 2, path_inter="net/socket")], **after)
    assert [(one["what"], one["old"], one["new"]) for one in compare(old, new).differences] == [
        ("nccl_version", "2.20", "2.21"),
        ("$NCCL_ALGO", "Ring", "(unset)"),
        ("path_inter", "net/ib", "net/socket"),
    ]


@pytest.mark.parametrize(
    ("new", "options", "status"),
    [
        (case(2, 1.3), [], 3),
        (case(2, 1.3), ["--tolerance", "50"], 0),
        (case(2, 0.7), [], 0),
        (case(2, 0.7, status="wrong"), [], 3),
        (case(4, 1), [], 3),
    ],
)
def test_fail_on_slower(tmp_path, new, options, status):
    paths = files(tmp_path, [case(2, 1)], [new])
    assert main(["compare", *paths, "--fail-on-slower", *options]) == status


def test_the_formats_agree(tmp_path, capsys):
    paths = files(tmp_path, [case(2, 1, name="=x"), case(2, 1, type="f64")], [case(2, 1.3)])

    def printed(*options):
        assert main(["compare", *paths, *options]) == 0
        return capsys.readouterr().out

    table = [" ".join(line.split()) for line in printed().splitlines()]
    assert table[1] == "=x f32 m=n=k=4096 strong 2 1 s 1.3 s 1.300 1.246-1.356 slower"
    assert "gemm f64 m=n=k=4096 strong 2 old" in table
    lines = csv.DictReader(io.StringIO(printed("--format", "csv")))
    assert [(one["name"], one["verdict"]) for one in lines] == [
        ("'=x", "slower"),
        ("gemm", "only-old"),
    ]
    assert json.loads(printed("--format", "json"))["cases"][0]["ratio"] == approx(1.3)


@pytest.mark.parametrize(
    "arguments",
    [
        "compare {0}",
        "compare {0} {0} {0}",
        "compare {0} {0} --tolerance much",
        "export {0} --case 1",
        "export {0} --what trace --ranks 3-1",
        "report {0} --fail-on slow",
    ],
)
def test_bad_command_lines(tmp_path, arguments):
    assert main(arguments.format(write(tmp_path / "r.h5", [case(1, 1)])).split()) == 2
