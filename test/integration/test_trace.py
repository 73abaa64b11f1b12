"""--trace: every step of one iteration, as the result file holds it."""

import h5py
import numpy as np
import pytest

from harness import ONCE, TRANSPORTS, gemm

pytestmark = pytest.mark.device
TRANSFER, MULTIPLY, COMMUNICATION = 0, 1, 1


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_trace_accounts_for_all_work_in_a_possible_order(transport):
    case = "-m 300 -n 200 -k 1000 --type f64 --grid 1x3 --algorithm summa --panel 250"
    options = f"{case} --transport {transport} --iterations 2 --no-bounds --trace -o r.h5"
    row = gemm(options, 3).expect(0).row
    with h5py.File("r.h5") as file:
        trace = {name: data[()] for name, data in file["cases/000000/trace"].items()}
        assert file["cases/000000/trace/start_s"].attrs["units"] == "s"
    start, end, kind = trace["start_s"], trace["end_s"], trace["kind"]
    assert all((np.isnan(values) == np.isnan(kind)).all() for values in trace.values())
    assert np.nansum(trace["flops"]) == 2 * 300 * 200 * 1000
    received = np.where(kind == TRANSFER, trace["bytes"], 0).sum(axis=1)
    assert received.max() == row["bytes_received"]
    assert ((trace["lane"] == COMMUNICATION) == (kind == TRANSFER)).all()
    assert 0 <= np.nanmin(start) < np.nanmax(end) < 30
    for rank in range(3):
        for lane in 0, 1:
            mine = trace["lane"][rank] == lane
            edges = np.column_stack([start[rank, mine], end[rank, mine]]).ravel()
            assert (np.diff(edges) >= 0).all()
        # The last panel is not multiplied before it has arrived.
        last = {step: np.flatnonzero(kind[rank] == step)[-1] for step in (TRANSFER, MULTIPLY)}
        if trace["bytes"][rank, last[TRANSFER]] > 0:
            assert start[rank, last[MULTIPLY]] >= end[rank, last[TRANSFER]] - 1e-5


def test_there_is_no_trace_unless_asked_and_an_empty_product_has_no_steps():
    with open("cases.csv", "w") as cases:
        cases.write("n,trace\n8,no\n0,yes\n")
    gemm(f"--cases cases.csv {ONCE} -o r.h5").expect(0)
    with h5py.File("r.h5") as file:
        assert "trace" not in file["cases/000000"]
        assert np.isnan(file["cases/000001/trace/kind"][()]).all()
