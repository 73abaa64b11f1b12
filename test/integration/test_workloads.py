"""Workloads: counts, named sizes, totals, weak scaling, the suites, and resuming a study of one."""

import re
from pathlib import Path

import pytest

from harness import ONCE, PROGRAM, gemm, plan, run
from studies import keep_rows, stored_rows, study

LAYER = "name,count,m,n,k\nup,2,t,2*ffn,hidden\ndown,,t,hidden,ffn/2+8\n"
SIZES = "--set t=24,ffn=64,hidden=32"
TERM = "workload", "workload_options", "term", "terms", "count"


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def planned(options, ranks=1, name="contract"):
    return plan(ranks, options, name).expect(0).rows


def extents(row):
    return {index: int(size) for index, size in re.findall(r"(\w)=(\d+)", row["extents"])}


def flops(rows):
    return sum(2 * r["count"] * r["batch"] * r["m"] * r["n"] * r["k"] for r in rows)


def totals(outcome):
    return [line for line in outcome.out.splitlines() if line.startswith("total ")]


@pytest.mark.device
def test_a_run_and_its_plan_label_each_pass_over_the_terms_alike():
    Path("layer.csv").write_text(LAYER)
    options = f"--cases layer.csv {SIZES} --type double,f32 --overlap auto {ONCE}"
    rows = gemm(options, 2).expect(0).rows
    assert columns(rows, *TERM, "m", "n", "k", "verified") == [
        ("layer", f"ffn=64 hidden=32 t=24 type={type_name}", *term, True)
        for type_name in ("f64", "f32")
        for term in [(1, 2, 2, 24, 128, 32), (2, 2, 1, 24, 32, 40)]
    ]
    forecast = planned(options.replace(SIZES, "--set hidden=2^5,t=24,ffn=2*hidden"), 5, "gemm")
    assert columns(forecast, *TERM) == columns(rows, *TERM)


def test_a_row_with_its_own_value_is_in_every_total_and_a_plain_file_is_in_none():
    Path("mixed.csv").write_text("count,n,type\n3,8,bf16\n1,16,\n")
    rows = planned("--cases mixed.csv --type f32,f64 --beta 1", name="gemm")
    assert columns(rows, "workload_options", "type") == [
        (f"type={shared} beta=1", own) for shared in ("f32", "f64") for own in ("bf16", shared)
    ]
    Path("plain.csv").write_text("n\n8\n16\n")
    assert columns(planned("--cases plain.csv", name="gemm"), *TERM) == [(None,) * 5] * 2


def test_without_names_in_its_sizes_each_term_grows_by_itself():
    Path("counted.csv").write_text("count,n\n2*layers,64\n")
    (row,) = planned("--cases counted.csv --set layers=3 --scaling weak --grow m", 4, "gemm")
    assert columns([row], "count", "m", "n", "grow") == [(6, 256, 64, "m")]
    assert row["workload_options"] == "layers=3 scaling=weak type=f32"


def test_options_that_are_too_long_for_their_column_stay_different():
    names = [f"a_rather_long_name_for_size_{i}" for i in range(10)]
    Path("long.csv").write_text("n\n" + "\n".join(names))
    sizes = ",".join(f"{name}=8" for name in names)
    rows = planned(f"--cases long.csv --set {sizes} --type f32,f64", name="gemm")
    assert len({row["workload_options"] for row in rows}) == 2


def test_replays_are_one_series_unless_two_have_the_same_ranks():
    Path("one.csv").write_text("count,n\n2,16\n")
    for grids, options in ("1x2,1x4", ["", ""]), ("1x4,2x2", [" replay=1x4", " replay=2x2"]):
        rows = gemm(f"--cases one.csv --replay {grids} {ONCE}").expect(0).rows
        assert [row["workload_options"] for row in rows] == [f"type=f32{o}" for o in options]


def test_a_total_is_the_sum_of_count_times_time_and_says_what_it_leaves_out():
    Path("layer.csv").write_text(LAYER)
    options = "--cases layer.csv --set t=4Ki,ffn=8Ki,hidden=2Ki --device cuda"
    rows = planned(options, "1,4", "gemm")
    lines = totals(plan("1,4", f"{options} --format table").expect(0))
    for ranks, line in zip((1, 4), lines, strict=True):
        terms = [row for row in rows if row["ranks"] == ranks]
        seconds = sum(row["count"] * row["time_s"] for row in terms)
        time, unit, tflops = re.search(r"([\d.]+) (ms|us) +([\d.]+)", line).groups()
        assert float(time) * {"ms": 1e-3, "us": 1e-6}[unit] == pytest.approx(seconds, rel=0.01)
        assert float(tflops) == pytest.approx(flops(terms) / seconds / 1e12, rel=0.001)
        assert "leaves out moving data between cases, and all that is not a product" in line


