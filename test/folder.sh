#!/usr/bin/env bash
# Runs the quick tests of one folder of src, as listed in test/folders.txt: test/folder.sh plan
# A sub-folder has its parent's tests. With --list before the folder, it only names them.
# It builds nothing, and takes the programs from $GEMMSCALE_BUILD, by default build.
set -euo pipefail
cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

list=false
[[ ${1-} != --list ]] || { list=true && shift; }
folder=${1-} tests=()
folder=${folder#src/}
if (($# == 1)) && [[ -d src/$folder ]]; then
    read -ra tests < <(awk -v top="${folder%%/*}" '$1 == top { $1 = ""; print }' test/folders.txt) || true
fi
if ((${#tests[@]} == 0)); then
    echo "test/folder.sh: name one of these folders of src:" \
        "$(awk '/^[a-z]/ { print $1 }' test/folders.txt | xargs)" >&2
    exit 2
fi
if $list; then printf '%s\n' "${tests[@]}" && exit; fi

units='' files=() status=0
for name in "${tests[@]}"; do
    if [[ $name == *.py* ]]; then files+=("test/integration/$name"); else units+="|$name"; fi
done
[[ -z $units ]] || "${CTEST:-ctest}" --test-dir "${GEMMSCALE_BUILD:-build}" -R "^(${units#|})\$" \
    --output-on-failure --no-tests=error --parallel "$(nproc)" || status=1
pytest -q -rs test/integration/test_layers.py "${files[@]}" || status=1
exit "$status"
