"""The input's other columns on their way to the steps: their names there, and their types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from trailwise.core.columns import is_text
from trailwise.core.notes import Note
from trailwise.io.table import Table
from trailwise.io.typed import Kind, convert, decimal_marks, is_months, kind_of
from trailwise.network.steps import Part


def step_names(columns: Iterable[str], ours: Sequence[str]) -> tuple[dict[str, str], list[Note]]:
    """Each column's name on the steps, and notes on those that had to give way to ours."""
    names = {name: name for name in columns}
    taken = {name.casefold() for name in (*ours, *names)}
    for name in names:
        if name.casefold() in ours:
            while names[name].casefold() in taken:
                names[name] = f"input_{names[name]}"
            taken.add(names[name].casefold())
    return names, [Note("column_renamed", column=old, name=new) for old, new in names.items() if old != new]


def with_types(parts: Sequence[Part], columns: Iterable[str], table: Table) -> tuple[Part, ...]:
    """Parts that give these columns as what their text stands for, which is found out on first use."""
    kinds = _Kinds(tuple(parts), frozenset(columns), decimal_marks(table))
    return tuple(_Typed(part, kinds) for part in parts) if table.untyped and kinds.columns else tuple(parts)


@dataclass(frozen=True, eq=False)
class _Kinds:
    """Shared by all parts, so that a column has one type."""

    parts: tuple[Part, ...]
    columns: frozenset[str]
    marks: str
    found: dict[str, Kind | None] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Typed:
    part: Part
    kinds: _Kinds

    @property
    def size(self) -> int:
        return self.part.size

    def column(self, name: str) -> pa.Array:
        values, kinds = self.part.column(name), self.kinds
        if name not in kinds.columns or not is_text(values):
            return values
        if name not in kinds.found:

            def columns() -> Iterator[pa.Array]:
                return (values if part is self.part else part.column(name) for part in kinds.parts)

            kinds.found[name] = None if all(map(is_months, columns())) else kind_of(columns, kinds.marks)
        return convert(values, kinds.found[name])
