"""`links`, `doctor`, and the short probe of every `gemm` launch."""

import os
import re

import h5py
import numpy as np
import pytest

from harness import (
    DEVICE,
    ON_GPU,
    ONCE,
    PROGRAM,
    TRANSPORTS,
    gemm,
    launcher,
    preload,
    run,
    shared_gpu_path,
)

SHARING = ["--share-gpu", "--timeout", "40"] if ON_GPU else []
BUS_FACTORS = {
    "broadcast": lambda n: 1,
    "all-gather": lambda n: (n - 1) / n,
    "reduce-scatter": lambda n: (n - 1) / n,
    "all-reduce": lambda n: 2 * (n - 1) / n,
    "all-to-all": lambda n: (n - 1) / n,
    "send-receive": lambda n: 1,
}


def command(name, options, ranks):
    return run([*launcher(ranks), PROGRAM, name, "--device", DEVICE, *SHARING, *options.split()])


def links(options, ranks):
    return command("links", f"--format json -o r.h5 {options}", ranks)


@pytest.mark.device
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_every_collective_on_the_world_and_on_the_grid(transport):
    sizes = "-b 4Mi -e 4Mi -n 1" if ON_GPU else "-b 100 -e 3Mi -f 30000 -n 1"
    options = f"{sizes} --group world,row,column --transport {transport} --iterations 2 --warmup 0"
    rows = links(f"{' '.join(BUS_FACTORS)} {options}", 6).expect(0).rows
    assert len(rows) == 10 * 3 * (1 if ON_GPU else 2)  # four of the six work in place too
    with h5py.File("r.h5") as file:
        samples = [case["total_s"][()] for case in file["cases"].values()]
    for row, times in zip(rows, samples, strict=True):
        n = {"world": 6, "row": 3, "column": 2}[row["group"]]
        assert (row["kind"], row["verified"], times.shape) == ("links", True, (6, 2))
        assert row["latency_s"] == row["time_s"] == pytest.approx(np.median(times.mean(axis=0)))
        assert row["bandwidth"] == pytest.approx(row["bytes"] / row["time_s"])
        factor = BUS_FACTORS[row["operation"]](n)
        assert row["bus_bandwidth"] == pytest.approx(factor * row["bandwidth"])
        assert row["bytes_received"] == pytest.approx(factor * row["bytes"], abs=1)
        if transport == "nccl":
            assert row["path_intra"] == shared_gpu_path()
        elif not ON_GPU:  # the counters cannot tell where a few bytes went
            assert row["path_intra"] == ("shm" if row["bytes"] > 1e6 else "unknown")


@pytest.mark.device
def test_an_all_reduce_needs_no_equal_pieces():
    options = f"-b 8 -e 16 -n 1 --transport {','.join(TRANSPORTS)} --iterations 1"
    rows = links(f"all-reduce {options}", 3).rows
    expected = [(size, True) for _ in TRANSPORTS for size in (8, 8, 16, 16)]
    assert [(row["bytes"], row["verified"]) for row in rows] == expected


@pytest.mark.device
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_matrix_has_every_pair(transport):
    slowest, typical = links(f"matrix -e 1Mi --transport {transport}", 3).expect(0).rows
    assert (slowest["group"], typical["group"], slowest["verified"]) == (
        "world",
        "intra-node",
        True,
    )
    with h5py.File("r.h5") as file:
        rates, latencies = (file["cases/000000"][key][()] for key in ("matrix", "matrix_latency_s"))
    assert (np.isnan(rates) == np.eye(3)).all()
    np.testing.assert_array_equal(latencies, latencies.T)
    assert slowest["bandwidth"] == np.nanmin(rates) > 0
    assert typical["bandwidth"] == pytest.approx(np.nanmedian(rates))
    assert typical["latency_s"] == pytest.approx(np.nanmedian(latencies))
    receiver, sender = np.unravel_index(np.nanargmin(rates), rates.shape)
    assert f"from rank {sender} on {os.uname().nodename} to rank {receiver} " in slowest["note"]


