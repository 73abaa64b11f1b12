"""The user's own names for series, from `--label OLD=NEW`. They change words, and never data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from gemmscale.messages import InputError
from gemmscale.model import labels

_NOUNS = ("interconnect", "system", "transport", "name", "algorithm", "strategy")
_OFFERED = 12


@dataclass
class _Renaming:
    asked: Sequence[str]
    used: set[str] = field(default_factory=set)
    met: dict[str, None] = field(default_factory=dict)


_CURRENT: ContextVar[_Renaming | None] = ContextVar("renaming", default=None)


@contextmanager
def renaming(asked: Sequence[str]) -> Iterator[None]:
    """Plan the figures inside this. A label that renamed nothing is refused at the end."""
    state = _Renaming(asked)
    token = _CURRENT.set(state)
    try:
        yield
    finally:
        _CURRENT.reset(token)
    if unused := [one for one in asked if one not in state.used]:
        offered = "; ".join(list(state.met)[:_OFFERED]) or "none"
        raise InputError(f"--label {unused[0]} renames nothing; the figures' names are: {offered}")


def shown(phrase: str, noun: str = "") -> str:
    """A phrase's new name. `interconnect ib` answers to `ib`, and `ib` with its `noun` to both."""
    first, _, rest = phrase.partition(" ")
    olds = [phrase, *([rest] if first in _NOUNS else []), *([f"{noun} {phrase}"] if noun else [])]
    state = _CURRENT.get()
    if state is None or not phrase:
        return phrase
    state.met[olds[1] if first in _NOUNS else phrase] = None
    # OLD may hold `=` itself, as `m=n=k=4096` does.
    for one in state.asked:
        for old in olds:
            if one.startswith(f"{old}="):
                state.used.add(one)
                return one[len(old) + 1 :]
    return phrase


def within(text: str) -> str:
    """A label of several phrases, with each renamed."""
    return labels.join(map(shown, text.split(labels.SEPARATOR)))


def renamed(said: labels.Labels) -> labels.Labels:
    """The description with new names, for a series' whole label or for its phrases."""

    def each(phrases: list[str]) -> list[str]:
        whole = labels.join(phrases)
        new = shown(whole) if len(phrases) > 1 else whole
        return [new] if new != whole else list(map(shown, phrases))

    own = {family: each(phrases) for family, phrases in said.own_phrases.items()}
    new = labels.Labels(list(map(shown, said.shared_phrases)), own, said.differing)
    if len(set(new.own.values())) < len(set(said.own.values())):
        raise InputError("--label gives two series of one figure the same name")
    return new