def test_there_is_no_total_without_every_term():
    options = "--cases ccsd-iteration --set o=40,v=400 --device cuda --memory-limit 76Gi"
    one, four = totals(plan("1,4", f"{options} --format table", "contract").expect(0))
    assert "no total, since term 8 (particle-ladder)" in one
    assert not re.search(r"\d m?s ", one)
    assert re.search(r"\d m?s .* ok, predicted", four)
    (skipped,) = [row for row in planned(options) if row["status"] == "skipped"]
    assert columns([skipped], *TERM) == [("ccsd-iteration", "o=40 v=400 type=f64", 8, 14, 1)]


@pytest.mark.parametrize(
    ("options", "ranks", "o", "v"),
    [
        ("--scaling weak", 16, 32, 256),
        ("--scaling weak-work", 64, 32, 256),
        ("--scaling weak --grow v", 16, 16, 256),
        ("--scaling weak-work --grow o,v", 64, 32, 256),
        ("--scaling weak --weak-base 2", 6, 20, 168),
    ],
)
def test_ccsd_stays_ccsd_under_weak_scaling(options, ranks, o, v):
    for suite in "ccsd", "ccsd-iteration":
        for row in planned(f"--cases {suite} --set o=16,v=128 {options}", ranks):
            sizes = extents(row)
            assert sizes == {index: o if index in "ijmn" else v for index in sizes}
            assert row["workload_options"].startswith("o=16 v=128 scaling=weak")


def test_ccsd_has_the_sixth_order_terms():
    o, v = 3, 5
    rows = planned(f"--cases ccsd-iteration --set o={o},v={v}")
    assert flops(rows) == 2 * (o**2 * v**4 + 12 * o**3 * v**3 + 2 * o**4 * v**2)


@pytest.mark.parametrize(
    ("preset", "tokens", "hidden", "layers", "parameters"),
    [
        ("llama-8b", 8192, 4096, 32, 8.03e9 - 2 * 128256 * 4096),
        ("llama-70b", 8192, 8192, 80, 70.55e9 - 2 * 128256 * 8192),
        ("llama-405b", 8192, 16384, 126, 405.85e9 - 2 * 128256 * 16384),
        ("gpt3-175b", 2048, 12288, 96, 174.6e9 - (50257 + 2048) * 12288),
    ],
)
def test_a_preset_has_its_models_flops_and_runs_on_64_gpus(
    preset, tokens, hidden, layers, parameters
):
    """Training takes 6 flops for each weight and token; `parameters` lacks the embeddings."""
    rows = planned(f"--cases {preset} --device cuda --memory-limit 76Gi", 64, "gemm")
    assert set(columns(rows, "status", "type", "out_type")) == {("ok", "bf16", "bf16")}
    linear = [row for row in rows if row["pattern"]]
    assert layers * flops(linear) == pytest.approx(6 * parameters * tokens, rel=0.001)
    assert flops(rows) - flops(linear) == 12 * tokens**2 * hidden


@pytest.mark.device
def test_a_small_layer_runs_and_is_right():
    sizes = "tokens=48,seq=24,hidden=32,ffn=40,heads=4,kv_heads=2"
    rows = gemm(f"--cases transformer --set {sizes} {ONCE}", 2).expect(0).rows
    assert [row["verified"] for row in rows] == [True] * 18
    shapes = {row["name"]: (row["pattern"], row["batch"], row["m"], row["n"]) for row in rows}
    assert shapes["qkv"] == ("gather-gemm", 1, 48, 64)
    assert shapes["scores"] == (None, 8, 24, 24)


def test_a_layer_grows_by_sequences_and_keeps_its_divisions_whole():
    def shapes(options, ranks):
        rows = planned(f"--cases gpt3-175b --scaling weak {options}", ranks)
        return {row["name"]: (row["batch"], row["m"], row["n"], row["k"]) for row in rows}

    assert shapes("", 3)["scores"] == (3 * 96, 2048, 2048, 128)
    wider = shapes("--grow hidden,ffn", 2)
    assert 96 * wider["scores"][3] == wider["up"][3] == wider["up"][2] / 4
    assert wider["up"][3] == pytest.approx(12288 * 2**0.5, rel=0.03)


def test_a_layer_is_skipped_where_whole_sequences_make_no_weak_scaling():
    rows = planned("--cases llama-70b --scaling weak --weak-base 8", "1,4,7,8,9,12,16")
    assert {(row["ranks"], row["status"]) for row in rows} == {
        (ranks, "skipped" if ranks % 8 else "ok") for ranks in (1, 4, 7, 8, 9, 12, 16)
    }
    assert "rounding tokens gives a rank 800% of the memory" in rows[0]["note"]


@pytest.mark.parametrize(
    ("options", "ranks", "sizes"),
    [
        ("-n 8 --scaling weak", 2, "m=12,n=12,k=12"),
        ("-n 16 --scaling weak-work", 2, "m=20,n=20,k=20"),
        ("-n 4096 -k 1 --scaling weak", 2, "m=5760,n=5760,k=1"),
        ("-n 4096 --scaling weak --weak-base 64", 65, "m=4096,n=4096,k=4096"),
        ("-n 1 --scaling weak", 2, None),
        ("-n 64 --batch 2 --scaling weak --grow b --weak-base 8", 1, None),
    ],
)
def test_a_lone_case_grows_near_its_target_or_is_skipped(options, ranks, sizes):
    row = planned(options, f"{ranks},128", "gemm")[0]
    assert (row["extents"], row["status"]) == (sizes, "ok" if sizes else "skipped")


