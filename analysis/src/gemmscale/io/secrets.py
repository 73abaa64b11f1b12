"""Hides the secrets in a file's text, as src/record/secrets.c does before it writes one.

Version 0.1.0 wrote some secrets, and its files are still shared. test/samples/secrets.tsv holds
both filters to the same examples.
"""

import re
import shlex
from functools import lru_cache
from itertools import pairwise

MARK = "REDACTED"

# These mark a secret anywhere in a name. The last four are the keys that launchers give a job.
_PARTS = re.compile(
    "secret|passw|passphrase|passcode|credential|authoriz|apikey|bearer|cookie"
    "|precondition|psm2_uuid|psm3_uuid|opx_uuid"
)
# These do so only as a whole word of a name, and the weak ones also name counts: `tokens=4096`.
_WORDS = {"pwd", "pw", "cred", "creds", "jwt", "psk", "signature"}
_WEAK_WORDS = {"key", "keys", "pass", "pat", "sig", "authentication"}
_WEAK_ENDINGS = ("token", "tokens", "auth")
# A variable's words may run together, as in ACCESSKEYID and DBPASS.
_WEAK_PARTS = re.compile("key|token|auth|pass|pwd|webhook")
_HARMLESS = re.compile("[pqlrm]key|pkeys|author|tokenizer|bypass|passes|passive")
_PLACES = {"file", "path", "dir"}

_NAME = re.compile(r"[A-Za-z0-9_-]+")
_WORD = re.compile(r"[A-Z]+[a-z]*|[a-z]+")
_SETTING = re.compile(r"[A-Za-z0-9_-]+=[^= \t\n]")
_COUNT = re.compile(r"([0-9]+)(?:[kKMG]i?)?(?:[ ,&]|\Z)")
_MARKED = re.compile(MARK + r"(?:[ \t\n,;&'\"]|\Z)")
_JOINT = re.compile(r"""(?:\\?["'])?[ \t]*([=:])[ \t]*""")
_BLANKS = re.compile(r"[ \t]+")
_PORT = re.compile(r"[0-9]+(?:[/?,; \t\n'\"]|\Z)")
_AUTHORITY = re.compile(r"[^:@/? \t\n\[]*")
_PASSWORD = re.compile(r":([^=/@ \t\n]+)@[A-Za-z0-9]")
_WORTH_A_LOOK = re.compile(f"pw|cred|jwt|psk|pat|sig|@|{_WEAK_PARTS.pattern}|{_PARTS.pattern}")

Span = tuple[int, int]


@lru_cache(maxsize=4096)
def hide(text: str) -> str:
    """`text` with MARK in place of each secret. Names stay."""
    if not _WORTH_A_LOOK.search(text.lower()):
        return text
    pieces, kept, at = [], 0, 0
    while name := _NAME.search(text, at):
        at = name.end()
        secret = _login(text, at) or _value(text, name.start(), at)
        if secret and secret[0] < secret[1]:
            pieces += [text[kept : secret[0]], MARK]
            kept = at = secret[1]
    return "".join(pieces) + text[kept:]


def hide_in_command(line: str) -> str:
    """The same for a command line, which stays one that a shell reads back."""
    try:
        words = shlex.split(line)
    except ValueError:
        return hide(line)
    hidden = [MARK if _is_option(before) else hide(word) for before, word in pairwise(["", *words])]
    return line if hidden == words else shlex.join(hidden)


def _is_option(word: str) -> bool:
    """Whether `word` is an option whose value, the next word, is a secret."""
    return word.startswith("-") and bool(_NAME.fullmatch(word)) and _names_secret(word, " ", "")


def _names_secret(name: str, joint: str, value: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[-1] in _PLACES:
        return False
    if _PARTS.search(name.lower()) or _WORDS.intersection(words):
        return True
    weak = [
        word in _WEAK_WORDS
        or word.endswith(_WEAK_ENDINGS)
        or (joint == "=" and bool(_WEAK_PARTS.search(word)) and not _HARMLESS.fullmatch(word))
        for word in words
    ]
    # API_TOKEN=1234 is a secret, unlike NCCL_AUTH=1, AUTH_TIMEOUT=1234 and key=128.
    most_digits = 9 if "tokens" in words else 1 if weak[-1] and name[0].isupper() else 5
    count = _COUNT.match(value)
    return any(weak) and not (count and len(count[1]) <= most_digits)


def _login(text: str, at: int) -> Span | None:
    """All of a URL's user and password, since a token may stand for either; or in user:S@host."""
    if not text.startswith("://", at):
        password = _PASSWORD.match(text, at)
        return password.span(1) if password else None
    start = at + len("://")
    after = start + _length(_AUTHORITY, text, start)
    has_password = text.startswith(":", after) and not _PORT.match(text, after + 1)
    if not has_password and not text.startswith("@", after):
        return None
    first = _find(text, "@\n", after)
    if not text.startswith("@", first):
        return None
    return start, text.rindex("@", first, _find(text, "? \t\n", first))


def _value(text: str, start: int, end: int) -> Span | None:
    """The value of the name between `start` and `end`, if that is a secret."""
    name, before = text[start:end], text[start - 1 : start]
    if joint := _JOINT.match(text, end):
        sign, value = joint[1], joint.end()
        if sign == "=" and text[end] == "=" and start > 0 and _SETTING.match(text, value):
            value = end + 1  # it is empty, or it is the one that follows
    elif (name[0] == "-" or name.lower() == "bearer") and (joint := _BLANKS.match(text, end)):
        sign, value = " ", joint.end()
    else:
        return None
    # A colon also parts paths, and an interconnect's name from its settings.
    if sign == ":" and (
        before == "/" or text.startswith(("/", "@"), value) or _SETTING.match(text, value)
    ):
        return None
    if not _names_secret(name, sign, text[value : value + 16]) or _MARKED.match(text, value):
        return None
    if start == 0 and sign == "=":
        return value, len(text)
    if before in ("'", '"') and before not in text[end:value]:
        return value, _find(text, before, value)
    return value, _value_end(text, value, "&" if before == "?" else before)


def _value_end(text: str, at: int, before: str) -> int:
    """A value may hold spaces, so it ends only where another setting or option starts."""
    quote = ""
    while at < len(text):
        char = text[at]
        blank, parts_list = char in " \t", char == before and char in ",;&"
        if char == "\\" and quote != "'":
            at += 1
        elif quote or char in "'\"":
            quote = "" if char == quote else quote or char
        elif (
            char == "\n"
            or (blank and text.startswith("-", at + 1))
            or ((blank or parts_list) and _SETTING.match(text, at + 1))
        ):
            break
        at += 1
    return min(at, len(text))


def _length(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return len(found[0]) if found else 0


def _find(text: str, chars: str, at: int) -> int:
    """The place of the first of `chars` from `at` on, or the end."""
    return next((place for place in range(at, len(text)) if text[place] in chars), len(text))
