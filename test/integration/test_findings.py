"""Findings and comparisons of real runs, with one rank's GEMM or one node's link really slowed."""

import json
import re
import socket
from pathlib import Path

import pytest

from cluster import network
from harness import BIN, ON_GPU, ONCE, PROGRAM, ROOT, drive, gemm_command, run, script

pytest.importorskip("gemmscale", reason="the analysis package is not installed")

from gemmscale.findings import find
from gemmscale.model.hostlist import host_list
from gemmscale.model.study import read_study

pytestmark = pytest.mark.alone

on_the_host = pytest.mark.skipif(ON_GPU, reason="only a host's multiplies can be slowed")

# Multiplies far shorter than a time slice, so that other processes spoil few of the samples.
CASES = "-n 192:256:+8 --iterations 15"


def blamed(*paths):
    found = find(read_study(paths))
    return [(one.kind, one.ranks, one.hosts) for one in found if one.ranks or one.hosts]


@on_the_host
def test_a_slowed_rank_is_named_alone_and_a_clean_run_names_nobody():
    # The clean run is paced, since two cores of a virtual machine may really differ.
    (clean, _), _ = drive([("slow:0:0", 0.003, CASES), ("slow:1:300", 0, CASES)], 2)
    if clean.rows[0]["oversubscribed"]:
        pytest.skip("needs two cores")
    assert blamed("0.h5") == []
    assert blamed("1.h5") == [("slow-device", [1], [socket.gethostname()])]
    assert find(read_study(["1.h5"]))[1].kind == "waiting"


@on_the_host
def test_compare_calls_a_30_percent_slowdown_slower_and_a_file_the_same_as_itself():
    # Both runs are paced, since a busy machine's own speed can drift by as much between them.
    options = "-n 64 --iterations 200 --no-bounds"
    drive([("slow:0:0", 0.010, options), ("slow:0:0", 0.013, options)], 1)
    compare = [PROGRAM, "compare", "--fail-on-slower", "--format", "json", "0.h5"]
    (slower,) = run([*compare, "1.h5"]).expect(3).row["cases"]
    assert (slower["verdict"], slower["ratio"]) == ("slower", pytest.approx(1.3, rel=0.15))
    assert run([*compare, "0.h5"]).expect(0).row["cases"][0]["verdict"] == "same"


@on_the_host
def test_of_four_nodes_the_one_with_the_slowed_gemm_is_named(cluster):
    # The nodes share this machine's cores, so only a pace makes them equals.
    driver = script([("slow:2:200", 0.01, "-n 96:128:+16 --iterations 7")])
    cluster.run(["srun", "--mpi=pmix", "--nodes", 4, *driver]).expect(0)
    assert blamed("0.h5") == [("slow-device", [2], ["n3"])]


def shape(cluster, rate):
    """The slow network's rate is set, so it is steady however busy the machine is."""
    bucket = f"tbf rate {rate} burst 128kb latency 20ms"
    cluster.run(f"on-node n2 tc qdisc replace dev slow0 root {bucket}").expect(0)


def test_the_node_whose_link_was_slowed_is_named_and_its_partners_are_not(cluster):
    def launch(options):
        command = f"srun --mpi=pmix --nodes 4 gemmscale {options} --device host --interconnect"
        cluster.run([*command.split(), network("slow0")]).expect(0)

    probe = "gemm -n 8 --max-time 0 --no-bounds"
    launch(f"{probe} -o clean.h5")
    shape(cluster, "80mbit")
    try:
        launch(f"{probe} -o probe.h5")
        launch("links matrix -e 512Ki --iterations 3 -o matrix.h5")
    finally:
        shape(cluster, "1gbit")
    assert blamed("clean.h5") == []
    assert blamed("probe.h5") == blamed("matrix.h5") == [("slow-link", [1], ["n2"])]


# The nodes share this machine's cores, so only a pace makes them equals.
PACED = rf"""[[ $2 == gemm ]] || exec "$@"
percent=0 IFS=$'\t'
[[ ! -e slow-$SLURMD_NODENAME ]] || percent=200
exec "{BIN}/test-driver" <(printf 'slow:%s:%s\t0.01\t%s\n' "$SLURM_PROCID" $percent "$*")
"""


@on_the_host
def test_the_acceptance_file_passes_one_month_and_names_the_faulty_nodes_the_next(cluster):
    def month(code):
        options = [
            "--ranks-per-node",
            1,
            "--wrap",
            "bash paced",
            "--interconnect",
            network("slow0"),
        ]
        cluster.run(
            ["gemmscale", "study", "a.yaml", *options, "--wait", "--", "--device", "host"]
        ).expect(0)
        run([PROGRAM, "report", "runs"]).expect(code)
        checks = json.loads(Path("report/verdict.json").read_text())["checks"]
        assert any("time_s<60" in check["text"] and check["passed"] for check in checks)
        return sorted(check["hosts"] for check in checks if not check["passed"])

    text = (ROOT / "jobs/acceptance.yaml").read_text()
    text = re.sub("gemm -n .*", "gemm -n 96:128:+16 --iterations 7", text)
    text = text.replace("command: links", "command: links matrix -e 512Ki --iterations 3")
    Path("a.yaml").write_text(f"{text}require: time_s<60 where run=all-nodes\n")
    Path("paced").write_text(PACED)
    assert month(0) == []
    Path("slow-n3").touch()
    shape(cluster, "80mbit")
    try:
        assert month(3) == [["n2"], ["n3"]]
    finally:
        shape(cluster, "1gbit")


def test_slurm_reads_our_host_lists_as_they_are_meant(cluster):
    hosts = "n01 n02 n03 n07 n1 n8 n9 n10 n099 n100 n0101 r1n2 r1n3 r2n2 login a-1.ib a-2.ib 7 8"
    listed = cluster.run(["scontrol", "show", "hostnames", host_list(hosts.split())]).expect(0)
    assert sorted(listed.out.split()) == sorted(hosts.split())


def test_a_real_study_is_whole_exactly_when_every_point_has_its_rows():
    def missing():
        return [Path(gap.name).name for gap in read_study(["runs"]).gaps]

    links = ["--interconnect", "a:NOTHING=1", "--interconnect", "b:NOTHING=1"]
    plan = ["--launcher", "local", "--ranks", 1, "--repeat", 2, *links, "-o", "runs"]
    run([PROGRAM, "study", *plan, "--", *gemm_command(f"-n 8,16 {ONCE}")[1:]]).expect(0)
    assert missing() == []
    Path("runs/study-1/ranks-1-b-repeat2.1.h5").unlink()
    assert missing() == ["ranks-1-b-repeat2"]
    run([PROGRAM, "study", "--resume", "runs"]).expect(0)
    assert missing() == []