@pytest.mark.parametrize("suite", ["tccg", "large", "ccsd-iteration", "llama-8b", "gpt3-175b"])
def test_a_suite_draws_no_warning(suite):
    assert f"{suite}:" not in plan(1, f"--cases {suite}", "contract").expect(0).err


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ("ccsd --set v=8*o", "o=64 v=512"),
        ("ccsd --set o=v/8,v=80", "o=10 v=80"),
        ("llama-8b --set seq=tokens/4", "seq=2048 tokens=8192"),
        ("transformer --set tokens=ffn,hidden=64", "seq=256 tokens=256"),
    ],
)
def test_set_may_use_any_name_of_the_suite(options, sizes):
    assert sizes in planned(f"--cases {options}")[0]["workload_options"]


def test_a_layers_total_says_what_it_covers_and_how_far_it_grew():
    options = "--cases llama-70b --scaling strong,weak --weak-base 8 --format table"
    strong, weak = totals(plan(16, options).expect(0))
    assert "scope=one-layer,forward+backward" in strong
    assert ("grown to" in strong, "grown to tokens=16384;" in weak) == (False, True)


def test_set_changes_the_other_suites():
    (ladder,) = planned("--cases ccsd --set o=40,v=400")
    assert ladder["extents"] == "a=400,b=400,e=400,f=400,i=40,j=40"
    large = planned("--cases large --set v=8,mo=3,seq=5")
    assert [extents(row)[index] for row, index in zip(large, "abq", strict=True)] == [8, 3, 5]
    assert planned("--cases tccg --set i=3,*=2")[0]["extents"] == "i=3,j=2,k=2"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("contract", "--cases ccsd --extents i=40,*=400", "as in --set o=64,v=256"),
        ("contract", "--cases ccsd --set V=8", "no size is named V; the names are o, v"),
        ("contract", "--cases ccsd --set o=1 --set v=2", "--set is given twice"),
        ("contract", "--cases ccsd --set v=2*v", "v=2*v depends on itself"),
        ("gemm", "--cases llama-8b --set tokens=4*seq", "depends on itself"),
        ("contract", "--cases ccsd --set v=2*p", "no size has that name"),
        ("contract", "--cases ccsd --grow a", "'a' is not among the sizes of ccsd"),
        ("contract", "--cases ccsd -n auto", "give them by --set"),
        ("contract", "--cases llama-8b --strategy fused", "which take no --strategy"),
        ("contract", "ccsd-iteration", "write --cases ccsd-iteration"),
        ("gemm", "--cases llama-8b -m 64", "the suite has its own -m"),
        ("gemm", "--cases llama-8b --set kv_heads=5", "5 does not divide 32"),
        ("gemm", "--cases llama70b", "did you mean llama-70b"),
        ("gemm", "--cases ccsd-iteration", "run it with gemmscale contract"),
        ("gemm", "--cases layer.csv --set t=8", "line 2: column 4: -n: 'ffn' is not a number"),
        ("gemm", "--cases zero.csv", "line 3: count: it must be from 1"),
        ("gemm", "-n 4 --set n=8", "no size is named n"),
    ],
)
def test_bad_input_is_explained(name, options, message):
    Path("layer.csv").write_text(LAYER)
    Path("zero.csv").write_text("n,count\n4,1\n4,0\n")
    assert message in plan(1, options, name).expect(2).err


@pytest.mark.parametrize(
    "command",
    [
        "contract --cases ccsd-iteration --set o=2,v=24",
        "contract --cases transformer --set tokens=kv_heads*4,hidden=16,heads=2 --type f16",
        "contract 'a b, b ... c, c d2, d2 -> ... a' --extents d2=9,...=2,*=8 --type bf16 --beta 2",
    ],
)
def test_a_resumed_study_labels_and_grows_the_remaining_terms_alike(command):
    command += f" --scaling strong,weak --device host {ONCE}"
    study("--launcher local --ranks 2 --", command).expect(0)
    same = (*TERM, "name", "problem", "extents", "grow", "grown_sizes", "pattern", "verified")
    whole = columns(stored_rows("runs"), *same)
    name, options = command.split(" ", 1)
    assert [row[:-1] for row in whole] == columns(planned(options, 2, name), *same[:-1])

    Path("runs/study-1/ranks-2.1.exit").write_text("137\n")
    keep_rows("runs/study-1/ranks-2.1.h5", len(whole) - 2)
    run([PROGRAM, "study", "--resume", "runs"]).expect(0)
    assert columns(stored_rows("runs"), *same) == whole
    resumed = Path("runs/study-1/ranks-2.2.out").read_text()
    assert "no total, since only 2 of its" in resumed
    assert "no case takes" not in resumed
    status = totals(run([PROGRAM, "study", "--status", "runs"]).expect(0))
    assert ["leaves out" in line for line in status] == [True, True]
