"""A table as read, and what a reader asks of one."""

from __future__ import annotations

import inspect
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, TypedDict

import pyarrow as pa

from trailwise.core import sql
from trailwise.core.arguments import check_type
from trailwise.core.columns import as_text
from trailwise.core.errors import TrailwiseError, check_choice, check_whole, counted, examples, unknown
from trailwise.core.notes import Note

Name = str | int


class TableOptions(TypedDict, total=False):
    """What everything that reads a table takes."""

    header: bool | int | None  # whether there is one, or its line counted from 0; found by default
    names: Sequence[str] | None  # for the columns, from the left
    sheet: Name | None
    keep: Sequence[Name] | Name | None  # the other columns to keep on the steps; all by default
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    where: Sequence[str] | str | None  # the rows to keep, as DuckDB SQL
    missing: Any  # a value, or a list of them, that stands for none
    table: str | None  # of a database
    query: str | None


@dataclass(frozen=True)
class Request:
    """The user's options, and what the reader knows that helps to find the table."""

    header: bool | int | None = None
    names: Sequence[str] | None = None
    sheet: Name | None = None
    keep: Sequence[Name] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    where: Sequence[str] = ()
    missing: Sequence[Any] | None = None
    table: str | None = None
    query: str | None = None
    needed: Sequence[Name] = ()
    useful: Sequence[str] = ()  # columns to read if they are there
    only_needed: bool = False  # columns that are neither needed nor kept may be left empty
    is_data: Callable[[list[str]], bool | None] | None = None  # a hint on whether the first row is data
    raw: bool = False  # the header stays a row, and so do totals
    ragged: bool = False  # rows may differ in length
    lists: bool = False  # a cell may list several nodes
    head_only: bool = False  # of a text file, only the first lines
    times: Callable[[Table, str], list[dict[str, pa.Array]]] | None = None  # see TimeColumn.for_expression

    @classmethod
    def of(
        cls, options: Mapping[str, Any], needed: Iterable[Any] = (), reader: Any = None, **hints: Any
    ) -> Request:
        for option in options:
            if option not in TableOptions.__annotations__:
                own = keywords(reader) if reader else []
                raise unknown("option", option, [*own, *TableOptions.__annotations__])
        for option in options.keys() & {"sheet", "delimiter", "encoding", "table", "query"}:
            check_type(option, options[option], cls.__annotations__[option])
        given = {key: value for key, value in options.items() if value is not None}
        given |= {key: listed(given[key]) for key in ("names", "keep", "where", "missing") if key in given}
        if not all(isinstance(text, str) for text in given.get("where", ())):
            raise TrailwiseError(f"where must be a condition as text, not {str(given['where'])[:60]}.")
        if "table" in given and "query" in given:
            raise TrailwiseError("Give table= or query=, not both.")
        if not isinstance(given.get("header", True), bool):
            check_whole("header", given["header"])
        check_choice("decimal", given.get("decimal", "."), [".", ","])
        if "delimiter" in given:
            mark = given["delimiter"] = {"\\t": "\t", "tab": "\t"}.get(given["delimiter"], given["delimiter"])
            if not isinstance(mark, str) or not mark or set(mark) & set('"\r\n'):
                raise TrailwiseError(f"delimiter must be text such as ';' or '::', not {mark!r}.")
        return cls(**given, needed=[n for n in needed if n is not None and n is not False], **hints)

    @property
    def expressions(self) -> list[str]:
        return [*self.where, *(str(text) for text in self.needed if sql.is_expression(text))]

    def check_no_database(self, what: str) -> None:
        if self.table or self.query:
            raise TrailwiseError(f"table= and query= are for a database, not for {what}. Leave them out.")

    def check_no_table_options(self, what: str) -> None:
        self.check_no_database(what)
        if self.where or self.missing:
            raise TrailwiseError(f"where= and missing= are for a table, not for {what}. Leave them out.")

    def named(self, found: Sequence[str]) -> list[str]:
        """Distinct names for columns whose header cells are `found`."""
        given = [str(name) for name in self.names or ()]
        if len(given) > len(found):
            raise TrailwiseError(
                f"names has {len(given)} entries, but there are {counted(len(found), 'column')}."
            )
        names: dict[str, str] = {}
        for place, cell in enumerate([*given, *found[len(given) :]]):
            name = stem = cell.strip() or f"column{place}"
            copy = 1
            while name.casefold() in names:
                copy += 1
                name = f"{stem}_{copy}"
            names[name.casefold()] = name
        return list(names.values())

    def wanted(self, names: Sequence[str]) -> list[str]:
        """The columns that have to be read."""
        if self.keep is None or not self.only_needed:
            return list(names)
        asked = (*self.needed, *self.keep, *self.useful)
        found = {find_name(name, names) for name in asked}
        found.update(name for text in (*asked, *self.where) for name in sql.columns_in(str(text), names))
        return [name for name in names if name in found] or list(names)


