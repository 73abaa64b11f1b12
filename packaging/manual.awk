# Turns one unwrapped --help text into roff. The variable `command` is empty for the program's own.

function roff(text,    out, i, c) {
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        out = out (c in escapes ? escapes[c] : c)
    }
    return "\\&" out
}

# Prints a term and its meaning, which the first match of `gap` parts.
function item(line, gap) {
    sub(/^ +/, "", line)
    match(line, gap)
    print ".TP\n\\fB" roff(substr(line, 1, RSTART - 1)) "\\fR"
    print roff(substr(line, RSTART + RLENGTH))
}

BEGIN {
    escapes["\\"] = "\\e"
    escapes["-"] = "\\-"
    escapes["'"] = "\\(aq"
    escapes["^"] = "\\(ha"
    print command ? ".SH GEMMSCALE " toupper(command) : ".SH COMMANDS"
}

!command && /^  [a-z]/ { item($0, " +") }
!command && sub(/^Exit status: /, "") { print ".SH EXIT STATUS\n" roff($0) }
!command || /^ *$/ { next }

sub(/^(Usage|  or): +/, "") { print "\\fB" roff($0) "\\fR\n.br"; next }
/^(  -[A-Za-z]|      --).*[^ ]  +[^ ]/ { item($0, "  +"); next }
sub(/^  /, "") { print ".RS 2\n" roff($0) "\n.RE"; next }
sub(/^ /, "") { print ".SS " roff($0); next }
{ print ".PP\n" roff($0) }
