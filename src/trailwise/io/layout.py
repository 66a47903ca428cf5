"""Finds the data in a file: its delimiter, the lines above it, and its header."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from trailwise.core import sql
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.io.files import TextFile, suffix_of
from trailwise.io.header import Row, has_usual_names, heads_paths, heads_table, is_cross_table
from trailwise.io.numbers import MISSING, is_numeric, is_numeric_or_missing
from trailwise.io.table import Request, name_key, no_rows
from trailwise.io.words import PATHS

NO_DELIMITER = "\x1f"  # splits nothing, for a file with one column
LONG_DELIMITER = "\x1e"  # stands in for one of several bytes, such as "::"
SEPARATORS = ("\t", "->", "\u2192", ";", "|", " > ", ",", ">")  # between the nodes of a path
COMMENT = re.compile(r"#+(\s|$)|##|%(?![0-9A-Fa-f]{2})|```")  # "%C3%81" starts an escaped name
_TOP = 60  # rows, comments aside, within which the data starts


class BadLine(Exception):
    """The line within its block, and what is wrong with it."""


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    names: list[str]
    header: Row | None
    notes: tuple[Note, ...]
    evident_decimal: str | None
    cornerless: bool  # the first row lacks its first cell, as R writes it
    preamble: tuple[str, ...]


class Head:
    """The first lines of a text file: enough to tell its layout from."""

    def __init__(self, file: TextFile, text: bytes) -> None:
        self.file = file
        self.lines: list[str] = []
        size = 0
        for line in islice(io.BytesIO(text), 1000):
            self.lines.append(line.decode())
            size += len(line)
            if size > (100_000 if len(self.lines) > 20 else 4_000_000):
                break
        self.text = text[:size]
        if self.text.count(0) > size / 10:
            raise TrailwiseError(
                f"{file.title} is not plain text. Give it the extension of its format, or name its encoding=."
            )
        self.declared = None  # the delimiter in a first line such as "sep=;", which Excel reads
        if size and (found := re.fullmatch(r'"?sep=(.)"?\s*', self.lines[0], re.I)):
            self.declared, self.lines[0] = found[1], "\n"
        self.data = _data_lines(self.lines)

    def table(self, request: Request) -> tuple[str, Layout, int]:
        """The delimiter, the layout, and the number of lines above the data."""
        given = request.delimiter or self.declared
        delimiter = given or _find_delimiter(self.data[:200], request, suffix_of(self.file.path))
        lines, mark = self.lines, delimiter
        if len(delimiter.encode()) > 1:
            lines, mark = [line.replace(delimiter, LONG_DELIMITER) for line in lines], LONG_DELIMITER
        starts, rows = _sample(lines, mark)
        layout = find_layout(rows, request, self.file.title)
        return delimiter, layout, [*starts, len(self.lines)][layout.start]

    def has_header_over_paths(self) -> bool:
        return heads_paths([[c.strip(' "\n') for c in re.split(r"[\t,;|]", line)] for line in self.data])

    def above_paths(self, sep: str) -> tuple[int, list[Note]]:
        """The number of lines above the first path, and a note on those that are not comments."""
        start = _first_path(self.lines, sep)
        return start, _skip_notes(len(_data_lines(self.lines[:start])), "paths", self.file.title)


def _data_lines(lines: Sequence[str], padding: str | None = None) -> list[str]:
    return [line for line in lines if line.strip(padding) and not COMMENT.match(line)]


def _data_rows(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if any(row) and not COMMENT.match(row[0])]


def _skip_notes(lines: int, content: str, title: str) -> list[Note]:
    return [Note("lines_skipped", lines=lines, content=content, title=title)] if lines else []


def _find_delimiter(data: Sequence[str], request: Request, suffix: str) -> str:
    """The one under which the asked names appear, else under which most rows are equally long."""

    def score(delimiter: str) -> tuple[bool, bool, bool, int]:
        """In order: the names appear, most rows split, it is not a space, the rows of equal width."""
        rows = _sample(data, delimiter)[1]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        common = 2 * widths.total() >= len(rows) - 2 and widths.total() > 0
        header = header_row(rows, request)
        named = header is not None and len(rows[header]) > 1
        if delimiter == NO_DELIMITER:  # one column, under its name
            return header == 0 or (bool(rows) and name_key(rows[0][0]) in PATHS), False, False, 1
        even = max(widths.values(), default=0) if common else 0
        if delimiter == " ":  # names have spaces too
            return named, common and (request.ragged or even >= 0.8 * len(rows) - 2), False, even
        return named, common, common, even

    def in_every_line(mark: str) -> bool:
        return len({line.count(mark) for line in data}) == 1 and mark in data[0]

    rivals = ",\t;" if data and re.match(r"\d+::", data[-1]) else ",\t;| "  # std::a,std::b has a comma
    if not request.lists and in_every_line("::") and not any(map(in_every_line, rivals)):
        return "::"
    if not request.lists and _mixes_tabs_and_spaces(data):
        return " "
    order = ",\t;| " if suffix == ".csv" and not any(re.search(r"\d,\d+(;|$)", x) for x in data) else "\t;,| "
    if all(re.fullmatch(r"([^\s,;]+ +){2,}-?\d+(,\d+)?\s*", line) for line in data):  # decimal commas
        order = " "
    return max([*(mark for mark in order if any(mark in line for line in data)), NO_DELIMITER], key=score)


def _mixes_tabs_and_spaces(data: Sequence[str]) -> bool:
    """Whether both part the numbers. Past the second field, a space may mark thousands instead."""
    numbers = all(re.fullmatch(r"[-+\d.eE\s]+", line) for line in data)
    if not numbers or len({len(line.split()) for line in data}) != 1:
        return False
    fields = [line.strip().split("\t") for line in data]
    return any(" " in field.strip() and not re.search(r"\d-\d", field) for row in fields for field in row[:2])


def _sample(lines: Sequence[str], delimiter: str) -> tuple[list[int], list[Row]]:
    found = list(records(lines, delimiter, forgiving=True))
    rows = [[cell.strip() for cell in row] for _, row in found]
    return [start for start, _ in found], rows


def records(lines: Sequence[str], delimiter: str, forgiving: bool = False) -> Iterator[tuple[int, Row]]:
    """Each record with the line that it starts on."""
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 28))
    start = 0
    while start < len(lines):
        base = start
        rest = (lines[place] for place in range(base, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                end = base + reader.line_num
                if end - start > 1 and delimiter == "\t" and _are_rows(lines[start:end]):
                    yield from ((at, lines[at].rstrip("\n").split("\t")) for at in range(start, end))
                else:
                    yield start, row
                start = end
        except csv.Error:
            row = next(csv.reader([lines[start]], delimiter=delimiter, skipinitialspace=True))
            if row[-1].endswith("\n"):
                if not (forgiving or delimiter == "\t" or COMMENT.match(lines[start])):
                    raise BadLine(start, "opens a quote that never closes. Close it or remove it.") from None
                row = lines[start].rstrip("\n").split(delimiter)  # tab-separated files rarely quote
            yield start, row
            start += 1


def _are_rows(lines: Sequence[str]) -> bool:
    """Whether lines between two quotes each have as many tabs, so that the quotes are part of names."""
    return len({line.count("\t") for line in lines}) == 1 and "\t" in lines[0]


def find_separator(paths: Sequence[str]) -> str:
    """The mark that most paths have. Names hold spaces and commas too, so these come last."""
    shares = {mark: sum(mark in path for path in paths) for mark in SEPARATORS}
    spaced = sum(" " in path.strip() for path in paths)
    most = max(shares.values())
    return next(mark for mark in shares if shares[mark] >= 0.8 * most) if most > 0.3 * spaced else " "


def header_row(rows: Sequence[Row], request: Request) -> int | None:
    """The first row that has all the column names that were asked for."""
    given = {name_key(str(name)) for name in request.names or ()}
    asked = {name_key(name) for name in request.needed if isinstance(name, str)} - given or given
    if not asked or request.header is False:
        return None
    expressions = {name_key(text): text for text in request.expressions}

    def has_names(row: Row) -> bool:
        lacking = asked - set(map(name_key, row))
        return all(sql.columns_in(expressions.get(key, ""), filter(None, row)) for key in lacking)

    return next((r for r, row in enumerate(rows[: 4 * _TOP]) if has_names(row)), None)


def find_layout(rows: Sequence[Row], request: Request, title: str) -> Layout:
    """`rows` are trimmed cells, one list for every row of the file, blank ones too."""
    named = request.header if type(request.header) is int else header_row(rows, request)
    first = _first_row(rows, request.ragged) if named is None else named
    if first >= len(rows):
        raise no_rows(title)
    top, body = rows[first], _data_rows(rows[first + 1 :])
    notes = _skip_notes(len(_data_rows(rows[:first])), "table", title)
    if request.raw:
        headed = False
    elif named is not None or request.header is not None:
        headed = request.header is not False
    else:
        headed, sure = heads_table(top, body, request.is_data(top) if request.is_data else None)
        if not sure:
            notes.append(
                Note("first_row_is_header", title=title) if headed else Note("first_row_is_data", title=title)
            )

    # Rows that are one cell longer than the header start with R's row names, or end with a delimiter.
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
        top = [""] * (max(widths) if request.ragged else _mode(widths))
    header = rows[first] if headed else None
    decimal = _evident_decimal(body)
    preamble = tuple(" ".join(filter(None, row)) for row in rows[:first] if any(row))
    return Layout(
        first + headed, request.named(top), header, (*notes,), decimal, cornerless and request.raw, preamble
    )


def _mode(widths: Sequence[int]) -> int:
    return Counter(widths).most_common(1)[0][0]


def _first_row(rows: Sequence[Row], ragged: bool) -> int:
    """The first row with usual names, or that is set apart from a title, or else that has several cells."""
    hashtags = any(re.match(r"#\w", cell) for row in rows if row and row[0][:1] != "#" for cell in row)
    hashtags = hashtags or all(row[0][:1] == "#" for row in rows if any(row))  # hashtags are data

    def is_comment(row: Row) -> bool:
        marked = row[0][:1] == "#" and row[0].casefold() not in MISSING
        return bool(COMMENT.match(row[0])) or (marked and not hashtags and not has_usual_names(row))

    places = [r for r, row in enumerate(rows) if any(row) and not is_comment(row)]
    if not places:
        return len(rows)
    filled = {r: sum(map(bool, rows[r])) for r in places}
    usual = _mode([filled[r] for r in reversed(places)])
    length = _mode([len(rows[r]) for r in reversed(places)])
    for order, r in enumerate(places[1:6], 1):  # a matrix, below the titles of its axes
        above = [rows[e] for e in places[:order]]
        titled = all(
            sum(map(is_numeric, row)) <= 1 and sum(map(bool, row)) < filled[r] + (not rows[r][0])
            for row in above
        )
        if titled and is_cross_table(rows[r], [*filter(any, rows[r + 1 :])]):
            return r
    for order, r in enumerate(places[:_TOP]):
        earlier = places[:order]
        apart = order > 0 and r > earlier[-1] + 1
        if has_usual_names(rows[r]) and all(filled[e] < filled[r] for e in earlier):
            return r
        if apart and filled[r] >= usual - 1 and len(places) >= 2 * order:
            unlike = all(filled[e] < min(usual, filled[r]) or len(rows[e]) > length for e in earlier)
            if unlike and not any(is_numeric(rows[e][0]) for e in earlier):
                return r
    lengths = [len(rows[r]) for r in places]
    run = next((n for n in range(len(places), 0, -1) if lengths[n - 1] != lengths[-1]), 0)
    if not ragged and 1 < run < min(_TOP, len(places) - 1) and _is_free_text(lengths[:run], lengths[-1]):
        return places[run]
    first = next((r for r in places[:_TOP] if filled[r] > 1 or usual == 1), places[0])
    return first + _spans_columns(rows[first], rows[first + 1 : first + 20])


def _is_free_text(lengths: Sequence[int], width: int) -> bool:
    """Whether lines with so many fields are a device's preamble, above rows of this width."""
    return lengths[0] == lengths[-1] == 1 and width not in lengths and 2 * lengths.count(1) > len(lengths)


