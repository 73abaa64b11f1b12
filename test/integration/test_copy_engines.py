"""NCCL's copy engines and P2P paths between ranks that share a GPU, and CUDA graphs."""

import random

import h5py
import pytest

from harness import (
    NEWER_NCCL,
    ONCE,
    assert_all_verified,
    drive,
    gemm,
    launcher,
    nccl_version,
    needs_gpu,
    run,
    script,
)
from tiled_cases import check_against_numpy, draw_case, draw_layout_cases

pytestmark = [pytest.mark.device, needs_gpu]
BF16 = "--type bf16 --out-type bf16 --op NT"


@pytest.fixture
def newer():
    if nccl_version(NEWER_NCCL) < (2, 30, 3):
        pytest.skip("needs NCCL 2.30.3: give test/gpu.sh a folder with --newer-nccl")
    return NEWER_NCCL


@pytest.mark.parametrize("ranks", [2, 3, 4, 6, 8])
def test_results_are_right_while_one_rank_is_late_at_random(ranks, newer):
    """An early put would land in a buffer that the late rank still reads, and a late rank's peers
    would find NaN where they did not wait for its put."""
    draw = random.Random(ranks)
    cases = [draw_case(draw, ranks, number) for number in range(16 if ranks < 6 else 8)]
    commands = [
        (f"jitter:{draw.randrange(ranks)}:{number}", 0.02, f"{case.options} --transport nccl-ce")
        for number, case in enumerate(cases)
    ]
    outcomes, _ = drive(commands, ranks, env=newer)
    check_against_numpy(outcomes, cases)
    assert {outcome.row["transport"] for outcome in outcomes} == {"nccl-ce"}
    assert "p2p/ce" in {outcome.row["path_intra"] for outcome in outcomes}


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_patterns_and_split_batches_take_them_while_one_rank_is_late(ranks, newer):
    cases = draw_layout_cases(random.Random(ranks), ranks)
    commands = [
        (f"jitter:{number % ranks}:{number}", 0.01, f"{case.options} --transport nccl-ce")
        for number, case in enumerate(cases)
    ]
    outcomes, _ = drive(commands, ranks, env=newer)
    check_against_numpy(outcomes, cases)
    rows = [outcome.row for outcome in outcomes]
    overlapped = [
        row for row in rows if (row["pattern"], row["overlap"]) == ("gemm-allreduce", "on")
    ]
    assert len(overlapped) == 4
    assert all("by_sends=1" in row["schedule"] for row in overlapped)
    assert {row["path_intra"] for row in overlapped} == {"p2p/ce"}


def test_the_panel_pipeline_takes_them_too_and_reduces_by_kernels(newer):
    case = f"-m 301 -n 203 -k 517 {BF16} --panel 100 --transport nccl-ce --warmup 3"
    case += " --iterations 2 --no-bounds"
    layouts = ["summa,allgather,cannon --grid 2x2", "stationary-a --grid 2x2"]
    commands = [("jitter:1:1", 0.01, f"{case} --algorithm {layout}") for layout in layouts]
    gathers, reduces = drive(commands, 4, env=newer)[0]
    assert_all_verified(gathers.rows + reduces.rows, 4)
    assert [row["path_intra"] for row in gathers.rows] == ["p2p/ce"] * 3
    assert reduces.row["path_intra"] == "p2p,p2p/ce"


def test_a_sweep_mixes_transports_and_the_file_says_what_carried_the_data(newer):
    options = f"-n 8192 {BF16} --transport auto,nccl,mpi,nccl-ce --algorithm tiled --overlap on"
    rows = gemm(f"{options} --grid 1x2 --iterations 2 --trace -o r.h5", 2, newer).expect(0).rows
    assert_all_verified(rows, 4)
    assert [row["transport"] for row in rows] == ["nccl-ce", "nccl", "mpi", "nccl-ce"]
    assert [rows[i]["path_intra"] for i in (0, 1, 3)] == ["p2p/ce", "p2p", "p2p/ce"]
    assert all(row["comm_only_s"] > 0 for row in rows)
    with h5py.File("r.h5") as file:
        assert set(file["cases/000000/trace/lane"][0]) == {0, 2}


def test_tcp_only_keeps_sockets(newer):
    options = f"-n 512 {ONCE} --interconnect tcp-only"
    row = gemm(options, 2, newer).expect(0).row
    assert (row["transport"], row["path_intra"]) == ("nccl", "net/socket")
    assert "keeps data off P2P" in gemm(f"{options} --transport nccl-ce", 2, newer).expect(2).err


def test_an_older_nccl_is_named():
    if nccl_version({}) >= (2, 29, 0):
        pytest.skip("needs an NCCL before 2.29")
    outcome = gemm(f"-n 512 {ONCE}", 2).expect(0)
    assert outcome.row["transport"] == "nccl"
    assert outcome.err.count("takes NCCL's kernels: copy engines need NCCL 2.29") == 1
    for ranks in 0, 2:
        refused = gemm(f"-n 512 {ONCE} --transport nccl-ce", ranks).expect(2)
        assert "nccl-ce cannot work here: copy engines need NCCL 2.29" in refused.err


def test_the_watchdog_ends_a_job_whose_peer_never_puts(newer):
    options = f"-n 512 --grid 1x2 --algorithm tiled --transport nccl-ce --overlap on {ONCE}"
    command = script([("stall:1:0", 0, f"{options} --timeout 8")])
    outcome = run([*launcher(2), *command], newer).expect(1)
    assert "rank 0 on" in outcome.err
    assert "while waiting for a transfer in step" in outcome.err


def test_a_replay_takes_copy_engines_within_a_node_and_kernels_beyond(newer):
    options = f"-n 16384 {BF16} --replay 2x4,1x1x8,4x4 --algorithm tiled --overlap on"
    rows = gemm(f"{options} --panel 16384 --iterations 3 --no-bounds", env=newer).expect(0).rows
    assert {(row["transport"], row["status"]) for row in rows} == {("nccl-ce", "ok")}
    assert ["ctas_" in row["schedule"] for row in rows] == [False, False, True]
    assert [row["pack_s"] > 0 for row in rows] == [False, True, False]


def test_a_graph_gives_the_right_result_and_its_breakdown():
    options = "-n 301 --algorithm tiled,summa --grid 2x1,1x1x2 --transport nccl --beta 1"
    options += " --warmup 2 --iterations 2 --max-time 0.01 --no-bounds -o r.h5 --overwrite"
    for use in "off", "on":
        rows = gemm(f"{options} --cuda-graph {use}", 2).expect(0).rows
        assert_all_verified(rows, 4)
        assert {row["cuda_graph"] for row in rows} == {use == "on"}
    with h5py.File("r.h5") as file:
        case = file["cases/000000"]
        for part in "compute_s", "comm_s":
            assert (case[part][:] > 0).all()
            assert (case[part][:] <= case["total_s"][:]).all()


def test_a_graph_holds_rows_and_columns_side_by_side():
    options = "-n 301 --algorithm summa,allgather --grid 2x2 --transport nccl --cuda-graph on"
    rows = (
        gemm(f"{options} --warmup 2 --iterations 2 --max-time 0.01 --no-bounds", 4).expect(0).rows
    )
    assert_all_verified(rows, 2)
    assert all(row["cuda_graph"] for row in rows)
