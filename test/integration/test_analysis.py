"""From real runs to the report, through the program's own commands."""

import csv
import io
import json
import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, gemm, run, words

gemmscale = pytest.importorskip("gemmscale", reason="the analysis package is not installed")


def table(*arguments):
    return list(csv.DictReader(io.StringIO(run([PROGRAM, "export", *arguments]).expect(0).out)))


def test_real_runs_give_the_right_ratios():
    Path("runs").mkdir()
    options = "-n 256 --scaling strong,weak --iterations 6"
    one, two = (gemm(f"{options} -o runs/{ranks}.h5", ranks).expect(0).rows for ranks in (1, 2))
    frame = gemmscale.load("runs")
    assert [name for name in frame.columns if name in one[0]] == list(one[0])
    speedups = [after["tflops"] / before["tflops"] for before, after in zip(one, two, strict=True)]
    assert list(frame["speedup"]) == pytest.approx([1, 1, *speedups])
    assert [float(row["time_s"]) for row in table("runs")] == [row["time_s"] for row in one + two]
    assert [row["rank"] for row in table("runs/2.h5", "--what", "ranks")] == ["0", "1", "0", "1"]


def test_the_totals_of_real_runs_add_up_their_rows():
    options = "--cases llama-8b --set tokens=16,seq=8,hidden=32,ffn=48,heads=4,kv_heads=2"
    options += " --type f32 --iterations 2 --no-bounds"
    passes = [gemm(f"{options} -o {ranks}.h5", ranks).expect(0).rows for ranks in (1, 2)]
    one, two = (sum(row["count"] * row["time_s"] for row in rows) for rows in passes)
    totals = table("1.h5", "2.h5", "--what", "totals")
    assert [float(row["time_s"]) for row in totals] == pytest.approx([one, two])
    assert [float(row["speedup"]) for row in totals] == pytest.approx([1, one / two])


def planned_totals(*launches):
    """The totals of plans of contractions, each given as its ranks and options."""
    Path("plans").mkdir()
    for place, (ranks, options) in enumerate(launches):
        command = [PROGRAM, "plan", "--ranks", ranks, "-o", f"plans/{place}.h5", "--", "contract"]
        run([*command, *words(options)]).expect(0)
    return gemmscale.load("plans", what="totals")


def test_every_spelling_of_one_growth_makes_one_series():
    weak = "--cases ccsd-iteration --set o=16,v=128 --scaling weak"
    totals = planned_totals(
        ("1", weak),
        ("16", f"{weak} --grow o,v"),
        ("81", f"{weak} --grow v,o"),
        ("256", f"{weak} --grow v"),
    )
    assert list(totals["grown_sizes"]) == ["o=16,v=128", "o=32,v=256", "o=48,v=384", "v=512"]
    assert list(totals["baseline_ranks"]) == [1, 1, 1, 256]
    assert set(totals["definition"]) == {1}


def test_options_of_weak_scaling_do_not_split_a_strong_series():
    suite = "--cases ccsd-iteration"
    totals = planned_totals(("1", suite), ("2", f"{suite} --grow v --weak-base 2"))
    assert list(totals["baseline_ranks"]) == [1, 1]


def test_the_extents_of_set_label_a_total():
    Path("two.csv").write_text('count,expr,extents\n2,"ab,bc->ac",*=8\n')
    sizes = {"1": "a=1Ki,*=16", "2": "*=16,a=1024", "4": "a=64"}
    totals = planned_totals(*((ranks, f"--cases two.csv --set {s}") for ranks, s in sizes.items()))
    labels = [options.split()[0] for options in totals["workload_options"]]
    assert labels == ["set=*=16,a=1024", "set=*=16,a=1024", "set=a=64"]
    assert (list(totals["baseline_ranks"]), set(totals["definition"])) == ([1, 1, 4], {1})


