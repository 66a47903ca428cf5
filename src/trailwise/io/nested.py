"""The fields of structs and of key-value lists, as columns such as `geo.country`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.columns import Column, as_arrow, as_text, is_list, trimmed
from trailwise.core.distinct import distinct
from trailwise.core.ordering import group_rows

_MAX_KEYS = 1000  # more than these are data, not names


def with_fields(table: pa.Table) -> pa.Table:
    """The fields follow the table's own columns, which keep their positions."""
    taken = {name.casefold() for name in table.column_names}
    for name in [field.name for field in table.schema if pa.types.is_nested(field.type)]:
        for path, values in _fields(name, table[name]):
            if path.casefold() not in taken:
                taken.add(path.casefold())
                table = table.append_column(path, trimmed(values))
    return table


def without_structs(table: pa.Table) -> pa.Table:
    """With its fields in the place of each struct."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _fields(name: str, column: Column) -> Iterator[tuple[str, pa.Array]]:
    values = as_arrow(column)
    if pa.types.is_map(kind := values.type):
        values = values.cast(pa.list_(pa.struct({"key": kind.key_type, "value": kind.item_type})))
    for key, field in _children(values).items() if pa.types.is_struct(kind) else _by_key(values):
        if not pa.types.is_struct(field.type):
            yield f"{name}.{key}", field
        if pa.types.is_nested(field.type):
            yield from _fields(f"{name}.{key}", field)


def _children(struct: pa.Array) -> dict[str, pa.Array]:
    return dict(zip((field.name for field in struct.type), struct.flatten(), strict=True))


def _by_key(lists: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """From lists of {key, value}. Of a key that a list repeats, the last value holds."""
    if not (is_list(lists) and pa.types.is_struct(lists.type.value_type)):
        return
    entries = {name.casefold(): field for name, field in _children(lists.flatten()).items()}
    if "value" not in entries or entries.keys().isdisjoint(("key", "name")):
        return
    codes, keys = distinct(trimmed(as_text(entries.get("key", entries.get("name")))))
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0))
    order, offsets = group_rows(codes, len(keys))
    for code, key in enumerate(keys.to_pylist() if len(keys) <= _MAX_KEYS else ()):
        own = order[offsets[code] : offsets[code + 1]]
        places = np.full(len(lists), -1)
        places[rows[own]] = np.arange(len(own))
        yield key, _filled_slot(entries["value"].take(own)).take(pa.array(places, mask=places < 0))


def _filled_slot(values: pa.Array) -> pa.Array:
    """Google Analytics and OpenTelemetry give a value a slot for each type: string_value, int_value."""
    children = _children(values) if pa.types.is_struct(values.type) else {}
    slots = [slot for name, slot in children.items() if name.casefold().endswith("value")]
    used = [slot for slot in slots if slot.null_count < len(slot)]
    if len(used) > 1:
        return pc.coalesce(*map(as_text, used))
    return used[0] if used else pa.nulls(len(values)) if slots else values
