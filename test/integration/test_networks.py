"""`links` and the observed path, between the nodes of a real Slurm cluster."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from cluster import network
from harness import ONCE

pytestmark = pytest.mark.alone


def srun(cluster, nodes, options, interconnect):
    launch = f"srun --mpi=pmix --nodes {nodes} gemmscale {options} --device host --format json"
    return cluster.run([*launch.split(), "-o", "r.h5", "--interconnect", interconnect])


def test_links_finds_the_slow_networks_set_rate(cluster):
    rows = (
        srun(cluster, 2, "links broadcast matrix -b 16Mi -e 16Mi", network("slow0")).expect(0).rows
    )
    assert [row["group"] for row in rows] == ["world", "world", "world", "inter-node"]
    for row in rows:
        assert (row["path_intra"], row["path_inter"]) == (None, "net/socket")
        assert row["bandwidth"] == pytest.approx(1e9 / 8, rel=0.1)


def test_the_matrix_and_the_short_probe_show_the_node_whose_link_was_slowed(cluster):
    shape = "on-node n2 tc qdisc {} dev fast0 root"
    cluster.run(shape.format("replace") + " tbf rate 200mbit burst 128kb latency 20ms").expect(0)
    try:
        slowest, _ = srun(cluster, 4, "links matrix -e 2Mi", network("fast0")).expect(0).rows
        with h5py.File("r.h5") as file:
            rates = file["cases/000000/matrix"][()]
        srun(cluster, 4, "gemm -n 8 --max-time 0 --overwrite", network("fast0")).expect(0)
    finally:
        cluster.run(shape.format("del")).expect(0)
    slow = 2 * 200e6 / 8
    assert "from rank 1 on n2" in slowest["note"]
    assert np.argwhere(rates < slow).tolist() == [[0, 1], [2, 1], [3, 1]]
    with h5py.File("r.h5") as file:
        senders = file["ranks/probe_peer"][()][file["ranks/probe_bandwidth"][()] < slow]
    assert list(senders) == [1, 1]


def test_the_node_whose_link_goes_down_is_named(cluster):
    Path("cases.csv").write_text("n,iterations\n8,1\n64,1000000\n")
    cut = "until grep -qs extents rows; do sleep 0.1; done; on-node n3 ip link set slow0 down"
    launch = "srun --mpi=pmix --kill-on-bad-exit --nodes 4 gemmscale gemm --cases cases.csv"
    launch += ' --device host --format json --timeout 3 --interconnect "$0" >rows'
    try:
        outcome = cluster.run(["bash", "-c", f"({cut}) & {launch}", network("slow0")])
    finally:
        cluster.run("on-node n3 ip link set slow0 up").expect(0)
    assert "; no answer from rank 2 on n3; " in outcome.err
    assert outcome.err.count("no progress") == 1


def test_infiniband_asked_for_and_sockets_used_is_the_wrong_path(cluster):
    row = srun(cluster, 2, "gemm -n 256 --max-time 0", "ib").expect(3).row
    assert (row["status"], row["path_inter"]) == ("wrong-path", "net/socket")


def test_neighbours_that_a_broadcast_passes_by_do_not_claim_shared_memory(cluster):
    options = "links broadcast -b 256Ki -e 256Ki --iterations 2 --in-place yes"
    row = srun(cluster, "2 --ntasks 4", options, "tcp-only").expect(0).row
    assert (row["path_intra"], row["path_inter"]) == ("net/socket", "net/socket")


@pytest.mark.parametrize(("plugin", "cures"), [("none", 1), ("pmix", 0)])
def test_the_cure_for_the_wrong_launcher_comes_before_mpi_can_abort(cluster, plugin, cures):
    launch = f"srun --mpi={plugin} --kill-on-bad-exit --nodes 2 gemmscale doctor --device host"
    assert cluster.run(launch).err.count("if MPI fails to start, use the mpirun of") == cures


@pytest.mark.parametrize("order", ["block", "cyclic"])
def test_the_heavier_direction_of_the_grid_stays_within_a_node(cluster, order):
    tall, wide = "-m 2048 -n 64", "-m 64 -n 2048"
    for shape, block, across in (tall, "1x2", 0), (wide, "2x1", 1):
        options = f"gemm {shape} -k 256 --grid 2x2 --algorithm summa,cannon {ONCE} --overwrite"
        outcome = srun(cluster, f"2 --ntasks 4 --distribution {order}", options, network("fast0"))
        assert [(row["placement"], row["verified"]) for row in outcome.rows] == [(block, True)] * 2
        with h5py.File("r.h5") as file:
            hosts, places = file["ranks/host"].asstr()[()], file["cases/000000/grid_position"][()]
        assert (hosts[0] == hosts[1]) == (order == "block")
        assert [host != hosts[0] for host in hosts] == [place[across] == 1 for place in places]


def test_a_calibrated_plan_finds_the_slow_network_and_the_time_of_another_case(cluster):
    timing = "--type f64 --iterations 3 --warmup 1"
    srun(
        cluster,
        2,
        f"gemm -n 1024 -k 64 -m 1024 --grid 1x2 --algorithm stationary-a {timing}",
        network("slow0"),
    ).expect(0)
    case = "gemm -m 2048 -n 2048 -k 32 --grid 1x1x3 --algorithm summa --type f64"
    predicted = cluster.run(f"gemmscale plan --ranks 3 --from r.h5 --format json -- {case}").row
    measured = srun(cluster, 3, f"{case} {timing} --no-bounds --overwrite", network("slow0")).row
    assert (predicted["interconnect"], predicted["rates"]) == ("slow", "calibrated")
    assert predicted["comm_only_s"] == pytest.approx(measured["bytes_received"] / 125e6, rel=0.25)


def test_an_expected_interface_is_checked(cluster):
    options = "gemm -n 512 --iterations 3 --no-bounds --overwrite"
    row = srun(cluster, 2, options, f"{network('slow0')} expect=slow0").expect(0).row
    assert (row["interfaces"], row["note"]) == ("slow0", None)
    row = srun(cluster, 2, options, "slow:expect=slow0").expect(3).row
    assert "expects slow0 between nodes, and the data took fast0" in row["note"]
