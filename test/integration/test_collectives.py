"""`links` in the place of nccl-tests and OSU: their flags, names, sizes, types and method."""

import itertools
import os
import shlex

import h5py
import numpy as np
import pytest

from harness import (
    BIN,
    DEVICE,
    ON_GPU,
    PROGRAM,
    TRANSPORTS,
    launcher,
    needs_gpu,
    open_mpi,
    preload,
    run,
)

SHARING = ["--share-gpu", "--timeout", "40"] if ON_GPU else []
BRIEF = "-n 1 -w 0 --iterations 1 --warmup 0"
OPERATIONS = (
    "broadcast,all_gather,reduce_scatter,all_reduce,alltoall,sendrecv,reduce,gather,scatter"
)
PLACED = 16  # those nine, of which seven work in place too
TYPES = ["f32", "f64", "f16", "bf16", "fp8", "fp8-e5m2", "i8", "u8", "i32", "u32", "i64", "u64"]
REDUCTIONS = ["sum", "prod", "max", "min", "avg", "mulsum"]
on_host = pytest.mark.skipif(ON_GPU, reason="MPI may take no GPU memory here")


def links(options, ranks=2, env=None, wrapper=()):
    fixed = ["--device", DEVICE, *SHARING, "--format", "json"]
    return run([*launcher(ranks), *wrapper, PROGRAM, "links", *fixed, *shlex.split(options)], env)


def checked(options, ranks=2):
    rows = links(options, ranks).expect(0).rows
    assert [row["problem"] for row in rows if row["verified"] is not True] == []
    return rows


def spied(options, ranks=2, **settings):
    """The outcome, and rank 0's calls of MPI's collectives."""
    wrapper = ["env", f"LD_PRELOAD={preload('libmpi-spy.so')}"]
    wrapper += [f"{name}={value}" for name, value in settings.items()]
    outcome = links(f"--collectives mpi {options}", ranks, wrapper=wrapper)
    return outcome, [line[5:] for line in outcome.err.splitlines() if line.startswith("spy: ")]


@pytest.mark.device
def test_a_command_line_of_nccl_tests():
    rows = checked(
        "./build/all_reduce_perf -b 1K -e 4K -f 2 -g 1 -n 20 -w 5 -d float -o sum -o r.h5 -T 60"
    )
    assert [(row["bytes"], row["in_place"]) for row in rows] == list(
        itertools.product([1024, 2048, 4096], [False, True])
    )
    assert os.listdir() == ["r.h5"]
    by = "nccl" if ON_GPU else "gemmscale"
    for row in rows:
        facts = [row[name] for name in ("collectives", "type", "reduction", "root", "repeats")]
        assert facts == [by, "f32", "sum", None, 20]
        assert 0 < row["p99_s"] <= row["slowest_s"]
        assert ON_GPU or row["time_s"] <= row["p99_s"]
        assert not ON_GPU or (row["settings"], row["channels"] > 0) == ("ctas=nccl", True)
    assert rows[1]["problem"] == "all-reduce group=world bytes=1024"  # as in released files


def test_long_names_and_flags_that_ask_for_nothing_new():
    options = (
        "reduce --minbytes 1M --maxbytes 3M --stepbytes 1M --ngpus 1 --nthreads 1 --iters 2 "
        "--agg_iters 3 --warmup_iters 0 --check 2 --op max --datatype int64 --root 1 --blocking 2 "
        "--average 3 --run_cycles 2 --cudagraph 0 --timeout 60 --unalign 1 --in-place yes "
        "-I 1 -M 1 -p 1 -K 0 -R 0 -D 0 -y 0 -C 0 -S 0 --iterations 1"
    )
    rows = checked(options)
    assert [row["bytes"] >> 20 for row in rows] == [1, 2, 3, 1, 2, 3]
    assert rows[0]["repeats"] == 6
    assert rows[0]["problem"].split()[3:] == [
        *("type=i64", "reduction=max", "root=1", "aggregated=3", "unalign=1", "blocking=2"),
        "average=max",
    ]


def test_a_reduction_is_no_file():
    rows = links(f"all_reduce -b 8 -e 8 -o min -c 0 --in-place no {BRIEF}").expect(0).rows
    assert [(row["reduction"], row["verified"]) for row in rows] == [("min", None)]
    assert [name[:10] for name in os.listdir()] == ["gemmscale-"]


