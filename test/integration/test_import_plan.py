"""`plan --from` on imported logs of nccl-tests and OSU."""

import re
from pathlib import Path

import pytest

from harness import PROGRAM, gemm_command, run, words
from tool_logs import GPU, RATE, NcclRun, imported, osu


def predicted(text, options="", command="", job=""):
    """The row of a prediction from this log, its messages, and the GB/s between nodes in those."""
    imported(text, f"-o a.h5 --overwrite {options}")
    plan = f"plan --ranks 16 {job} --from a.h5 --format json -- gemm -n 16Ki --type bf16 {command}"
    outcome = run([PROGRAM, *words(plan)]).expect(0)
    return outcome.row, outcome.err, float(re.search(r"nodes ([\d.]+) GB/s", outcome.err)[1])


def test_plan_learns_the_network_from_a_log_and_says_what_it_assumes():
    hosts = ("a", "b", "c", "d")
    fast, slow = (NcclRun("all_gather", hosts, rate).text() for rate in (40e9, 4e9))
    all_reduce = NcclRun(hosts=hosts, rate=60e9).text()
    row, said, rate = predicted(fast + all_reduce)
    assert rate == pytest.approx(40, rel=0.03)
    assert (row["mode"], row["device_name"]) == ("predicted", GPU)
    assert {"imported links", "typical GEMM"} < set(row["rates"].split(", "))
    assert "logs have no GEMM rate, so that of dgx-h100 is assumed" in said
    assert "1 rank a node" in said
    assert "stands in" not in said
    assert predicted(slow)[0]["time_s"] > 3 * row["time_s"]
    _, said, rate = predicted(all_reduce)
    assert rate == pytest.approx(60, rel=0.03)
    assert re.search("the all-reduce of .* stands in", said)


def test_a_nodes_rate_is_that_of_the_logs_whose_nodes_were_filled_alike():
    text = "".join(
        NcclRun("all_gather", tuple(sorted("abcd" * each)), each * 20e9).text()
        for each in (1, 2, 4)
    )
    for job, expected in (("", 80), ("--ranks-per-node 2", 40), ("--ranks-per-node 8", 80)):
        _, said, rate = predicted(text, job=job)
        assert rate == pytest.approx(expected, rel=0.05)
        assert ("the logs have 4 ranks a node" in said) == ("8" in job)


@pytest.mark.parametrize(
    ("gpu", "said"), [("80GB", "with 76 GiB a rank"), ("40GB", "the fit is unchecked")]
)
def test_a_log_of_a_smaller_gpu_does_not_get_its_machines_memory(gpu, said):
    text = NcclRun("all_gather").text().replace(GPU, f"A100-SXM4-{gpu}")
    assert said in predicted(text, job="--machine dgx-a100")[1]


@pytest.mark.parametrize(
    ("hosts", "rate", "node"),
    [
        ("ab", 39.6e9, 48),
        ("aaaabbbb", 41.7e9, 4 * 48),
        ("abcdefghij", 24.9e9, 48),
        (sorted("abcdefghij" * 8), 15.2e9, 8 * 48),
    ],
)
def test_the_published_sends_on_two_nodes_and_on_ten_show_the_same_ports(hosts, rate, node):
    """The published runs on two nodes differ by 9% among themselves."""
    text = NcclRun("sendrecv", tuple(hosts), rate).text()
    assert predicted(text)[2] == pytest.approx(node, rel=0.09)


H100, GB200 = "NVIDIA H100 80GB HBM3", "NVIDIA GB200"
SWEEP = tuple(1 << power for power in range(10, 34))
PATTERNS = {"reduce_scatter": "gemm-scatter", "all_reduce": "gemm-allreduce"}


def job_log(program, nodes, each, rate, gpu=H100, sizes=SWEEP):
    hosts = tuple(f"n{rank // each}" for rank in range(nodes * each))
    return NcclRun(program, hosts, rate, sizes, gpu=gpu).text()


def plan_from_log(ranks, command="", code=0):
    plan = f"plan --ranks {ranks} --from a.h5 --format json -- gemm {command}"
    return run([PROGRAM, *words(plan)]).expect(code)


