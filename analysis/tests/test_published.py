"""Rates against the data sheets and the published runs of known machines."""

import json
from dataclasses import replace
from itertools import pairwise

import h5py
import pytest

import synthetic
from gemmscale import cli, findings, tables
from gemmscale.findings.acceptance import accept
from gemmscale.io import columns
from gemmscale.io.machine_files import known_machines, read_machine
from gemmscale.messages import InputError
from gemmscale.model import published
from gemmscale.model.study import read_study

H100 = "NVIDIA H100 80GB HBM3"
NDR = ", ".join([*(f"mlx5_{port}:1 400 Gb/s" for port in range(8)), "eth0 25 Gb/s"])


def product(ranks=1, per_gpu=700.0, n=16384, **changes):
    teraflop = 2 * n**3 / 1e12
    own = {"type": "bf16", "device_name": H100, "local_tflops": per_gpu, "op": "NN"}
    sizes = dict.fromkeys("mnk", n) | {"extents": f"m={n},n={n},k={n}"}
    time = teraflop / per_gpu / ranks
    return synthetic.case(ranks, time, teraflop=teraflop, **own | sizes | changes)


def link(gb_per_s, operation="all-gather", ranks=8, nodes=1, size=2**30, **changes):
    own = {
        "kind": "links",
        "name": operation,
        "problem": f"{operation} group=world bytes={size}",
        "device_name": H100,
        "settings": "ctas=nccl",
        "operation": operation,
        "group": "world",
        "bytes": size,
        "bus_bandwidth": gb_per_s * 1e9,
        "latency_s": 0.003,
        "nodes": nodes,
    } | dict.fromkeys(("tflops", "scaling", "extents", "grid", "algorithm"))
    return synthetic.case(ranks, 0.003, **own | changes)


def study_of(folder, *cases, ports=None):
    synthetic.study(folder, cases)
    for path in folder.iterdir() if ports else ():
        with h5py.File(path, "r+") as file:
            ranks = len(file["ranks/host"])
            file.create_dataset("ranks/link_rates", data=[ports] * ranks, dtype=h5py.string_dtype())
    return read_study([folder])


def ratings_of(*cases):
    """Without a file, which is far quicker."""
    rows = columns.to_frame([row for row, _ in cases], columns.SUMMARY)
    return published.rate(rows, {}, None).every


def table(study, stem):
    every = (one for chapter in tables.chapters(study) for one in chapter.tables)
    return next((one for one in every if one.stem == stem), None)


def found(study):
    return {one.kind: one for one in findings.find(study)}


def test_no_published_rate_passes_its_data_sheet_and_curves_are_in_order():
    for machine in known_machines().values():
        values = {(one.name, one.of): one.value for one in machine.figures}
        for (name, of), value in values.items():
            peak = values.get((name.removesuffix("-bandwidth") + "-peak", of))
            assert peak is None or 0.6 * peak < value <= peak
        points = [(f.nodes, f.ranks, f.name, f.bytes) for f in machine.figures if f.bytes]
        assert all(a[3] < b[3] for a, b in pairwise(points) if a[:3] == b[:3])


def test_the_allocation_table_has_each_gpus_shares(tmp_path):
    study = study_of(tmp_path, product(), product(8, 560, local_tflops=690))
    allocation = table(study, "allocation-1")
    assert list(allocation.data["data_sheet_share"]) == pytest.approx([700 / 989.4, 560 / 989.4])
    assert list(allocation.data["published_share"]) == pytest.approx([700 / 702.4, 560 / 702.4])
    assert allocation.lines[1][allocation.headings.index("Of data sheet")] == "57%"
    assert "989.4 and 702.4 TFLOP/s in bf16" in allocation.caption
    assert "below-published" not in found(study)
    assert "none is far below: 100% of published figures" in found(study)["published"].text


@pytest.mark.parametrize(
    "changes",
    [
        {"device_name": "NVIDIA H100 PCIe"},
        {"device_name": "NVIDIA H100 NVL"},
        {"device_name": "NVIDIA H200"},
        {"device_name": f"{H100} MIG 3g.40gb"},
        {"device_name": "mixed"},
        {"mode": "shared-gpu"},
        {"oversubscribed": True},
    ],
)
def test_other_hardware_gets_no_share(changes):
    assert ratings_of(product(2, 100, **changes), link(20, **changes)) == []


def test_an_unknown_gpu_cannot_pass_the_check_whatever_machine_is_stated(tmp_path):
    study = study_of(tmp_path, *(product(ranks, device_name="NVIDIA H200") for ranks in (1, 2)))
    assert "published" not in found(study)
    study = replace(study, stated_machine=known_machines()["dgx-h100"])
    assert found(study)["published"].text == "No published figures are known for NVIDIA H200."
    assert "Of data sheet" not in table(study, "allocation-1").headings
    assert table(study, "published") is None
    (check,) = accept(study, findings.find(study), [], ["below-published"]).checks
    assert (check.passed, check.measured) == (False, None)


