#!/usr/bin/env bash
# Builds the host device under ASan and UBSan, then runs the unit tests, and every command on several
# ranks. Arguments go to pytest in place of the latter: test/sanitize.sh test/integration/test_numpy.py
# The build stays in $SANITIZED_BUILD, by default build/sanitized. Exit status 77: no sanitizers.
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

export GEMMSCALE_BUILD=${SANITIZED_BUILD:-$PWD/build/sanitized}
mkdir -p "$GEMMSCALE_BUILD"
if ! "${CC:-cc}" -fsanitize=address,undefined -xc - -o "$GEMMSCALE_BUILD/empty" <<<'int main(void) { return 0; }' ||
    ! "$GEMMSCALE_BUILD/empty"; then
    echo "test/sanitize.sh: ${CC:-cc} has no working sanitizers" >&2
    exit 77
fi

"${CMAKE:-cmake}" --preset sanitized -B "$GEMMSCALE_BUILD" --log-level=WARNING >/dev/null
"${CMAKE:-cmake}" --build "$GEMMSCALE_BUILD" --parallel "$(nproc)" >/dev/null
unit_tests() { "${CTEST:-ctest}" --test-dir "$GEMMSCALE_BUILD" --output-on-failure --no-tests=error "$@"; }
starts_mpi='^nccl$'
(($#)) || unit_tests -E "$starts_mpi"

# MPI's own leaks are told from ours by their callers, which takes the slow unwinder.
export ASAN_OPTIONS=exitcode=99:fast_unwind_on_malloc=0 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
export LSAN_OPTIONS="suppressions='$PWD/test/leaks.txt':print_suppressions=0"
(($#)) || unit_tests -R "$starts_mpi"
pytest -rs "${@:-test/integration/sanitized_tour.py}"
