"""Our own kernels on a GPU, through the programs in test/kernels/.

Those put NaN, or values that would win, in every gap and beyond every edge, and check for stray
writes.
"""

import pytest

from harness import BIN, needs_gpu, needs_large_gpu, needs_sanitizer, run, sanitizer

pytestmark = [pytest.mark.device, needs_gpu]
PROGRAMS = {
    "pack": [BIN / "test-pack", "cuda"],
    "fused": [BIN / "test-fused"],
    "wmma": [BIN / "test-wmma"],
    "minmax": [BIN / "test-minmax", "cuda"],
}
SANITIZED_CASES = {"pack": 48, "fused": 48, "wmma": 6, "minmax": 78}


@pytest.mark.parametrize("name", PROGRAMS)
def test_seeded_cases_agree_with_a_plain_reference(name):
    run(PROGRAMS[name]).expect(0)


@needs_large_gpu
@pytest.mark.parametrize("name", PROGRAMS)
def test_tensors_of_over_2_to_the_31_elements(name):
    run([*PROGRAMS[name], "huge"]).expect(0)


@needs_sanitizer
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_compute_sanitizer_finds_nothing(name, tool):
    command = [*sanitizer(tool), *PROGRAMS[name], SANITIZED_CASES[name]]
    assert "SUMMARY: 0 " in run(command).expect(0).out
