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
has_xdist=true
"$python" -c 'import xdist' 2>/dev/null || has_xdist=false

# Much of a test is the start of CUDA and NCCL, which goes well in parallel.
worst=5 # pytest's status where nothing was selected
workers=$(($(nproc) / 2))
for pass in "$((workers < 8 ? workers : 8)) not alone" '0 alone'; do
    parallel=() status=0
    if $has_xdist; then parallel=(-n "${pass%% *}" --dist loadgroup); fi
    "$python" -m pytest -rfEs -m "device and ${pass#* }" "${parallel[@]}" test "$@" || status=$?
    ((status != 2)) || exit 2 # interrupted
    if ((status != 5 && (worst == 5 || status > worst))); then worst=$status; fi
done
exit "$worst"