def _spans_columns(top: Row, below: Sequence[Row]) -> bool:
    """Whether a row names groups of columns, above a fuller row that names each."""
    if len(below) < 2 or any(map(is_numeric, [*top, *below[0]])):
        return False
    names, body = below[0], [row for row in below[1:] if len(row) == len(below[0]) and any(row)]
    sparse = len(top) == len(names) and sum(map(bool, top)) < sum(map(bool, names)) >= len(names) - 1
    headings = any(
        not cell and name and not is_numeric_or_missing(name) and all(is_numeric(row[c]) for row in body)
        for c, (cell, name) in enumerate(zip(top, names, strict=False))
    )
    recurs = any(cell and cell in names for row in body for cell in row[1:])
    return sparse and headings and bool(body) and not recurs


def _evident_decimal(rows: Sequence[Row]) -> str | None:
    """The decimal mark of the numbers that can be read in only one way, if they agree."""
    cells = "\n".join(cell for row in rows[:100] for cell in row[:100])
    marks = set(re.findall(r"^-?(?:\d+|\d{1,3}(?:[.,]\d{3})+)([.,])(?:\d\d?|\d{4,})$", cells, re.M))
    return marks.pop() if len(marks) == 1 else None


def _first_path(lines: Sequence[str], sep: str) -> int:
    """The line after the comments, and after any title that a blank line or a comment sets apart."""
    start = 0
    for place, line in enumerate(lines[:_TOP]):
        if _data_lines([line], sep + " \n"):
            continue
        above = [x for x in lines[start:place] if x.strip()]
        below = _data_lines(lines[place:], sep + " \n")
        if above and not _is_preamble(above, below, sep):
            break
        start = place + 1
    return start


def _is_preamble(above: Sequence[str], below: Sequence[str], sep: str) -> bool:
    """Whether lines are a title or a legend: words above numbers, or sentences whose words do not recur."""
    words = {word for line in above for word in _cells(line, sep)}
    visits = [word for line in below for word in _cells(line, sep)]
    nodes = set(visits)
    if sep == " ":
        sentences = len(below) >= 3 * len(above) and 2 * len(nodes) <= len(visits)
    else:
        sentences = all(" " in line and len(_cells(line, sep)) < 2 for line in above)
    over_numbers = all(map(str.isdigit, nodes)) and not all(map(str.isdigit, words))
    return bool(below) and (over_numbers or (sentences and not words & nodes))


def _cells(line: str, sep: str) -> list[str]:
    return [cell.strip() for cell in (line.split(sep) if sep.strip(" ") else line.split()) if cell.strip()]
