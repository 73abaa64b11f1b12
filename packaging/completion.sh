# shellcheck shell=bash
# Bash completion for gemmscale. It asks the program's --help, and so knows no names of its own.

_gemmscale_help() { ARGP_HELP_FMT=rmargin=1000 "$@" --help 2>/dev/null </dev/null; }

_gemmscale_commands() { _gemmscale_help "$1" | awk '/^  [a-z]/ { print $1 }'; }

# The commands that may follow the '--' of the command $2.
_gemmscale_inner_commands() {
    _gemmscale_help "$1" "$2" | grep -E '^(Usage:.* -- |COMMAND is )' |
        grep -owFf <(_gemmscale_commands "$1") | grep -vxF "$2"
}

# Reads argp's '  -o, --output=FILE  text' and argparse's '  -o DIR, --output DIR  text'.
_gemmscale_options() {
    _gemmscale_help "$1" "$2" | awk '/^(  -|      --)[A-Za-z-]/ {
        sub(/^ +/, ""); sub(/  .*/, "")
        for (i = 1; i <= NF; i++) if ($i ~ /^-/) { sub(/[=,].*/, "", $i); print $i }
    }'
}

_gemmscale() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 command=${COMP_WORDS[1]} names='' i
    for ((i = 2; i + 1 < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} != -- ]] || command=${COMP_WORDS[i + 1]}
    done
    if ((COMP_CWORD == 1)); then
        names="$(_gemmscale_commands "$program") --help --version"
    elif [[ $previous == -- ]]; then
        names=$(_gemmscale_inner_commands "$program" "$command")
    elif [[ $word == -* && $previous != = ]]; then
        names=$(_gemmscale_options "$program" "$command")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$names" -- "$word")
}

# Anything else is completed as a file's name.
complete -o default -F _gemmscale gemmscale
