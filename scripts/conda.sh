# shellcheck shell=bash
# Installs what is missing from conda-forge, into a prefix that is never activated.
# A prefix's file `needs` lists what it was asked to supply.

declare -A CONDA_PACKAGES=(
    [compiler]=gcc
    [make]=make
    [cmake]='cmake>=3.20'
    [python]='python=3.12'
    [mpi]=openmpi
    [hdf5]='hdf5=*=nompi*' # the other builds bring an MPI along
    [hwloc]=libhwloc
    [yaml]=yaml
    [cblas]=openblas
    [fast_blas]=openblas
    [cmocka]=cmocka
)

conda_client() {
    local name
    for name in micromamba mamba conda "${MAMBA_EXE-}" "${CONDA_EXE-}"; do
        command -v -- "$name" && return
    done
    return 1
}

# conda_needs PREFIX
conda_needs() { [[ ! -f $1/needs ]] || cat "$1/needs"; }

# conda_install PREFIX NEED...: makes the prefix anew, with these needs and no others.
conda_install() {
    local prefix=$1 client need packages=()
    shift
    client=$(conda_client) || return 1
    [[ $prefix != *[[:space:]]* ]] ||
        die "conda-forge's tools fail under '$prefix'; set XDG_CACHE_HOME to a path without spaces"
    for need; do
        packages+=("${CONDA_PACKAGES[$need]}")
        [[ $need != compiler ]] || packages+=(binutils) # its gcc brings no plain ar
    done
    say "installing from conda-forge into $prefix: ${packages[*]}"
    rm -rf "$prefix"
    mkdir -p "$DEPS"
    if ! MAMBA_ROOT_PREFIX=$DEPS/cache CONDA_PKGS_DIRS=$DEPS/cache/pkgs \
        "$client" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "${packages[@]}" </dev/null &>"$prefix.log"; then
        tail -n 20 "$prefix.log" >&2
        say "${client##*/} could not install them; see $prefix.log"
        rm -rf "$prefix"
        return 1
    fi
    printf '%s\n' "$@" >"$prefix/needs"
}
