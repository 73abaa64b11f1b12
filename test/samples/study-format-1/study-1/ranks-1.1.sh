#!/bin/bash
# Written by gemmscale study. It stands alone: bash ranks-1.1.sh

cd /mnt || exit

folder=/mnt/runs/study-1
trap 'exit 1' INT TERM

# launch NAME [OPTION...]: one that fails does not stop the next.
launch() {
    local files=$folder/$1 code=0
    mpirun --oversubscribe -np 1 \
        gemmscale \
        gemm --device host -n 64 --iterations 1 --warmup 0 --no-bounds \
        "${@:2}" -o "$files.h5" </dev/null 2>&1 | tee "$files.out" || code=$?
    echo "$code" >"$files.exit"
    return "$code"
}

set +e -o pipefail
failed=0
launch ranks-1.1 || failed=1
exit "$failed"