@pytest.mark.parametrize(
    ("case", "is_low"),
    [
        (product(per_gpu=400), True),
        (product(per_gpu=450), False),
        (product(per_gpu=100, n=1024), False),
        (product(8, 100, n=8192), False),  # a rank's part is small
        (product(per_gpu=200, n=8191), False),
        (product(per_gpu=50, type="tf32", settings="NVIDIA_TF32_OVERRIDE=0"), False),
        (product(per_gpu=6, type="f64", device_name="A100-SXM4-40GB"), True),
        (product(per_gpu=8, type="f64", device_name="A100-SXM4-40GB"), False),
        (link(150), True),
        (link(150, mode="imported"), True),
        (link(250), False),
        (link(5, size=2**20), False),
        (link(150, settings="ctas=4"), False),
        (link(150, transport="mpi"), False),
        (link(20, path_intra="shm"), True),
        (link(20, path_intra="shm", interconnect="shm"), False),
        (link(90, ranks=2), False),  # as on a board without a switch
        (link(20, ranks=16), False),  # two ranks to a GPU
    ],
)
def test_only_a_like_case_can_be_far_below(case, is_low):
    assert any(one.is_far_below for one in ratings_of(case)) == is_low


def test_the_memory_is_rated_by_its_own_model():
    copy = {"kind": "kernels", "name": "copy", "variant": "device", "problem": "copy"}
    copy |= {"tflops": None, "bytes": 2**30, "bandwidth": 1.4e12}
    case = synthetic.case(1, 0.001, device_name="NVIDIA A100-SXM4-40GB", **copy)
    (rating,) = ratings_of(case)
    assert (rating.data_sheet_share, rating.published_share) == (pytest.approx(1.4 / 1.555), None)


def test_a_size_between_two_published_ones_takes_a_time_between_theirs(tmp_path):
    study = study_of(tmp_path, link(300, size=3 * 2**25), link(300, size=2**36), link(1, size=8))
    between, beyond, below = table(study, "links-by-size").data["published_share"]
    assert 300 / between == pytest.approx(1.5 / ((1 / 286.15 + 2 / 307.27) / 2))
    assert (300 / beyond, below) == (pytest.approx(361.86), None)


@pytest.mark.parametrize(
    ("ports", "why"),
    [
        (None, "do not state the network's speed"),
        (NDR.replace("400", "200"), "a port of 400 Gbit/s for each GPU"),
        ("mlx5_0:1 400 Gb/s, " + "ib0 400 Gb/s, " * 8, "a port of 400 Gbit/s for each GPU"),
    ],
)
def test_another_or_an_unknown_network_is_not_rated(tmp_path, ports, why):
    said = found(study_of(tmp_path, link(20, ranks=16, nodes=2), ports=ports))
    assert "below-published" not in said
    assert why in said["published"].text


def test_a_known_network_is_rated_at_the_same_piece_for_each_rank(tmp_path):
    ring = link(100, ranks=40, nodes=5, size=2**29)
    sends = link(24, "send-receive", ranks=5, nodes=5)
    study = study_of(tmp_path, ring, sends, ports=NDR)
    references = {one.row["operation"]: one.reference for one in study.ratings.every}
    assert references["all-gather"].published == pytest.approx(264.99e9)  # 1 GiB on 80 ranks
    assert references["send-receive"].published == pytest.approx(24.88e9)
    assert [one.data_sheet for one in references.values()] == [50e9, 400e9]
    assert found(study)["below-published"].text.startswith("1 rate is far below")


def test_an_all_to_all_on_fewer_nodes_is_held_to_the_same_rate_of_a_port(tmp_path):
    case = link(45, "all-to-all", ranks=16, nodes=2, size=2**34)
    (rating,) = study_of(tmp_path, case, ports=NDR).ratings.every
    assert rating.reference.published * 8 / 15 == pytest.approx(50.38e9 * 72 / 79)
    assert rating.is_far_below


def test_a_log_of_ranks_on_one_gpu_is_not_rated(tmp_path):
    path = synthetic.write(tmp_path / "a.h5", [link(5, mode="imported")])
    with h5py.File(path, "r+") as file:
        file["ranks/host"][:], file["ranks/pci"][:] = "node0", "0000:1b:00"
    ratings = read_study([path]).ratings
    assert (ratings.every, list(ratings.unknown_links)) == ([], ["ranks shared a GPU"])


def test_a_stated_machine_vouches_for_the_network_of_a_log(tmp_path):
    path = synthetic.write(tmp_path / "a.h5", [link(12, ranks=4, nodes=4, mode="imported")])
    command = ["report", str(path), "-o", str(tmp_path / "r"), "--fail-on", "below-published"]
    assert cli.main([*command, "--machine", "dgx-h100"]) == 3
    first = json.loads((tmp_path / "r/findings.json").read_text())[0]
    assert "25% of the published 47.3 GB/s (nccl-tests-cluster, on 10 nodes)" in first["text"]
    assert "24% of the data sheet's 50 GB/s" in first["text"]
    assert "<span>Against published figures</span><strong>25%" in (
        (tmp_path / "r/index.html").read_text()
    )


