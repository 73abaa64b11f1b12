"""The export for Perfetto, against the rules of the trace-event format."""

import io
import json
from itertools import pairwise

import numpy as np
import pytest

from gemmscale import InputError
from gemmscale.io.reader import read_results
from gemmscale.trace import write_trace
from synthetic import case, write

NAN = np.nan
# Rank 1 has one step fewer, and its second starts a little before its first ends.
TRACE = {
    "trace/start_s": [[0, 0.002, 0.004], [0.001, 0.0029999, NAN]],
    "trace/end_s": [[0.002, 0.004, 0.004], [0.003, 0.005, NAN]],
    "trace/lane": [[1, 0, 0], [0, 0, NAN]],
    "trace/kind": [[0, 1, 2], [1, 3, NAN]],
    "trace/bytes": [[4e6, 100, 0], [100, 100, NAN]],
    "trace/flops": [[0, 6e9, 0], [6e9, 0, NAN]],
}


@pytest.fixture
def path(tmp_path):
    cases = [case(2, 1, datasets=TRACE), case(2, 1), case(2, 1, datasets=TRACE, name='"\\\n')]
    return write(tmp_path / "a.h5", cases)


def export(*paths, cases=None, ranks=None):
    stream = io.StringIO()
    write_trace(read_results(paths), stream, cases, ranks)
    return json.loads(stream.getvalue(), parse_constant=pytest.fail)["traceEvents"]


def names(events, what):
    return [event["args"]["name"] for event in events if event["name"] == what]


def test_steps_have_their_times_amounts_and_rates(path):
    events = export(path, cases=[0], ranks=[0])
    lanes = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    steps = [event for event in events if event["ph"] == "X"]
    assert names(events, "process_name") == ["rank 0 on host0"]
    assert [(lanes[step["tid"]], step["name"], step["ts"], step["dur"]) for step in steps] == [
        ("compute", "multiply 6 GFLOP at 3 TFLOP/s", 2000, 2000),
        ("compute", "pack", 4000, 0),
        ("communication", "transfer 4 MB at 2 GB/s", 0, 2000),
    ]
    assert steps[0]["args"] == {"step": 1, "bytes": 100, "flops": 6e9, "tflops": 3}
    assert steps[2]["args"] == {"step": 0, "bytes": 4e6, "bytes_per_s": 2e9}


def test_cases_stay_apart_and_no_steps_of_a_thread_overlap(path):
    events = export(path)
    assert names(events, "process_name") == [
        f"{path} case {number}: rank {rank} on host{rank}" for number in (0, 2) for rank in (0, 1)
    ]
    threads = {(e["pid"], e["tid"]): [] for e in events if e["name"] == "thread_name"}
    assert len({pid for pid, _ in threads}) == 4
    assert len({tid for _, tid in threads}) == 8
    for step in (event for event in events if event["ph"] != "M"):
        assert (step["ph"], step["dur"] >= 0) == ("X", True)
        threads[step["pid"], step["tid"]].append(step)
    assert sum(map(len, threads.values())) == 10
    for steps in threads.values():
        assert all(one["ts"] + one["dur"] <= two["ts"] for one, two in pairwise(steps))


def test_what_is_not_there_is_an_error_before_any_output(path, tmp_path):
    plain = write(tmp_path / "plain.h5", [case(2, 1)])
    damaged = write(tmp_path / "bad.h5", [case(2, 1, datasets=TRACE | {"trace/lane": [0]})])
    for file, cases, ranks, complaint in (
        (plain, None, None, "no case has a trace.*--trace"),
        (damaged, None, None, "no trace could be read"),
        (path, [1], None, "case 1 has no trace.*are 0, 2"),
        (path, None, [0, 2], "no traced case has rank 2"),
    ):
        stream = io.StringIO()
        with pytest.raises(InputError, match=complaint):
            write_trace(read_results([file]), stream, cases, ranks)
        assert stream.getvalue() == ""
