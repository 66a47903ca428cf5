"""The input's other columns on their way to the steps: their names there, and their types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from trailwise.core.columns import is_text
from trailwise.core.notes import Note
from trailwise.io.table import Table
from trailwise.io.typed import Parser, convert, decimal_marks, find_parser, is_months
from trailwise.network.steps import Part, View


def step_names(columns: Iterable[str], reserved: Sequence[str]) -> tuple[dict[str, str], list[Note]]:
    """Each column's name on the steps, and a note for each that clashes with a reserved name."""
    names = {name: name for name in columns}
    taken = {name.casefold() for name in (*reserved, *names)}
    for name in names:
        if name.casefold() in reserved:
            while names[name].casefold() in taken:
                names[name] = f"input_{names[name]}"
            taken.add(names[name].casefold())
    return names, [Note("column_renamed", column=old, name=new) for old, new in names.items() if old != new]


def with_types(parts: Sequence[Part], columns: Iterable[str], table: Table) -> tuple[Part, ...]:
    """Parts that give these columns as what their text stands for, which is found out on first use."""
    types = _ColumnTypes(tuple(parts), frozenset(columns), decimal_marks(table))
    return tuple(_Typed(part, types) for part in parts) if table.untyped and types.columns else tuple(parts)


@dataclass(frozen=True, eq=False)
class _ColumnTypes:
    """Shared by all parts, so that a column has one type."""

    parts: tuple[Part, ...]
    columns: frozenset[str]
    marks: str
    parsers: dict[str, Parser | None] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Typed(View):
    types: _ColumnTypes

    def column(self, name: str) -> pa.Array:
        values, types = self.part.column(name), self.types
        if name not in types.columns or not is_text(values):
            return values
        if name not in types.parsers:

            def columns() -> Iterator[pa.Array]:
                return (values if part is self.part else part.column(name) for part in types.parts)

            types.parsers[name] = (
                None if all(map(is_months, columns())) else find_parser(columns, types.marks)
            )
        return convert(values, types.parsers[name])