def collective(ranks, program="all_gather"):
    """The bus bandwidth that a.h5 predicts for 8 GiB, the row's `rates`, and the messages."""
    pattern = PATTERNS.get(program, "gather-gemm")
    sizes = "-m 512Ki -n 8Ki -k 8Ki --type bf16 --out-type bf16"
    outcome = plan_from_log(ranks, f"--pattern {pattern} --overlap off {sizes}")
    row = outcome.row
    return row["bytes_received"] / row["comm_only_s"], row["rates"], outcome.err


@pytest.mark.parametrize("program", ["all_gather", "reduce_scatter", "all_reduce"])
@pytest.mark.parametrize(("nodes", "each"), [(1, 8), (2, 1), (2, 8), (4, 4), (16, 8)])
def test_plan_gives_back_the_logs_own_long_messages(program, nodes, each):
    for rate in (0.1e9, 1.2e9, 12e9, 95e9, 300e9, 480e9):
        imported(job_log(program, nodes, each, rate), "-o a.h5 --overwrite")
        found, rates, said = collective(nodes * each, program)
        assert found == pytest.approx(rate, rel=0.03)
        assert "typical network" not in rates
        assert "no one rate" not in said


@pytest.mark.parametrize(("program", "node"), [("broadcast", 12e9), ("sendrecv", 8 * 12e9)])
@pytest.mark.parametrize("nodes", [2, 16])
def test_other_operations_show_a_slow_network_too(program, node, nodes):
    imported(job_log(program, nodes, 8, 12e9), "-o a.h5")
    assert collective(8 * nodes)[0] == pytest.approx(node, rel=0.03)


def test_a_slow_network_is_not_blamed_on_the_links_in_a_node():
    slow = "".join(job_log(one, 2, 8, 12e9) for one in ("all_gather", "reduce_scatter"))
    imported(slow + job_log("all_gather", 1, 8, 200e9), "-o a.h5")
    assert [collective(ranks)[0] for ranks in (8, 16)] == pytest.approx([200e9, 12e9], rel=0.03)


def test_a_network_that_a_node_cannot_fill_is_not_called_measured():
    imported("".join(job_log("all_gather", nodes, 8, 20e9) for nodes in (1, 2)), "-o a.h5")
    found, rates, _ = collective(16)
    assert found == pytest.approx(20e9, rel=0.03)
    assert "typical network" in rates


def test_a_network_at_its_ports_rate_is_not_fitted_far_above_it():
    rate = predicted(job_log("all_gather", 2, 8, 365e9))[2]
    assert 365 < rate < 1.2 * 8 * 50


def test_many_repeats_are_thinned_around_their_median():
    rates = [10e9 + 0.1e9 * (7 * i % 41) for i in range(41)]
    imported(
        "".join(job_log("all_gather", 2, 8, rate, sizes=[1 << 33]) for rate in rates), "-o a.h5"
    )
    found, _, said = collective(16)
    assert found == pytest.approx(12e9, rel=0.02)
    assert "from 9 rows" in said


def test_logs_that_no_one_rate_fits_are_named():
    rates = {"all_gather": 100e9, "reduce_scatter": 100e9, "sendrecv": 2.5e9}
    imported("".join(job_log(one, 2, 8, rate) for one, rate in rates.items()), "-o a.h5")
    found, _, said = collective(16)
    missed = float(re.search(r"([\d.]+) times as long as the send-receive on 16 ranks", said)[1])
    assert found == pytest.approx(100e9, rel=0.05)
    assert missed == pytest.approx(8 * 2.5 / 100, abs=0.02)


