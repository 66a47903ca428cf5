"""Matrices of counts, with or without labels."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Csr, Floats
from trailwise.core.columns import Column, as_arrow, as_text, is_number, null_where, text_of
from trailwise.core.errors import TrailwiseError, counted, examples
from trailwise.core.notes import Note
from trailwise.io.files import find_files, format_of, names_files
from trailwise.io.formats.databases import is_connection
from trailwise.io.formats.matrices import holds_matrix, is_symmetric, read_bare_matrix
from trailwise.io.header import are_words, heads_matrix
from trailwise.io.numbers import bad_amount, first_bad_amount, to_numbers
from trailwise.io.sources import read_table
from trailwise.io.table import Request, TableOptions
from trailwise.io.words import TOTAL
from trailwise.network.labels import encode, unite, without_points
from trailwise.network.network import Network

_MARGIN = re.compile(
    r"((row|col|column)\W?)?(all|sums?|Σ|∑|entries|exits|(in|out)(flows?)?|arrivals|departures|ons|offs)\W*",
    re.I,
)

_TARGETS_FIRST = re.compile(r"\W*(exit|dest|to\b|target).*\b(entry|orig|from\b|source)", re.I)

Labels = list[str | None]


def read_matrix(
    data: Any,
    *,
    labels: Any = None,
    directed: bool | None = None,
    transpose: bool = False,
    **table: Unpack[TableOptions],
) -> Network:
    """Read a matrix of counts, with rows for sources and columns for targets.

    Parameters
    ----------
    data : array, sparse matrix, table or file name
        A table's rows and columns are matched by label, and totals in its margins are left out.
    labels : list, optional
        The nodes of a matrix that has no labels of its own. By default 0 to n - 1.
    directed : bool, optional
        With False, the matrix must be symmetric. True by default, unless a Matrix Market file says so.
    transpose : bool, default False
        Whether the columns are the sources.
    **table
        How to read the table, as in `read_edges`.

    Returns
    -------
    Network
        Every label is a node, with or without steps.

    Notes
    -----
    A table may have a corner cell or titles for its axes, and the empty cells of a file are 0. SparkTrails'
    rows are written `row<TAB>column;value,column;value`.

    A matrix may have 100,000,000 rows; in a sparse file, 5,000,000 and 100 for each cell. A packed `.npy` or
    `.npz` may unpack to 256 MB and 100 times its size.

    Examples
    --------
    >>> tw.read_matrix([[0, 3], [1, 0]], labels=["a", "b"]).edges.to_numpy().tolist()
    [['a', 'b', 3], ['b', 'a', 1]]
    """
    request = Request.of(table, reader=read_matrix)
    directed = not is_symmetric(data) if directed is None else directed
    notes: list[Note] = []
    tabular = (
        names_files(data)
        or is_connection(data)
        or isinstance(data, pd.DataFrame)
        or hasattr(data, "__arrow_c_stream__")
    )
    own = None
    if holds_matrix(data) or not tabular:
        request.check_no_table_options("a matrix without labels")
        counts, files = read_bare_matrix(data)
    else:
        if request.where:
            raise TrailwiseError("where= chooses rows of a log. Choose a matrix's nodes with where_nodes.")
        if isinstance(data, pd.DataFrame):
            matrix = _from_frame(data.replace(list(request.missing), 0) if request.missing else data)
        else:
            matrix = _from_table(data, request)
        counts, own, notes = _matched(matrix)
        files = matrix.files
    if transpose:
        counts, notes = counts.transpose(), [note for note in notes if note.code != "columns_may_be_sources"]
    if labels is not None and own is not None:
        raise TrailwiseError(
            f"The matrix has labels of its own ({examples(own.to_pylist())}). Leave out labels=."
        )
    if labels is not None:
        codes, own = _distinct(labels, "labels")
        if len(codes) != counts.height:
            raise TrailwiseError(
                f"There are {counted(len(codes), 'label')} for {counted(counts.height, 'row')}."
            )
        if not np.array_equal(codes, np.arange(len(codes))):
            counts = counts.recode(codes, len(codes))
    own = pa.array(np.arange(counts.height)) if own is None else own
    if not directed:
        _check_symmetric(counts, own)
    return Network.from_counts(own, counts, directed=directed, complete=True, files=files).with_notes(*notes)


@dataclass(frozen=True)
class _LabelledCells:
    values: Floats
    rows: Labels | None
    columns: Labels | None
    notes: tuple[Note, ...] = ()
    files: tuple[str, ...] = ()


def _from_frame(frame: pd.DataFrame) -> _LabelledCells:
    rows = None if frame.index.equals(pd.RangeIndex(len(frame))) and frame.index.name is None else frame.index
    if rows is None and frame.shape[1]:  # pandas saves its index in the last column, and people the first
        ends = {place: as_arrow(frame.iloc[:, place]) for place in (0, frame.shape[1] - 1)}
        sides = [p for p, end in ends.items() if not (is_number(end) or pa.types.is_boolean(end.type))]
        if sides or frame.shape[1] == len(frame) + 1:
            saved = "__index_level_0__" in frame
            side = frame.columns[-1] if saved else frame.columns[sides[0] if sides else 0]
            rows, frame = pd.Index(frame[side]), frame.drop(columns=side)
    try:
        values = frame.to_numpy(float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise TrailwiseError(
            f"A matrix must hold numbers: {error}. Read a list of edges with read_edges."
        ) from None
    numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    return _LabelledCells(
        values, None if rows is None else _texts(rows), None if numbered else _texts(frame.columns)
    )


def _texts(labels: Any) -> Labels:
    return [text_of(label) for label in labels]


def _from_table(data: Any, request: Request) -> _LabelledCells:
    if not names_files(data) or format_of(find_files(data)[0]) not in ("text", "workbook"):
        table = read_table(data, request)
        return replace(_from_frame(table.columns.to_pandas()), files=table.files)
    table = read_table(data, replace(request, raw=True))
    columns, notes = _labels_first([table[name] for name in table.filled])
    top, side = [column[0].as_py() for column in columns], columns[0].to_pylist()
    headed = heads_matrix(top, side) if request.header is None else request.header is not False
    sided = are_words(side[1:]) or (headed and top[0] is None) or len(top) > len(side) - headed
    cells = pa.chunked_array(
        [chunk for column in columns[sided:] for chunk in as_text(column[headed:]).chunks], pa.large_string()
    )
    if axes := next(filter(_TARGETS_FIRST.match, [*table.preamble, top[0] or ""]), None):
        notes.append(Note("columns_may_be_sources", axes=axes))
    if cells.null_count:
        notes.append(Note("empty_cells", cells=cells.null_count))
    cells = null_where(pc.is_in(cells, pa.array(["-", ".", "\u2013"])), cells).fill_null("0")
    values = to_numbers(
        cells, replace(table, columns=pa.table({})), f"The matrix in {table.title}", amounts=True
    )
    values = values.reshape(len(top) - sided, len(side) - headed).T
    labels = side[headed:] if sided else None, top[sided:] if headed else None
    return _LabelledCells(values, *labels, (*table.notes, *notes), table.files)


def _labels_first(columns: list[Column]) -> tuple[list[Column], list[Note]]:
    """The columns with that of the labels in front, wherever it stood, and without other text columns."""
    heads = [column[0].as_py() for column in columns]
    worded = [c for c, column in enumerate(columns) if are_words(column[1:50].to_pylist())]
    side = next((c for c in worded if set(columns[c][1:].to_pylist()) & set(heads) - {None}), None)
    if side is None:
        return columns, []
    labels = set(columns[side][1:].to_pylist())
    remarks = [c for c in worded if c != side and heads[c] not in labels]
    rest = [column for c, column in enumerate(columns) if c != side and c not in remarks]
    return [columns[side], *rest], [Note("text_column", column=heads[c]) for c in remarks]


def _matched(matrix: _LabelledCells) -> tuple[Csr, pa.Array | None, list[Note]]:
    if matrix.rows is None and matrix.columns is None:
        return read_bare_matrix(matrix.values)[0], None, list(matrix.notes)
    values = matrix.values
    notes = list(matrix.notes)
    rows, columns = matrix.rows or [], matrix.columns or []
    for _ in range(2):  # the rows, then the columns
        if (margin := _margin(values, rows, columns)) is not None:
            notes.append(Note("margin", label=rows[margin] or "a nameless margin"))
            values, rows = np.delete(values, margin, axis=0), rows[:margin] + rows[margin + 1 :]
        values, rows, columns = values.T, columns, rows
    if not (rows and columns):
        if values.shape[0] != values.shape[1] or not values.size:
            raise TrailwiseError(
                f"The matrix has the shape {values.shape} and labels on one side only. "
                "Make it square, label both sides, or read a list of edges with read_edges."
            )
        rows = columns = rows or columns
    exact = set(rows)
    for spell in (_as_in_r, str.casefold):
        spelled = {spell(row): row for row in rows if row}
        if len(spelled) == len(rows) and not exact.issuperset(columns):
            columns = [c if not c or c in exact else spelled.get(spell(c), c) for c in columns]
    sides = [_distinct(rows, "rows of the matrix"), _distinct(columns, "columns of the matrix")]
    (down, across), labels = unite(without_points([labels for _, labels in sides]))
    if len(labels) == len(rows) + len(columns):
        raise TrailwiseError(
            f"The matrix's rows ({examples(rows)}) and columns ({examples(columns)}) share no label. "
            "Spell them alike, or read a list of edges with read_edges."
        )
    if lone := np.setxor1d(down, across).tolist():
        notes.append(Note("one_sided_labels", size=len(lone), labels=labels.take(lone[:4]).to_pylist()))
    i, j = np.nonzero(values)
    if (bad := first_bad_amount(values[i, j])) is not None:
        raise bad_amount(values[i[bad], j[bad]], f"from {rows[i[bad]]!r} to {columns[j[bad]]!r}")
    counts = Csr.from_pairs(down[sides[0][0]][i], across[sides[1][0]][j], values[i, j], (len(labels),) * 2)
    return counts, labels, notes


def _margin(values: Floats, rows: Labels, columns: Labels) -> int | None:
    """The first or last row, if it is called a total, or sums the others and has no node's name."""
    for place in (len(rows) - 1, 0) if len(rows) > 1 else ():
        name, line = rows[place], np.nan_to_num(values[place], posinf=0, neginf=0)
        sums = bool(line.any()) and np.allclose(2 * line[:-1], np.nansum(values, axis=0)[:-1], rtol=1e-3)
        nameless = name is None or _MARGIN.fullmatch(name) or (place > 2 and columns and name not in columns)
        if (name and TOTAL.fullmatch(name)) or (sums and nameless) or not (name or line.any()):
            return place
    return None


