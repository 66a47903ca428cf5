"""Results and tables in a terminal. Every label is a `Text`, so none is read as markup."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from trailwise.core.errors import counted
from trailwise.methods.result import Result
from trailwise.output.cells import Column, columns_of, displayed, printable, readable

MAX_ROWS = 200
WIDTH = 110  # of text that goes to no terminal
_GAP = 2
_LABEL_WIDTH = 18  # labels wrap down to this before the columns go into a second block


def table_view(frame: pd.DataFrame) -> RenderableType:
    """Any table, under its own column names."""
    return _Blocks(columns_of(frame.head(MAX_ROWS)), len(frame) - MAX_ROWS)


def result_view(result: Result) -> RenderableType:
    """The verdict, the main table and the notes."""
    table = displayed(result)
    parts: list[RenderableType] = [Text(printable(line), "bold") for line in result.verdict.splitlines()]
    if result.basis:
        parts.append(Text(printable(result.basis)))
    if len(table):
        rows = result.printed_rows
        parts += [Text(), _Blocks(readable(table.iloc[:rows]), len(table) - rows)]
    first_routine = len(result.notes) - result.routine_notes
    if first_routine:
        parts += [Text(), Text("Notes", "bold"), _notes(result, range(first_routine), "")]
    if result.routine_notes:
        routine = range(first_routine, len(result.notes))
        parts += [Text(), Text("Routine notes", "dim bold"), _notes(result, routine, "dim")]
    return Group(*parts)


def _notes(result: Result, places: range, style: str) -> Table:
    notes = Table.grid(padding=(0, 1))
    notes.add_column()
    notes.add_column(overflow="fold")
    for place in places:
        notes.add_row("-", Text(printable(result.notes[place])), style=style)
        if rows := result.note_tables.get(str(place)):
            notes.add_row("", table_view(pd.DataFrame(rows)), style=style)
    return notes


def result_text(result: Result) -> str:
    page = StringIO()
    console = Console(file=page, width=WIDTH, color_system=None, force_jupyter=False, legacy_windows=False)
    console.print(result)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines()).strip("\n")


@dataclass(frozen=True)
class _Blocks:
    """A table that never cuts a number short: columns that do not fit go below, beside the labels again."""

    columns: list[Column]
    hidden: int  # rows that are counted, not shown

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        first = next((i for i, column in enumerate(self.columns) if column.numbers is None), 0)
        keys = self.columns[: first + 1] if first < 2 else self.columns[:1]
        if [column.name for column in self.columns[:2]] in (["network", "hypothesis"], ["source", "target"]):
            keys = self.columns[:2]
        block = list(keys)
        for column in self.columns[len(keys) :]:
            needed = sum(_min_width(c, options.max_width) + _GAP for c in [*block, column]) - _GAP
            if len(block) > len(keys) and needed > options.max_width:
                yield from (_table(block, options.max_width), Text())
                block = list(keys)
            block.append(column)
        yield _table(block, options.max_width)
        if self.hidden > 0:
            yield Text(f"and {counted(self.hidden, 'more row')}", "dim")


def _widest(texts: list[str]) -> int:
    return max([1, *map(cell_len, texts)])


def _min_width(column: Column, room: int) -> int:
    width = _widest([*column.cells, *column.heading.split()])
    return min(width, _LABEL_WIDTH, room // 4) if column.numbers is None else width


def _table(columns: list[Column], room: int) -> Table:
    """Spare room goes to the labels first, then to headings that would wrap."""
    widths = [_min_width(column, room) for column in columns]
    spare = room + _GAP - sum(widths) - _GAP * len(widths)
    by_priority = sorted(enumerate(columns), key=lambda c: (c[1].numbers is not None, _widest(c[1].cells)))
    for place, column in by_priority:
        more = max(0, min(spare, _widest([*column.cells, column.heading]) - widths[place]))
        widths[place] += more
        spare -= more
    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), border_style="dim"
    )
    for column, width in zip(columns, widths, strict=True):
        justify: JustifyMethod = "left" if column.numbers is None else "right"
        table.add_column(Text(column.heading), justify=justify, max_width=width, overflow="fold")
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(Text, row))
    return table
