"""The figures' font: Matplotlib's DejaVu Sans, cut down once.

Embedding the whole font in a PDF takes longer than drawing the figure in all three formats.
"""

import atexit
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

from matplotlib import font_manager

_WHOLE, _CUT = "DejaVu Sans", "DejaVu Sans for gemmscale"
# Latin, Greek, Cyrillic, punctuation and the minus sign.
_RANGES = ((0x20, 0x17F), (0x386, 0x3CE), (0x400, 0x45F), (0x2010, 0x2026), (0x2212, 0x2212))


@cache
def family() -> str:
    """The name under which Matplotlib finds the font."""
    subset = import_module("fontTools.subset")  # comes with Matplotlib, without annotations
    options = subset.Options(layout_features=[], hinting=False, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=characters())
    try:
        folder = tempfile.TemporaryDirectory(prefix="gemmscale-")
        atexit.register(folder.cleanup)
        path = str(Path(folder.name) / "DejaVuSans.ttf")
        with subset.load_font(str(font_manager.findfont(_WHOLE)), options) as font:
            cutter.subset(font)
            subset.save_font(font, path, options)
    except OSError:
        return _WHOLE
    font_manager.fontManager.ttflist.append(font_manager.FontEntry(fname=path, name=_CUT))
    return _CUT


@cache
def characters() -> frozenset[int]:
    """The code points that can be drawn."""
    present = font_manager.get_font(font_manager.findfont(_WHOLE)).get_charmap()
    return frozenset(
        code for first, last in _RANGES for code in range(first, last + 1) if code in present
    )
