# shellcheck shell=bash
# Installs the program, and the analysis in a virtual environment of its own, under a prefix.

# check_prefix PREFIX: fails before the build, not after it.
check_prefix() {
    local existing=$1
    while [[ ! -e $existing ]]; do existing=$(dirname -- "$existing"); done
    [[ -d $existing && -w $existing ]] || die "cannot install under $1: $existing is no writable folder"
}

# install_under PREFIX
install_under() {
    local venv=$1/libexec/gemmscale/venv package=$1/share/gemmscale/gemmscale-analysis.tar.gz
    "$CMAKE" --install "$BUILD" --prefix "$1" >/dev/null || return
    say "installing the analysis into $venv"
    "$PYTHON" -m venv --clear "$venv" || return
    pip_into "$venv" "$package" ||
        die "the program is installed, but pip could not install the analysis; without a" \
            "network, set PIP_NO_INDEX=1 and PIP_FIND_LINKS to a folder of wheels"
    ln -sfn ../libexec/gemmscale/venv/bin/gemmscale-analysis "$1/bin/gemmscale-analysis"
    if [[ -n $LIBRARY_PREFIX || $PYTHON == "$DEPS"/* ]]; then
        say "the installation uses what was fetched into $DEPS; keep that folder"
    fi
    say "installed; put $1/bin on PATH, or: module use $1/share/modulefiles; module load gemmscale"
}
