"""Slow links on made-up clusters with a NIC for each GPU, or with NVLink between nodes."""

import numpy as np
import pytest

from clusters import BETWEEN, WITHIN, gemm, matrix_case, rates, speeds, write
from gemmscale.findings import find
from gemmscale.findings.inputs import read_survey
from gemmscale.findings.pairs import typical_link
from gemmscale.model.study import read_study

GPUS = 4


def link_findings(path):
    return [one for one in find(read_study([path])) if one.kind in ("slow-link", "uneven-links")]


def texts(**by_name):
    return {name: np.array(values, dtype="S") for name, values in by_name.items()}


def write_rails(folder, nodes, slow, *, relayed=True, gpus_per_nic=1, share=0.4):
    """`slow` says by node and rail whether that NIC sends slowly."""
    ranks = np.arange(nodes * GPUS)
    node, rail = ranks // GPUS, ranks % GPUS // gpus_per_nic
    nics = [f"mlx5_{number}:1" for number in rail]
    matrix = rates(len(ranks), GPUS, rng=np.random.default_rng(1), noise=0.02)
    matrix[slow(node, rail[:, None] if relayed else rail) & (node[:, None] != node)] *= share
    used = [",".join(sorted(set(nics)))] * len(ranks) if relayed else nics
    row, datasets = matrix_case(matrix, path_inter="net/ib+gdr")
    write(folder / "r.h5", [(row, datasets | texts(nic=nics, interfaces=used))], per_node=GPUS)


@pytest.mark.parametrize("relayed", [True, False])
@pytest.mark.parametrize("nodes", [3, 8])
def test_a_nic_that_sends_slowly_is_named_whoever_sends_through_it(tmp_path, nodes, relayed):
    write_rails(tmp_path, nodes, lambda node, rail: (node == 1) & (rail == 2), relayed=relayed)
    (finding,) = link_findings(tmp_path)
    assert (finding.kind, finding.hosts, finding.ranks) == ("slow-link", ["n02"], [6])
    assert "slow at n02, through mlx5_2:1" in finding.text
    (node,) = finding.evidence["nodes"]
    assert (node["nics"], node["directions"]) == (["mlx5_2:1"], ["sends"])
    assert node["bandwidth"] == pytest.approx(0.4 * BETWEEN, rel=0.05)


def test_a_shared_nic_names_both_its_ranks(tmp_path):
    write_rails(tmp_path, 4, lambda node, rail: (node == 1) & (rail == 1), gpus_per_nic=2)
    (finding,) = link_findings(tmp_path)
    assert (finding.ranks, finding.evidence["rail"]) == ([6, 7], "mlx5_1:1")


def test_a_slow_rail_is_named(tmp_path):
    write_rails(tmp_path, 4, lambda node, rail: (node >= 0) & (rail == 3))
    (finding,) = link_findings(tmp_path)
    assert finding.ranks == [3, 7, 11, 15]
    assert "on the rail of mlx5_3:1" in finding.text


def test_of_two_nodes_the_receiver_is_not_blamed_alone(tmp_path):
    write_rails(tmp_path, 2, lambda node, rail: (node == 0) & (rail == 2), share=0.2)
    (finding,) = link_findings(tmp_path)
    ways = {node["host"]: node["directions"] for node in finding.evidence["nodes"]}
    assert ways == {"n01": ["sends"], "n02": ["receives"]}


def test_healthy_rails_give_no_finding(tmp_path):
    write_rails(tmp_path, 4, lambda node, rail: (node < 0) & (rail < 0))
    assert link_findings(tmp_path) == []


def racks():
    """Seven trays in one rack, and one in another."""
    domain = np.arange(8 * GPUS) // (7 * GPUS)
    matrix = np.where(domain[:, None] == domain, WITHIN, BETWEEN)
    np.fill_diagonal(matrix, np.nan)
    return matrix, texts(nvlink_domain=[f"rack{number}" for number in domain])


MIXED = {"path_inter": "p2p/mnnvl,net/ib+gdr"}


@pytest.mark.parametrize("recorded", [True, False])
def test_infiniband_pairs_are_not_slow_beside_nvlink_pairs(tmp_path, recorded):
    matrix, domains = racks()
    domains = domains if recorded else {}
    row, datasets = matrix_case(matrix, **MIXED)
    write(tmp_path / "matrix.h5", [(row, datasets | domains)], per_node=GPUS)
    probed = gemm(speeds(len(matrix)), datasets=domains, **MIXED)
    write(tmp_path / "probe.h5", [probed], per_node=GPUS, probe=matrix)
    assert link_findings(tmp_path) == []


def test_a_slow_nvlink_is_found_though_it_beats_infiniband(tmp_path):
    matrix, domains = racks()
    matrix[8 : 7 * GPUS, 5] *= 0.4
    matrix[:GPUS, 5] *= 0.4
    row, datasets = matrix_case(matrix, **MIXED)
    write(tmp_path / "r.h5", [(row, datasets | domains)], per_node=GPUS)
    (finding,) = link_findings(tmp_path)
    assert finding.ranks == [5]
    assert "between nodes over NVLink" in finding.text


@pytest.mark.parametrize(("recorded", "bandwidth"), [(True, BETWEEN), (False, None)])
def test_a_job_across_racks_is_bound_by_the_link_between_them(tmp_path, recorded, bandwidth):
    matrix, domains = racks()
    probed = gemm(speeds(len(matrix)), datasets=domains if recorded else {}, **MIXED)
    write(tmp_path / "probe.h5", [probed], per_node=GPUS, probe=matrix)
    survey = read_survey(read_study([tmp_path]))
    link = typical_link(survey, survey.cases[0])
    assert (link and link[1]) == bandwidth
