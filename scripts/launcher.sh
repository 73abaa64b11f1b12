# shellcheck shell=bash
# Finds the mpirun that belongs to the build's MPI, and keeps its ranks on this machine.

# Only Open MPI's and Hydra (MPICH and its kin) are known to start ranks without a scheduler.
# CMake's own choice may be srun, and some sites' mpiexec is a wrapper of it.
launches_locally() {
    local known='Open MPI|OpenRTE|HYDRA|Intel\(R\) MPI'
    [[ ${1##*/} != srun && $("$1" --version 2>&1 </dev/null) =~ $known ]]
}

# Sets MPIEXEC, which stays empty where there is none.
find_launcher() {
    local wrapper name candidates=()
    if [[ -n ${MPIEXEC-} ]]; then
        launches_locally "$MPIEXEC" ||
            die "MPIEXEC=$MPIEXEC is not Open MPI's or MPICH's mpirun; quickstart uses no other"
        MPIEXEC=$(command -v -- "$MPIEXEC")
        return
    fi
    wrapper=$(probed MPI_C_COMPILER)
    name=${wrapper##*/}
    [[ $name != mpicc* ]] || candidates+=("${wrapper%/*}/mpirun${name#mpicc}")
    MPIEXEC=$(first_that launches_locally "${candidates[@]}" "$(probed MPIEXEC_EXECUTABLE)") || true
}

prepare_local_launches() {
    [[ -n $MPIEXEC ]] ||
        die "found no mpirun for this MPI, and quickstart submits no jobs; set MPIEXEC," \
            "or use './quickstart build' and start the program with the site's launcher"
    # A launcher that sees an allocation spreads over its nodes, through the scheduler.
    unset "${!SLURM_@}" "${!PBS_@}" "${!LSB_@}" PE_HOSTFILE HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE \
        HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS
    export HYDRA_BOOTSTRAP=fork HYDRA_LAUNCHER=fork I_MPI_HYDRA_BOOTSTRAP=fork
    # Open MPI 4, then 5.
    export OMPI_MCA_orte_default_hostfile=/dev/null PRTE_MCA_prte_default_hostfile=/dev/null
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}

say_how_to_run() {
    local command
    printf -v command '%q ' "${MPIEXEC:-srun}" -n 2 "$BUILD/bin/gemmscale" gemm -n 2048
    say "built; run it with this MPI's launcher: ${command% }"
}