L40S = "NVIDIA L40S"
OWN = (
    "figure,of,nodes,ranks,bytes,value,source\n"
    f"gpu,,,,,{L40S},\n"
    "memory,,,,,44 GiB,\n"
    "gemm,bf16,,,,200.5 TFLOP/s,\n"
    "all-gather,,1,4,1Gi,160 Gbit/s,ours\n"
    "all-gather,,1,4,64Mi,18.5 GB/s,ours\n"
    "all-gather,,4,16,1Gi,5 GB/s,\n"
    "all-gather,,2,8,1Gi,10 GB/s,\n"
)


def test_a_users_file_without_a_data_sheet_rates_its_gpu(tmp_path):
    (tmp_path / "ours.csv").write_text(OWN)
    links = [link(8, ranks=4 * nodes, nodes=nodes, device_name=L40S) for nodes in (1, 2)]
    unlisted = link(8, "all-to-all", ranks=4, device_name=L40S)
    study = study_of(tmp_path / "runs", product(1, 100.25, device_name=L40S), *links, unlisted)
    study = replace(study, stated_machine=read_machine(str(tmp_path / "ours.csv")))
    assert sorted(one.published_share for one in study.ratings.every) == pytest.approx(
        [0.4, 0.5, 0.8]
    )
    assert {one.data_sheet_share for one in study.ratings.every} == {None}
    assert "its file has no figure for them" in found(study)["published"].text
    assert list(table(study, "results-strong-1").data["published_share"]) == [pytest.approx(0.5)]
    command = ["report", str(tmp_path / "runs"), "-o", str(tmp_path / "r")]
    checked = ["--machine", str(tmp_path / "ours.csv"), "--fail-on", "below-published"]
    assert cli.main([*command, *checked]) == 3


def test_the_allocation_table_has_the_share_of_a_users_file(tmp_path):
    (tmp_path / "ours.csv").write_text(OWN)
    cases = [product(1, 100.25, device_name=L40S), product(2, 100.25, device_name=L40S)]
    study = study_of(tmp_path / "runs", *cases)
    study = replace(study, stated_machine=read_machine(str(tmp_path / "ours.csv")))
    assert table(study, "allocation-1").data["published_share"][0] == pytest.approx(0.5)


def test_a_users_file_reads_alike_however_it_was_saved(tmp_path):
    path = tmp_path / "ours.csv"
    path.write_text(OWN)
    plain = read_machine(str(path))
    german = OWN.replace(",", ";").replace(".5", ",5").replace("figure;of", "Figure; Of")
    path.write_bytes(f"Our cluster;;\n{german}".replace("\n", "\r\n").encode("utf-16"))
    assert read_machine(str(path)) == plain


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("copy,,,,,3350,", "'3350' is not a plain number above 0 with its unit"),
        ('copy,,,,,"3,350 GB/s",', "'3,350 GB/s' is not a plain number"),
        ("copy,,,,,864 gb/s,", "'864 gb/s' may be bits or bytes"),
        ("gemm,,,,,90 TFLOP/s,", "gemm needs one of the types"),
        ("gem,f32,,,,90 TFLOP/s,", "unknown figure"),
        ("all-gather,,1,4,1024Mi,9 GB/s,", "all-gather is given twice"),
    ],
)
def test_a_doubtful_row_of_a_users_file_is_refused(tmp_path, line, message):
    (tmp_path / "bad.csv").write_text(f"{OWN}{line}\n")
    with pytest.raises(InputError, match=f"bad.csv: line 9: {message}"):
        read_machine(str(tmp_path / "bad.csv"))


@pytest.mark.parametrize(
    ("machine", "message"),
    [("dgx-a100", f"of {H100}, which is not the GPU of dgx-a100"), ("dgx", "is no known machine")],
)
def test_a_stated_machine_that_fits_no_row_is_refused(tmp_path, capsys, machine, message):
    path = synthetic.write(tmp_path / "a.h5", [link(300, mode="imported")])
    assert cli.main(["report", str(path), "-o", str(tmp_path / "r"), "--machine", machine]) == 2
    assert message in capsys.readouterr().err


def test_each_run_of_a_log_is_a_launch_and_the_slow_one_is_named(tmp_path):
    rates = {"jobs/all.out:1": 340, "jobs/all.out:40": 200, "jobs/all.out:79": 345}
    cases = [link(rate, mode="imported", log=log) for log, rate in rates.items()]
    study = read_study([synthetic.write(tmp_path / "a.h5", cases)])
    said = found(study)
    assert "on 1 node (all.out:40) reached 200 GB/s" in said["below-published"].text
    assert said["published"].text.endswith(
        "58% of published figures. Of several launches, the lowest counts."
    )
    runs = table(study, "links").data
    assert dict(zip(runs["log"], runs["best_bus_bandwidth"] / 1e9, strict=True)) == rates
