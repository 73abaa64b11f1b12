# shellcheck shell=bash
# Installs the analysis package, and for the tests the linters, into the virtual environment.

# A virtual environment outlives neither its interpreter nor a move of the checkout.
venv_works() {
    [[ -x $VENV/bin/pip ]] && grep -qF -- "$VENV" "$VENV/bin/pip" && "$VENV/bin/python" -c '' 2>/dev/null
}

# pip_into VENV ARGUMENT...
pip_into() {
    # pip would count a module's packages as installed, and they go when it is unloaded.
    env -u PYTHONPATH "$1/bin/python" -m pip install --quiet --disable-pip-version-check \
        --prefer-binary "${@:2}" </dev/null >&2
}

# pip_install STAMP ARGUMENT...: does nothing while the lists of requirements stay the same.
pip_install() {
    local stamp=$VENV/$1.installed lists
    lists=$(cat analysis/pyproject.toml scripts/linters.txt | cksum) || return
    file_holds "$stamp" "$lists" && return
    say "installing into $VENV: ${*:2}"
    if ! pip_into "$VENV" "${@:2}"; then
        say "pip could not install them; only report and export need them"
        return 1
    fi
    echo "$lists" >"$stamp"
}

install_python_packages() {
    venv_works || "$PYTHON" -m venv --clear "$VENV" || return
    pip_install analysis --editable ./analysis || return
    mkdir -p "$BUILD/bin"
    ln -sfn "$VENV/bin/gemmscale-analysis" "$BUILD/bin/gemmscale-analysis"
    [[ $GOAL != test ]] || pip_install dev --editable './analysis[dev]' --requirement scripts/linters.txt
}