def keywords(reader: Callable[..., Any]) -> list[str]:
    return [p.name for p in inspect.signature(reader).parameters.values() if p.kind is p.KEYWORD_ONLY]


class NoRows(TrailwiseError):
    """Among several files, such a one is passed over."""


def no_rows(title: str) -> NoRows:
    return NoRows(f"There are no rows of data in {title}. Check that it is complete.")


def listed(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def name_key(name: str) -> str:
    """What names are matched by: no letter case, padding, or marks between words."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", name).casefold()).lstrip("#") or name


def find_name(name: Any, names: Sequence[str]) -> str | None:
    """The column of this name or at this position. A number that is no position may be a name."""
    if isinstance(name, Integral) and not isinstance(name, bool):
        if -len(names) <= int(name) < len(names):
            return names[int(name)]
        name = str(name)
    if not isinstance(name, str):
        return None
    return name if name in names else next((n for n in names if name_key(n) == name_key(name)), None)


@dataclass(frozen=True, eq=False)
class Table:
    columns: pa.Table
    origins: tuple[tuple[str, int], ...] = ()  # each file's name and its number of rows
    untyped: bool = False  # the format has only text, which may stand for numbers or times
    headed: bool = True
    index: tuple[str, ...] = ()  # columns that hold a DataFrame's index
    keep: Sequence[Name] | None = None
    delimiter: str | None = None
    decimal: str | None = None  # the mark that the user named
    evident_decimal: str | None = None  # the mark that the first rows show; it settles "1.500"
    finds_gaps: bool = True  # whether NA among numbered nodes is none
    numbered: bool = True  # whether the rows are still those of `origins`
    preamble: tuple[str, ...] = ()  # the titles and comments above it
    notes: tuple[Note, ...] = ()
    files: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return int(self.columns.num_rows)

    @cached_property
    def names(self) -> list[str]:
        return list(self.columns.column_names)

    @property
    def title(self) -> str:
        return repr(self.origins[0][0]) if self.origins else "the table"

    def name(self, column: Any) -> str:
        """The name of a column given by name or by position."""
        if isinstance(column, str) and self.columns.schema.get_field_index(column) >= 0:  # without a search
            return column
        found = find_name(column, self.names)
        if found is not None:
            self._check_one_meaning(column, found)
            return found
        if not isinstance(column, str):
            raise TrailwiseError(
                f"There is no column {str(column)[:60]} in {self.title}. Give a position from 0 to "
                f"{len(self.names) - 1}, or one of {examples(self.names, 25)}."
            )
        fix = "" if self.headed else f"No header was found in {self.title}: give positions, or names=."
        raise unknown("column", column, self.names, fix)

    def _check_one_meaning(self, column: Any, found: str) -> None:
        if str(column) != found and str(column) in self.names:
            raise TrailwiseError(
                f"In {self.title}, {column} is the name of one column and the position of another. "
                f'Write "{column}" in quotes for the first, or "{found}" for the other. '
                f"""In a flag that is '"{column}"', and a range of names is '"{column}":"LAST"'."""
            )

    def chosen(self, columns: Any) -> list[str]:
        """The names in a list or a slice. A slice of names includes its end, as in pandas' `loc`."""
        given = [columns.start, columns.stop] if isinstance(columns, slice) else listed(columns)
        numbers = [int(one) for one in given if isinstance(one, Integral)]
        if numbers and max(numbers) >= len(self.names) and set(map(str, numbers)) <= set(self.names):
            given = [str(one) if isinstance(one, Integral) else one for one in given]  # names, not positions
        if not isinstance(columns, slice):
            return [self.name(one) for one in given]
        step = 1 if columns.step is None else columns.step
        if not isinstance(step, int) or not step:
            raise TrailwiseError(f"A slice of columns cannot go in steps of {step!r}. Leave the step out.")

        def place(end: Any, past: int) -> int | None:
            if end is None:
                return None
            if isinstance(end, Integral):
                self._check_one_meaning(end, find_name(end, self.names) or str(end))
                return int(end)
            found = self.names.index(self.name(end)) + past
            return found if found >= 0 else None

        return self.names[place(given[0], 0) : place(given[1], 1 if step > 0 else -1) : step]

    def __getitem__(self, column: Name) -> pa.ChunkedArray:
        return self.columns.column(self.name(column))

    def called(self, words: Iterable[str]) -> list[str]:
        """The columns that have one of these name keys."""
        known = set(words)
        return [name for name in self.names if name_key(name) in known]

    def is_nameless(self, name: str) -> bool:
        return bool(re.fullmatch(r"column\d+|Unnamed: \d+", name))

    @property
    def filled(self) -> list[str]:
        """The columns, but for those with neither a name nor a value."""
        columns = zip(self.names, self.columns.columns, strict=True)
        return [n for n, values in columns if values.null_count < self.size or not self.is_nameless(n)]

    def others(self, used: Iterable[str]) -> list[str]:
        """The covariates: the columns that are kept and have no other role."""
        names = self.filled if self.keep is None else [self.name(name) for name in self.keep]
        taken = set(used)
        return [name for name in dict.fromkeys(names) if name not in taken]

    def where(self, row: int) -> str:
        """A row's place, for a message."""
        if not self.numbered:
            return f"a chosen row of {self.title}"
        for name, size in self.origins:
            if row < size:
                return f"data row {row + 1:,} of {name!r}"
            row -= size
        return f"row {row + 1:,}" if not self.origins else self.title

    def filter(self, rows: Any) -> Table:
        return replace(self, columns=self.columns.filter(rows))

    def without_rows(self) -> Table:
        return replace(self, columns=pa.Table.from_batches([], self.columns.schema))

    def with_notes(self, *notes: Note) -> Table:
        return replace(self, notes=(*self.notes, *notes))


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column, in the one type that holds all of its values: text where there is no other."""
    types: dict[str, set[pa.DataType]] = {}
    for schema in schemas:
        for column in schema:
            types.setdefault(column.name, set()).add(column.type)

    def common(kinds: set[pa.DataType]) -> pa.DataType:
        kinds = kinds - {pa.null()} or kinds
        if len(kinds) == 1:
            return next(iter(kinds))
        if all(map(pa.types.is_signed_integer, kinds)):
            return pa.int64()
        if all(map(pa.types.is_timestamp, kinds)):
            zones = {kind.tz for kind in kinds}
            return pa.timestamp("us", zones.pop() if len(zones) == 1 else None)
        if all(pa.types.is_list(kind) and not pa.types.is_nested(kind.value_type) for kind in kinds):
            return pa.list_(common({kind.value_type for kind in kinds}))
        return pa.large_string()

    return pa.schema({name: common(kinds) for name, kinds in types.items()})


def conform(columns: pa.Table, schema: pa.Schema) -> pa.Table:
    def fitted(name: str, kind: pa.DataType) -> Any:
        if name not in columns.column_names:
            return pa.nulls(columns.num_rows, kind)
        if columns[name].type == kind:  # even this cast would break a list of structs with a field of nulls
            return columns[name]
        return as_text(columns[name]) if kind == pa.large_string() else columns[name].cast(kind, safe=False)

    return pa.table([fitted(column.name, column.type) for column in schema], schema=schema)


def concatenated(tables: Sequence[pa.Table]) -> pa.Table:
    schema = common_schema(table.schema for table in tables)
    return pa.concat_tables(conform(table, schema) for table in tables)


def stack(tables: Sequence[Table]) -> Table:
    """The rows of all, with columns matched by name."""
    if len(tables) == 1:
        return tables[0]
    columns = concatenated([table.columns for table in tables])
    origins: list[tuple[str, int]] = []
    for name, size in (origin for table in tables for origin in table.origins):
        before = origins.pop()[1] if origins and origins[-1][0] == name else 0
        origins.append((name, before + size))
    filled = [table for table in tables if table.names]
    return replace(
        tables[0],
        columns=columns,
        origins=tuple(origins),
        untyped=any(table.untyped or table.columns.schema != columns.schema for table in filled),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        files=tuple(dict.fromkeys(file for table in tables for file in table.files)),
    )


def with_null_columns(columns: pa.Table, names: Sequence[str]) -> pa.Table:
    """A table with all these names, so that positions hold, and nothing in those that were not read."""
    read = set(columns.column_names)
    return pa.table({name: columns[name] if name in read else pa.nulls(columns.num_rows) for name in names})
