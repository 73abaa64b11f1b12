"""Tables as LaTeX and as Markdown. Whatever a cell holds stays text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pylatexenc import latexencode

from gemmscale.messages import printable
from gemmscale.tables import Table

# Half of pylatexenc's macros need packages that a paper may lack. Those of Latin text need none,
# except for these few.
_NEED_T1 = "«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų"
_MACROS = {
    code: macro
    for code, macro in latexencode.get_builtin_uni2latex_dict().items()
    if (code < 0x180 or chr(code) in "\N{EN DASH}\N{EM DASH}…") and chr(code) not in _NEED_T1
}
_OURS = {
    # Braces keep these from joining a neighbour, or from being read as an option of `\\`.
    **{char: "{" + char + "}" for char in "[]*'"},
    # pylatexenc would let these five become other glyphs, or mathematics.
    **{"<": r"\textless", ">": r"\textgreater", "|": r"\textbar"},
    **{"`": r"\textasciigrave", '"': r"\texttt{\char34}"},
    # Our own captions have these, which must not need the package textcomp in an old LaTeX.
    **{"·": r"$\cdot$", "\N{MULTIPLICATION SIGN}": r"$\times$", "µ": r"$\mu$"},
    **{"±": r"$\pm$", "°": r"$^\circ$", "…": r"\ldots"},
}
_ENCODER = latexencode.UnicodeToLatexEncoder(
    conversion_rules=[
        latexencode.UnicodeToLatexConversionRule(latexencode.RULE_DICT, table)
        for table in (str.maketrans(_OURS), _MACROS)
    ],
    replacement_latex_protection="braces-after-macro",
    unknown_char_policy=lambda char: r"\textbackslash{}" + ascii(char)[2:-1],
    unknown_char_warning=False,
)
_OPENING = r"""% Written by gemmscale. \input this file, with the packages booktabs and graphicx,
% or compile it as it is: outside a document, the next lines begin one.
\expandafter\ifx\csname @nodocument\endcsname\relax\else
  \documentclass{article}\usepackage{booktabs,graphicx}\pagestyle{empty}
  \addtolength{\textwidth}{4cm}\addtolength{\oddsidemargin}{-2cm}
  \def\gemmscaleend{\end{document}}\begin{document}
\fi
"""
_CLOSING = "\\csname gemmscaleend\\endcsname\n"
_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_BAND_CHARACTERS = 96
_FLOAT_LINES = 34  # a longer table goes on in another float

_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&$~#@]|:(?=//)")


def latex(table: Table) -> str:
    """A booktabs table in plain ASCII, which shrinks to the line's width if it must."""
    alignment = "".join("l" if prose else "r" for prose in table.prose[table.banded :])
    headings = " & ".join(map(_latex_heading, table.headings[table.banded :], alignment))
    title = latex_text(table.title)
    floats = []
    for part, lines in enumerate(_parts(table)):
        caption = f"{title}, continued." if part else f"{title}. {latex_text(table.caption)}"
        floats.append(
            [
                r"\begin{table}[htbp]",
                r"\centering\small",
                rf"\caption[{title}]{{{caption.strip()}}}",
                *([] if part else [rf"\label{{tab:{table.stem}}}"]),
                r"\smallskip",
                _FIT + "{%",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                headings + r" \\",
                *_latex_lines(table, lines),
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table}",
                "",
            ]
        )
    return _OPENING + "\\clearpage\n".join(map("\n".join, floats)) + _CLOSING


def caption(text: str, stem: str) -> str:
    """A figure's caption and label, to be input inside its float."""
    return f"\\caption{{{latex_text(text)}}}\n\\label{{fig:{stem}}}\n"


def markdown(table: Table) -> str:
    """The title and the caption, and a pipe table."""
    lines = [list(map(markdown_text, line)) for line in (table.headings, *table.lines)]
    lines.insert(1, [":---" if prose else "---:" for prose in table.prose])
    caption = f"**{markdown_text(table.title)}.** {markdown_text(table.caption)}".strip()
    return caption + "\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


@lru_cache(maxsize=1024)  # thousands of tables may share their headings and captions
def latex_text(text: str) -> str:
    """Text that any LaTeX sets as it reads. A character that it may lack appears as its code."""
    return re.sub(r"([-,])(?=\1)", r"\1{}", _ENCODER.unicode_to_latex(one_line(text)))


def markdown_text(text: str) -> str:
    """Text without the power to format, link or end a cell."""
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", one_line(text))


def one_line(text: str) -> str:
    """Text with spaces for its line breaks, and codes for what cannot be printed."""
    return printable(" ".join(text.split()))


def _latex_lines(table: Table, lines: list[list[str]]) -> Iterator[str]:
    for band, run in table.bands(lines):
        yield r"\midrule"
        if band:
            text = _latex_cell(band, _BAND_CHARACTERS)
            yield rf"\multicolumn{{{len(run[0])}}}{{l}}{{\itshape {text}}} \\"
        for line in run:
            yield " & ".join(_latex_cell(cell, _cell_characters(table)) for cell in line) + r" \\"


def _cell_characters(table: Table) -> int:
    """The length from which a cell is set as a paragraph, so that numbers need not shrink."""
    return 48 if len(table.headings) <= 5 else 26


def _latex_cell(text: str, characters: int) -> str:
    if len(text) <= characters:
        return latex_text(text)
    breakable = re.sub(r"([/,=])(?=\w)", r"\1\\allowbreak{}", latex_text(text))
    return rf"\parbox[t]{{{characters // 2}em}}{{\raggedright {breakable}\strut}}"


def _latex_heading(text: str, side: str) -> str:
    """A heading, with its unit or its second half on a line of its own."""
    parts = re.split(r" (?=\(|per )", text, maxsplit=1)
    if len(parts) == 1 or len(text) < 10:
        return latex_text(text)
    stacked = r"\\".join(map(latex_text, parts))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"


def _parts(table: Table) -> Iterator[list[list[str]]]:
    part: list[list[str]] = []
    height = 0
    for line in table.lines:
        tall = 1 + (max(map(len, line[table.banded :])) - 1) // _cell_characters(table)
        if table.banded and (not part or part[-1][0] != line[0]):
            tall += 2
        if part and height + tall > _FLOAT_LINES:
            yield part
            part, height = [], 0
        part.append(line)
        height += tall
    yield part
