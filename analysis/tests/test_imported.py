"""Rows from other tools' logs are shown and compared, and never pass for our own."""

import numpy as np
import pytest

from gemmscale.compare import compare
from gemmscale.figures import messages
from gemmscale.figures.rows import Rows
from gemmscale.findings.acceptance import accept
from gemmscale.messages import InputError
from gemmscale.model.study import read_study
from gemmscale.tables import inventory, links
from synthetic import case, write

SIZE = 1 << 30


def link(time, mode="imported", traffic="", **changes):
    """A send of SIZE bytes. A log gives one time for it, and our own run samples."""
    problem = f"send-receive group=world bytes={SIZE} {traffic and 'traffic='}{traffic}".strip()
    own = {"kind": "links", "name": "send-receive", "operation": "send-receive", "group": "world"}
    own |= {"problem": problem, "bytes": SIZE, "mode": mode, "in_place": False, "tflops": None}
    own |= {"latency_s": time, "bandwidth": SIZE / time, "bus_bandwidth": SIZE / time}
    if mode == "measured":
        return case(
            2, time, datasets={"total_s": np.full((2, 7), time)}, average="mean", **own | changes
        )
    return case(2, samples=[time], **own | {"tool": "nccl-tests 2.17.1"} | changes)[0], {}


@pytest.mark.parametrize("mode", ["imported", "measured"])
@pytest.mark.parametrize(
    ("time", "verdict"), [(0.0101, "same"), (0.011, "unclear"), (0.02, "slower"), (0.005, "faster")]
)
def test_a_log_is_compared_by_the_margin(tmp_path, mode, time, verdict):
    old = write(tmp_path / "old.h5", [link(0.01)])
    (found,) = compare(old, write(tmp_path / "new.h5", [link(time, mode)])).cases
    assert (found["verdict"], found["ratio"]) == (verdict, pytest.approx(time / 0.01))
    assert "old: imported" in found["note"]
    assert "shared" not in found["note"]


@pytest.mark.parametrize("text", ["#  size  time  algbw  busbw\n", "# OSU MPI Latency Test v7.4\n"])
def test_a_raw_log_is_pointed_to_import(tmp_path, capsys, text):
    (tmp_path / "a.log").write_text(text)
    with pytest.raises(InputError):
        compare(tmp_path / "a.log", tmp_path / "a.log")
    assert "make it a result file with gemmscale import" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("time", "verdicts"), [(0.1, ["same", "slower"]), (0.01, ["faster", "same"])]
)
def test_a_fast_set_up_that_new_lacks_meets_its_fastest(tmp_path, time, verdicts):
    old = write(tmp_path / "old.h5", [link(0.1), link(0.01, interconnect="default-2")])
    result = compare(old, write(tmp_path / "new.h5", [link(time)]))
    assert [one["verdict"] for one in result.cases] == verdicts


def test_a_number_in_the_users_own_name_is_no_set_up(tmp_path):
    slow = link(0.1, interconnect="ib-200")
    old = write(tmp_path / "old.h5", [slow, link(0.01, interconnect="ib-400")])
    result = compare(old, write(tmp_path / "new.h5", [slow]))
    assert [one["verdict"] for one in result.cases] == ["same"]
    assert [one["verdict"] for one in result.unmatched] == ["only-old"]


def test_a_log_beside_our_runs_is_not_pooled_with_them(tmp_path):
    write(tmp_path / "old/log.h5", [link(0.001)])
    write(tmp_path / "old/own.h5", [link(0.01, "measured")])
    result = compare(tmp_path / "old", write(tmp_path / "new.h5", [link(0.0101, "measured")]))
    assert [one["old_time_s"] for one in result.cases] == [0.01]
    assert [one["variant"] for one in result.unmatched] == ["mode=imported"]


def test_a_log_meets_a_requirement_only_alone_or_when_asked_for(tmp_path):
    log = write(tmp_path / "log.h5", [link(0.001)])
    own = write(tmp_path / "own.h5", [link(1, "measured", operation="broadcast")])
    need = "bus_bandwidth>=100e9 where operation=send-receive"

    def said(files, requirement):
        return {
            one.kind: one.text for one in accept(read_study(files), [], [requirement], []).findings
        }

    assert "1 came from other tools' logs" in said([log], need)["requirement-met"]
    assert "requirement-met" not in said([log, own], need)
    assert "requirement-met" in said([log, own], need + ",mode=imported")


def test_tables_and_figures_name_the_source_and_show_no_stream_as_a_latency(tmp_path):
    log = write(tmp_path / "log.h5", [link(0.01), link(0.02, traffic="one-way-stream")])
    study = read_study([log, write(tmp_path / "own.h5", [link(0.03, "measured")])])
    assert inventory.imported(study).startswith(
        "Of the cases, 2 are imported from logs (nccl-tests"
    )
    remarks = links.tables(study)[0].data["remarks"].fillna("")
    assert sorted(remarks) == ["", *["imported from nccl-tests 2.17.1"] * 2]
    for figure, series in ((messages.message_bandwidth, 3), (messages.message_latency, 2)):
        (plot,) = figure(Rows(study), "ranks").plots
        names = set(plot.panels[0].data["label"])
        assert (len(names), sum("imported" in name for name in names)) == (series, series - 1)
        assert not any("earlier timing" in name for name in names)
