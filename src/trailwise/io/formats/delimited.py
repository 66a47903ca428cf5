"""CSV and its relatives. Arrow parses regular blocks; the csv module pads short rows and finds bad ones."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trailwise.core.columns import as_arrow, text_buffers, trimmed
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.notes import Note
from trailwise.core.runtime import parallel
from trailwise.io.files import BATCH, TextFile, last_break
from trailwise.io.header import Row
from trailwise.io.layout import COMMENT, LONG_DELIMITER, NO_DELIMITER, BadLine, Head, Layout, records
from trailwise.io.numbers import GAPS, is_numeric
from trailwise.io.quotes import Quoting, quoting_of, with_gaps_emptied
from trailwise.io.table import Request, Table, with_null_columns
from trailwise.io.words import TOTAL

_MAX_PADDED = 20_000_000  # cells in the short rows of a block


def read_delimited(path: Path, request: Request) -> Iterator[Table]:
    file = TextFile(path, request.encoding)
    stream = file.blocks()
    text = b"".join(islice(stream, 2))
    head = Head(file, text)
    if request.head_only:
        text, stream = head.text[: last_break(head.text)] or head.text, iter([])
    delimiter, layout, above = head.table(request)
    corner = f'""{delimiter}'.encode() if layout.cornerless else b""
    stream = chain([corner + text.split(b"\n", above)[-1]], stream)

    if len(written := delimiter.encode()) > 1:
        delimiter, stream = LONG_DELIMITER, (x.replace(written, LONG_DELIMITER.encode()) for x in stream)

    quoting: Quoting | None = None
    done, short = 0, 0
    batch = list(islice(stream, BATCH))
    while batch:
        quoting = quoting or next(filter(None, (quoting_of(block, delimiter) for block in batch)), None)
        quoting = "some" if quoting == "all" and (request.raw or request.missing == []) else quoting
        how = delimiter, quoting, layout, request
        parts = list(parallel(partial(_regular, *how), batch, "Reading"))
        for b, block in enumerate(batch):
            if parts[b] is None:
                try:
                    parts[b], padded = _irregular(*how, block)
                except BadLine as bad:  # lines are counted only now, since that takes a pass over the text
                    before = (
                        sum(x.count(b"\n") for x in islice(file.blocks(), done + b + 1))
                        if done + b
                        else above
                    )
                    raise TrailwiseError(
                        f"Line {before + bad.args[0] + 1:,} of {file.title} {bad.args[1]}"
                    ) from None
                short += padded
        done += len(batch)
        table = Table(
            pa.concat_tables(parts),
            untyped=True,
            headed=layout.header is not None,
            evident_decimal=layout.evident_decimal,
            preamble=layout.preamble,
        )
        table = _without_headers(replace(table, delimiter=delimiter), layout.header)
        batch = list(islice(stream, BATCH))
        if not batch:
            table = (table if request.raw else without_total(table)).with_notes(*file.notes, *layout.notes)
            if quoting == "none":
                table = table.with_notes(Note("quotes_kept", title=file.title))
            if short and not request.ragged:
                table = table.with_notes(Note("short_rows", rows=short, title=file.title))
        yield table


def _regular(
    delimiter: str, quoting: Quoting | None, layout: Layout, request: Request, block: bytes
) -> pa.Table | None:
    """The block's rows, if each is one line with the right number of fields."""
    quoted = quoting != "none" and b'"' in block
    if quoted and delimiter != " " and delimiter.encode() + b' "' in block:
        return None
    if delimiter in (" ", NO_DELIMITER) and any(mark in block for mark in b"#%`\t"):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=layout.names, use_threads=False, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char='"' if quoted else False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(layout.names, pa.string()),
                null_values=["", *GAPS] if quoting == "all" else [""],
                quoted_strings_can_be_null=quoting != "all",
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [as_arrow(column) for column in table.columns]
    if quoted and any((text_buffers(column)[1] == ord("\n")).any() for column in columns):
        return None
    if delimiter == " " and any(column.null_count for column in columns):
        return None
    return tidy(columns, layout, request, quoting)


def _irregular(
    delimiter: str, quoting: Quoting | None, layout: Layout, request: Request, block: bytes
) -> tuple[pa.Table, int]:
    """The block's rows, and how many of them were short."""
    width = len(layout.names)
    rows = []
    short = 0
    for line, row in rows_of(block.decode(), delimiter, quoting):
        if not "".join(row).strip() and not (quoting == "all" and len(row) == width == 1):
            continue
        if (len(row) != width or delimiter in (" ", NO_DELIMITER)) and COMMENT.match(row[0]):
            continue
        if len(row) > width and "".join(row[width:]).strip():
            raise BadLine(
                line,
                f"has {len(row)} fields, but the table has {counted(width, 'column')}. "
                f"Put quotes around a value that holds {delimiter!r}, or name another delimiter=.",
            )
        short += len(row) < width
        if short * width > _MAX_PADDED:
            raise BadLine(line, f"is one of many rows far short of {width:,} fields. Is each line a path?")
        rows.append(row if len(row) == width else (row + [""] * width)[:width])
    columns = zip(*rows, strict=True) if rows else [()] * width
    return tidy([pa.array(cells, pa.string()) for cells in columns], layout, request, quoting), short


def rows_of(
    text: str, delimiter: str, quoting: Quoting | None, forgiving: bool = False
) -> Iterator[tuple[int, Row]]:
    """Each row with the line that it starts on."""
    if quoting == "none":
        return enumerate(line.split(delimiter) for line in text.split("\n"))
    text = with_gaps_emptied(text, delimiter) if quoting == "all" else text
    return records(list(io.StringIO(text, newline="\n")), delimiter, forgiving)


def tidy(columns: Sequence[pa.Array], layout: Layout, request: Request, quoting: Quoting | None) -> pa.Table:
    """Text columns as a table, without padding, blank rows and unwanted values. R's lone NA is a row."""
    table = pa.table([trimmed(column) for column in columns], layout.names)
    if all(column.null_count for column in table.columns) and (quoting != "all" or len(columns) > 1):
        filled = [column.is_valid().to_numpy() for column in table.columns]
        table = table.filter(sum(filled) > 0)
    return with_null_columns(table.select(request.wanted(layout.names)), layout.names)


def _without_headers(table: Table, header: Row | None) -> Table:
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
    return table.filter(pc.invert(copies.fill_null(False))).with_notes(Note("repeated_header"))


def without_total(table: Table) -> Table:
    """The table without a last row that sums the others."""
    if table.size < 2:
        return table
    last = {name: column[-1].as_py() for name, column in zip(table.names, table.columns.columns, strict=True)}
    words = [(name, cell) for name, cell in last.items() if cell and not is_numeric(cell)]
    if len(words) != 1 or not TOTAL.fullmatch(words[0][1]):
        return table
    name, word = words[0]
    blank = any(cell is None and not table[other].null_count > 1 for other, cell in last.items())
    if not blank or pc.sum(pc.equal(table[name], word)).as_py() > 1:
        return table
    return replace(table, columns=table.columns[:-1]).with_notes(Note("total_row", label=word))
