"""Default rows of a GPU at its power limit: hundreds of samples that swing, a widened interval."""

import numpy as np
import pytest
from pytest import approx

from gemmscale.findings import find
from gemmscale.model.study import read_study
from gemmscale.model.throttling import POWER_CAP
from synthetic import case, write


def launch(time, reach, throttled=POWER_CAP):
    samples = time * (1 + 0.02 * np.sin(np.linspace(0, 2 * np.pi, 401)))
    ends = {"time_lo_s": time * (1 - reach), "time_hi_s": time * (1 + reach)}
    return case(1, samples=samples, datasets={"throttle_reasons": [float(throttled)]}, **ends)


@pytest.mark.parametrize(
    ("times", "ends"), [((1, 1, 1, 1), (0.98, 1.02)), ((0.97, 1, 1, 1.03), (0.97, 1.03))]
)
def test_pooled_launches_count_as_one_observation_each(tmp_path, times, ends):
    for number, time in enumerate(times):
        write(tmp_path / f"{number}.h5", [launch(time, 0.04)], started=f"2025-01-0{number + 1}")
    points = read_study([tmp_path]).points
    assert points["runs"].tolist() == [4]
    assert points[["time_lo_s", "time_hi_s"]].to_numpy().tolist() == [approx(ends, rel=1e-3)]


@pytest.mark.parametrize(
    ("reach", "throttled", "noisy"),
    [(0.079, POWER_CAP, False), (0.09, POWER_CAP, True), (0.079, 0, True)],
)
def test_the_usual_swing_is_no_noise(tmp_path, reach, throttled, noisy):
    found = find(read_study([write(tmp_path / "r.h5", [launch(1, reach, throttled)])]))
    assert [one.kind for one in found if one.severity != "info"] == ["noise"] * noisy
