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
_FAR = re.compile(rb' r="(?:[A-Z]{3}|[A-Z]{2}[0-9]{5}|[A-Z][0-9]{6})')  # short of these, any span fits
_LONG_NUMBER = re.compile(rb"v>-?[0-9]++(?:\.[0-9]{10}|\.?[0-9]*+[eE])")
_SHEET = r"xl/worksheets/[^/]+\.xml"
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Ref": "#REF!", "Name": "#NAME?", "Num": "#NUM!"}


def read_workbook(path: Path, request: Request) -> Iterator[Table]:
    """The sheet that was named, else the first with the asked columns, else the first with a table."""
    import fastexcel

    with opened(path) as file:
        content = file.read()
    sheets: dict[str, tuple[tuple[bool, bool, bool], pa.Table, list[Row]]] = {}
    with parsing(path, fastexcel.FastExcelError, zipfile.BadZipFile):
        parts = _sheet_parts(content)
        for part in filter(_FAR.search, parts):
            _check_extent(part, repr(path.name))
        rounds = not parts or any(map(_LONG_NUMBER.search, parts))
        del parts
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        if request.sheet is not None:
            chosen = find_name(request.sheet, names)
            if chosen is None:
                raise unknown("sheet", request.sheet, names)
            names = [chosen]
        for name in names:
            cells = _cells(book, name, rounds)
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
        tidy(columns, layout, request, None),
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


def _cells(book: Any, name: str, rounds: bool) -> pa.Table:
    """A sheet as text. The library rounds numbers to nine decimals there, and leaves errors empty."""
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    cells, errors = load(dtypes="string").to_arrow_with_errors()
    columns = [column.cast(pa.string()) for column in cells.columns]
    for place, exact in enumerate(load(dtypes="float").to_arrow().columns if rounds else ()):
        rows = as_mask(pc.match_substring_regex(columns[place], r"^-?\d+(\.\d+)?$"))
        rows[rows] = as_mask(pc.not_equal(columns[place].filter(rows).cast(pa.float64()), exact.filter(rows)))
        text = as_text(exact.filter(rows)).cast(pa.string())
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


def _sheet_parts(content: bytes) -> list[bytes]:
    """The XML of each sheet of an .xlsx."""
    if not content.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return [archive.read(name) for name in archive.namelist() if re.fullmatch(_SHEET, name)]


def _check_extent(part: bytes, title: str) -> None:
    """The library holds every cell up to the last, and ends the process where memory does not suffice."""
    letters, height, filled = {b"A"}, 0, 0
    for places in filter(
        None, (_FILLED.findall(part, at, at + BLOCK + 99) for at in range(0, len(part), BLOCK))
    ):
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
