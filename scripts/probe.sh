# shellcheck shell=bash disable=SC2034
# Finds out what this machine has by trying it. Each probe leaves what it lacks in MISSING.

GIVEN_CC=${CC-}

compiler_works() {
    local command
    read -ra command <<<"$1"
    printf '#include <argp.h>\nint main(void) { return 0; }\n' >"$PROBE/empty.c"
    "${command[@]}" -std=c11 "$PROBE/empty.c" -o "$PROBE/empty"
}

cmake_works() {
    echo 'cmake_minimum_required(VERSION 3.20)' >"$PROBE/version.cmake"
    "$1" -P "$PROBE/version.cmake"
}

python_works() { "$1" -c 'import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 10))'; }

# first_that TEST CANDIDATE...
first_that() {
    local candidate
    for candidate in "${@:2}"; do
        if "$1" "$candidate" &>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

# probe_tools [PREFIX]: sets CC, CMAKE and PYTHON. The machine's own come before the prefix's.
probe_tools() {
    local bin=${1:+$1/bin}
    MISSING=()
    mkdir -p "$PROBE"
    if [[ -n $GIVEN_CC ]]; then
        compiler_works "$GIVEN_CC" || die "CC=$GIVEN_CC cannot build a C11 program; mend or unset CC"
    else
        CC=$(first_that compiler_works cc gcc clang ${bin:+"$bin/gcc"}) || MISSING+=(compiler)
    fi
    export CC
    PATH=$PATH${bin:+:$bin}
    have make || MISSING+=(make)
    CMAKE=$(first_that cmake_works cmake cmake3 ${bin:+"$bin/cmake"}) || MISSING+=(cmake)
    PYTHON=$(first_that python_works python3 python3.{14..10} /usr/bin/python3 ${bin:+"$bin/python3"}) ||
        MISSING+=(python)
}

# probe_libraries [PREFIX]: sets LIBRARY_PREFIX. It keeps no cache, since modules come and go.
probe_libraries() {
    LIBRARY_PREFIX=${1-}
    rm -rf "$PROBE/libraries"
    if ! "$CMAKE" -S scripts/probe -B "$PROBE/libraries" -DCMAKE_PREFIX_PATH="$LIBRARY_PREFIX" \
        &>"$PROBE/libraries.log"; then
        cat "$PROBE/libraries.log" >&2
        die "CMake failed while it looked for the libraries"
    fi
    mapfile -t MISSING <"$PROBE/libraries/missing.txt"
}

# A variable of the last library probe's CMake cache.
probed() { sed -n "s/^$1:[A-Z]*=//p" "$PROBE/libraries/CMakeCache.txt"; }

# Prints where the site has an MPI of its own, usable or not. Fails if there is no sign of one.
site_mpi() {
    local name folders
    for name in mpicc mpirun mpiexec; do
        command -v "$name" && return
    done
    for name in MPI_HOME MPI_ROOT I_MPI_ROOT CRAY_MPICH_DIR; do
        [[ -n ${!name-} ]] && echo "${!name}" && return
    done
    IFS=: read -ra folders <<<"${MODULEPATH-}"
    for name in "${folders[@]}"; do
        name=$(find -L "$name" -mindepth 1 -maxdepth 2 \
            \( -iname '*mpi' -o -iname '*mpich*' -o -iname 'mvapich*' \) -print -quit 2>/dev/null)
        [[ -n $name ]] && echo "$name" && return
    done
    return 1
}
