"""What a column of text stands for: integers, numbers, truth values, times, or just text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.columns import (
    Column,
    as_arrow,
    as_text,
    decoded,
    is_text,
    normalized,
    null_where,
    text_of,
)
from trailwise.core.integers import plain_integers
from trailwise.io.numbers import to_numbers, without_missing, written_with
from trailwise.io.table import Table
from trailwise.io.times import INSTANT, Written, iso_instants

Kind = Callable[[pa.Array], pa.Array | None]  # None if some cell is not of the kind


def typed(values: Column, table: Table) -> pa.Array:
    """Values of this table as what they stand for."""
    values = as_arrow(values)
    if not (table.untyped and is_text(values)):
        return values
    return convert(values, kind_of(lambda: [values], decimal_marks(table)))


def facts(values: Column, table: Table, name: str, missing: Sequence[Any] = ()) -> pa.Array:
    """`typed` for a node attribute, with null for what is empty or one of `missing`."""
    values = as_arrow(decoded(values))
    if pa.types.is_struct(values.type) or pa.types.is_map(values.type):
        values = as_text(values)
    if is_text(values):
        values = normalized(values)
    if not pa.types.is_nested(values.type) and (missing or is_text(values)):
        tokens = pa.array(["", *map(text_of, missing)], pa.large_string())
        values = null_where(pc.is_in(as_text(values), tokens), values)
    found = typed(values, table)
    if is_text(values) and pa.types.is_floating(found.type):  # refuses a "1.500" that is in doubt
        return pa.array(to_numbers(values, table, f"The column {name!r}", amounts=True), from_pandas=True)
    return found


def decimal_marks(table: Table) -> str:
    """The marks to try, in order."""
    if table.decimal or table.evident:
        return table.decimal or (",." if table.evident == "," and table.delimiter != "," else ".,")
    return "p,." if table.delimiter == ";" else ".,"


def convert(text: pa.Array, kind: Kind | None) -> pa.Array:
    return text if kind is None else kind(without_missing(text))


def kind_of(columns: Callable[[], Iterable[pa.Array]], marks: str) -> Kind | None:
    """The first kind that fits all these parts of one column."""

    def fits(kind: Kind) -> bool:
        seen = False
        for column in columns():
            if kind(without_missing(column[:50])) is None or kind(cells := without_missing(column)) is None:
                return False
            seen = seen or cells.null_count < len(cells)
        return seen

    kinds: list[Kind] = [plain_integers, *(partial(_decimals, mark) for mark in marks), _truths, _iso]
    for kind in kinds:
        if fits(kind):
            return kind
    dates = [kind for kind in (partial(_dates, True), partial(_dates, False)) if fits(kind)]
    if len(dates) == 2 and not all(dates[0](c).equals(dates[1](c)) for c in columns()):  # type: ignore[union-attr]
        return None  # either order of day and month would be a guess
    return dates[0] if dates else None


def is_months(text: pa.Array) -> bool:
    """Whether these are months, such as 2024-01, which name a period and not its first instant."""
    pattern = r"^(\d{4}[-/]\d\d|[A-Za-z]{3,9} \d{4})$"
    return bool(pc.all(pc.match_substring_regex(without_missing(text.drop_null()[:1000]), pattern)).as_py())


def _decimals(mark: str, text: pa.Array) -> pa.Array | None:
    """The mark "p" is a point, in a column without commas."""
    codes = r"^[-+]?(0\d|\d{16,}$)" + ("|," if mark == "p" else "")  # as numbers, these would lose digits
    numbers = written_with("," if mark == "," else ".", text)
    if numbers.null_count > text.null_count or pc.any(pc.match_substring_regex(text, codes)).as_py():
        return None
    return numbers


def _truths(text: pa.Array) -> pa.Array | None:
    places = pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"]))
    return places.cast(pa.bool_()) if places.null_count == text.null_count else None


def _iso(text: pa.Array) -> pa.Array | None:
    instants = iso_instants(text)
    return None if instants is None else as_arrow(instants).cast(INSTANT, safe=False)


def _dates(day_first: bool, text: pa.Array) -> pa.Array | None:
    if not pc.all(pc.match_substring_regex(text, r"\d{4}|\d/\d+/\d|\d\d.\d\d.\d\d \d"), min_count=0).as_py():
        return None  # a clock time or a version number, not a date
    written = Written(text)
    if written.may_start_with_year:
        return None
    instants = written.instants(day_first)
    return instants if instants.null_count == written.text.null_count else None