@pytest.mark.device
@pytest.mark.parametrize(
    "way",
    [
        *(f"--transport {transport}" for transport in TRANSPORTS),
        pytest.param("--collectives mpi", marks=on_host),
        pytest.param("--transport mpi --mpi-staging --message-size 64Ki", marks=on_host),
    ],
)
def test_every_operation_has_the_sizes_of_nccl_tests(way):
    rows = checked(f"{OPERATIONS} -b 1048579 -e 1048579 -r 2 {way} {BRIEF}", 3)
    assert len({row["problem"] for row in rows}) == len(rows) == PLACED
    whole = ("broadcast", "reduce", "all-reduce", "send-receive")
    for row in rows:
        name = row["operation"]
        assert row["bytes"] == (1048576 if name in whole else 1048560)
        factor = 4 / 3 if name == "all-reduce" else 1 if name in whole else 2 / 3
        assert row["bus_bandwidth"] == pytest.approx(factor * row["bytes"] / row["time_s"])
        assert row["root"] == (2 if name in ("broadcast", "reduce", "gather", "scatter") else None)
        assert ("mpi-staging" in (row["settings"] or "")) == ("staging" in way)


@pytest.mark.device
def test_the_hypercube():
    way = "" if ON_GPU else "--collectives gemmscale,mpi"
    rows = checked(f"hypercube -b 1000 -e 1000 -d half {way} {BRIEF}", 4)
    assert len(rows) == (2 if ON_GPU else 4)
    for row in rows:
        assert (row["bytes"], row["bytes_received"]) == (960, 720)
        assert row["bandwidth"] == row["bus_bandwidth"] == pytest.approx(720 / row["time_s"])


@pytest.mark.device
def test_every_type_and_reduction():
    rows = checked(f"all_reduce -b 1000 -e 1000 -d all -o all --in-place no {BRIEF}", 3)
    pairs = [(row["type"], row["reduction"]) for row in rows]
    assert pairs == list(itertools.product(TYPES, REDUCTIONS))
    assert len({row["problem"] for row in rows}) == len(rows)


@on_host
def test_all_means_all_that_mpi_has():
    rows = checked(
        f"reduce_scatter -b 96 -e 96 -d all -o all --collectives mpi --in-place yes {BRIEF}"
    )
    pairs = [(row["type"], row["reduction"]) for row in rows]
    assert pairs == list(itertools.product(TYPES[:2] + TYPES[6:], REDUCTIONS[:4]))
    assert {(row["collectives"], row["settings"]) for row in rows} == {("mpi", None)}


@on_host
def test_mpis_collectives_in_each_row_from_every_root():
    rows = checked(f"gather -b 64 -e 64 -r all --group row --grid 2x2 --collectives mpi {BRIEF}", 4)
    assert [row["root"] for row in rows] == [0, 0, 1, 1]
    assert all("grid=2x2" in row["problem"] for row in rows)


@on_host
def test_the_calls_that_mpi_gets():
    options = "all_reduce -b 1K -e 1K -n 5 -w 2 -m 2 -c 3 --iterations 2 --warmup 0"
    outcome, calls = spied(options)
    assert [row["collectives"] for row in outcome.expect(0).rows] == ["mpi", "mpi"]
    assert set(calls) == {"MPI_Allreduce 256 apart", "MPI_Allreduce 256 in place"}
    # As in nccl-tests, one more lines the ranks up.
    assert [calls.count(call) for call in set(calls)] == [2 + 1 + 2 * 5 * 2 + 3] * 2


@on_host
def test_the_tail_shows_one_slow_iteration_and_the_time_is_the_mean():
    options = "all_reduce -b 8 -e 8 -n 100 -w 0 --iterations 1 --warmup 0 --in-place no -z 0"
    row = spied(options, SPY_SLOW_CALL=50, SPY_SLOW_MS=1000)[0].expect(0).row
    assert row["p99_s"] < 1 <= row["slowest_s"]
    assert 0.01 <= row["time_s"] < 0.5


@on_host
def test_a_slow_link_gets_shorter_bursts_and_still_an_interval():
    options = "all_reduce -b 8 -e 8 --in-place no --max-time 0.1"
    row = spied(options, SPY_SLOW_CALL=-1, SPY_SLOW_MS=30)[0].expect(0).row
    assert (row["repeats"] <= 3, row["iterations"]) == (True, 6)
    assert 0.03 <= row["time_lo_s"] <= row["time_s"]


@on_host
def test_a_wrong_element_is_found():
    outcome, _ = spied(f"all_reduce -b 1M -e 1M -d int8 {BRIEF}", SPY_SPOIL=1000000)
    assert [row["status"] for row in outcome.expect(3).rows] == ["wrong", "wrong"]
    assert "1 elements arrived wrong, the first on rank 0" in outcome.rows[0]["note"]


@pytest.mark.parametrize(
    ("mode", "join"), [(0, lambda t, axis: t[0]), (1, np.mean), (2, np.min), (3, np.max)]
)
def test_the_ranks_times_are_joined_as_asked(mode, join):
    row = checked(f"broadcast -b 64K -e 64K --in-place no --iterations 3 -a {mode} -o r.h5")[0]
    with h5py.File("r.h5") as file:
        times = file["cases/000000/total_s"][()]
    assert row["time_s"] == pytest.approx(np.median(join(times, axis=0)))


