# shellcheck shell=bash
# Runs a small strong and weak scaling study on this machine, and prints its report's path.

PROGRAM=$BUILD/bin/gemmscale

built_with() { "$PROGRAM" --version | grep "^devices:.*\b$1\b" >/dev/null; }

# Cores that we may use; a second hardware thread is no second core to a GEMM.
core_count() {
    local cpus cores
    cpus=$(cpu_count)
    cores=$(lscpu -p=core,socket 2>/dev/null | grep -v '^#' | sort -u | wc -l) || cores=$cpus
    echo $((cores < cpus ? cores : cpus))
}

gpu_count() {
    local count visible
    count=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU ') || count=0
    if [[ -v CUDA_VISIBLE_DEVICES ]]; then
        IFS=, read -ra visible <<<"${CUDA_VISIBLE_DEVICES%%-1*}"
        count=$((${#visible[@]} < count ? ${#visible[@]} : count))
    fi
    echo "$count"
}

# A GPU can be listed and still refuse work, under a driver older than the toolkit for one.
gpus_work() {
    if ! built_with cuda; then
        say "this machine has GPUs, but the build has no CUDA; see docs/guides/install.md"
        return 1
    fi
    "$MPIEXEC" -np 1 "$PROGRAM" gemm -n 64 --max-time 0.1 --device cuda \
        -o "$PROBE/gpu.h5" --overwrite </dev/null >/dev/null && return
    say "a trial run on the GPU failed"
    return 1
}

# Sets RANKS and OPTIONS.
choose_study() {
    local gpus ranks
    gpus=$(gpu_count)
    RANKS=(1 2 4)
    if ((gpus > 0)) && gpus_work; then
        OPTIONS=(--device cuda -n 8192)
        if ((gpus == 1)); then
            OPTIONS+=(--share-gpu)
        else
            RANKS=()
            for ((ranks = 1; ranks <= gpus; ranks *= 2)); do RANKS+=("$ranks"); done
        fi
    elif built_with host; then
        OPTIONS=(--device host -n 1536)
        (($(core_count) < 8)) || RANKS+=(8)
        export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
        # Shared memory is all it needs, and Open MPI 5 complains of network interfaces it cannot pair.
        export OMPI_MCA_btl=${OMPI_MCA_btl:-self,vader}
    else
        die "no GPU works here and the build has no host device; run on a GPU node, or install OpenBLAS"
    fi
}

run_study() {
    local folder ranks
    prepare_local_launches
    choose_study
    mkdir -p runs
    folder=$ROOT/runs/$(date +%Y-%m-%d-%H%M%S)
    mkdir "$folder" 2>/dev/null || folder=$(mktemp -d "$folder-XXX")
    printf -v ranks '%s,' "${RANKS[@]}"
    MPIEXEC=$MPIEXEC "$PROGRAM" study --launcher local --ranks "${ranks%,}" --scaling strong,weak \
        -o "$folder" -- gemm "${OPTIONS[@]}" --type f32,f64 --max-time 2
    "$PROGRAM" report "$folder" -o "$folder/report" >&2
    echo "$folder/report/index.html"
}
