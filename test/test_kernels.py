"""The pack, sum and fused kernels on a GPU, through the programs in test/kernels/.

Those put NaN in every gap and beyond every edge, and check for stray writes.
"""

import pytest

from harness import BIN, needs_gpu, needs_large_gpu, needs_sanitizer, run, sanitizer

pytestmark = [pytest.mark.device, needs_gpu]
PROGRAMS = {"pack": [BIN / "test-pack", "cuda"], "fused": [BIN / "test-fused"]}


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
    assert "SUMMARY: 0 " in run([*sanitizer(tool), *PROGRAMS[name], 48]).expect(0).out