@pytest.mark.parametrize(("nodes", "link"), [(1, "links in a node"), (2, "network")])
@pytest.mark.parametrize("longest", [1 << 10, 1 << 16, 1 << 20])
def test_short_messages_give_only_the_latency(nodes, link, longest):
    sizes = [size for size in SWEEP if size <= longest]
    imported(job_log("all_gather", nodes, 8, 40e9, sizes=sizes), "-o a.h5")
    _, rates, said = collective(8 * nodes)
    assert f"typical {link}" in rates
    assert "only the latency, so the bandwidth is typical" in said
    rate, latency = re.findall(r"([\d.]+) GB/s a \w+ and ([\d.]+) us", said)[-1]
    assert float(rate) == pytest.approx((361.9, 385.2)[nodes - 1], abs=0.1)
    assert float(latency) == pytest.approx((15 / 7, 4.2)[nodes - 1], rel=0.25)


def test_a_racks_log_gives_nvlinks_rate_and_only_a_larger_ones_the_networks():
    rack, racks = (job_log("all_gather", *job, GB200) for job in ((18, 4, 700e9), (36, 4, 90e9)))
    imported(rack, "-o a.h5")
    assert collective(64)[0] == pytest.approx(700e9, rel=0.03)
    found, rates, _ = collective(128)
    assert found < 4 * 100e9
    assert "typical network" in rates
    imported(racks, "-o a.h5 --overwrite")
    found, rates, _ = collective(64)
    assert found > 500e9
    assert "typical network" in rates
    imported(rack + racks, "-o a.h5 --overwrite")
    assert [collective(ranks)[0] for ranks in (64, 128)] == pytest.approx([700e9, 90e9], rel=0.03)


def test_a_small_job_no_faster_than_its_ports_is_taken_for_the_network():
    imported(job_log("all_gather", 2, 4, 40e9, GB200), "-o a.h5")
    assert [collective(ranks)[0] for ranks in (8, 128)] == pytest.approx([40e9] * 2, rel=0.03)
    assert collective(4)[0] > 500e9


def test_a_type_that_the_logs_gpu_lacks_is_refused():
    imported(job_log("all_gather", 1, 8, 200e9, "NVIDIA A100-SXM4-80GB"), "-o a.h5")
    assert (
        "dgx-a100 has no gemm or gemm-peak of fp8" in plan_from_log(8, "-n 8Ki --type fp8", 2).err
    )


def test_a_log_of_mpi_calibrates_only_that_transport():
    imported(osu("MPI-CUDA Bandwidth", [(1 << 22, 24000)], RATE), "--nodes 2 -o a.h5")
    unused, used = (plan_from_log(16, f"-n 8Ki {more}") for more in ("", "--transport mpi"))
    assert unused.row["rates"] == "typical"
    assert "calibrated" not in unused.err
    assert "count only with --transport mpi" in unused.err
    assert used.row["rates"].startswith("calibrated, imported links")
    assert "--transport" not in used.err


def test_plan_points_a_raw_log_to_import():
    Path("a.h5").write_text(NcclRun().text())
    assert "needs gemmscale import" in plan_from_log(8, "-n 64", 2).err


def test_plan_takes_a_stream_for_its_bandwidth_alone():
    text = osu("MPI-CUDA Bandwidth", [(8, 20), (1 << 20, 24000), (1 << 22, 24000)], RATE)
    assert predicted(text, "--nodes 2", "--transport mpi")[2] == pytest.approx(24, rel=0.01)
    imported(NcclRun("gather").text(), "-o b.h5")
    outcome = run([PROGRAM, *words("plan --ranks 4 --from b.h5 -- gemm -n 64")]).expect(2)
    assert "no imported row moves data as a plan does" in outcome.err


def test_plan_joins_a_log_with_our_own_gemm_rate():
    run(gemm_command("-n 64 --iterations 1 --no-bounds --system mine -o own.h5")).expect(0)
    library = "MPI-CUDA" if "cuda" in gemm_command("") else "MPI"
    imported(osu(f"{library} Bandwidth", [(1 << 22, 3000)], RATE), "--nodes 2 -o a.h5")
    plan = "plan --ranks 4 --from a.h5 own.h5 --format json -- gemm -n 4096 --transport mpi"
    row = run([PROGRAM, *words(plan)]).expect(0).row
    assert (row["system"], row["rates"]) == ("mine", "calibrated, imported links")
