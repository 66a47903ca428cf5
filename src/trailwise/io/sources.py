"""Whatever holds a table, as one `Table` or as a stream of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from trailwise.core import sql
from trailwise.core.errors import TrailwiseError
from trailwise.core.input_file import InputFile
from trailwise.core.notes import Note
from trailwise.io.expressions import meeting, with_expressions, without_values
from trailwise.io.files import empty_note, files_and_notes, format_of, names_files, partition_of
from trailwise.io.formats.columnar import read_arrow, read_parquet
from trailwise.io.formats.databases import is_connection, read_connection, read_duckdb, read_sqlite
from trailwise.io.formats.delimited import read_delimited
from trailwise.io.formats.frames import read_frame
from trailwise.io.formats.records import read_json
from trailwise.io.formats.workbook import read_workbook
from trailwise.io.formats.xes import read_xes
from trailwise.io.nested import with_fields
from trailwise.io.table import NoRows, Request, Table, find_name, listed, no_rows, stack

_READERS = {
    "text": read_delimited,
    "parquet": read_parquet,
    "arrow": read_arrow,
    "workbook": read_workbook,
    "json": read_json,
    "xes": read_xes,
    "sqlite": read_sqlite,
    "duckdb": read_duckdb,
}


def read_table(data: Any, request: Request | None = None) -> Table:
    return stack(list(read_batches(data, request or Request())))


def read_batches(data: Any, request: Request) -> Iterator[Table]:
    """The rows in order, a bounded number at a time where the format allows. The first batch has rows.

    Every reader gets its tables here, so an option that applies to all rows belongs here too.
    """
    read, kept = 0, 0
    title = "the table"
    seen: dict[str, None] = {}
    empty: list[Table] = []  # they wait for the next, so that the first batch has rows
    for table in _tables(data, request):
        read, title = read + table.size, table.title
        table = replace(table, keep=request.keep, decimal=request.decimal, finds_gaps=request.missing != [])
        seen |= dict.fromkeys(table.names)
        table = _as_asked(table, request, list(seen)) if table.size else table
        kept += table.size
        if table.size:
            yield stack([table, *empty])
            last, empty = table.without_rows(), []
        else:
            empty.append(replace(table, columns=pa.table({})))
    if not read:
        raise no_rows(title)
    if not kept:
        raise TrailwiseError(f"No row of {title} meets {' AND '.join(request.where)!r}. Check the condition.")
    if request.where or empty:
        notes = [Note("rows_chosen", kept=kept, rows=read)] if request.where else []
        yield stack([replace(last, origins=()), *empty]).with_notes(*notes)


def _as_asked(table: Table, request: Request, seen: list[str]) -> Table:
    """`seen` are the columns so far. A batch of JSON lacks the keys that none of its rows has."""
    if request.missing:
        table = without_values(table, request.missing)
    named = {name for text in request.expressions for name in sql.columns_in(text, seen)}
    for name in sorted(named.difference(table.names)):
        table = replace(table, columns=table.columns.append_column(name, pa.nulls(table.size)))
    for condition in request.where:
        table = replace(meeting(table, condition, request), numbered=False)
    return with_expressions(table, request) if table.size else table


def _tables(data: Any, request: Request) -> Iterator[Table]:
    if isinstance(data, Table):
        return iter([data])
    if names_files(data):
        return _from_files(data, request)
    if is_connection(data):
        return map(_with_fields, read_connection(data, request))
    request.check_no_database("a table in memory")
    return iter([_with_fields(read_frame(data, request))])


def _with_fields(table: Table) -> Table:
    return replace(table, columns=with_fields(table.columns))


def _from_files(data: Any, request: Request) -> Iterator[Table]:
    paths, notes = files_and_notes(data)
    named = len(paths) == 1 and Path(listed(data)[0]).is_file()  # then its folder's name is no data
    first: Table | None = None
    empty = []
    for path in paths:
        kind = format_of(path)
        if kind not in _READERS:
            raise TrailwiseError(f"{path.name!r} holds a {kind}, not a table. Read it with read_{kind}.")
        if kind not in ("sqlite", "duckdb"):
            request.check_no_database(repr(path.name))
        files = (InputFile(path),)
        partition = {} if named or request.raw else partition_of(path)
        try:
            if path.is_file() and not path.stat().st_size:
                raise no_rows(repr(path.name))
            for table in _READERS[kind](path, request):
                table = replace(_with_fields(table), origins=((path.name, table.size),), files=files)
                table = _with_partition(table, partition).with_notes(*notes)
                if first is None and table.size:
                    first = table.without_rows()
                yield table if first is None or first.files == files else _named_like(first, table, request)
        except NoRows:
            empty.append(path)
    if empty:
        yield Table(pa.table({}), ((empty[0].name, 0),), notes=(empty_note(empty),))


def _with_partition(table: Table, partition: dict[str, str | None]) -> Table:
    for name, text in partition.items():
        if find_name(name, table.names) is None:
            value = int(text) if text and re.fullmatch("0|[1-9][0-9]{0,17}", text) else text
            table = replace(table, columns=table.columns.append_column(name, pa.repeat(value, table.size)))
    return table


def _named_like(first: Table, table: Table, request: Request) -> Table:
    """A later file's table, with its columns spelled as in the first."""
    if len(table.names) == len(first.names) and not (table.headed and first.headed):
        return replace(table, columns=table.columns.rename_columns(first.names))
    names = [find_name(name, first.names) or name for name in table.names]
    names = names if len(set(names)) == len(names) else table.names
    needed = [find_name(name, first.names) for name in request.needed] or first.names[:2]
    # A nested field is a column only where some row has it.
    lacking = [name for name in needed if name and name not in names and "." not in name]
    if table.size and lacking:
        raise TrailwiseError(
            f"{table.title} lacks the column {lacking[0]!r} that {first.title} has. "
            "Files that are read as one need the same columns."
        )
    return replace(table, columns=table.columns.rename_columns(names))
