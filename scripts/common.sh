# shellcheck shell=bash disable=SC2034
# The folders and helpers that quickstart's parts share. They all run in the checkout's root.

ROOT=$PWD
BUILD=$ROOT/build
PROBE=$BUILD/probe
VENV=$ROOT/.venv
DEPS=$ROOT/.deps
# conda's compiler and MPI wrappers split their own path at spaces.
if [[ $ROOT == *[[:space:]]* ]]; then
    DEPS=${XDG_CACHE_HOME:-${HOME-}/.cache}/gemmscale/deps-$(cksum <<<"$ROOT" | cut -d' ' -f1)
fi

say() { printf 'quickstart: %s\n' "$*" >&2; }

die() {
    say "$@"
    exit 1
}

have() { command -v -- "$1" >/dev/null; }

# among WORD LIST...
among() { [[ " ${*:2} " == *" $1 "* ]]; }

# Left to itself, nproc answers with OpenMP's settings.
cpu_count() { env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc; }

# file_holds FILE TEXT
file_holds() { [[ -f $1 && $(<"$1") == "$2" ]]; }
