"""Where the table starts among a file's first rows, and whether its first row is a header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.notes import Note
from trailwise.io.numbers import MISSING
from trailwise.io.table import Request, Table, loose, no_rows
from trailwise.io.words import ENDS, TOTAL, is_heading

Row = list[str]

TOP = 60  # rows, comments aside, within which a table starts
COMMENT = re.compile(r"#+(\s|$)|##|%(?![0-9A-Fa-f]{2})|```")  # "%C3%81" starts an escaped name
_FIGURE = re.compile(r"[-+\u2212]?[.,]?\d[\d\s.,:/+\-TZeE]*([AP]M)?")
NUMBERED = re.compile(r"(\D*)(\d+)")


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    names: list[str]
    headed: bool
    notes: tuple[Note, ...] = ()
    evident: str | None = None
    cornerless: bool = False  # the first row lacks its first cell, as R writes it
    header: Row | None = None


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell))


def header_row(rows: Sequence[Row], request: Request) -> int | None:
    """The first row that has all the column names that were asked for."""
    given = {loose(str(name)) for name in request.names or ()}
    asked = {loose(name) for name in request.needed if isinstance(name, str)} - given or given
    if not asked or request.header is False:
        return None
    return next((r for r, row in enumerate(rows[: 4 * TOP]) if asked <= set(map(loose, row))), None)


def find_layout(rows: Sequence[Row], request: Request, title: str) -> Layout:
    """`rows` are trimmed cells, one list for every row of the file, blank ones too."""
    named = request.header if type(request.header) is int else header_row(rows, request)
    first = _first_row(rows) if named is None else named
    if first >= len(rows):
        raise no_rows(title)
    top, body = rows[first], [row for row in rows[first + 1 :] if any(row) and not COMMENT.match(row[0])]
    above = sum(any(row) and not COMMENT.match(row[0]) for row in rows[:first])
    notes = [Note("lines_above_table", lines=above, title=title)] if above else []
    if request.raw:
        headed = False
    elif named is not None or request.header is not None:
        headed = request.header is not False
    else:
        headed, sure = _is_header(top, body, request)
        if not sure:
            notes.append(
                Note("first_row_is_header", title=title) if headed else Note("first_row_is_data", title=title)
            )

    longer = bool(body) and (headed or request.raw) and all(len(row) == len(top) + 1 for row in body)
    cornerless = longer and any(row[-1] for row in body) and len({row[0] for row in body}) == len(body)
    if cornerless:
        top = ["", *top]
    elif longer and not any(row[-1] for row in body):
        top = [*top, ""]
    if headed:
        top = [re.sub(r"^[#%]\s*(?=\w)", "", top[0]) if top else "", *top[1:]]
    else:
        widths = [len(top), *map(len, body)]
        top = [""] * (max(widths) if request.ragged else _usual(widths))
    return Layout(
        first + headed,
        request.named(top),
        headed,
        tuple(notes),
        evident_mark(body),
        cornerless and request.raw,
        rows[first] if headed else None,
    )


def _usual(widths: Sequence[int]) -> int:
    return Counter(widths).most_common(1)[0][0]


def _first_row(rows: Sequence[Row]) -> int:
    tags = any(re.match(r"#\w", cell) for row in rows if row and row[0][:1] != "#" for cell in row)
    tags = tags or all(row[0][:1] == "#" for row in rows if any(row))  # hashtags are data

    def is_remark(row: Row) -> bool:
        marked = row[0][:1] == "#" and row[0].casefold() not in MISSING
        return bool(COMMENT.match(row[0])) or (marked and not tags and not _all_headings(row))

    places = [r for r, row in enumerate(rows) if any(row) and not is_remark(row)]
    if not places:
        return len(rows)
    filled = {r: sum(map(bool, rows[r])) for r in places}
    usual = _usual([filled[r] for r in reversed(places)])
    length = _usual([len(rows[r]) for r in reversed(places)])
    for order, r in enumerate(places[:TOP]):
        earlier = places[:order]
        apart = order > 0 and r > earlier[-1] + 1
        if _all_headings(rows[r]) and all(filled[e] < filled[r] for e in earlier):
            below = rows[r + 1 : r + 20]  # "from" and "to" may stand above a matrix
            return r + (
                _spans_columns(rows[r], below) and is_cross_table(below[0], [*filter(any, below[1:])])
            )
        if apart and filled[r] >= usual - 1 and len(places) >= 2 * order:
            unlike = all(filled[e] < min(usual, filled[r]) or len(rows[e]) > length for e in earlier)
            if unlike and not any(is_figure(rows[e][0]) for e in earlier):
                return r
    first = next((r for r in places[:TOP] if filled[r] > 1 or usual == 1), places[0])
    return first + _spans_columns(rows[first], rows[first + 1 : first + 20])


def _spans_columns(top: Row, below: Sequence[Row]) -> bool:
    """Whether a row names groups of columns, above a fuller row that names each."""
    if len(below) < 2 or any(map(is_figure, [*top, *below[0]])):
        return False
    names, body = below[0], [row for row in below[1:] if len(row) == len(below[0]) and any(row)]
    sparse = len(top) == len(names) and sum(map(bool, top)) < sum(map(bool, names)) >= len(names) - 1
    headings = any(
        not cell and name and not _figure_or_missing(name) and all(is_figure(row[c]) for row in body)
        for c, (cell, name) in enumerate(zip(top, names, strict=False))
    )
    recurs = any(cell and cell in names for row in body for cell in row[1:])
    return sparse and headings and bool(body) and not recurs


def is_cross_table(top: Row, body: Sequence[Row]) -> bool:
    """Whether these rows start a matrix: the same labels across and down, and figures between."""
    return _labels_lead(top, body) or _labels_lead(top[::-1], [row[::-1] for row in body])


def _labels_lead(top: Row, body: Sequence[Row]) -> bool:
    cornerless = all(len(row) == len(top) + 1 for row in body)
    if len(body) < 2 or not top or (is_figure(top[0]) and not cornerless):
        return False
    across = {_letters(cell) for cell in top[not cornerless :]}
    down = [_letters(row[0]) for row in body]
    shared = {label for label in down if label and (label in across or f"x{label}" in across)}  # R's X1
    cells = [cell for row in body[:20] for cell in row[1:20] if cell]
    alike = len(shared) >= max(2, min(len(across), len(down)) / 2) and len(set(down)) >= 0.9 * len(down)
    return alike and sum(map(_figure_or_missing, cells)) >= 0.7 * len(cells)


def _letters(label: str) -> str:
    return re.sub(r"\W", ".", label.casefold().removesuffix(".0"))


def numbers_columns(top: Row, later: Iterable[str]) -> bool:
    """Whether cells count up like step1, step2, with a stem that no later word has."""
    stems = Counter(found[1] for cell in top if (found := NUMBERED.fullmatch(cell)))
    repeated = tuple(stem for stem, count in stems.items() if count > 1 and re.search(r"\w", stem))
    return bool(repeated) and not any(word.startswith(repeated) for word in later)


def counts_up(top: Row, body: Sequence[Row]) -> tuple[bool, bool]:
    """Whether a row heads columns with years or ages, which do not come again below. And if that is sure."""
    places = [c for c, cell in enumerate(top) if is_figure(cell)]
    if len(places) < 3 or not all(re.fullmatch("[0-9]{1,9}", top[c]) for c in places):
        return False, False
    rises = {int(top[b]) - int(top[a]) for a, b in pairwise(places)}
    if len(rises) > 1 or rises.pop() <= 0:
        return False, False
    cells = [row[c] for row in body if row != top for c in places if c < len(row) and row[c]]
    values = set(cells)
    if not values or values.intersection(top):
        return False, False
    if not any(map(is_figure, values)):
        return True, True
    states = len(places) > 3 and 3 * len(values) <= len(cells)  # 1,2,3 may well start a list of edges
    return states, states and len(places) >= 8


def _all_headings(row: Row) -> bool:
    """Whether at least two cells, and half of them, are words that head columns."""
    cells = [cell for cell in row[:50] if cell]
    return sum(is_heading(loose(cell)) for cell in cells) >= max(2, len(cells) / 2)


def _is_header(top: Row, body: Sequence[Row], request: Request) -> tuple[bool, bool]:
    """The verdict, and whether it is beyond doubt."""
    seen = Counter(cell for row in body if row != top for cell in row)
    words = [cell for cell in top if cell and not is_figure(cell)]
    recurs = any(cell in seen for cell in words)
    rising, sure = counts_up(top, body)
    if rising and not recurs and not any(is_heading(loose(cell)) for cell in words):
        return True, sure
    if not words:
        return top[0] == "" and len(top) > 2 and all(row[0] for row in body), True
    if is_cross_table(top, body):
        return True, True
    verdict = request.is_data(top) if request.is_data else None
    if _all_headings(top):  # pages too are called "user" or "start", but then they come again
        again = sum(cell in seen for cell in words)
        if 2 * again < len(words) or verdict is False or top in body or tuple(map(loose, top[:2])) in ENDS:
            return True, not again or top in body
    if verdict or recurs:
        return False, True
    if len(words) == sum(map(bool, top)) and seen and numbers_columns(top, seen):
        return True, len(body) > 5
    columns = [[row[c] for row in body if c < len(row) and row[c]] for c in range(len(top))]
    figures = [c for c, cells in enumerate(columns) if cells and all(map(_figure_or_missing, cells))]
    worded = [c for c in figures if top[c] and not _figure_or_missing(top[c])]
    if any(is_heading(loose(cell)) for cell in words):
        return True, len(words) == sum(map(bool, top)) or bool(worded)
    if worded and (len(worded) == len(figures) or len(worded) > 1):
        return True, len(body) > 5
    if len(words) < sum(map(bool, top)):
        return False, not worded
    # A name that never comes again stands out only where the values below it do.
    repetitive = any(len(c) >= 10 and sum(seen[cell] == 1 for cell in c) < 0.02 * len(c) for c in columns)
    wordy = len(top) > 1 and all(re.fullmatch(r"[^\W\d][\w .:()/-]*|", cell) for cell in top)
    return repetitive or (verdict is False and wordy), False


def _figure_or_missing(cell: str) -> bool:
    return is_figure(cell) or cell.casefold() in MISSING


def evident_mark(rows: Sequence[Row]) -> str | None:
    """The decimal mark of the numbers that can be read in only one way, if they agree."""
    cells = "\n".join(cell for row in rows[:100] for cell in row[:100])
    marks = set(re.findall(r"^-?(?:\d+|\d{1,3}(?:[.,]\d{3})+)([.,])(?:\d\d?|\d{4,})$", cells, re.M))
    return marks.pop() if len(marks) == 1 else None


def without_headers(table: Table, header: Row | None) -> Table:
    """The table without the copies of its header that joining files end to end leaves."""
    cells = zip(table.columns.columns, header or (), strict=False)
    read = [(column, cell) for column, cell in cells if cell and column.type != pa.null()]
    if len(read) < 2 or not pc.any(first := pc.equal(*read[0])).as_py():
        return table
    copies = first
    for pair in read[1:]:
        copies = pc.and_(copies, pc.equal(*pair))
    count = pc.sum(copies).as_py() or 0
    if count < pc.sum(first).as_py():  # the word is a value too
        return table
    kept = table.columns.filter(pc.invert(copies.fill_null(False)))
    return replace(table, columns=kept).with_notes(Note("repeated_header"))


def without_total(table: Table) -> Table:
    """The table without a last row that sums the others."""
    if table.size < 2:
        return table
    last = {name: column[-1].as_py() for name, column in zip(table.names, table.columns.columns, strict=True)}
    words = [(name, cell) for name, cell in last.items() if cell and not is_figure(cell)]
    if len(words) != 1 or not TOTAL.fullmatch(words[0][1]):
        return table
    name, word = words[0]
    blank = any(cell is None and not table[other].null_count > 1 for other, cell in last.items())
    if not blank or pc.sum(pc.equal(table[name], word)).as_py() > 1:
        return table
    return replace(table, columns=table.columns[:-1]).with_notes(Note("total_row", label=word))
