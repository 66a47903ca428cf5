"""What the user asks of every row: values that stand for none, `where`, and expressions as columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core import sql
from trailwise.core.columns import as_arrow, as_text, by_piece, decoded, null_where, text_of
from trailwise.core.errors import TrailwiseError, unknown
from trailwise.io.table import Request, Table, find_name
from trailwise.io.typed import typed


def without_values(table: Table, missing: Sequence[Any]) -> Table:
    words = pa.array([text_of(value) for value in missing], pa.large_string())

    def emptied(piece: pa.Array) -> pa.Array:
        return null_where(pc.is_in(as_text(piece), words), decoded(piece))

    columns = [c if pa.types.is_nested(c.type) else by_piece(emptied, c) for c in table.columns.columns]
    return replace(table, columns=pa.table(columns, table.names))


def meeting(table: Table, condition: str, request: Request) -> Table:
    met = _evaluate(table, condition, request)
    return table.filter(sql.as_condition(met, condition, "event = 'page_view'"))


def with_expressions(table: Table, request: Request) -> Table:
    """Each expression is a column, with its text for a name."""
    for text in map(str, request.needed):
        if sql.is_expression(text) and not find_name(text, table.names) and sql.columns_in(text, table.names):
            table = replace(table, columns=table.columns.append_column(text, _evaluate(table, text, request)))
    return table


def _evaluate(table: Table, text: str, request: Request) -> pa.Array:
    if "over" in sql.tokens(text):
        raise TrailwiseError(
            f"Rows are read a batch at a time, so {text[:200]!r} cannot have a window (OVER). "
            "Use it on the steps, or in a database's query=."
        )
    named = {name: as_arrow(decoded(table[name])) for name in sql.columns_in(text, table.names)}
    empty = {name: pa.nulls(table.size) for name, values in named.items() if values.null_count == table.size}

    def versions(times: dict[str, pa.Array]) -> Iterator[dict[str, pa.Array]]:
        """One batch may hold only numbers, or nothing, in a column of text."""
        for columns in [named | times, named] if times else [named]:
            for measured in (False, True):
                yield {name: typed(values, table, measured) for name, values in columns.items()} | empty
        yield named

    readings = request.times(table, text) if request.times else [{}]
    try:
        found = [sql.evaluate(text, versions(times), table.size, table.names) for times in readings]
    except sql.UnknownColumn as error:
        raise unknown("column", error, table.names, sql.QUOTING) from None
    if len(found) > 1 and not found[0].equals(found[1]):
        raise TrailwiseError(
            f"The dates read both day-first and month-first, and {text[:200]!r} depends on it. "
            "Say which: day_first=True or day_first=False."
        )
    return found[0]