def test_the_page_and_the_trace_of_a_real_study():
    browser = runpy.run_path(str(ROOT / "analysis/tests/browser.py"))
    label = "<script>window.ran=1</script>"
    command = [*words("-- gemm --device host -n 128 --iterations 6 --trace --name"), label]
    run(
        [
            PROGRAM,
            *words("study --launcher local --ranks 1,2 --scaling strong,weak -o runs"),
            *command,
        ]
    ).expect(0)

    events = json.loads(run([PROGRAM, *words("export runs --what trace --case 0")]).expect(0).out)
    steps = [event for event in events["traceEvents"] if event["ph"] == "X"]
    assert len({step["pid"] for step in steps}) == 3
    assert sum(step["args"].get("flops", 0) for step in steps) == 2 * (2 * 128**3)

    assert run([PROGRAM, "report", "runs", "-o", "out"]).expect(0).out.strip() == "out/index.html"
    drawn = {path.name for path in Path("out/figures").glob("*.png")}
    assert drawn >= {"strong-scaling.png", "weak-scaling.png"}

    with browser["chromium_or_skip"]() as chromium:
        for width in browser["WIDTHS"].values():
            with browser["checked_page"](chromium, Path("out/index.html"), width) as page:
                assert page.evaluate("window.ran") is None
                assert page.locator("#figure-strong-scaling img").is_visible()
                proposal = page.inner_text("#table-allocation-1")
                assert label in proposal
                assert "CPU ranks" in proposal


def test_the_sample_of_format_1_opens_whole():
    sample = ROOT / "test/samples/format-1.h5"
    frame = gemmscale.load(sample)
    assert list(frame["status"]) == ["ok", "skipped"] * 2
    assert list(frame["type"]) == ["f64", "f64", "bf16", "bf16"]
    ran = frame[frame["status"] == "ok"]
    assert list(ran["verified"]) == [True, True]
    assert list(ran["tflops"] * ran["time_s"]) == pytest.approx([2 * 96**3 / 1e12] * 2)
    ranks = [row for row in table(sample, "--what", "ranks") if row["total_s"]]
    assert [row["rank"] for row in ranks] == ["0", "1", "0", "1"]


@pytest.mark.parametrize("program", [PROGRAM, Path(sys.executable).with_name("gemmscale-analysis")])
def test_a_notebooks_backend_and_a_modules_packages_do_no_harm(program):
    for package in ("numpy", "matplotlib"):
        Path("module", package).mkdir(parents=True)
        Path("module", package, "__init__.py").write_text("raise ImportError('another Python')")
    for optional in ("bottleneck", "numexpr", "pyarrow"):
        Path(f"module/{optional}.py").write_text("raise ValueError('numpy.dtype size changed')")
    env = {
        "MPLBACKEND": "module://matplotlib_inline.backend_inline"
        if program == PROGRAM
        else "inline",
        "PYTHONPATH": os.pathsep.join([f"{Path.cwd()}/module/", os.environ.get("PYTHONPATH", "")]),
    }
    if program == PROGRAM:
        env["PYTHONHOME"] = "/another/python"
    sample = ROOT / "test/samples/format-1.h5"
    assert run([program, "export", sample], env).expect(0).out.count("\n") == 5
    run([program, "report", sample], env).expect(0)
    assert list(Path("report/figures").glob("*.png"))


def test_the_analysis_starts_no_blas_thread():
    script = (
        "import os, gemmscale.__main__ as m; m.main(); print(len(os.listdir('/proc/self/task')))"
    )
    command = [sys.executable, "-c", script, "export", ROOT / "test/samples/format-1.h5"]
    assert run(command, {"OPENBLAS_NUM_THREADS": "8"}).expect(0).out.endswith("\n1\n")


def test_without_the_package_the_commands_say_how_to_get_it():
    alone = shutil.copy(PROGRAM, ".")
    outcome = run([alone, "report", "runs"], {"PATH": "/nowhere"}).expect(1)
    assert "pip install" in outcome.err