def _as_in_r(label: str) -> str:
    """The column name that R makes of a label."""
    return re.sub(r"[^\w.]", ".", label if label[0].isalpha() else f"X{label}")


def _distinct(labels: Any, what: str) -> tuple[Any, pa.Array]:
    if isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise TrailwiseError(f"labels must be a list with one label a row, not {labels!r}.")
    codes, found = encode(labels)
    if len(found) < len(codes):
        twice = found.filter(np.bincount(codes[codes >= 0], minlength=len(found)) > 1)
        problem = f"repeat {examples(twice)}" if len(twice) else "include an empty label"
        raise TrailwiseError(
            f"The {what} {problem}. Give each node one label, or read edges with read_edges."
        )
    return codes, found


def _check_symmetric(counts: Csr, labels: pa.Array) -> None:
    back = counts.at(counts.columns, counts.rows)
    if (uneven := ~np.isclose(counts.values, back, rtol=1e-9, atol=0)).any():
        cell = int(np.argmax(uneven))
        a, b = labels[counts.rows[cell]].as_py(), labels[counts.columns[cell]].as_py()
        raise TrailwiseError(
            f"An undirected matrix must be symmetric, but has {counts.values[cell]:g} from {a!r} to {b!r} "
            f"and {back[cell]:g} back. Fill both halves, or leave out directed=False."
        )
