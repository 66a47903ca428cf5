"""A result's table for a paper. It needs the package booktabs, and compiles with any LaTeX engine."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from trailwise.methods.result import Result
from trailwise.output.cells import MISSING, Column, displayed, key_count, printable, readable
from trailwise.output.charts.style import SIZE, text_width
from trailwise.output.glossary import QUESTIONS

MAX_ROWS = 200
_LINE, _GAP = 39, 1.3  # ems of small type: an article's line, and between columns
_LABEL_ROOMS = range(18, 4, -1)  # ems that a column of labels may take
_PAGE, _LABEL_LINES = 42, 8  # lines

_SYMBOLS = {sign: "\\" + sign for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # at the start of a row, these two would be arguments of the line break before it
    "*": "{*}",
    "\N{NO-BREAK SPACE}": "~",
    "\N{EN DASH}": "--{}",
    "\N{EM DASH}": "---{}",
    "\N{HORIZONTAL ELLIPSIS}": r"\dots{}",
    "\N{LEFT SINGLE QUOTATION MARK}": "{}`{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'{}",
    "\N{LEFT DOUBLE QUOTATION MARK}": "``",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "''",
    "\N{RIGHTWARDS ARROW}": r"$\rightarrow$",
    "\N{LATIN SMALL LETTER DOTLESS I}": r"\i{}",
}
_SYMBOLS |= {
    letter: rf"\{command}{{}}"
    for letter, command in zip("ßæÆœŒøØłŁ", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L"], strict=True)
}
# The combining marks that every font encoding has a command for.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def latex_text(result: Result, table: str | None = None, heading: str = "") -> str:
    """One tabular or, if that would not fit on a page, several, each with the names of its rows."""
    frame = displayed(result, table)
    about = [heading, QUESTIONS.get(result.settings["method"], ""), result.basis]
    lines = [f"% {printable(line)}" for line in about if line] + [r"% Needs \usepackage{booktabs}."]
    columns = readable(frame.head(MAX_ROWS))
    keys = columns[: key_count(columns)]
    groups = _groups(columns[len(keys) :])
    # Labels get as much room as leaves the widest group a place beside them.
    rooms = (room for room in _LABEL_ROOMS if all(_fits([*keys, *group], room) for group in groups))
    room = next(rooms, _LABEL_ROOMS[-1])
    blocks = _blocks(keys, groups, room)
    tabulars = [_tabular(block, rows, room) for block in blocks for rows in _pages(block, room)]
    if len(frame) > MAX_ROWS:
        tabulars.append(f"These are the first {MAX_ROWS} of {len(frame):,} rows.")
    if tabulars:
        lines += [r"{\small\noindent", "\n\\par\\medskip\\noindent\n".join(tabulars), r"\par}"]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    """Text that prints as it is. pdfLaTeX stops at other scripts, so there their code points stand in."""
    letters = unicodedata.normalize("NFC", printable(text))
    parts = []
    for letter, following in pairwise(letters + " "):
        either = rf"\ifdefined\Umathcode {letter}\else[U+{ord(letter):04X}]\allowbreak\fi{{}}"
        parts.append(_spelled(letter) or either)
        if letter == following and letter in "-',":  # they would become a ligature
            parts.append(r"\kern0pt{}")
    return "".join(parts)


def _spelled(letter: str) -> str | None:
    """The letter in ASCII, if LaTeX has a way to write it."""
    if letter in _SYMBOLS or letter.isascii():
        return _SYMBOLS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return None


def _number(cell: str) -> str:
    signs = {"-": "$-$", "<": "$<$", "inf": r"$\infty$", MISSING: "--"}
    return re.sub("|".join(signs), lambda found: signs[found[0]], cell)


@lru_cache(10_000)
def _ems(text: str) -> float:
    """About how wide it is set. Signs are as wide as capitals in TeX's own font."""
    printed = "".join(letter if _spelled(letter) else "[U+0000]" for letter in text)
    return text_width(re.sub("[<>=+#&]", "M", printed)) / SIZE


def _width(column: Column) -> float:
    return max(map(_ems, [column.heading, *column.cells]))


def _fits(columns: list[Column], room: int) -> bool:
    """Whether they fit in a line, if labels wrap at `room`."""
    widths = [min(_width(column), room) if column.numbers is None else _width(column) for column in columns]
    return sum(widths) + _GAP * len(widths) <= _LINE


def _groups(columns: list[Column]) -> list[list[Column]]:
    """Each value with what must stay beside it."""
    groups: list[list[Column]] = []
    for column in columns:
        if groups and column.is_interval:
            groups[-1].append(replace(column, heading="95% interval"))
        elif groups and column.name in ("unit", "score_sd"):
            groups[-1].append(column)
        else:
            groups.append([column])
    return groups


def _blocks(keys: list[Column], groups: list[list[Column]], room: int) -> Iterator[list[Column]]:
    """As many groups as fit in a line, after the columns that name the rows."""
    block = list(keys)
    for group in groups:
        if len(block) > len(keys) and not _fits([*block, *group], room):
            yield block
            block = list(keys)
        block += group
    if block:
        yield block


def _pages(block: list[Column], room: int) -> Iterator[range]:
    """A tabular cannot break across pages."""
    start, lines = 0, 0.0
    labels = [column.cells for column in block if column.numbers is None]
    for row in range(len(block[0].cells)):
        own = max((min(_ems(cells[row]) / room, _LABEL_LINES) for cells in labels), default=0)
        own = 1 if own <= 1 else 1.3 * own + 1  # wrapped lines are not full
        if row > start and lines + own > _PAGE:
            yield range(start, row)
            start, lines = row, 0
        lines += own
    yield range(start, len(block[0].cells))


def _tabular(block: list[Column], rows: range, room: int) -> str:
    alignments, columns = "", []
    for column in block:
        cells = column.cells[rows.start : rows.stop]
        if column.numbers is not None:
            alignments += "r"
            cells = [_number(cell) for cell in cells]
        elif _width(column) <= room:
            alignments += "l"
            cells = [escaped(cell) for cell in cells]
        else:
            alignments += f"p{{{room}em}}"
            cells = [_wrapping(cell, room) for cell in cells]
        columns.append([escaped(column.heading), *cells])
    head, *body = (" & ".join(row) + r" \\" for row in zip(*columns, strict=True))
    start = rf"\begin{{tabular}}{{@{{}}{alignments}@{{}}}}"
    return "\n".join([start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _wrapping(label: str, room: int) -> str:
    """A ragged paragraph, which may also break inside a long word such as a path."""
    if (kept := int(len(label) * _LABEL_LINES * room / max(_ems(label), 1))) < len(label):
        label = label[:kept] + "\N{HORIZONTAL ELLIPSIS}"
    words = []
    for word in label.split(" "):
        pieces = (
            re.findall(rf".{{1,{room}}}?[_/(,]|.{{1,{room}}}", word) if _ems(word) > 0.8 * room else [word]
        )
        words.append(r"\allowbreak{}".join(map(escaped, pieces)))
    return r"\rightskip 0pt plus 1fil\relax " + " ".join(words)
