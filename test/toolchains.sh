#!/usr/bin/env bash
# Builds gemmscale with other toolchains, in a path with a space, and runs the tests that need no GPU.
#   test/toolchains.sh [NAME...]    all of these by default, at about ten minutes each:
#     openmpi5   conda-forge's newest Open MPI 5, HDF5 2 and GCC
#     mpich      its MPICH, with the machine's own HDF5
#     clang      the machine's clang, or the one that $CLANG names
#     oldest     the oldest CMake, CUDA and NCCL that the build accepts, and no CBLAS
# It needs micromamba, and what ./quickstart test has installed. All stays in build/toolchains.
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

home=${TOOLCHAINS:-$PWD/build/toolchains}
[[ ! -x .venv/bin/pytest ]] || PATH=$PWD/.venv/bin:$PATH

# conda PACKAGE...: into $prefix
conda() {
    [[ -d $prefix/conda-meta ]] ||
        micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
}

choose() {
    case $1 in
        openmpi5)
            conda 'openmpi=5' 'hdf5=2.*=nompi*' openblas cmocka gcc binutils
            export CC=$prefix/bin/gcc MPIEXEC=$prefix/bin/mpirun
            options+=(-DCMAKE_PREFIX_PATH="$prefix")
            ;;
        mpich)
            conda mpich
            export MPIEXEC=$prefix/bin/mpirun MPICH_CC=cc
            options+=(-DMPI_C_COMPILER="$prefix/bin/mpicc")
            ;;
        clang) export CC=${CLANG:-clang} ;;
        oldest)
            conda 'cuda-version=12.2' cuda-nvcc cuda-cudart-static libcublas-dev
            python3 -m pip install --quiet --upgrade --no-deps --target "$prefix/pip" \
                'nvidia-nccl-cu12==2.18.*' 'cmake==3.20.*'
            PATH=$prefix/pip/cmake/data/bin:$PATH
            export CUDACXX=$prefix/bin/nvcc NCCL_HOME=$prefix/pip/nvidia/nccl
            options+=(-DGEMMSCALE_CUDA=ON -DGEMMSCALE_HOST=OFF)
            ;;
        *) echo "test/toolchains.sh: no toolchain is called '$1'" >&2 && exit 2 ;;
    esac
}

if (($# == 1)); then
    prefix=$home/$1 options=(-DGEMMSCALE_CUDA=OFF -DGEMMSCALE_TESTS=ON -DGEMMSCALE_WERROR=ON)
    export GEMMSCALE_BUILD="$home/$1 build"
    choose "$1"
    cmake -B "$GEMMSCALE_BUILD" "${options[@]}" --log-level=WARNING
    cmake --build "$GEMMSCALE_BUILD" --parallel "$(nproc)" >/dev/null
    "$GEMMSCALE_BUILD/bin/gemmscale" --version
    ctest --test-dir "$GEMMSCALE_BUILD" --output-on-failure --no-tests=error
    exec pytest -rfEs test
fi

(($#)) || set -- openmpi5 mpich clang oldest
failed=()
for name; do test/toolchains.sh "$name" || failed+=("$name"); done
((${#failed[@]} == 0)) || { echo "test/toolchains.sh: failed with ${failed[*]}" >&2 && exit 1; }
