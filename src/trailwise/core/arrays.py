"""Array types, and the sparse matrix that counts, links and attributes are all kept in.

Kernels compile once for each set of argument types, so the types are fixed: int32 for node and value codes,
int64 for offsets, float64 for amounts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trailwise.core.runtime import kernel, parallel, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Codes = NDArray[np.int32]
Offsets = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Index = NDArray[np.integer[Any]]

CHUNK = 1 << 18  # items a task: some milliseconds of work


def as_codes(values: ArrayLike) -> Codes:
    return np.require(values, np.int32, ["C", "W"])


def as_floats(values: ArrayLike) -> Floats:
    return np.require(values, np.float64, ["C", "W"])


def offsets_of(lengths: ArrayLike) -> Offsets:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Index, lengths: Index) -> Offsets:
    """The concatenation of `arange(start, start + length)`."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def bands(rows: Codes, lengths: Index) -> list[Codes]:
    """Runs of these rows whose cells fit in the cache."""
    return np.split(rows, np.flatnonzero(np.diff(np.cumsum(lengths) // (CHUNK // 4))) + 1)


def sums_by(groups: Index, values: ArrayLike | None, size: int) -> Floats:
    return as_floats(np.bincount(groups, values, size))


def is_whole(values: Floats) -> bool:
    """Whether no value has a fraction. In chunks, so that no temporary is as large as `values`."""
    return all((values[span] == np.floor(values[span])).all() for span in spans(len(values), CHUNK))


def ratio(above: ArrayLike, below: ArrayLike) -> Floats:
    """`above / below`, and 0 where `below` is 0."""
    result = np.zeros(np.broadcast_shapes(np.shape(above), np.shape(below)))
    np.divide(above, below, out=result, where=np.not_equal(below, 0))
    return result


@dataclass(frozen=True, eq=False)
class Csr:
    """Compressed rows, each with its columns sorted and distinct."""

    offsets: Offsets
    columns: Codes
    values: Floats
    width: int

    @classmethod
    def from_pairs(cls, rows: Index, columns: Index, values: Floats | None, shape: tuple[int, int]) -> Csr:
        """Repeated pairs add; without `values` each counts 1. Cells that sum to 0 are not stored."""
        bits = max(shape[1] - 1, 1).bit_length()
        keys = rows.astype(np.int64)
        keys <<= bits
        keys |= columns
        if values is None:
            keys.sort()
            return cls(*_merge(keys, np.empty(0), bits, shape[0]), shape[1])
        if (keys[1:] < keys[:-1]).any():
            order = np.argsort(keys)
            keys, values = keys[order], values[order]
        return cls(*_merge(keys, as_floats(values), bits, shape[0]), shape[1])

    @classmethod
    def from_codes(cls, codes: Index, width: int, values: Floats | None = None) -> Csr:
        """One cell a row, in column `codes[row]`; none where that is negative."""
        known = codes >= 0
        kept = np.ones(np.count_nonzero(known)) if values is None else values[known]
        return cls(offsets_of(known), as_codes(codes[known]), kept, width)

    @classmethod
    def from_matrix(cls, matrix: Any) -> Csr:
        """From a dense array or any SciPy sparse matrix, which is left as it is."""
        if isinstance(matrix, np.ndarray):
            rows, columns = np.nonzero(matrix)
            return cls.from_pairs(rows, columns, as_floats(matrix[rows, columns]), matrix.shape)
        own = matrix.tocsr(copy=True)
        own.sum_duplicates()
        if not own.data.all():
            own.eliminate_zeros()
        return cls(own.indptr.astype(np.int64), as_codes(own.indices), as_floats(own.data), own.shape[1])

    @classmethod
    def stacked(cls, matrices: list[Csr]) -> Csr:
        """The rows of each matrix, below those of the one before."""
        return cls(
            offsets_of(np.concatenate([np.empty(0, np.int64), *(one.lengths for one in matrices)])),
            np.concatenate([np.empty(0, np.int32), *(one.columns for one in matrices)]),
            np.concatenate([np.empty(0), *(one.values for one in matrices)]),
            max((one.width for one in matrices), default=0),
        )

    def to_scipy(self) -> csr_array[np.float64, tuple[int, int]]:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.offsets), shape=self.shape)

    @property
    def height(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        """The number of stored cells."""
        return len(self.columns)

    @cached_property
    def lengths(self) -> Offsets:
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> Codes:
        """The row of each stored cell."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    def row_sums(self, values: Floats | None = None) -> Floats:
        """The sum of each row, or of other `values` laid out like the cells."""
        return _row_sums(self.offsets, self.values if values is None else as_floats(values))

    def nth_largest(self, n: Offsets) -> Floats:
        """The `n[row]`-th largest stored value of each row, which has as many; infinity for n = 0."""
        return _nth_largest(self.offsets, self.values.copy(), n)

    def column_sums(self) -> Floats:
        return _column_sums(self.columns, self.values, self.width)

    def find(self, rows: Index, columns: Index) -> Offsets:
        """The place of each pair among the stored cells, or -1. The two arrays broadcast."""
        shape = np.broadcast_shapes(rows.shape, columns.shape)
        i, j = (
            as_codes(x if x.shape == shape else np.broadcast_to(x, shape)).ravel() for x in (rows, columns)
        )
        places = np.empty(len(i), np.int64)
        for _ in parallel(
            lambda s: _find(self.offsets, self.columns, i[s], j[s], places[s]), spans(len(i), CHUNK)
        ):
            pass
        return places.reshape(shape)

    def at(self, rows: Index, columns: Index) -> Floats:
        places = self.find(rows, columns)
        return np.where(places >= 0, self.values[places], 0.0) if self.size else np.zeros(places.shape)

    def on(self, cells: Csr) -> Floats:
        """`at` the stored cells of a matrix of the same shape, by walking the two side by side."""
        if cells.columns is self.columns:
            return self.values
        return cells.fill(lambda rows: self.band(rows).on_band(cells.band(rows)))

    def on_band(self, cells: Csr) -> Floats:
        return _align(self.offsets, self.columns, self.values, cells.offsets, cells.columns)

    def band(self, rows: slice) -> Csr:
        """A run of rows, sharing this matrix's cells."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        cells = slice(offsets[0], offsets[-1])
        return Csr(offsets - offsets[0], self.columns[cells], self.values[cells], self.width)

    def fill(self, values_of: Callable[[slice], Floats], label: str = "Working") -> Floats:
        """A value for each stored cell, made a band of rows at a time: in the cache, and on all threads."""
        values = np.empty(self.size)

        def one(rows: slice) -> None:
            values[self.offsets[rows.start] : self.offsets[rows.stop]] = values_of(rows)

        for _ in parallel(one, self.row_spans(CHUNK // 4), label):
            pass
        return values

    def with_values(self, values: ArrayLike) -> Csr:
        return Csr(self.offsets, self.columns, as_floats(values), self.width)

    def select(self, keep: Mask) -> Csr:
        """Only the cells marked in `keep`."""
        if keep.all():
            return self
        return Csr(offsets_of(keep)[self.offsets], self.columns[keep], self.values[keep], self.width)

    def only_rows(self, keep: Mask) -> Csr:
        """With the other rows empty."""
        return self.take(np.where(keep, np.arange(self.height), -1))

    def without_loops(self) -> Csr:
        """A square matrix without its diagonal: this one, if it has no cell there."""
        nodes = np.arange(self.height, dtype=np.int32)
        places = self.find(nodes, nodes)
        loops = places[places >= 0]
        if not len(loops):
            return self
        columns, values = np.empty(self.size - len(loops), np.int32), np.empty(self.size - len(loops))
        _skip(self.columns, self.values, np.append(loops, self.size), columns, values)
        return Csr(self.offsets - offsets_of(places >= 0), columns, values, self.width)

    def take(self, rows: Index) -> Csr:
        """These rows, in this order; a negative one is empty."""
        lengths = np.append(self.lengths, 0)[rows]
        places = ranges(self.offsets[rows], lengths)
        return Csr(offsets_of(lengths), self.columns[places], self.values[places], self.width)

    def recode(self, codes: Index, size: int) -> Csr:
        """A square matrix with node i renamed `codes[i]`, or dropped where that is negative."""
        rows, columns = codes[self.rows], codes[self.columns]
        kept = (rows >= 0) & (columns >= 0)
        return Csr.from_pairs(rows[kept], columns[kept], self.values[kept], (size, size))

    def transpose(self) -> Csr:
        return Csr.from_pairs(self.columns, self.rows, self.values, (self.width, self.height))

    def __add__(self, other: Csr) -> Csr:
        # Memory that is never written is never taken, so room for the worst case costs nothing.
        columns, values = np.empty(self.size + other.size, np.int32), np.empty(self.size + other.size)
        a, b = ((one.offsets, as_codes(one.columns), one.values) for one in (self, other))
        offsets = _add(*a, *b, columns, values)
        return Csr(offsets, columns[: offsets[-1]], values[: offsets[-1]], self.width)

    def row_spans(self, cells: int = CHUNK) -> list[slice]:
        """Runs of rows with about this many cells each."""
        cells *= 4 if self.size < 4 * cells else 1  # starting threads would take longer than so little work
        cuts = np.searchsorted(self.offsets, np.arange(cells, self.size, cells))
        bounds = sorted({0, *cuts.tolist(), self.height})
        return [slice(bounds[i], bounds[i + 1]) for i in range(len(bounds) - 1)]


@kernel
def _merge(keys: Offsets, values: Floats, bits: int, height: int) -> tuple[Offsets, Codes, Floats]:
    distinct = 0
    for p in range(len(keys)):
        distinct += p == 0 or keys[p] != keys[p - 1]
    offsets = np.zeros(height + 1, np.int64)
    columns, sums = np.empty(distinct, np.int32), np.empty(distinct, np.float64)
    size, total = 0, 0.0
    for p in range(len(keys)):
        total += values[p] if len(values) else 1.0
        if (p + 1 == len(keys) or keys[p + 1] != keys[p]) and total != 0:
            columns[size], sums[size] = keys[p] & ((1 << bits) - 1), total
            offsets[(keys[p] >> bits) + 1] += 1
            size, total = size + 1, 0.0
    for row in range(height):
        offsets[row + 1] += offsets[row]
    return offsets, columns[:size], sums[:size]


@kernel
def _row_sums(offsets: Offsets, values: Floats) -> Floats:
    sums = np.empty(len(offsets) - 1, np.float64)
    for row in range(len(sums)):
        total = 0.0
        for p in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total += values[p]
        sums[row] = total
    return sums


@kernel
def _column_sums(columns: Codes, values: Floats, width: int) -> Floats:
    """`bincount` would first copy the columns to 64 bits."""
    sums = np.zeros(width, np.float64)
    for p in range(len(columns)):
        sums[np.uint32(columns[p])] += values[p]
    return sums


@kernel
def _align(offsets: Offsets, stored: Codes, values: Floats, wanted_offsets: Offsets, wanted: Codes) -> Floats:
    found = np.zeros(len(wanted), np.float64)
    for row in range(len(offsets) - 1):
        p, p_end = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        q, q_end = np.uint64(wanted_offsets[row]), np.uint64(wanted_offsets[row + 1])
        while p < p_end and q < q_end:
            a, b = stored[p], wanted[q]
            found[q] = values[p] * (a == b)
            p, q = p + np.uint64(a <= b), q + np.uint64(b <= a)
    return found


@kernel
def _find(offsets: Offsets, stored: Codes, rows: Codes, columns: Codes, places: Offsets) -> None:
    for p in range(len(rows)):
        low = offsets[rows[p]]
        length = offsets[rows[p] + 1] - low
        while length > 1:  # bisection without a branch to mispredict
            half = length >> 1
            low += half * (stored[np.uint64(low + half)] <= columns[p])
            length -= half
        places[p] = low if length and stored[low] == columns[p] else -1


@kernel
def _nth_largest(offsets: Offsets, values: Floats, n: Offsets) -> Floats:
    """Quickselect, which reorders `values`."""
    found = np.empty(len(n), np.float64)
    for row in range(len(n)):
        low, high, wanted = offsets[row], offsets[row + 1] - 1, offsets[row] + n[row] - 1
        while n[row] and low < high:
            pivot, i, j = values[(low + high) >> 1], low, high
            while i <= j:
                while values[i] > pivot:
                    i += 1
                while values[j] < pivot:
                    j -= 1
                if i <= j:
                    values[i], values[j] = values[j], values[i]
                    i, j = i + 1, j - 1
            low, high = (i if wanted > j else low), (j if wanted < i else high)
        found[row] = values[wanted] if n[row] else np.inf
    return found


@kernel
def _skip(columns: Codes, values: Floats, places: Offsets, into_columns: Codes, into_values: Floats) -> None:
    """Copy the runs of cells before each of the places."""
    for gone in range(len(places)):
        shift = np.uint64(gone)
        for p in range(np.uint64(places[gone - 1] + 1 if gone else 0), np.uint64(places[gone])):
            into_columns[p - shift], into_values[p - shift] = columns[p], values[p]


@kernel
def _add(
    a_offsets: Offsets,
    a_columns: Codes,
    a_values: Floats,
    b_offsets: Offsets,
    b_columns: Codes,
    b_values: Floats,
    columns: Codes,
    values: Floats,
) -> Offsets:
    offsets, size = np.zeros(len(a_offsets), np.int64), 0
    for row in range(len(offsets) - 1):
        i, j = a_offsets[row], b_offsets[row]
        while i < a_offsets[row + 1] and j < b_offsets[row + 1]:
            from_a, from_b = a_columns[i] <= b_columns[j], b_columns[j] <= a_columns[i]
            columns[size] = min(a_columns[i], b_columns[j])
            values[size] = a_values[i] * from_a + b_values[j] * from_b
            i, j, size = i + from_a, j + from_b, size + 1
        for p in range(i, a_offsets[row + 1]):
            columns[size], values[size] = a_columns[p], a_values[p]
            size += 1
        for p in range(j, b_offsets[row + 1]):
            columns[size], values[size] = b_columns[p], b_values[p]
            size += 1
        offsets[row + 1] = size
    return offsets
