"""Numbers as people write them."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Floats, Index, as_floats
from trailwise.core.columns import Column, as_arrow, as_mask, decoded, is_number, is_text, null_where, trimmed
from trailwise.core.errors import TrailwiseError
from trailwise.core.integers import plain_integers
from trailwise.io.table import Name, Table

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!")
GAPS = ("NA", "N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N")  # as programs write them
MISSING = (*dict.fromkeys(map(str.lower, GAPS + SPREADSHEET_ERRORS)), "nat", "-", ".", "?")

_NUMERIC = re.compile(r"[-+\u2212]?[.,]?\d[\d\s.,:/+\-TZeE]*([AP]M)?")
_SPACERS = " \xa0\u202f'\u2019"  # between thousands
_WRITTEN = {
    ".": rf"^[-+]?((\d+|[1-9]\d{{0,2}}([,{_SPACERS}]\d{{3}})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$",
    ",": rf"^[-+]?((\d+|[1-9]\d{{0,2}}([.{_SPACERS}]\d{{3}})+)(,\d*)?|,\d+)([eE][-+]?\d+)?$",
}


def is_numeric(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time of day."""
    return bool(_NUMERIC.fullmatch(cell))


def is_numeric_or_missing(cell: str) -> bool:
    return is_numeric(cell) or cell.casefold() in MISSING


def without_missing(text: Column) -> pa.Array:
    """Null for the words that stand for no value. Only for columns of numbers or times: NA is Namibia."""
    text = trimmed(as_arrow(text))
    if (pc.min(pc.binary_length(text)).as_py() or 0) > max(map(len, MISSING)):
        return text
    return null_where(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), text)


def written_with(mark: str, text: pa.Array) -> pa.Array:
    """The numbers under this decimal mark, null where a cell is none."""
    if mark == ".":
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    encoded = text.dictionary_encode()
    cells = pc.replace_substring(pc.utf8_normalize(encoded.dictionary, "NFKC"), "\u2212", "-")
    signs = [sign for sign in "$€£¥" if pc.any(pc.match_substring(cells, sign)).as_py()]
    if len(signs) == 1:  # amounts in several currencies are not comparable
        cells = pc.replace_substring_regex(cells, rf"^(-?)[{signs[0]}] ?| ?[{signs[0]}]$", r"\1")
    cells = pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.*)-$", r"-\1\2")  # as accountants write
    cells = pc.if_else(pc.match_substring_regex(cells, _WRITTEN[mark]), cells, None)
    bare = pc.replace_substring_regex(cells, f"[{_SPACERS}{',' if mark == '.' else '.'}]|^\\+", "")
    return pc.replace_substring(bare, ",", ".").cast(pa.float64()).take(encoded.indices)


def numbers_in(table: Table, column: Name, *, amounts: bool = False) -> Floats:
    """A column that has to hold numbers, with NaN where it is empty."""
    return to_numbers(table[column], table, f"The column {table.name(column)!r}", amounts=amounts)


def to_numbers(values: Column, table: Table, what: str, *, amounts: bool = False) -> Floats:
    """`amounts` may run into the thousands, so that "1.234" can be in doubt."""
    values = decoded(values)
    if is_text(values):
        whole = plain_integers(values)
        values = _parse(without_missing(values), table, what, amounts) if whole is None else whole
    elif not (is_number(values) or values.type in (pa.bool_(), pa.null())):
        raise TrailwiseError(f"{what} holds {values.type}, not numbers. Choose another.")
    return as_floats(as_arrow(values).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _parse(text: pa.Array, table: Table, what: str, amounts: bool) -> pa.Array:
    evident_decimal = table.evident_decimal or {",": ".", ";": "," if _has_comma(text) else None}.get(
        table.delimiter or ""
    )
    points_may_group = amounts and (evident_decimal == "," or table.delimiter == ";")
    marks = table.decimal or (".," if points_may_group or _has_comma(text) else ".")
    readings = {mark: written_with(mark, text) for mark in marks}
    fitting = [numbers for numbers in readings.values() if numbers.null_count == text.null_count]
    if not fitting:
        best = min(readings.values(), key=lambda numbers: numbers.null_count)
        row = int(np.argmax(as_mask(pc.and_(best.is_null(), text.is_valid()))))
        place = f" in {table.where(row)}" if len(text) == table.size else ""
        raise TrailwiseError(
            f"{what} has {text[row].as_py()[:60]!r}{place}, which is not a number. Correct it."
        )
    if len(fitting) == 1 or fitting[0].equals(fitting[1]):
        return fitting[0]
    if not amounts or evident_decimal:
        return readings[evident_decimal if amounts and evident_decimal else ","]
    row = int(np.argmax(as_mask(pc.not_equal(*fitting))))
    raise TrailwiseError(
        f"{what} has {text[row].as_py()!r}, which may be {fitting[0][row].as_py():g} or "
        f"{fitting[1][row].as_py():g}. Name the decimal mark: decimal='.' or decimal=','."
    )


def _has_comma(text: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring(text, ",")).as_py())


def amounts_in(table: Table, column: Name, rows: Index | None = None) -> Floats:
    """The counts or weights in a column, or in some of its rows."""
    amounts = numbers_in(table, column, amounts=True)
    amounts = amounts if rows is None else amounts[rows]
    if (bad := first_bad_amount(amounts)) is not None:
        place = table.where(bad if rows is None else int(rows[bad]))
        raise bad_amount(amounts[bad], f"in {place}, column {table.name(column)!r},")
    return amounts


def first_bad_amount(amounts: Floats) -> int | None:
    if amounts.min(initial=0) >= 0 and amounts.max(initial=0) < 1e290:  # leaves room for their sum
        return None
    return int(np.argmin((amounts >= 0) & (amounts < 1e290)))


def bad_amount(value: float, where: str) -> TrailwiseError:
    shown = "missing (NaN)" if np.isnan(value) else f"{value:g}"
    return TrailwiseError(
        f"The value {where} is {shown}. "
        "Counts and weights must be finite and not negative: correct it, or put 0."
    )
