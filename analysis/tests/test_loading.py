"""`load` and `export` by iteration, the paths that they take, and the manual's example."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gemmscale
from gemmscale.cli import main
from synthetic import case, study, write

SAMPLE = Path(__file__).parents[2] / "test/samples/format-1.h5"
MANUAL = Path(__file__).parents[2] / "docs/guides/analysis.md"


def test_samples_are_the_files_own_timings(tmp_path, capsys):
    total = np.arange(1.0, 7).reshape(2, 3)
    cases = [
        case(2, samples=total[1], datasets={"total_s": total, "comm_s": total / 4}),
        case(2, 1.0, status="skipped"),
        case(2, 2.0, name="other"),
    ]
    path = write(tmp_path / "r.h5", cases)
    samples = gemmscale.load(path, what="samples")
    first = samples[samples["case"] == 0]
    assert list(zip(first["rank"], first["iteration"], first["total_s"], strict=True)) == [
        (rank, iteration, total[rank, iteration]) for rank in range(2) for iteration in range(3)
    ]
    assert list(first["comm_s"] * 4) == list(first["total_s"])
    assert first["pack_s"].isna().all()
    assert samples.groupby("name").size().to_dict() == {"gemm": 6, "other": 14}
    hosts = gemmscale.load(path, what="ranks").groupby("rank")["host"].first()
    assert list(samples["host"]) == list(hosts[samples["rank"]])

    assert main(["export", str(path), "--what", "samples"]) == 0
    exported = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(exported.columns) == list(samples.columns)
    assert list(exported["total_s"]) == pytest.approx(list(samples["total_s"]))


def test_the_samples_of_a_released_file_give_its_times():
    summary = gemmscale.load(SAMPLE).set_index("case")
    samples = gemmscale.load(SAMPLE, what="samples").query("kind == 'gemm'")
    slowest = samples.groupby(["case", "iteration"])["total_s"].max().groupby("case").median()
    assert len(slowest) > 0
    assert list(slowest) == pytest.approx(list(summary.loc[slowest.index, "time_s"]))


def test_paths_may_hold_a_tilde_and_wildcards(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for number, name in enumerate(("a1.h5", "deep/a2.h5", "b[1].h5"), 1):
        write(tmp_path / name, [case(number, 1.0)])
    assert list(gemmscale.load("~/a1.h5")["ranks"]) == [1]
    assert list(gemmscale.load(Path("~/**/a?.h5"))["ranks"]) == [1, 2]
    assert list(gemmscale.load(tmp_path / "b[1].h5")["ranks"]) == [3]
    assert set(gemmscale.load("old=~/*.h5")["system"]) == {"old"}
    with pytest.raises(gemmscale.InputError, match="no such file"):
        gemmscale.load("~/c*.h5")
    with pytest.raises(gemmscale.InputError, match="summary, ranks, samples"):
        gemmscale.load("~/a1.h5", what="sample")


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    study(tmp_path / "runs/first", [case(1, 2.0), case(2, 1.25)])
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    exec(example, {})
    out = capsys.readouterr().out
    assert re.search(r"strong +2 +6\.4 +0\.8", out)
    assert "each iteration: [0 1 0 1 0 1 0]" in out