@pytest.mark.device
def test_every_gemm_launch_probes_a_few_pairs():
    gemm(f"-n 64 {ONCE} -o r.h5", 3).expect(0)
    with h5py.File("r.h5") as file:
        peers, rates = file["ranks/probe_peer"][()], file["ranks/probe_bandwidth"][()]
    assert [sorted(row[~np.isnan(row)]) for row in peers] == [[1, 2], [0], [0]]
    assert ((rates > 0) == ~np.isnan(peers)).all()


def with_preload(library, options, *settings):
    wrapper = ["env", f"LD_PRELOAD={preload(library)}", *settings]
    fixed = ["--device", "host", "--format", "json", "--collectives", "mpi"]
    return run([*launcher(2), *wrapper, PROGRAM, "links", *fixed, *options.split()]).expect(0)


def test_a_waiting_ranks_sign_of_life_is_not_taken_for_data():
    options = "sendrecv -b 1M -e 1M -n 4 -w 0 --iterations 1 --warmup 0 --timeout 8"
    outcome = with_preload("liblate-rank.so", options)
    assert "stray" not in outcome.err
    assert outcome.row["verified"] is True


def test_by_default_the_bursts_of_a_slow_link_take_about_max_time():
    options = "all_reduce -b 8 -e 8 --in-place no"
    row = with_preload("libmpi-spy.so", options, "SPY_SLOW_CALL=-1", "SPY_SLOW_MS=20").row
    assert row["iterations"] >= 6
    assert 0.02 * row["repeats"] * 6 <= 0.6


def test_the_variables_of_nccl_tests_are_not_passed_over_in_silence():
    outcome = with_preload("libmpi-spy.so", "sendrecv -e 8 -n 1", "NCCL_TESTS_SPLIT_MASK=0x7")
    assert outcome.err.count("does not read NCCL_TESTS_SPLIT_MASK; for one rank of each") == 1


def test_a_size_that_cannot_fit_is_skipped():
    rows = (
        links("broadcast -b 1Ki -e 1Mi -f 32 --memory-limit 32Ki --iterations 1", 2).expect(0).rows
    )
    assert [row["status"] for row in rows] == ["ok", "ok", "skipped", "ok", "skipped", "skipped"]
    assert max(row["memory_bytes"] for row in rows if row["status"] == "ok") == 32 * 1024


@pytest.mark.parametrize(
    ("options", "ranks", "message"),
    [
        ("", 0, "needs 2 ranks or more"),
        ("allreduce", 2, "did you mean all-reduce"),
        ("-b 1Mi -e 1Ki", 2, "-e is below -b"),
        ("-f 0", 0, "it must be 1 or more"),
        ("-k 4", 0, "unknown option -k"),
        ("broadcast --group column", 3, "a column of the grid 1x3 has one rank"),
        ("all-gather -b 4 -e 4", 2, "raise -e"),
    ],
)
def test_bad_input_to_links(options, ranks, message):
    assert message in links(options, ranks).expect(2).err
    assert os.listdir() == []


@pytest.mark.device
def test_doctor_shows_each_rank_and_the_path():
    outcome = command("doctor", "--all", 2).expect(0)
    lines = [line.split() for line in outcome.out.splitlines()]
    assert [line[0] for line in lines if line[1:2] == [os.uname().nodename]] == ["0", "1"]
    path = f"nccl: within nodes {shared_gpu_path()}" if ON_GPU else "mpi: within nodes shm"
    assert re.search(f"{path}, between nodes -(, through lo)?; ok", outcome.out)
    assert ("start one rank for each GPU" in outcome.err) == ON_GPU
    assert os.listdir() == []


def test_a_strict_doctor_fails_on_a_warning():
    assert "no warnings" in command("doctor", "--strict", 0).expect(0).err
    assert "the data took shm" in command("doctor", "--interconnect nvlink", 2).expect(3).err
    cores = len(os.sched_getaffinity(0))
    if cores > 8:
        pytest.skip("oversubscribing this many cores takes too many ranks")
    assert "start fewer ranks" in command("doctor", "", cores + 1).expect(0).err
    command("doctor", "--strict", cores + 1).expect(3)
