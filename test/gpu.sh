#!/usr/bin/env bash
# Builds gemmscale and runs the GPU suite on this machine's first GPU, which the ranks share.
# It installs nothing: it needs CUDA, NCCL, MPI, HDF5, CMake, and Python with pytest, h5py and NumPy.
# With pytest-xdist it is faster.
#
#   test/gpu.sh [--newer-nccl FOLDER] [--part PART] [ARGUMENT FOR PYTEST]...
#
# FOLDER holds a libnccl.so.2 of version 2.30.3 or later, for the tests of copy engines; the others
# take the machine's own. PART is copy-engines, products, links, kernels or failures, each of which
# takes about two minutes or less.
set -euo pipefail
files=(test)
while [[ ${1:-} == --newer-nccl || ${1:-} == --part ]]; do
    case $1=${2:?$1 needs a value} in
    --newer-nccl=*) GEMMSCALE_NEWER_NCCL=$(dirname -- "$(realpath -es -- "$2/libnccl.so.2")") ;;
    --part=copy-engines) files=(test/integration/test_copy_engines.py) ;;
    --part=products) files=(test/integration/test_{tiled,layouts,algorithms,numpy,replay}.py) ;;
    --part=links) files=(test/integration/test_{links,collectives}.py) ;;
    --part=kernels) files=(test/integration/test_{kernels,suite}.py) ;;
    --part=failures) files=(test/integration/test_{failures,verification}.py) ;;
    *)
        echo "test/gpu.sh: '$2' is no part; see the top of this script" >&2
        exit 2
        ;;
    esac
    shift 2
done
export GEMMSCALE_NEWER_NCCL
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader --id=0) || {
    echo "test/gpu.sh: this machine has no NVIDIA GPU" >&2
    exit 77
}
export GEMMSCALE_BUILD=${GEMMSCALE_BUILD:-$PWD/build-gpu} GEMMSCALE_DEVICE=cuda
visible=${CUDA_VISIBLE_DEVICES:-0}
export CUDA_VISIBLE_DEVICES=${visible%%,*}

cmake -B "$GEMMSCALE_BUILD" -DGEMMSCALE_CUDA=ON -DGEMMSCALE_TESTS=ON -DGEMMSCALE_WERROR=ON \
    -DCMAKE_CUDA_ARCHITECTURES="${capability/./}" --log-level=WARNING
cmake --build "$GEMMSCALE_BUILD" --parallel "$(nproc)" >/dev/null

python=python3
[[ ! -x .venv/bin/python ]] || python=.venv/bin/python
has_xdist=true
"$python" -c 'import xdist' 2>/dev/null || has_xdist=false

# Much of a test is the start of CUDA and NCCL, which goes well in parallel. Each test is named as it
# ends, so that a run that is cut off shows which are left.
worst=5 # pytest's status where nothing was selected
workers=$(($(nproc) / 2))
for pass in "$((workers < 8 ? workers : 8)) not alone" '0 alone'; do
    parallel=() status=0
    if $has_xdist; then parallel=(-n "${pass%% *}" --dist loadgroup); fi
    "$python" -m pytest -v -rfEs -m "device and ${pass#* }" "${parallel[@]}" "${files[@]}" "$@" || status=$?
    ((status != 2)) || exit 2 # interrupted
    if ((status != 5 && (worst == 5 || status > worst))); then worst=$status; fi
done
exit "$worst"
