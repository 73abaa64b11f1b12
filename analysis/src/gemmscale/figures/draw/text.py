"""Measuring and breaking text."""

import unicodedata
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.textpath import text_to_path

from gemmscale.figures.draw.style import FONT
from gemmscale.model.labels import SEPARATOR

DASH = " — "  # between a series' name and a remark on it


def drawable(text: str) -> str:
    """The text, with codes for the characters that the font lacks."""
    return "".join(char if char in _characters() else ascii(char)[1:-1] for char in text)


def width(text: str) -> float:
    """The width of the longest line, in units of the font's size."""
    return max(sum(map(_advance, line)) for line in text.split("\n"))


def wrap(text: str, room: float) -> str:
    """Break into lines of `room` font sizes: between phrases, else words, else anywhere."""
    return "\n".join(_lines(drawable(text), room, (DASH, SEPARATOR, " ", "")))


def shorten(text: str, room: float) -> str:
    """One line of at most `room` font sizes, which loses its middle if it must."""
    short = text = drawable(text)
    keep = min(len(text) // 2, int(2 * room))
    while width(short) > room and keep > 0:
        short, keep = text[:keep] + "…" + text[-keep:], keep - 1
    return short


def _lines(text: str, room: float, joints: tuple[str, ...]) -> list[str]:
    if not joints or width(text) <= room:
        return [text]
    lines: list[str] = []
    for piece in text.split(joints[0]) if joints[0] else text:
        if lines and width(lines[-1] + joints[0] + piece) <= room:
            lines[-1] += joints[0] + piece
        else:
            lines += _lines(piece, room, joints[1:])
    return lines


@cache
def _characters() -> set[str]:
    """The font's characters, less those that only steer others, as by reversing them."""
    present = map(chr, font_manager.get_font(font_manager.findfont(FONT)).get_charmap())
    return {char for char in present if char.isprintable() or unicodedata.category(char) == "Zs"}


@lru_cache(maxsize=1024)
def _advance(char: str) -> float:
    unit = font_manager.FontProperties(family=[FONT], size=1)
    between, bare = (
        text_to_path.get_text_width_height_descent(text, unit, ismath=False)[0]
        for text in (f"|{char}|", "||")
    )
    return float(between - bare)
