#!/bin/sh
# manual.sh FRAME OUTPUT PROGRAM...: writes the man page, which is FRAME around the program's help.
# Where the program cannot be started, as in a cross build, the page is the frame alone.
set -eu
frame=$1 output=$2
shift 2
converter=$(dirname "$0")/manual.awk
marker='help goes here'
export LC_ALL=C ARGP_HELP_FMT=rmargin=1000,opt-doc-col=50,no-dup-args-note

sections() {
    overview=$("$@" --help) || return
    printf '%s\n' "$overview" | awk -v command= -f "$converter" || return
    for command in $(printf '%s\n' "$overview" | awk '/^  [a-z]/ { print $1 }'); do
        case $command in report | export | compare) continue ;; esac # these would need Python
        help=$("$@" "$command" --help) && [ -n "$help" ] || return
        printf '%s\n' "$help" | awk -v command="$command" -f "$converter" || return
    done
}

if ! body=$(sections "$@"); then
    echo "warning: gemmscale gives no help on this machine, so its man page lists no options" >&2
    body=.PP
fi
{
    sed "/$marker/,\$d" "$frame"
    printf '%s\n' "$body"
    sed "1,/$marker/d" "$frame"
} >"$output"
