"""Spreadsheets."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from trailwise.core.errors import TrailwiseError, unknown
from trailwise.core.notes import Note
from trailwise.io.files import opened, parsing
from trailwise.io.formats.delimited import tidy, without_total
from trailwise.io.header import Row
from trailwise.io.layout import find_layout, header_row
from trailwise.io.table import Request, Table, find_name


def read_workbook(path: Path, request: Request) -> Iterator[Table]:
    """The sheet that was named, else the first with the asked columns, else the first with a table."""
    import fastexcel

    with opened(path) as file:
        content = file.read()
    sheets: dict[str, tuple[tuple[bool, bool, bool], pa.RecordBatch, list[Row]]] = {}
    with parsing(path, fastexcel.FastExcelError):
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        if request.sheet is not None:
            chosen = find_name(request.sheet, names)
            if chosen is None:
                raise unknown("sheet", request.sheet, names)
            names = [chosen]
        for name in names:
            cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
            top = [
                column.to_pylist() for column in cells[: max(20, 20_000 // (cells.num_columns + 1))].columns
            ]
            rows = [[(cell or "").strip() for cell in row] for row in zip(*top, strict=True)]
            score = header_row(rows, request) is not None, min(cells.shape) > 1, bool(rows)
            sheets[name] = score, cells, rows
            if score[0]:
                break
    if not sheets:
        raise TrailwiseError(f"{path.name!r} has no sheets.")
    name = max(sheets, key=lambda name: sheets[name][0])
    _, cells, rows = sheets[name]
    layout = find_layout(rows, request, repr(path.name))
    columns = [column.cast(pa.string()) for column in cells[layout.start :].columns]
    headed = layout.header is not None
    table = Table(
        tidy(columns, layout, request),
        untyped=True,
        headed=headed,
        evident_decimal=layout.evident_decimal,
        notes=layout.notes,
    )
    if len(names) > 1:
        others = [other for other in names if other != name]
        table = table.with_notes(Note("sheet_chosen", sheet=name, title=repr(path.name), others=others))
    yield table if request.raw else without_total(table)
