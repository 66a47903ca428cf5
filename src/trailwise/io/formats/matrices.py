"""Matrices without labels: SciPy, NumPy, their files, Matrix Market, and SparkTrails' text rows."""

from __future__ import annotations

import io
import re
import zipfile
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Csr
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.input_file import InputFile
from trailwise.io.files import (
    find_files,
    format_of,
    names_files,
    one_file,
    opened,
    parsing,
    read_text,
    suffix_of,
)
from trailwise.io.numbers import bad_amount, first_bad_amount

MAX_NODES = 100_000_000
_BARE_NODES = 5_000_000  # that a file may declare, beyond a hundred for each of its cells
_UNPACKED = 1 << 28  # bytes that a file may unpack to, beyond a hundred times its size

_CELL = r"\d+;[-+.\deE]+"
_ROW = rf"\d+\t({_CELL}(,{_CELL})*)?"


def is_sparse(data: Any) -> bool:
    return hasattr(data, "tocsr")


def holds_matrix(data: Any) -> bool:
    """Whether this is a sparse matrix, or a file in a format for matrices."""
    if not names_files(data):
        return is_sparse(data)
    path = find_files(data)[0]
    if format_of(path) != "text":
        return format_of(path) == "matrix"
    with opened(path) as file:
        start = file.read(1000)
    if len(start) == 1000:  # up to the last whole cell
        start = start[: max(start.rfind(b","), start.rfind(b"\n"))]
    lines = [line.strip(b" ") for line in start.removeprefix(BOM_UTF8).splitlines() if line.strip()]
    return b";" in start and all(re.fullmatch(_ROW.encode(), line) for line in lines)


def read_bare_matrix(data: Any) -> tuple[Csr, tuple[str, ...]]:
    """A square matrix of valid counts, and the files that it came from."""
    paths = find_files(data) if names_files(data) else []
    files = tuple(map(InputFile, paths))
    if paths:
        data = _text_rows(paths) if format_of(paths[0]) == "text" else _load(one_file(paths, "A matrix"))
    if not is_sparse(data):
        try:
            data = np.asarray(data.filled(0) if np.ma.isMaskedArray(data) else data)
            data = data if data.dtype.kind in "biufc" else data.astype(float)
        except (ValueError, TypeError) as error:
            raise TrailwiseError(f"A matrix must be rows of numbers, all equally long: {error}.") from None
    if data.ndim != 2 or data.shape[0] != data.shape[1] or not 0 < data.shape[0] <= MAX_NODES:
        raise TrailwiseError(
            f"The matrix has the shape {data.shape}. It must be square, with 1 to {MAX_NODES:,} rows; "
            "read a list of edges with read_edges."
        )
    if paths and is_sparse(data) and data.shape[0] > _BARE_NODES + 100 * data.nnz:
        raise TrailwiseError(
            f"{paths[0].name!r} declares {data.shape[0]:,} nodes for {counted(data.nnz, 'cell')}. "
            "Number the nodes without gaps, or read its cells as a list of edges with read_edges."
        )
    if data.dtype.kind == "c":
        raise TrailwiseError("The matrix holds complex numbers. Counts and weights must be real.")
    cells = Csr.from_matrix(data)
    if (bad := first_bad_amount(cells.values)) is not None:
        raise bad_amount(cells.values[bad], f"at [{cells.rows[bad]}, {cells.columns[bad]}] of the matrix")
    return cells, files


def is_symmetric(data: Any) -> bool:
    """Whether this is a Matrix Market file that says so."""
    if not names_files(data) or format_of(path := find_files(data)[0]) != "matrix":
        return False
    with opened(path) as file:
        return b"symmetric" in file.readline(200).lower().split()


def _load(path: Path) -> Any:
    with parsing(path, ValueError, EOFError, KeyError, OverflowError, MemoryError, zipfile.BadZipFile):
        if suffix_of(path) not in (".npy", ".npz"):
            from scipy.io import mminfo, mmread

            text = read_text(path).replace("\xa0", " ").encode()
            if (cells := mminfo(io.BytesIO(text))[2]) > 2 * len(text):
                raise ValueError(f"it declares {cells:,} cells, and is too short for them")
            return mmread(io.BytesIO(text))
        limit = _UNPACKED + 100 * path.stat().st_size
        with opened(path) as file:
            content = io.BytesIO(raw := file.read(limit + 1))
        members = zipfile.ZipFile(io.BytesIO(raw)).infolist() if raw.startswith(b"PK") else []
        if max(len(raw), sum(member.file_size for member in members)) > limit:
            raise TrailwiseError(
                f"{path.name!r} unpacks to over {limit >> 20:,} MB, nearly all of it alike. "
                "Save it as a sparse matrix, with scipy.sparse.save_npz."
            )
        stored = np.load(content)
        if isinstance(stored, np.ndarray):
            return stored
        if len(stored.files) == 1:
            return stored[stored.files[0]]
        from scipy.sparse import load_npz

        content.seek(0)
        matrix = load_npz(content)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
        return matrix


def _text_rows(paths: list[Path]) -> Any:
    """Lines of `row<TAB>column;value,column;value`."""
    from scipy.sparse import coo_array

    texts = []
    for path in paths:
        lines = pc.utf8_trim(pa.array(read_text(path).split("\n"), pa.large_string()), " ")
        bad = pc.index(pc.match_substring_regex(lines, f"^({_ROW})?$"), False).as_py()
        if bad >= 0:
            raise TrailwiseError(
                f"Line {bad + 1:,} of {path.name!r} is not row<TAB>column;value,column;value."
            )
        texts.append(lines.filter(pc.not_equal(lines, "")))
    fields = pc.split_pattern(pc.replace_substring(pa.concat_arrays(texts), "\t", ","), ",")
    cells = pc.list_slice(fields, 1)
    filled = pc.not_equal(cells.flatten(), "")
    pairs = pc.split_pattern(cells.flatten().filter(filled), ";").flatten()
    with parsing(paths[0], pa.ArrowInvalid):
        heads = pc.list_element(fields, 0).cast(pa.int32()).to_numpy()
        columns, values = pairs[::2].cast(pa.int32()).to_numpy(), pairs[1::2].cast(pa.float64()).to_numpy()
    size = int(max(heads.max(), columns.max(initial=0))) + 1
    return coo_array((values, (heads[pc.list_parent_indices(cells).filter(filled)], columns)), (size, size))
