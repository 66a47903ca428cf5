"""What a column of text stands for: integers, numbers, truth values, times, or just text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes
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
from trailwise.io.table import Name, Table
from trailwise.io.times import INSTANT, TimeText, iso_instants
from trailwise.network.labels import encode, recoded, unite, without_points

Parser = Callable[[pa.Array], pa.Array | None]  # None if some cell is not of its type


def typed(values: Column, table: Table) -> pa.Array:
    """Values of this table, parsed as integers, numbers, truth values or times if all of them are."""
    values = as_arrow(values)
    if not (table.untyped and is_text(values)):
        return values
    return convert(values, find_parser(lambda: [values], decimal_marks(table)))


def attribute_values(values: Column, table: Table, name: str, missing: Sequence[Any] = ()) -> pa.Array:
    """`typed` for a node attribute, with null for what is empty or among `missing`."""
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
    if table.decimal or table.evident_decimal:
        return table.decimal or (",." if table.evident_decimal == "," and table.delimiter != "," else ".,")
    return "p,." if table.delimiter == ";" else ".,"


def convert(text: pa.Array, parse: Parser | None) -> pa.Array:
    return text if parse is None else parse(without_missing(text))


def find_parser(columns: Callable[[], Iterable[pa.Array]], marks: str) -> Parser | None:
    """The first parser that fits all these parts of one column."""

    def fits(parse: Parser) -> bool:
        seen = False
        for column in columns():
            if parse(without_missing(column[:50])) is None or parse(cells := without_missing(column)) is None:
                return False
            seen = seen or cells.null_count < len(cells)
        return seen

    parsers: list[Parser] = [plain_integers, *(partial(_decimals, mark) for mark in marks), _truths, _iso]
    for parse in parsers:
        if fits(parse):
            return parse
    dates = [parse for parse in (partial(_dates, True), partial(_dates, False)) if fits(parse)]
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
    written = TimeText(text)
    if written.may_start_with_year:
        return None
    instants = written.instants(day_first)
    return instants if instants.null_count == written.text.null_count else None


def with_common_labels(
    encoded: Sequence[tuple[Codes, pa.Array]], table: Table
) -> tuple[list[Codes], pa.Array]:
    """Several encoded columns of a table, in one set of labels."""
    sets = [labels for _, labels in encoded]
    saved = without_points(sets) if table.untyped else sets
    if len(sets) == 1 and saved[0] is sets[0]:
        return [encoded[0][0]], sets[0]
    mapping, labels = unite(saved)
    return [recoded(codes, move) for (codes, _), move in zip(encoded, mapping, strict=True)], labels


def labels_in(table: Table, column: Name) -> tuple[Codes, pa.Array]:
    (codes,), labels = with_common_labels([encode(table[column])], table)
    return codes, labels


def attribute_name(column: str) -> str:
    """`label` is taken: it is the node's own."""
    return "input_label" if column.casefold() == "label" else column
