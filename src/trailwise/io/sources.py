"""Whatever holds a table, as one `Table` or as a stream of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from trailwise.core.errors import TrailwiseError
from trailwise.core.input_file import InputFile
from trailwise.io.files import find_files, format_of, names_files
from trailwise.io.formats.columnar import read_arrow, read_parquet
from trailwise.io.formats.delimited import read_delimited
from trailwise.io.formats.frames import read_frame
from trailwise.io.formats.records import read_json
from trailwise.io.formats.workbook import read_workbook
from trailwise.io.formats.xes import read_xes
from trailwise.io.table import Request, Table, find_name, no_rows, stack

_READERS = {
    "text": read_delimited,
    "parquet": read_parquet,
    "arrow": read_arrow,
    "workbook": read_workbook,
    "json": read_json,
    "xes": read_xes,
}


def read_table(data: Any, request: Request | None = None) -> Table:
    return stack(list(read_batches(data, request or Request())))


def read_batches(data: Any, request: Request) -> Iterator[Table]:
    """The rows in order, a bounded number at a time where the format allows. At least one batch has rows.

    Every reader gets its tables here, so an option that applies to all rows belongs here too.
    """
    if isinstance(data, Table):
        tables: Any = [data]
    elif names_files(data):
        tables = _from_files(find_files(data), request)
    else:
        tables = [read_frame(data, request)]
    rows = 0
    title = "the table"
    for table in tables:
        rows += table.size
        title = table.title
        yield replace(table, keep=request.keep, decimal=request.decimal)
    if not rows:
        raise no_rows(title)


def _from_files(paths: list[Path], request: Request) -> Iterator[Table]:
    first: Table | None = None
    for path in paths:
        kind = format_of(path)
        if kind not in _READERS:
            raise TrailwiseError(f"{path.name!r} holds a {kind}, not a table. Read it with read_{kind}.")
        files = (InputFile(path),)
        for table in _READERS[kind](path, request):
            table = replace(table, origins=((path.name, table.size),), files=files)
            first = first or table.without_rows()
            yield table if first.files == table.files else _named_like(first, table, request)


def _named_like(first: Table, table: Table, request: Request) -> Table:
    """A later file's table, with its columns spelled as in the first."""
    if len(table.names) == len(first.names) and not (table.headed and first.headed):
        return replace(table, columns=table.columns.rename_columns(first.names))
    names = [find_name(name, first.names) or name for name in table.names]
    names = names if len(set(names)) == len(names) else table.names
    needed = [find_name(name, first.names) for name in request.needed] or first.names[:2]
    if table.size and (lacking := [name for name in needed if name and name not in names]):
        raise TrailwiseError(
            f"{table.title} lacks the column {lacking[0]!r} that {first.title} has. "
            "Files that are read as one need the same columns."
        )
    return replace(table, columns=table.columns.rename_columns(names))
