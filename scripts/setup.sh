# shellcheck shell=bash
# Decides where each need comes from: the machine, else apt, else conda-forge, else the user.

declare -A DESCRIPTIONS=(
    [compiler]="a C11 compiler with glibc's headers"
    [make]='make'
    [cmake]='CMake 3.20 or later'
    [python]='Python 3.10 or later with venv and pip'
    [mpi]='MPI 3.0 or later with its headers'
    [hdf5]='HDF5 1.10 or later with its headers'
    [hwloc]='hwloc 2 with its headers'
    [yaml]='libyaml with its header'
    [cblas]='a CBLAS with its header'
    [cmocka]='cmocka with its header'
)

# Sets WANTED to the part of MISSING that this goal needs. Fails if there is none.
wants_anything() {
    local need
    WANTED=()
    for need in "${MISSING[@]}"; do
        [[ $need == cmocka && $GOAL != test ]] || WANTED+=("$need")
    done
    ((${#WANTED[@]}))
}

# provide tools|libraries: leaves in WANTED what no source could supply.
provide() {
    local look=probe_$1 prefix=$DEPS/$1 need kept=() new=() held
    "$look"
    wants_anything || return 0

    mapfile -t held < <(conda_needs "$prefix")
    for need in "${WANTED[@]}"; do
        among "$need" "${held[@]}" || new+=("$need")
    done
    if ((${#new[@]})) && may_use_apt; then
        apt_install "${new[@]}"
        "$look"
        wants_anything || return 0
    fi

    # The prefix holds only what the machine lacks now, so it cannot hide a module loaded since.
    for need in "${MISSING[@]}"; do
        if [[ $need == mpi ]] && site_mpi >/dev/null; then
            return 0
        elif among "$need" "${WANTED[@]}" "${held[@]}"; then
            kept+=("$need")
        fi
    done
    if [[ ${kept[*]} == "${held[*]}" ]] || conda_install "$prefix" "${kept[@]}"; then
        "$look" "$prefix"
        wants_anything || return 0
    fi
}

# give_up NEED...
give_up() {
    local need site
    say "these are missing:"
    for need; do
        if [[ $need == mpi ]] && site=$(site_mpi); then
            echo "  ${DESCRIPTIONS[mpi]}: there is an MPI at $site, but no program links to it."
            echo "    Load its module, install its development package, or set CC to its compiler."
            echo "    No other MPI is installed in its place. See $PROBE/libraries.log."
        else
            echo "  ${DESCRIPTIONS[$need]} (apt: ${APT_PACKAGES[$need]})"
        fi
    done >&2
    if ! can_probe_libraries "$@"; then
        say "MPI, HDF5, hwloc, libyaml and CBLAS cannot be looked for without a compiler, make and CMake"
    fi
    conda_client >/dev/null ||
        say "with micromamba, mamba or conda on PATH, quickstart needs no root to install things"
    die "load the site's modules or install the above, then run it again"
}

# can_probe_libraries MISSING_NEED...
can_probe_libraries() { ! among compiler "$@" && ! among make "$@" && ! among cmake "$@"; }

set_up() {
    local need unmet
    say "looking for the tools and libraries"
    provide tools
    unmet=("${WANTED[@]}")
    if can_probe_libraries "${unmet[@]}"; then
        provide libraries
        for need in "${WANTED[@]}"; do
            [[ $need == fast_blas ]] || unmet+=("$need") # the reference one works, and CMake warns
        done
    fi
    if [[ ${unmet[*]} == cblas && $GOAL != test && $CUDA_WISH != OFF ]] && have nvcc; then
        say "found no CBLAS, so the build will run on GPUs only"
    elif ((${#unmet[@]})); then
        give_up "${unmet[@]}"
    fi
    find_launcher
}
