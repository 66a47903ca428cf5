"""What a column of text stands for: integers, numbers, truth values, times, or just text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core import sql
from trailwise.core.arrays import Codes, Index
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
from trailwise.io.numbers import GAPS, SPREADSHEET_ERRORS, to_numbers, without_missing, written_with
from trailwise.io.table import Name, Table, name_key
from trailwise.io.times import TimeText, iso_instants
from trailwise.io.words import COORDINATE
from trailwise.network.attribute import Attribute
from trailwise.network.labels import encode, recoded, unite, without_points

# As numbers, these would lose digits or marks: 007, a long id, 1534818265.1736640063, 1- and (1).
_CODES = r"^[-+]?(0\d|\d{16,}$)|^\d{7,}\.\d{10,}$|^\d{10,}\.\d{8,}$|^\d+-$|^\(\d+\)$"

Parser = Callable[[pa.Array], pa.Array | None]  # None if some cell is not of its type


def typed(values: Column, table: Table, measured: bool = False) -> pa.Array:
    """Values of this table, parsed as integers, numbers, truth values or times if all of them are."""
    values = as_arrow(values)
    if not (table.untyped and is_text(values)):
        return values
    return convert(values, find_parser(lambda: [values], decimal_marks(table), measured))


def attribute_of(
    nodes: Index, values: Column, size: int, table: Table, name: str, missing: Sequence[Any] = ()
) -> Attribute:
    """`typed` for a node attribute, without what is empty or among `missing`."""
    values = as_arrow(decoded(values))
    if pa.types.is_struct(values.type) or pa.types.is_map(values.type):
        values = as_text(values)
    if is_text(values):
        values = normalized(values)
    if not pa.types.is_nested(values.type) and (missing or is_text(values)):
        tokens = pa.array(["", *SPREADSHEET_ERRORS, *map(text_of, missing)], pa.large_string())
        values = null_where(pc.is_in(as_text(values), tokens), values)
    found = typed(values, table, measured=bool(re.search(COORDINATE, name_key(name))))
    if is_text(values) and pa.types.is_floating(found.type):  # refuses a "1.500" that is in doubt
        found = pa.array(to_numbers(values, table, f"The column {name!r}", amounts=True), from_pandas=True)
    numerals = is_text(found) and found is not values  # parsed, and still text
    return replace(Attribute.from_rows(nodes, found, size), numerals=numerals)


def decimal_marks(table: Table) -> str:
    """The marks to try, in order."""
    if table.decimal or table.evident_decimal:
        return table.decimal or (",." if table.evident_decimal == "," and table.delimiter != "," else ".,")
    return "p,." if table.delimiter == ";" else ".,"


def convert(text: pa.Array, parse: Parser | None) -> pa.Array:
    return text if parse is None else parse(without_missing(text))


def find_parser(
    columns: Callable[[], Iterable[pa.Array]], marks: str, measured: bool = False
) -> Parser | None:
    """The first parser that fits all parts of a column. 3.1 and 3.10 are two codes, unless `measured`."""

    def fits(parse: Parser) -> bool:
        seen = False
        for column in columns():
            if parse(without_missing(column[:50])) is None or parse(cells := without_missing(column)) is None:
                return False
            seen = seen or cells.null_count < len(cells)
        return seen

    def keeping_apart(parse: Parser, plain: Parser) -> Parser | None:
        """Numbers if no two texts become one, or else plain numerals, as 9.50 is for $9,50."""
        texts = pc.unique(pa.chunked_array([pc.unique(column) for column in columns()]))
        texts = pc.unique(without_missing(texts)).drop_null()
        fitting = (one for one in (parse, plain) if pc.count_distinct(one(texts)).as_py() == len(texts))
        return next((one for one in fitting if sql.as_numbers(one(texts)).equals(parse(texts))), None)

    if fits(plain_integers):
        return plain_integers
    parse: Parser
    for mark in marks:
        if fits(parse := partial(_decimals, mark)):
            return parse if measured else keeping_apart(parse, partial(_numerals, mark))
    for parse in (_truths, partial(_iso, "us"), partial(_iso, "ns")):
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
    codes = _CODES + ("|," if mark == "p" else "")
    numbers = written_with("," if mark == "," else ".", text)
    if numbers.null_count > text.null_count or pc.any(pc.match_substring_regex(text, codes)).as_py():
        return None
    return numbers


def _numerals(mark: str, text: pa.Array) -> pa.Array:
    bare = pc.replace_substring_regex(text, r"[^\d,eE+-]" if mark == "," else r"[^\d.eE+-]", "")
    return pc.replace_substring(bare, ",", ".")


def _truths(text: pa.Array) -> pa.Array | None:
    places = pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"]))
    return places.cast(pa.bool_()) if places.null_count == text.null_count else None


def _iso(unit: str, text: pa.Array) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):  # it has digits past the unit
        instants = iso_instants(text)
        return None if instants is None else as_arrow(instants).cast(pa.timestamp(unit))
    return None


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
    saved = without_points(_without_gaps(sets) if table.finds_gaps else sets) if table.untyped else sets
    if len(sets) == 1 and saved[0] is sets[0]:
        return [encoded[0][0]], sets[0]
    mapping, labels = unite(saved)
    return [recoded(codes, move) for (codes, _), move in zip(encoded, mapping, strict=True)], labels


def _without_gaps(sets: list[pa.Array]) -> list[pa.Array]:
    """Null for a spreadsheet's errors and, among numbers, for NA and the like. Among words it is Namibia."""
    number = r"^-?\d+(\.\d+)?$"
    pattern = f"{number}|^({'|'.join(map(re.escape, GAPS + SPREADSHEET_ERRORS))})$"
    texts = [labels for labels in sets if is_text(labels)]
    numbered = all(pc.all(pc.match_substring_regex(x, pattern)).as_py() for t in texts for x in (t[-20:], t))
    if numbered and len(texts) == len(sets):
        numbered = any(pc.any(pc.match_substring_regex(labels, number)).as_py() for labels in texts)
    gaps = pa.array(SPREADSHEET_ERRORS + (GAPS if numbered else ("\\N",)))
    masks = [pc.is_in(labels, gaps) if is_text(labels) else None for labels in sets]
    return [null_where(m, x) if m and m.true_count else x for m, x in zip(masks, sets, strict=True)]


def labels_in(table: Table, column: Name) -> tuple[Codes, pa.Array]:
    (codes,), labels = with_common_labels([encode(table[column])], table)
    return codes, labels


def attribute_name(column: str) -> str:
    """`label` is taken: it is the node's own."""
    return "input_label" if column.casefold() == "label" else column
