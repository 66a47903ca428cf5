"""CSV and its relatives. Arrow parses regular blocks; the csv module pads short rows and finds bad ones."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from trailwise.core.columns import as_arrow, text_buffers, trimmed
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.notes import Note
from trailwise.core.runtime import parallel
from trailwise.io.files import BATCH, blocks, last_break, suffix_of
from trailwise.io.layout import COMMENT, Layout, Row, find_layout, header_row, without_headers, without_total
from trailwise.io.table import Request, Table, blanked, loose
from trailwise.io.words import PATHS

_NONE = "\x1f"  # the delimiter of a file with one column
_MAX_PADDED = 20_000_000  # cells in the short rows of a block


class _BadLine(Exception):
    """The line within its block, and what is wrong with it."""


def read_delimited(path: Path, request: Request) -> Iterator[Table]:
    stream = blocks(path, request.encoding)
    head = b"".join(islice(stream, 2))
    lines = first_lines(head, path)
    if request.glance:
        head = "".join(lines).encode()
        head, stream = head[: last_break(head)] or head, iter([])
    delimiter = request.delimiter
    if lines and (told := re.fullmatch(r'"?sep=(.)"?\s*', lines[0].replace("\t\n", "\t"), re.I)):
        delimiter, lines[0] = delimiter or told[1], "\n"
    delimiter = delimiter or _find_delimiter(lines, request, suffix_of(path))
    starts, rows = _sample(lines, delimiter)
    layout = find_layout(rows, request, repr(path.name))
    line = [*starts, len(lines)][layout.start]
    body = head.split(b"\n", line)[-1]
    stream = chain([f'""{delimiter}'.encode() + body if layout.cornerless else body], stream)

    done, short = 0, 0
    batch = list(islice(stream, BATCH))
    while batch:
        parts = list(parallel(lambda block: _regular(block, delimiter, layout, request), batch, "Reading"))
        for b, block in enumerate(batch):
            if parts[b] is None:
                try:
                    parts[b], padded = _irregular(block, delimiter, layout, request)
                except _BadLine as bad:
                    at = line + _lines_before(path, request, done + b, line) + bad.args[0] + 1
                    raise TrailwiseError(f"Line {at:,} of {path.name!r} {bad.args[1]}") from None
                short += padded
        done += len(batch)
        table = Table(
            pa.concat_tables(parts),
            untyped=True,
            headed=layout.headed,
            delimiter=delimiter,
            evident=layout.evident,
        )
        table = without_headers(table, layout.header)
        batch = list(islice(stream, BATCH))
        if not batch:
            table = (table if request.raw else without_total(table)).with_notes(*layout.notes)
            if short and not request.ragged:
                table = table.with_notes(Note("short_rows", rows=short, title=repr(path.name)))
        yield table


def _lines_before(path: Path, request: Request, block: int, skipped: int) -> int:
    """Lines of data before a block. Counted only for a message, since it takes a pass over the text."""
    if not block:
        return 0
    return sum(text.count(b"\n") for text in islice(blocks(path, request.encoding), block + 1)) - skipped


def first_lines(head: bytes, path: Path) -> list[str]:
    """Enough lines to tell the layout from."""
    lines: list[str] = []
    size = 0
    for line in islice(io.BytesIO(head), 1000):
        lines.append(line.decode())
        size += len(line)
        if size > 100_000 and len(lines) > 20:
            break
    if size and sum(line.count("\0") for line in lines) > size / 10:
        raise TrailwiseError(
            f"{path.name!r} is not plain text. Give it the extension of its format, or name its encoding=."
        )
    return lines


def _find_delimiter(lines: Sequence[str], request: Request, suffix: str) -> str:
    """The one under which the asked names appear, else under which most rows are equally long."""
    data = [line for line in lines if line.strip() and not COMMENT.match(line)][:200]

    def merit(delimiter: str) -> tuple[bool, bool, bool, int]:
        rows = _sample(data, delimiter)[1]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        common = 2 * widths.total() >= len(rows) - 2 and widths.total() > 0
        header = header_row(rows, request)
        named = header is not None and len(rows[header]) > 1
        if delimiter == _NONE:  # one column, under its name
            return header == 0 or (bool(rows) and loose(rows[0][0]) in PATHS), False, False, 1
        even = max(widths.values(), default=0)
        if delimiter == " ":  # names have spaces too
            return named, common and (request.ragged or even >= 0.8 * len(rows) - 2), False, even * common
        return named, common, common, even * common

    order = ",\t;| " if suffix == ".csv" and not any(re.search(r"\d,\d+(;|$)", x) for x in data) else "\t;,| "
    if all(re.fullmatch(r"([^\s,;]+ +){2,}-?\d+(,\d+)?\s*", line) for line in data):  # decimal commas
        order = " "
    return max([*(mark for mark in order if any(mark in line for line in data)), _NONE], key=merit)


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
                    raise _BadLine(start, "opens a quote that never closes. Close it or remove it.") from None
                row = lines[start].rstrip("\n").split(delimiter)  # tab-separated files rarely quote
            yield start, row
            start += 1


def _are_rows(lines: Sequence[str]) -> bool:
    """Whether lines between two quotes each have the same tabs, so that the quotes are part of names."""
    return len({line.count("\t") for line in lines}) == 1 and "\t" in lines[0]


def _regular(block: bytes, delimiter: str, layout: Layout, request: Request) -> pa.Table | None:
    """The block's rows, if each is one line with the right number of fields."""
    quoted = b'"' in block
    if quoted and delimiter != " " and delimiter.encode() + b' "' in block:
        return None
    if delimiter in (" ", _NONE) and (b"#" in block or b"%" in block or b"\t" in block or b"`" in block):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=layout.names, use_threads=False, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char='"' if quoted else False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(layout.names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [as_arrow(column) for column in table.columns]
    if quoted and any((text_buffers(column)[1] == 10).any() for column in columns):
        return None
    if delimiter == " " and any(column.null_count for column in columns):
        return None
    return tidy(columns, layout, request)


def _irregular(block: bytes, delimiter: str, layout: Layout, request: Request) -> tuple[pa.Table, int]:
    """The block's rows, and how many of them were short."""
    width, rows, short = len(layout.names), [], 0
    for line, row in records(list(io.StringIO(block.decode(), newline="\n")), delimiter):
        if not "".join(row).strip():
            continue
        if (len(row) != width or delimiter in (" ", _NONE)) and COMMENT.match(row[0]):
            continue
        if len(row) > width and "".join(row[width:]).strip():
            raise _BadLine(
                line,
                f"has {len(row)} fields, but the table has {counted(width, 'column')}. "
                f"Put quotes around a value that holds {delimiter!r}, or name another delimiter=.",
            )
        short += len(row) < width
        if short * width > _MAX_PADDED:
            raise _BadLine(line, f"is one of many rows far short of {width:,} fields. Is each line a path?")
        rows.append(row if len(row) == width else (row + [""] * width)[:width])
    columns = zip(*rows, strict=True) if rows else [()] * width
    return tidy([pa.array(cells, pa.string()) for cells in columns], layout, request), short


def tidy(columns: Sequence[pa.Array], layout: Layout, request: Request) -> pa.Table:
    """Text columns as a table, without padding, blank rows and unwanted values."""
    table = pa.table([trimmed(column) for column in columns], layout.names)
    if all(column.null_count for column in table.columns):
        filled = [column.is_valid().to_numpy() for column in table.columns]
        table = table.filter(sum(filled) > 0)
    return blanked(table.select(request.wanted(layout.names)), layout.names)