@needs_gpu
@pytest.mark.device
@pytest.mark.parametrize("method", ["-G 2 -n 3", "-m 3 -n 2 -z 1", "-n 300 -z 0"])
def test_nccl_in_a_graph_in_groups_and_past_the_ring_of_marks(method):
    options = f"all_reduce sendrecv -b 1K -e 1K --in-place no --iterations 1 --warmup 0 {method}"
    for row in checked(options):
        assert row["repeats"] == (300 if "300" in method else 6)
        assert (row["p99_s"] is None) == ("-G" in method)


@needs_gpu
@pytest.mark.device
def test_rows_have_the_channels_that_nccl_really_uses():
    options = f"all_gather -b 1K -e 1K --in-place no --ctas 4 {BRIEF}"
    row = links(options, env={"NCCL_MIN_NCHANNELS": "6"}).expect(0).row
    assert (row["settings"], row["channels"]) == ("ctas=6", 6)


@pytest.mark.parametrize(
    ("options", "ranks", "cure"),
    [
        ("-g 8", 0, "start a rank for each GPU"),
        ("--nthreads 2", 0, "start a rank for each GPU"),
        ("-N 0", 0, "give a count"),
        ("-T 0", 0, "give a long one"),
        ("-R 2", 0, "leave it out"),
        ("-K 3", 0, "-w"),
        ("-x 2", 0, "NCCL_CTA_POLICY"),
        ("-V 16", 0, "--ctas"),
        ("-J out.json", 0, "--format json"),
        ("-d flaot", 0, "did you mean float"),
        ("-d tf32", 0, "the choices are float"),
        ("-o sum,prd", 0, "did you mean prod"),
        ("-d half --type f32", 0, "give one list"),
        ("alltoallv_perf", 0, "alltoall times equal pieces"),
        ("-e 8G -i 1", 0, "raise -i"),
        ("--collectives mpi --transport nccl", 0, "--transport mpi"),
        ("--transport mpi -G 10", 2, "leave out -G"),
        ("broadcast -r 2", 2, "ranks 0 to 1"),
        ("hypercube", 3, "use all-gather"),
        ("--collectives mpi --mpi-staging", 2, "one or the other"),
        pytest.param("reduce --collectives mpi -d half", 2, "use float", marks=on_host),
        pytest.param("reduce --collectives mpi -o avg", 2, "use sum", marks=on_host),
    ],
)
def test_a_refusal_names_the_cure(options, ranks, cure):
    assert cure in links(options, ranks).expect(2).err
    assert os.listdir() == []


def test_open_mpi_4_gets_gpu_memory_only_with_cuda_turned_on():
    if open_mpi() != 4:
        pytest.skip("needs Open MPI 4")
    claiming = ["env", f"LD_PRELOAD={preload('libcuda-aware.so')}", "OMPI_MCA_opal_cuda_support=0"]
    answers = [
        run([*launcher(1), *claiming, *more, BIN / "test-transports"]).expect(0).out.strip()
        for more in ([], ["CUDA_TURNED_ON=1"])
    ]
    assert answers == ["staged", "direct"]


def predicted_from(edit):
    """The time of a plan's transfers, from r.h5 with its rows changed, and the messages."""
    with h5py.File("r.h5", "r+") as file:
        for case in file["cases"].values():
            case.attrs.update({"oversubscribed": False} | edit(case.attrs))
    command = [PROGRAM, "plan", "--format", "json", "--ranks", 2, "--from", "r.h5", "--", "gemm"]
    outcome = run([*command, "-n", 4096, "--algorithm", "allgather", "--grid", "2x1"]).expect(0)
    return outcome.row["comm_only_s"], outcome.err


@on_host
def test_a_prediction_rests_only_on_transfers_like_a_plans():
    checked(f"all_gather -b 1M -e 1M -d float,int8 --collectives all {BRIEF} -o r.h5")

    def times(plain_s, other_s):
        return lambda row: {"time_s": plain_s if row["problem"].endswith("1048576") else other_s}

    usual = predicted_from(times(1e-2, 1e-2))[0]
    assert predicted_from(times(1e-2, 10.0))[0] == usual
    assert predicted_from(times(2e-2, 1e-2))[0] == pytest.approx(2 * usual, rel=0.05)


@on_host
def test_a_prediction_prefers_rows_with_the_ctas_of_gemm():
    checked(f"all_gather -b 1M -e 4M --in-place yes {BRIEF} -o r.h5")

    def rows(free_from):
        def edit(row):
            free = row["bytes"] >= free_from
            time = row["bytes"] * (1e-9 if free else 1e-8)
            return {"settings": "ctas=nccl" if free else "ctas=8", "time_s": time}

        return edit

    fixed, mixed, free = (predicted_from(rows(size << 20)) for size in (8, 2, 1))
    assert mixed[0] == pytest.approx(fixed[0], rel=0.05)
    assert free[0] < fixed[0] / 5
    assert ["--ctas auto" in err for _, err in (fixed, mixed, free)] == [False, False, True]
