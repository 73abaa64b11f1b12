# shellcheck shell=bash
# Configures and builds the C program against what the set-up found.

CUDA_WISH=${GEMMSCALE_CUDA:-AUTO}
CUDA_WISH=${CUDA_WISH^^}

check_cuda_wish() {
    among "$CUDA_WISH" AUTO ON OFF && return
    say "GEMMSCALE_CUDA is '${GEMMSCALE_CUDA-}'; it must be AUTO, ON or OFF"
    exit 2
}

# CMake's cache would hold on to the old compiler and libraries after a change of modules.
forget_other_toolchain() {
    local toolchain
    toolchain=$(
        cat "$PROBE/libraries/found.txt"
        echo "$ROOT $LIBRARY_PREFIX $CUDA_WISH $(command -v nvcc) ${CUDACXX-} ${NCCL_HOME-} ${NCCL_ROOT-}"
    )
    file_holds "$PROBE/toolchain" "$toolchain" && return
    rm -rf "$BUILD/CMakeCache.txt" "$BUILD/CMakeFiles"
    echo "$toolchain" >"$PROBE/toolchain"
}

build_program() {
    local strict=OFF
    [[ $GOAL != test ]] || strict=ON
    forget_other_toolchain
    "$CMAKE" -S "$ROOT" -B "$BUILD" -DCMAKE_PREFIX_PATH="$LIBRARY_PREFIX" \
        -DMPIEXEC_EXECUTABLE:FILEPATH="$MPIEXEC" -DGEMMSCALE_CUDA="$CUDA_WISH" \
        -DGEMMSCALE_TESTS=$strict -DGEMMSCALE_WERROR=$strict >&2 || return
    # Login nodes have many cores and many users.
    local jobs
    jobs=$(cpu_count)
    "$CMAKE" --build "$BUILD" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$((jobs < 16 ? jobs : 16))}" >&2
}
