#!/usr/bin/env bash
# Builds gemmscale and runs the GPU suite on this machine's first GPU, which the ranks share.
# It installs nothing: it needs CUDA, NCCL, MPI, HDF5, CMake, and Python with pytest, h5py and NumPy.
# With pytest-xdist it is faster. Arguments go to pytest.
set -euo pipefail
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
# Much of a test is the start of CUDA and NCCL, which goes well in parallel.
parallel=()
if "$python" -c 'import xdist' 2>/dev/null; then parallel=(-n 4); fi

first=0 second=0 nothing_selected=5
"$python" -m pytest -rfEs -m 'device and alone' test "$@" || first=$?
"$python" -m pytest -rfEs -m 'device and not alone' "${parallel[@]}" test "$@" || second=$?
((first != nothing_selected)) || exit "$second"
((second != nothing_selected)) || exit "$first"
exit $((first > second ? first : second))
