"""Spreadsheets."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.columns import as_arrow, as_mask, as_text
from trailwise.core.errors import TrailwiseError, counted, unknown
from trailwise.core.notes import Note
from trailwise.io.files import BLOCK, opened, parsing
from trailwise.io.formats.delimited import tidy, without_total
from trailwise.io.header import Row
from trailwise.io.layout import find_layout, header_row
from trailwise.io.table import Request, Table, find_name

_EMPTY_CELLS = 10_000_000  # that a sheet may span, beyond fifty for each that is filled
_FILLED = re.compile(rb' r="([A-Z]+)([0-9]+)"[^>]*+(?<!/)>(?!</)')
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Ref": "#REF!", "Name": "#NAME?", "Num": "#NUM!"}


def read_workbook(path: Path, request: Request) -> Iterator[Table]:
    """The sheet that was named, else the first with the asked columns, else the first with a table."""
    import fastexcel

    with opened(path) as file:
        content = file.read()
    sheets: dict[str, tuple[tuple[bool, bool, bool], pa.Table, list[Row]]] = {}
    with parsing(path, fastexcel.FastExcelError, zipfile.BadZipFile):
        if content.startswith(b"PK"):
            _check_extent(zipfile.ZipFile(io.BytesIO(content)), repr(path.name))
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        if request.sheet is not None:
            chosen = find_name(request.sheet, names)
            if chosen is None:
                raise unknown("sheet", request.sheet, names)
            names = [chosen]
        for name in names:
            cells = _cells(book, name)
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
    columns = [as_arrow(column).cast(pa.string()) for column in cells[layout.start :].columns]
    headed = layout.header is not None
    table = Table(
        tidy(columns, layout, request),
        untyped=True,
        headed=headed,
        evident_decimal=layout.evident_decimal,
        preamble=layout.preamble,
        notes=layout.notes,
    )
    if len(names) > 1:
        others = [other for other in names if other != name]
        table = table.with_notes(Note("sheet_chosen", sheet=name, title=repr(path.name), others=others))
    yield table if request.raw else without_total(table)


def _cells(book: Any, name: str) -> pa.Table:
    """A sheet as text. The library rounds numbers to nine decimals there, and leaves errors empty."""
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    cells, errors = load(dtypes="string").to_arrow_with_errors()
    columns = [column.cast(pa.string()) for column in cells.columns]
    rounded = {c: as_mask(pc.match_substring_regex(x, r"^-?(0|\d+\.\d+)$")) for c, x in enumerate(columns)}
    if rounded := {place: rows for place, rows in rounded.items() if rows.any()}:
        exact = load(dtypes="float").to_arrow()
        for place, rows in rounded.items():
            numbers = exact.column(place).filter(rows)
            rows[rows] = as_mask(pc.not_equal(columns[place].filter(rows).cast(pa.float64()), numbers))
            text = as_text(exact.column(place).filter(rows)).cast(pa.string())
            columns[place] = pc.replace_with_mask(columns[place], pa.array(rows), text)
    shown: dict[int, Any] = {}
    for error in errors.errors if errors else ():
        if found := re.search(r"Error\((\w+)\)", error.detail):
            row, place = error.offset_position
            if place not in shown:
                shown[place] = np.array(columns[place], object)
            shown[place][row] = _ERRORS.get(found[1], "#VALUE!")
    columns = [pa.array(shown[c], pa.string()) if c in shown else x for c, x in enumerate(columns)]
    return pa.table(columns, cells.schema.names)


def _check_extent(archive: zipfile.ZipFile, title: str) -> None:
    """The library holds every cell up to the last, and ends the process where memory does not suffice."""
    for member in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
        letters, height, filled = {b"A"}, 0, 0
        with archive.open(member) as file:
            for places in filter(None, map(_FILLED.findall, iter(partial(file.read, BLOCK), b""))):
                across, down = zip(*places, strict=True)
                letters, filled = letters.union(across), filled + len(places)
                height = max(height, *map(int, set(down)))
        last = max(letters, key=lambda column: (len(column), column))
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
        if width * height > _EMPTY_CELLS + 50 * filled:
            raise TrailwiseError(
                f"A sheet of {title} has {counted(filled, 'cell')}, yet reaches column {last.decode()} "
                f"and row {height:,}. Delete the stray cells there."
            )
