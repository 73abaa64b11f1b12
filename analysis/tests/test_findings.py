"""Findings on made-up clusters: the guilty are named, and nobody else."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from pytest import approx

from clusters import gemm, matrix_case, rates, speeds, write
from gemmscale.findings import find
from gemmscale.model.study import read_study
from synthetic import case, study


def findings(path):
    found = find(read_study([path]))
    json.dumps([asdict(finding) for finding in found], allow_nan=False)
    return found


def blamed(path):
    return [(one.kind, one.ranks, one.hosts) for one in findings(path) if one.ranks or one.hosts]


def only(path, kind):
    (finding,) = (one for one in findings(path) if one.kind == kind)
    return finding


@pytest.mark.parametrize(
    ("ranks", "slow", "hosts"),
    [
        (2, [0], ["n01"]),
        (4, [2], ["n01"]),
        (8, [4, 5, 6, 7], ["n02"]),
        (64, [5, 63], ["n02", "n16"]),
    ],
)
def test_slow_devices_are_named_alone(tmp_path, ranks, slow, hosts):
    cases = [gemm(speeds(ranks, slow), noise=0.01)]
    write(tmp_path / "r.h5", cases, per_node=4, probe=rates(ranks, 4))
    assert blamed(tmp_path) == [("slow-device", slow, hosts)]
    first, second, *_ = findings(tmp_path)
    assert first.evidence["devices"][0]["share"] == approx(0.7, abs=0.03)
    assert (second.kind, second.evidence["share"]) == ("waiting", approx(0.3, abs=0.03))


def test_a_slow_gpu_is_found_across_files_of_one_node_each(tmp_path):
    for node in range(1, 6):
        write(
            tmp_path / f"{node}.h5", [gemm([0.8 if node == 3 else 1] * 2)], per_node=2, first=node
        )
    assert blamed(tmp_path) == [("slow-device", [0, 1], ["n03"])]


def test_a_gpu_is_the_same_under_another_rank_number(tmp_path):
    write(tmp_path / "a.h5", [gemm(speeds(8, [5]))])
    write(tmp_path / "b.h5", [gemm(speeds(4, [1]))], first=5)
    finding = only(tmp_path, "slow-device")
    assert (finding.hosts, finding.ranks) == (["n06"], [5])
    assert finding.evidence["ranks_in"].endswith("a.h5")
    assert "70% of the rate" in finding.text
    assert "slow in 2 of 2 comparisons" in finding.details[0]


def test_a_gpu_that_is_slow_in_one_type_alone_is_named(tmp_path):
    cases = [gemm(speeds(4, [1]), type="bf16"), gemm(speeds(4))] * 2
    assert blamed(write(tmp_path / "r.h5", cases)) == [("slow-device", [1], ["n02"])]


@pytest.mark.parametrize(
    "cases",
    [
        [gemm(speeds(4, [1]), oversubscribed=True)] * 3,
        [gemm(speeds(4, [1]), mode="shared-gpu")] * 3,
        [gemm(speeds(4, [1]), compute_only_s=2e-5)] * 3,
        [gemm(speeds(4, [1])), gemm(speeds(4)), gemm(speeds(4, [2]))],
        [gemm(speeds(4), datasets={"local_tflops": 50 * speeds(4, [1])})],
        [gemm(speeds(4), datasets={"compute_s": np.outer(1 / speeds(4, [1]), np.ones(9))})] * 3,
        [gemm([1, 1, 1, 1.5])] * 3,
        [gemm([1, 0.85])] * 3,
    ],
    ids=["cores", "shared", "tiny", "passing", "once", "larger block", "one fast", "two"],
)
def test_weak_or_spoilt_evidence_blames_no_device(tmp_path, cases):
    assert blamed(write(tmp_path / "r.h5", cases)) == []


def test_a_slower_model_is_no_slow_device(tmp_path):
    cases = [gemm([1, 1, 1, 1, 0.4, 0.4, 0.2], device_name="mixed")]
    write(tmp_path / "r.h5", cases, places={"gpu_name": ["H100"] * 4 + ["A100"] * 3})
    assert blamed(tmp_path) == [("slow-device", [6], ["n07"])]


def test_cpu_ranks_are_compared_only_with_those_on_equally_full_nodes(tmp_path):
    write(tmp_path / "r.h5", [gemm([0.6] * 3 + [1] * 3, device="host")] * 2, per_node=3)
    assert blamed(tmp_path) == [("slow-device", [0, 1, 2], ["n01"])]
    write(tmp_path / "r.h5", [gemm([0.6] * 4 + [1] * 3, device="host")] * 2, per_node=4)
    assert [one for one in blamed(tmp_path) if one[0] == "slow-device"] == []


def linked(folder, matrix, source, per_node=1, **changes):
    if source == "probe":
        cases = [gemm(speeds(len(matrix)), **changes)]
        return write(folder / "probe.h5", cases, per_node=per_node, probe=matrix)
    return write(folder / "matrix.h5", [matrix_case(matrix, **changes)], per_node=per_node)


@pytest.mark.parametrize(
    ("source", "ways", "nodes", "per_node", "share"),
    [
        ("probe", "sends", 4, 1, 0.2),
        ("probe", "sends and receives", 4, 1, 0.2),
        ("probe", "receives", 64, 4, 0.5),
        ("matrix", "sends and receives", 3, 1, 0.2),
        ("matrix", "receives", 4, 1, 0.2),
        ("matrix", "sends", 64, 4, 0.5),
    ],
)
def test_a_slow_node_is_named_without_its_partners(tmp_path, source, ways, nodes, per_node, share):
    matrix = rates(nodes * per_node, per_node)
    own = np.arange(len(matrix)) // per_node == 1
    if "sends" in ways:
        matrix[np.ix_(~own, own)] *= share
    if "receives" in ways:
        matrix[np.ix_(own, ~own)] *= share
    linked(tmp_path, matrix, source, per_node)
    (slow,) = (one for one in findings(tmp_path) if one.hosts)
    assert (slow.kind, slow.ranks, slow.hosts) == (
        "slow-link",
        np.flatnonzero(own).tolist(),
        ["n02"],
    )
    assert f") {ways} at {25 * share:g} GB/s, against 25 GB/s" in slow.details[0]
    assert slow.text.endswith(f"are slow at n02: {share:.0%} of the usual bandwidth.")


def test_one_gpus_links_within_its_node(tmp_path):
    matrix = rates(8, 4)
    matrix[5, 4:] = matrix[4:, 5] = 30e9  # still faster than any link between nodes
    linked(tmp_path, matrix, "matrix", 4)
    assert blamed(tmp_path) == [("slow-link", [5], ["n02"])]
    assert "within a node" in findings(tmp_path)[0].text


def test_a_nodes_inner_links_across_files_of_one_node_each(tmp_path):
    for node in range(1, 5):
        probe = rates(4, 4) / (8 if node == 2 else 1)
        write(tmp_path / f"{node}.h5", [gemm(speeds(4))], per_node=4, first=node, probe=probe)
    assert blamed(tmp_path) == [("slow-link", [0, 1, 2, 3], ["n02"])]


def test_a_node_that_lent_other_gpus_is_not_blamed_for_their_other_links(tmp_path):
    matrix = rates(8, 2)
    matrix[:2, :2] /= 8
    places = {"pci": list("ac" + "ab" * 3)}
    assert blamed(write(tmp_path / "r.h5", [matrix_case(matrix)], per_node=2, places=places)) == []


def test_a_rank_whose_partners_are_all_slow_is_not_blamed_for_it(tmp_path):
    matrix = rates(16)
    matrix[:, [1, 2, 4, 8]] /= [10, 20, 30, 40]  # all of rank 0's partners in the probe
    linked(tmp_path, matrix, "probe")
    assert blamed(tmp_path) == [("slow-link", [1, 2, 4, 8], ["n02", "n03", "n05", "n09"])]


@pytest.mark.parametrize("ranks", [2, 8])
def test_one_slow_pair_blames_neither_end(tmp_path, ranks):
    matrix = rates(ranks)
    matrix[0, 1] /= 10
    linked(tmp_path, matrix, "matrix")
    assert blamed(tmp_path) == []
    assert "from n02 to n01" in only(tmp_path, "uneven-links").details[0]


@pytest.mark.parametrize("source", ["probe", "matrix"])
def test_a_topology_blames_nobody(tmp_path, source):
    rank = np.arange(32)
    matrix = rates(32, 4)
    matrix[rank[:, None] // 16 != rank // 16] /= 4  # a tapered tree
    matrix[(rank[:, None] // 4 == rank // 4) & (rank[:, None] // 2 != rank // 2)] /= 8  # bridges
    assert blamed(linked(tmp_path, matrix, source, 4)) == []


def test_spoilt_probes_and_those_that_others_contradict_blame_nobody(tmp_path):
    matrix = rates(8)
    matrix[:, 1] /= 10
    assert blamed(linked(tmp_path, matrix, "probe", oversubscribed=True)) == []
    assert blamed(linked(tmp_path, matrix, "probe")) == [("slow-link", [1], ["n02"])]
    linked(tmp_path, rates(8), "matrix")
    assert blamed(tmp_path) == []


@pytest.mark.parametrize("seed", range(12))
def test_nobody_is_blamed_on_a_clean_but_noisy_cluster(tmp_path, seed):
    rng = np.random.default_rng(seed)
    ranks, per_node = [(2, 1), (4, 1), (8, 4), (16, 2), (64, 4), (512, 8)][seed % 6]
    noise = [0.04, 0.2][seed // 6]
    lottery = rng.lognormal(0, 0.015, ranks)
    cases = [gemm(lottery, rng=rng, noise=noise) for _ in range(rng.integers(1, 4))]
    probe = rates(ranks, per_node, rng=rng, noise=2 * noise)
    assert blamed(write(tmp_path / "r.h5", cases, per_node=per_node, probe=probe)) == []


def bounded(folder, ranks, time, compute, comm, received=0, **changes):
    lanes = {"compute_only_s": compute, "comm_only_s": comm, "bytes_received": received}
    cases = [case(ranks, time, k=4096, **lanes, **changes)]
    return write(folder / f"{ranks}-{len(list(folder.iterdir()))}.h5", cases, probe=rates(ranks))


@pytest.mark.parametrize(
    ("kind", "run"),
    [
        ("compute-bound", (1, 0.9, 0.2)),
        ("bandwidth-bound", (1, 0.2, 0.9, 20 * 10**9)),
        ("latency-bound", (1e-4, 1e-5, 9e-5, 4096)),
        ("communication-bound", (1, 0.2, 0.9, 10**9)),
        ("overhead-bound", (1, 0.3, 0.2)),
    ],
)
def test_the_limit(tmp_path, kind, run):
    found = findings(bounded(tmp_path, 4, *run))
    assert [one.kind for one in found if one.kind.endswith("-bound")] == [kind]


def test_the_limit_changes_along_a_series(tmp_path):
    for run in [(2, 4, 4, 1), (4, 2, 2, 1), (8, 2, 1, 2, 40 * 10**9)]:
        bounded(tmp_path, *run)
    finding = only(tmp_path, "bandwidth-bound")
    assert finding.text == (
        "Strong scaling is limited by bandwidth on 8 GPUs: "
        "communication takes 2 s, and compute 1 s."
    )
    assert finding.details[0].endswith("It is compute-bound up to 4 GPUs.")


def test_where_efficiency_falls_under_80_percent(tmp_path):
    study(tmp_path, [case(2, 8), case(4, 5), case(8, 4), case(16, 4)])  # 80%, 50%, 25%
    finding = only(tmp_path, "low-efficiency")
    assert finding.text == "Strong scaling falls to 50% efficiency on 8 GPUs, and is at 25% on 16."
    assert finding.details == ["Strong scaling, against 2 GPUs: 50% on 8 GPUs, and 25% on 16."]


def test_the_worst_series_leads_and_each_is_named_by_what_tells_it_apart(tmp_path):
    series = {
        2: {"interconnect": "ib"},
        4: {"interconnect": "eth"},
        2.5: {"interconnect": "eth", "asked_panel": "64"},
        1.6: {"interconnect": "ib", "scaling": "weak"},
    }
    cases = [case(n, t, **one) for time, one in series.items() for n, t in ((1, 2), (2, time))]
    finding = only(study(tmp_path, cases), "low-efficiency")
    assert finding.text.endswith("25% efficiency on 2 GPUs. All 4 series fall under 80%.")
    assert [line.partition(",")[0] for line in finding.details] == [
        "Strong scaling over eth (panel auto)",
        "Strong scaling over eth (panel 64)",
        "Strong scaling over ib",
        "Weak scaling",
    ]


def test_waiting_for_the_network_is_not_put_down_to_a_slow_device(tmp_path):
    row, datasets = gemm(speeds(4, [1], 0.5))
    write(tmp_path / "r.h5", [(row | {"time_s": 5.0}, datasets)])
    assert only(tmp_path, "waiting").evidence["share"] == approx((2 - 1) / 5)


@pytest.mark.parametrize("spoilt", [{"oversubscribed": True}, {"mode": "shared-gpu"}], ids=str)
def test_shared_hardware_says_nothing_of_scaling(tmp_path, spoilt):
    study(tmp_path, [case(1, 8), case(4, 8, compute_only_s=7.0, comm_only_s=1.0, **spoilt)])
    assert [one.kind for one in findings(tmp_path)] == ["no-measure", "checked"]


def test_what_one_interconnect_gains(tmp_path):
    bounded(tmp_path, 4, 1.5, 1, 1.2, interconnect="eth")
    bounded(tmp_path, 4, 1.0, 1, 0.2, interconnect="ib")
    bounded(tmp_path, 8, 9.0, 1, 9.0, interconnect="eth")
    text = only(tmp_path, "interconnect").text
    assert "ib is 1.5 times as fast as eth" in text
    assert "In communication alone ib is 6 times as fast" in text


def test_a_long_unclear_problem_does_not_speak_for_the_clear_ones(tmp_path):
    for element, eth, ib in ("f64", (1.4, 0.4), (1, 0.1)), ("f32", (9, 1), (9.1, 2)):
        bounded(tmp_path, 4, eth[0], 1, eth[1], interconnect="eth", type=element)
        bounded(tmp_path, 4, ib[0], 1, ib[1], interconnect="ib", type=element)
    first = "Interconnect ib is 1.4 times as fast as eth in gemm f64 m=n=k=4096 on 4 GPUs, "
    span = "and 0.989 to 1.4 times over all 2 problems."
    assert only(tmp_path, "interconnect").text == first + span
    bounded(tmp_path, 4, 0.1, 0.1, 0.01, interconnect="eth", type="f16")
    bounded(tmp_path, 4, 0.2, 0.1, 0.1, interconnect="ib", type="f16")
    span = "and 0.5 to 1.4 times over all 3 problems. "
    against = "In 1 other problem, eth is clearly faster."
    assert only(tmp_path, "interconnect").text == first + span + against


def test_noise_is_the_reach_of_the_interval_and_covers_kernels(tmp_path):
    lopsided = [0.99, 1, 1, 1, 1, 1, 1.08]
    write(tmp_path / "a.h5", [case(2, samples=lopsided)])
    assert "in the one measurement, and by 8.0% at worst" in only(tmp_path, "noise").text
    write(tmp_path / "b.h5", [case(1, samples=[*lopsided[:-1], 1.5], kind="kernels", name="blas")])
    assert "in all 2 measurements, and by 50% at worst" in only(tmp_path, "noise").text


def test_a_lane_that_outlasts_its_iteration_is_a_disturbance_and_no_limit(tmp_path):
    bounded(tmp_path, 2, 1, 1.8, 0.1, bound_share=1.8)
    assert "something else was using the machine" in only(tmp_path, "noise").text
    assert [one.kind for one in findings(tmp_path) if one.kind.endswith("-bound")] == []


def test_overlap_can_hide_an_interconnects_gain(tmp_path):
    bounded(tmp_path, 4, 1.01, 1, 0.8, interconnect="eth")
    bounded(tmp_path, 4, 1.0, 1, 0.2, interconnect="ib")
    text = only(tmp_path, "interconnect").text
    assert "no clear difference" in text
    assert "4 times as fast" in text


def test_what_the_runs_reported_comes_gravest_first(tmp_path):
    counters = {
        "throttle_reasons": np.array([4, 0x44, np.nan, 0]),
        "clock_hz": np.array([1.5e9, 9e8, np.nan, 1.9e9]),
        "ecc_errors": np.array([0, 0, 2, np.nan]),
        "port_errors": np.array([0, 0, 0, 7]),
        "error_ports": np.array([b"", b"", b"", b"eth0,mlx5_1:1"]),
    }
    cases = [case(4, 1, datasets=counters), case(4, samples=[1, 1, 1, 2, 2, 2], name="noisy")]
    cases += [case(4, 1, status=status) for status in ("skipped", "wrong-path", "wrong")]
    found = findings(write(tmp_path / "r.h5", cases, complete=False))
    assert [(one.kind, one.hosts) for one in found] == [
        ("wrong-result", []),
        ("unexpected-path", []),
        ("ecc-errors", ["n03"]),
        ("not-run", []),
        ("port-errors", ["n04"]),
        ("throttling", ["n02"]),
        ("noise", []),
        ("incomplete", []),
        ("power-cap", []),
        ("checked", []),
    ]
    assert found[2].evidence["devices"] == ["GPU GPU-n03-0 of n03"]
    assert found[4].text.endswith("See port eth0 of n04, port mlx5_1:1 of n04.")
    assert "(thermal slowdown) in 1 case, with a mean clock as low as 900 MHz" in found[5].text


def test_many_cases_give_a_short_list(tmp_path):
    for ranks in (4, 8):
        cases = [gemm(speeds(ranks, [1]), name=f"case {number}") for number in range(8)]
        write(tmp_path / f"{ranks}.h5", cases)
    found = findings(tmp_path)
    assert len(found) <= 5
    assert max(len(one.text) for one in found) < 200
    assert max(len(one.details) for one in found) == 7
