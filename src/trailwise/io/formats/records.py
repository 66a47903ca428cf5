"""JSON Lines, and JSON arrays of records."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import offsets_of
from trailwise.core.columns import as_arrow, is_list, trimmed
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import parallel
from trailwise.io.files import BATCH, TextFile
from trailwise.io.layout import COMMENT
from trailwise.io.nested import without_structs
from trailwise.io.table import Request, Table, no_rows


def read_json(path: Path, request: Request) -> Iterator[Table]:
    file = TextFile(path, request.encoding)
    stream = file.blocks()
    head = next(stream, b"")
    if not head.strip():
        raise no_rows(file.title)
    line = 0
    stream = iter([head + b"".join(stream)]) if head.lstrip()[:1] == b"[" else chain([head], stream)
    while batch := list(islice(stream, 1 if request.head_only else BATCH)):
        for block, regular in zip(batch, list(parallel(_regular, batch, "Reading")), strict=True):
            columns = regular or from_records(_values(block.decode(), path, line))
            columns = without_structs(columns)
            arrays = [trimmed(as_arrow(column)) for column in columns.columns]
            yield Table(pa.table(arrays, request.named(columns.column_names)), untyped=True, notes=file.notes)
            line += block.count(b"\n")


def from_records(records: Sequence[Mapping[Any, Any]]) -> pa.Table:
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({str(name): column_of([record.get(name) for record in records]) for name in names})


def column_of(values: list[Any]) -> pa.Array:
    """Python values as a column. Each key of dicts has its own type, which is text where they differ."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict} and any(values):
        return as_arrow(from_records([value or {} for value in values]).to_struct_array())
    if list not in kinds:
        return as_arrow([None] * len(values) if kinds == {dict} else values)
    lists = [value if isinstance(value, list) else [] if value is None else [value] for value in values]
    offsets = pa.array(offsets_of([len(one) for one in lists]), pa.int32())
    absent = pa.array([value is None for value in values])
    return pa.ListArray.from_arrays(offsets, column_of(list(chain.from_iterable(lists))), mask=absent)


def _regular(block: bytes) -> pa.Table | None:
    """The block through Arrow, if every key keeps to one type that holds its values exactly."""
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    def parsed(text: bytes, like: pa.Table) -> pa.Table:
        """With text for the keys that Arrow took for dates in `like`, since those may be labels."""
        dates = {field.name: pa.string() for field in like.schema if pa.types.is_timestamp(field.type)}
        options = ReadOptions(use_threads=False, block_size=len(text) + 1), ParseOptions(pa.schema(dates))
        table = read_json(pa.BufferReader(text), *options)
        return table.select(list(dict.fromkeys([*like.column_names, *table.column_names])))

    try:
        first = parsed(block[: block.find(b"\n", 4096) + 1 or None], pa.table({}))
        table = parsed(block, first)
        if any(map(pa.types.is_timestamp, table.schema.types)):  # in a key that the first lines lack
            table = parsed(block, parsed(block, pa.table({})))
        table.validate()  # Arrow 18 misreads a list that starts with null
    except pa.ArrowException:
        return None
    for column in table.columns:
        values = pc.list_flatten(column) if is_list(column) else column
        if pa.types.is_floating(values.type) and (pc.max(pc.abs(values)).as_py() or 0) >= 2**53:
            return None
    return table


def _values(text: str, path: Path, line: int) -> list[Mapping[str, Any]]:
    decoder, values, place = json.JSONDecoder(), [], 0
    while place < len(text):
        if text[place].isspace():
            place += 1
        elif COMMENT.match(text, place) or text.startswith("//", place):
            place = text.index("\n", place)
        else:
            try:
                value, place = decoder.raw_decode(text, place)
            except json.JSONDecodeError as error:
                raise TrailwiseError(
                    f"Line {line + error.lineno:,} of {path.name!r} is not JSON: {error.msg}. "
                    "Mend or remove it."
                ) from None
            except (RecursionError, ValueError):
                raise TrailwiseError(f"{path.name!r} nests too deeply, or has too long a number.") from None
            values.append(value)
    match values:
        case [list(array)] if all(isinstance(value, dict | list) for value in array):
            values = array
    return [value if isinstance(value, dict) else {"path": value} for value in values]
