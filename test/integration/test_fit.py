"""-n auto and -n 80%."""

from pathlib import Path

import pytest

from harness import ONCE, PROGRAM, gemm, plan, run, words
from studies import dry, jobs, script, stored_rows, study

GIB = 2**30


def on_gpus(ranks, command):
    options = "--device cuda --format json --memory-limit 40Gi"
    return run([PROGRAM, "plan", "--ranks", ranks, "--", *words(f"{command} {options}")]).expect(0)


def extents(row):
    return {
        name: int(size) for name, size in (item.split("=") for item in row["extents"].split(","))
    }


@pytest.mark.parametrize(("text", "share"), [("auto", 0.5), ("80%", 0.8), ("2.5%", 0.025)])
def test_the_size_is_the_largest_aligned_one_in_the_share(text, share):
    rows = on_gpus(1, f"gemm -n {text} --type f64,bf16").rows
    assert rows[0]["n"] < rows[1]["n"]
    for row in rows:
        assert row["m"] == row["n"] == row["k"]
        assert row["n"] % 128 == 0
        assert 0.93 * share < row["memory_bytes"] / (40 * GIB) <= share


def test_a_strong_series_is_fitted_to_its_fewest_ranks_and_a_weak_one_to_its_base():
    rows = on_gpus("16,4,8", "gemm -n 80% --scaling strong,weak --algorithm auto,summa").rows
    (size,) = {row["n"] for row in rows if row["scaling"] == "strong"}
    assert size == on_gpus(4, "gemm -n 80%").row["n"]
    base = on_gpus(1, "gemm -n 80%").row["n"]
    assert base < size
    assert {row["n"] for row in rows if (row["scaling"], row["ranks"]) == ("weak", 4)} == {2 * base}


def test_without_a_limit_the_plans_keep_to_the_memory_that_is_assumed():
    command = "plan --ranks 256 --device cuda --format json -- gemm -n 80% --type bf16"
    outcome = run([PROGRAM, *words(command)]).expect(0)
    assert "assume 76 GiB" in outcome.err
    assert outcome.row["memory_bytes"] <= 0.8 * 76 * GIB


def test_given_sizes_stay():
    fitted, plain = on_gpus(1, "gemm -k 512 -n auto,64").rows
    assert fitted["m"] == fitted["n"] > 60000
    assert (fitted["k"], plain["m"], plain["n"], plain["k"]) == (512, 64, 64, 512)
    sizes = extents(on_gpus(1, "contract abk,kc->abc --extents k=256 -n auto").row)
    assert sizes["a"] == sizes["b"] == sizes["c"] > 1000
    assert sizes["k"] == 256
    sizes = extents(on_gpus(1, "contract zak,zkc->zac --extents z=3,a=64,*=32 -n auto").row)
    assert (sizes["z"], sizes["a"]) == (3, 2 * sizes["c"])
    assert sizes["c"] == sizes["k"] > 1000


@pytest.mark.parametrize("text", ["0%", "101%", "%", "80%%", "-5%", "nan%"])
def test_a_bad_share_is_refused(text):
    assert "is not a share" in plan(1, f"-n{text}").expect(2).err


def test_a_case_that_cannot_fit_is_refused():
    assert "no size fits" in plan(1, "-m 4Ki -k 4Ki -n 80% --memory-limit 1Mi").expect(2).err


def test_a_run_fits_as_plan_does_unless_an_earlier_launch_has_left_its_memory():
    options = f"-n 80% {ONCE} --fit-file memory --memory-limit"
    first = gemm(f"{options} 2Mi").expect(0).row
    assert first["verified"]
    assert first["n"] == plan(1, f"{options} 2Mi").row["n"]
    assert gemm(f"{options} 8Mi").expect(0).row["n"] == first["n"]
    Path("memory").write_text("plenty\n")
    assert "number of bytes" in gemm(f"{options} 2Mi").expect(2).err


def test_a_study_has_one_size_without_being_told_the_memory():
    study("--launcher local --ranks 1,2", f"-- gemm --device host -n 0.05% {ONCE}").expect(0)
    one, two = stored_rows("runs")
    assert one["problem"] == two["problem"]
    memory = int(next(Path("runs").glob("*/memory.txt")).read_text())
    assert 0.75 < one["memory_bytes"] / (0.0005 * memory) <= 1


def test_a_study_for_gpus_is_planned_without_one():
    outcome = dry("--nodes 4,2 --ranks-per-node 4", "-- gemm --device cuda -n auto")
    assert set(jobs(outcome)) == {"ranks-8", "ranks-16"}
    assert "assume 137 GiB" in outcome.err
    assert "--fit-ranks=8 --fit-per-node 4 --fit-file" in script("ranks-16").replace("'", "")
