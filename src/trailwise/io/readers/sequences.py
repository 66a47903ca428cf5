"""The many shapes that paths come in, brought to one: a list of labels for each row of a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Offsets, offsets_of
from trailwise.core.columns import (
    Column,
    as_arrow,
    as_column,
    as_mask,
    as_text,
    decoded,
    is_list,
    trimmed,
)
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.io.files import TextFile
from trailwise.io.formats.delimited import rows_of
from trailwise.io.layout import SEPARATORS, Head, find_separator
from trailwise.io.numbers import is_numeric
from trailwise.io.quotes import quoting_of
from trailwise.io.table import Request, Table, concatenated


@dataclass(frozen=True)
class Sequences:
    """Path p is `cells[offsets[p]:offsets[p + 1]]`."""

    cells: Column
    offsets: Offsets
    wide: bool = False  # from a table, whose width may have cut paths off

    @classmethod
    def from_lists(cls, lists: pa.Array) -> Sequences:
        return cls(lists.flatten(), offsets_of(pc.list_value_length(lists).fill_null(0).to_numpy()))


def from_python(paths: Iterable[Any], sep: str | None) -> Sequences:
    if isinstance(paths, np.ndarray) and paths.ndim == 2:
        offsets = np.arange(len(paths) + 1) * paths.shape[1]
        return Sequences(as_column(np.asarray(paths).ravel()), offsets, wide=True)
    rows = list(paths)
    if rows and all(isinstance(row, str) for row in rows):
        return from_column(pa.array(rows), sep)
    for row in rows:
        if isinstance(row, str | bytes | Mapping | set | frozenset) or not isinstance(row, Iterable):
            raise TrailwiseError(
                f"Each path must be a list of nodes, not {str(row)[:60]!r}. One path is [[a, b, c]]."
            )
    if rows and all(isinstance(row, np.ndarray) and row.dtype.kind == "i" and row.ndim == 1 for row in rows):
        return Sequences(pa.array(np.concatenate(rows)), offsets_of([len(row) for row in rows]))
    rows = [row if isinstance(row, list | tuple) else list(row) for row in rows]
    return Sequences(as_column(list(chain.from_iterable(rows))), offsets_of([len(row) for row in rows]))


def from_column(column: Column, sep: str | None) -> Sequences:
    """From lists, or from text that a separator splits."""
    column = as_arrow(decoded(column))
    if is_list(column):
        return Sequences.from_lists(column)
    text = trimmed(as_text(column))
    listed = pc.all(pc.match_substring_regex(text[:1000], r"^\[.*\]$")).as_py()  # a list saved as text
    if listed:
        text = pc.replace_substring_regex(text, r"^\[|\]$", "")
    sep = find_separator(text[:1000].drop_null().to_pylist()) if sep is None else sep
    if sep == "":
        return from_python([list(cell or "") for cell in text.to_pylist()], None)
    found = Sequences.from_lists(
        pc.ascii_split_whitespace(text) if sep == " " else pc.split_pattern(text, sep)
    )
    cells = trimmed(found.cells)
    return replace(found, cells=pc.utf8_trim(cells, "'\"") if listed else cells)


def from_wide(table: Table, columns: Sequence[str]) -> Sequences:
    parts = [pa.table({"cell": decoded(table[name])}) for name in columns]
    cells = as_arrow(concatenated(parts)["cell"])
    by_row = np.arange(len(cells)).reshape(len(columns), table.size).T.ravel()
    return Sequences(cells.take(by_row), np.arange(table.size + 1) * len(columns), wide=True)


def has_header(path: Path, request: Request) -> bool:
    """Whether a text file starts like a table of paths, and not like a path."""
    if request.header is not None:
        return request.header is not False
    file = TextFile(path, request.encoding)
    return Head(file, next(file.blocks(), b"")).has_header_over_paths()


def from_lines(path: Path, sep: str | None, request: Request) -> tuple[Sequences, list[Note]]:
    """One path a line."""
    file = TextFile(path, request.encoding)
    text = b"".join(file.blocks()).replace("\xa0".encode(), b" ")
    head = Head(file, text)
    sep = request.delimiter if sep is None else sep
    if sep is None:
        top = [line.rstrip("\n") for line in head.data]
        _check_not_a_table(top, sep := find_separator(top), path)
    start, notes = head.above_paths(sep)
    notes += file.notes

    lines = (
        pc.split_pattern(pa.array([text], pa.large_binary()), b"\n").flatten()[start:].cast(pa.large_string())
    )
    lines = lines.filter(as_mask(pc.not_equal(pc.utf8_trim_whitespace(lines), "")))
    if any(mark in text for mark in (b"#", b"%", b"`")):
        lines = lines.filter(~as_mask(pc.match_substring_regex(lines, r"^(#+(\s|$)|%+(\s|$)|```)")))
    if b'"' in text and len(sep) == 1:
        data = "\n".join(lines.to_pylist())
        rows = [row for _, row in rows_of(data, sep, quoting_of(data.encode(), sep), forgiving=True)]
        if max(map(len, rows), default=0) == 1:  # each path is one quoted cell
            return from_column(pa.array([row[0] for row in rows]), sep), notes
        found = from_python(rows, None)
        return replace(found, cells=trimmed(as_arrow(found.cells))), notes
    if sep in (" ", ""):
        return from_column(lines, sep), notes
    found = Sequences.from_lists(pc.split_pattern(lines, sep))
    return replace(found, cells=trimmed(found.cells)), notes


def check_no_counts(paths: Sequences) -> None:
    """Refuse lines of words that each end, or each start, with their only number."""
    ends = paths.offsets[:201].tolist()
    cells = paths.cells[: ends[-1]].to_pylist()
    rows = [[is_numeric(cell) for cell in cells[a:b] if cell] for a, b in pairwise(ends)]
    rows = [row for row in rows if row]
    for place, side in ((-1, "ends"), (0, "starts")):
        if rows and all(len(row) > 1 and row[place] and sum(row) == 1 for row in rows):
            raise TrailwiseError(
                f"Each line {side} with its only number. Give count={place} if that says how often the path "
                "was taken, or count=False if it is a node."
            )


def _check_not_a_table(lines: Sequence[str], sep: str, path: Path) -> None:
    rows = [line.split(sep) for line in lines]
    if sep == " " or len({len(row) for row in rows}) != 1 or len(rows[0]) < 2:
        if sep in ";>|->" and all(line.count(",") and sep not in line.partition(",")[0] for line in lines):
            raise TrailwiseError(
                f"{path.name!r} looks like a table. Name the column of paths with column=, or give sep=."
            )
        return
    for place, cells in enumerate(zip(*rows, strict=True)):
        if any(2 * sum(mark in cell for cell in cells) > len(cells) for mark in SEPARATORS if mark != ","):
            raise TrailwiseError(
                f"{path.name!r} looks like a table with whole paths in one column. Give column={place}, "
                f"or sep={sep!r} if each field is a node."
            )
