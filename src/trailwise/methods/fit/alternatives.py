"""The alternatives of each row, with the terms' values x there, and the matrix W = exp(beta . x).

The likelihood needs W only in products with a vector, so it is a table of cells or, where nodes fall into a
few classes, a table of classes.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from trailwise.core.arrays import CHUNK, Codes, Csr, Floats, Index, Offsets, as_codes, offsets_of, sums_by
from trailwise.core.runtime import parallel, parallel_if, spans, vector_kernel
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.weights.base import Weights, equivalents

T = TypeVar("T")
R = TypeVar("R")

MAX_NUMBERS = 130_000_000  # that a table of all pairs may hold: about 1 GB
_MAX_CLASS_PAIRS = 1_000_000


class Products(ABC):
    """Of a matrix W with a vector."""

    @abstractmethod
    def forward(self, by_target: Floats) -> Floats:
        """W v."""

    @abstractmethod
    def backward(self, by_row: Floats) -> Floats:
        """W' r."""


class Kernel(Products):
    """W, with each row divided by exp(`shifts`) so that nothing overflows."""

    shifts: Floats

    def round_trip(self, by_target: Floats, factors: Floats) -> Floats:
        """W' (factors * W v)."""
        return self.backward(factors * self.forward(by_target))

    @abstractmethod
    def moments(self, term: int, a: Floats, totals: Floats, steps: Floats) -> tuple[Floats, Floats, Floats]:
        """Under p = W a / totals: the term's mean in each row; and the sums of steps * p * (x - mean), by
        target and times each term."""


class Alternatives(ABC):
    work: int  # about the operations of one product with W

    @property
    @abstractmethod
    def ranges(self) -> Floats:
        """Each term's largest value less its smallest."""

    @abstractmethod
    def kernel(self, beta: Floats) -> Kernel: ...

    @abstractmethod
    def values(self, term: int) -> Kernel:
        """With one term's own values for W."""

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return parallel_if(self.work > CHUNK, function, items, "Fitting")


def exact_alternatives(choices: ChoiceSets, rows: Codes, terms: Sequence[Weights]) -> Alternatives | None:
    """Every possible target of these rows, or None if they are too many."""
    if choices.links is not None:
        return Table.of_cells(choices.links.take(choices.sources[rows]), rows, terms)
    targets = as_codes(
        np.arange(choices.size) if choices.targets is None else np.flatnonzero(choices.targets)
    )
    cells = len(rows) * len(targets)
    if (
        cells > CHUNK // 8
        and (by_class := ByClass.of(choices, rows, terms))
        and 8 * by_class.x[0].size < cells
    ):
        return by_class
    return Table.of_pairs(choices, rows, targets, terms) if cells * (len(terms) + 3) <= MAX_NUMBERS else None


@dataclass(frozen=True, eq=False)
class Table(Alternatives):
    """Compressed rows. A pair for which some term has no value is left out."""

    offsets: Offsets
    targets: Codes
    size: int  # the number of nodes
    x: Floats  # a row for each term, and a column for each cell
    log_masses: Floats  # how many alternatives each cell stands for; empty if each stands for one

    @classmethod
    def of_cells(cls, cells: Csr, rows: Codes, terms: Sequence[Weights], log_masses: bool = False) -> Table:
        """Row r of `cells` has the targets of `rows[r]` and, if so marked, their log masses."""

        def band(span: slice) -> tuple[Offsets, Codes, Floats]:
            own = cells.band(span)
            sources = np.repeat(rows[span], own.lengths)
            return own.lengths, own.columns, np.array([term.at(sources, own.columns) for term in terms])

        bands = parallel(band, cells.row_spans(CHUNK // 4), "Weighing alternatives")
        return cls._of_bands(bands, cells.size, len(terms), cells.width, cells.values if log_masses else None)

    @classmethod
    def of_pairs(cls, choices: ChoiceSets, rows: Codes, targets: Codes, terms: Sequence[Weights]) -> Table:
        def band(span: slice) -> tuple[Offsets, Codes, Floats]:
            possible = targets != choices.excluded[rows[span], None]
            x = [term.at(rows[span, None], targets[None, :])[possible] for term in terms]
            return possible.sum(axis=1), np.broadcast_to(targets, possible.shape)[possible], np.array(x)

        bands = parallel(band, spans(len(rows), max(1, CHUNK // 2 // len(targets))), "Weighing alternatives")
        return cls._of_bands(bands, len(rows) * len(targets), len(terms), choices.size, None)

    @classmethod
    def _of_bands(
        cls,
        bands: Iterator[tuple[Offsets, Codes, Floats]],
        most: int,
        terms: int,
        size: int,
        masses: Floats | None,
    ) -> Table:
        x, targets, lengths, end = np.empty((terms, most)), np.empty(most, np.int32), [], 0
        for own_lengths, own_targets, own_x in bands:
            place = slice(end, end := end + len(own_targets))
            targets[place], x[:, place] = own_targets, own_x.reshape(terms, len(own_targets))
            lengths.append(own_lengths)
        offsets, masses = offsets_of(np.concatenate(lengths)), np.empty(0) if masses is None else masses
        if not np.isfinite(x[:, :end].sum()):
            kept = np.asarray(np.isfinite(x[:, :end]).all(axis=0))
            offsets, targets, masses = (
                offsets_of(kept)[offsets],
                targets[:end][kept],
                masses[kept[: len(masses)]],
            )
            x = np.ascontiguousarray(x[:, :end][:, kept])
        return cls(offsets, targets, size, x, masses)

    @property
    def work(self) -> int:  # type: ignore[override]
        return int(self.offsets[-1])

    @cached_property
    def ranges(self) -> Floats:
        return np.array([np.ptp(values[: self.work]) for values in self.x])

    @cached_property
    def _row_spans(self) -> list[slice]:
        return Csr(self.offsets, self.targets[: self.work], np.empty(0), self.size).row_spans(CHUNK // 2)

    def kernel(self, beta: Floats) -> Kernel:
        weights, shifts = np.empty(self.work), np.empty(len(self.offsets) - 1)

        def weigh(rows: slice) -> None:
            _log_weights(self.offsets, self.x, self.log_masses, beta, rows.start, rows.stop, weights, shifts)
            cells = weights[self.offsets[rows.start] : self.offsets[rows.stop]]
            np.exp(cells, out=cells)  # NumPy's is vectorised, and Numba's is not

        self.map(weigh, self._row_spans)
        return _TableKernel(self, weights, shifts)

    def values(self, term: int) -> Kernel:
        weights = self.x[term] * np.exp(self.log_masses) if len(self.log_masses) else self.x[term]
        return _TableKernel(self, weights, np.zeros(len(self.offsets) - 1))


@dataclass(frozen=True, eq=False)
class _TableKernel(Kernel):
    table: Table
    weights: Floats
    shifts: Floats

    def forward(self, by_target: Floats) -> Floats:
        return _forward(self.table.offsets, self.table.targets, self.weights, by_target)

    def backward(self, by_row: Floats) -> Floats:
        return _backward(
            self.table.offsets, self.table.targets, self.weights, np.empty(0), by_row, self.table.size
        )

    def round_trip(self, by_target: Floats, factors: Floats) -> Floats:
        return _backward(
            self.table.offsets, self.table.targets, self.weights, by_target, factors, self.table.size
        )

    def moments(self, term: int, a: Floats, totals: Floats, steps: Floats) -> tuple[Floats, Floats, Floats]:
        table = self.table
        return _moments(table.offsets, table.targets, self.weights, table.x, term, a, totals, steps)


@dataclass(frozen=True, eq=False)
class ByClass(Alternatives):
    """All nodes as targets, where the terms depend only on the class of the row and that of the target."""

    row_class: Index
    target_class: Index
    excluded: Codes  # each row's own node if that is no target; else empty
    x: Floats  # by term, class of row and class of target

    @classmethod
    def of(cls, choices: ChoiceSets, rows: Codes, terms: Sequence[Weights]) -> ByClass | None:
        nodes = np.arange(choices.size)
        row_class, some_rows = equivalents(
            [np.zeros(choices.height, int), *(t.row_classes() for t in terms)], rows
        )
        target_class, targets = equivalents([0 * nodes, *(t.target_classes() for t in terms)], nodes)
        if len(some_rows) * len(targets) > _MAX_CLASS_PAIRS:
            return None
        x = np.zeros((max(len(terms), 1), len(some_rows), len(targets)))
        for place, term in enumerate(terms):  # a class without values is of nodes that are no targets
            x[place] = np.nan_to_num(term.at(rows[some_rows, None], targets[None, :]))
        return cls(row_class, target_class, rows[:0] if choices.loops else choices.excluded[rows], x)

    @property
    def work(self) -> int:  # type: ignore[override]
        return 8 * len(self.target_class)

    @cached_property
    def ranges(self) -> Floats:
        return np.asarray(np.ptp(self.x, axis=(1, 2)))

    def kernel(self, beta: Floats) -> Kernel:
        logs = np.einsum("k,kij->ij", beta, self.x[: len(beta)])
        shifts = logs.max(axis=1)
        return _ClassKernel(self, np.exp(logs - shifts[:, None]), shifts[self.row_class])

    def values(self, term: int) -> Kernel:
        return _ClassKernel(self, self.x[term], np.zeros(len(self.row_class)))


@dataclass(frozen=True, eq=False)
class _ClassKernel(Kernel):
    classes: ByClass
    weights: Floats
    shifts: Floats

    @cached_property
    def _own(self) -> Floats:
        """Each row's weight for its excluded node, which the sums by class count and must not."""
        classes = self.classes
        return self.weights[classes.row_class, classes.target_class[classes.excluded]]

    def forward(self, by_target: Floats) -> Floats:
        classes = self.classes
        sums = sums_by(classes.target_class, by_target, self.weights.shape[1])
        totals: Floats = np.einsum("ij,j->i", self.weights, sums)[classes.row_class]
        if len(classes.excluded):
            totals -= self._own * by_target.take(classes.excluded)
        return totals

    def backward(self, by_row: Floats) -> Floats:
        classes = self.classes
        sums = sums_by(classes.row_class, by_row, self.weights.shape[0])
        totals: Floats = np.einsum("ij,i->j", self.weights, sums)[classes.target_class]
        if len(classes.excluded):
            totals -= sums_by(classes.excluded, self._own * by_row, len(totals))
        return totals

    def moments(self, term: int, a: Floats, totals: Floats, steps: Floats) -> tuple[Floats, Floats, Floats]:
        def times(*values: Floats) -> Kernel:
            return _ClassKernel(self.classes, self.weights * np.prod(values, axis=0), self.shifts)

        x, rates = self.classes.x, steps / totals
        means = times(x[term]).forward(a) / totals
        by_target = a * (times(x[term]).backward(rates) - self.backward(rates * means))
        products = [times(x[term], other).forward(a) - means * times(other).forward(a) for other in x]
        return means, by_target, np.einsum("ki,i->k", products, rates)


@vector_kernel
def _log_weights(
    offsets: Offsets,
    x: Floats,
    masses: Floats,
    beta: Floats,
    start: int,
    stop: int,
    logs: Floats,
    shifts: Floats,
) -> None:
    """beta . x plus the log mass, less the row's largest."""
    low, high = np.uint64(offsets[start]), np.uint64(offsets[stop])
    for p in range(low, high):
        logs[p] = masses[p] if len(masses) else 0.0
    for k in range(len(beta)):
        for p in range(low, high):
            logs[p] += beta[k] * x[k, p]
    for row in range(start, stop):
        largest = -np.inf
        for p in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            largest = logs[p] if logs[p] > largest else largest
        for p in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            logs[p] -= largest
        shifts[row] = largest


@vector_kernel
def _forward(offsets: Offsets, targets: Codes, weights: Floats, v: Floats) -> Floats:
    sums = np.empty(len(offsets) - 1, np.float64)
    for row in range(len(sums)):
        total = 0.0
        for p in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total += weights[p] * v[np.uint32(targets[p])]
        sums[row] = total
    return sums


@vector_kernel
def _backward(
    offsets: Offsets, targets: Codes, weights: Floats, v: Floats, factors: Floats, size: int
) -> Floats:
    """W' factors or, with a `v`, W' (factors * W v) in one pass."""
    sums = np.zeros(size, np.float64)
    for row in range(len(factors)):
        low, high, total = np.uint64(offsets[row]), np.uint64(offsets[row + 1]), 1.0
        if len(v):
            total = 0.0
            for p in range(low, high):
                total += weights[p] * v[np.uint32(targets[p])]
        total *= factors[row]
        for p in range(low, high):
            sums[np.uint32(targets[p])] += weights[p] * total
    return sums


@vector_kernel
def _moments(
    offsets: Offsets,
    targets: Codes,
    weights: Floats,
    x: Floats,
    term: int,
    a: Floats,
    totals: Floats,
    steps: Floats,
) -> tuple[Floats, Floats, Floats]:
    means, by_target = np.empty(len(steps), np.float64), np.zeros(len(a), np.float64)
    by_term, own = np.zeros(len(x), np.float64), x[term]
    cells = np.empty((offsets[1:] - offsets[:-1]).max(), np.float64)
    for row in range(len(steps)):
        low, length, mean = np.uint64(offsets[row]), np.uint64(offsets[row + 1] - offsets[row]), 0.0
        for p in range(length):
            cells[p] = weights[low + p] * a[np.uint32(targets[low + p])]
            mean += cells[p] * own[low + p]
        means[row] = mean = mean / totals[row]
        rate = steps[row] / totals[row]
        for p in range(length):
            cells[p] *= rate * (own[low + p] - mean)
            by_target[np.uint32(targets[low + p])] += cells[p]
        for k in range(len(x)):
            total = 0.0
            for p in range(length):
                total += cells[p] * x[k, low + p]
            by_term[k] += total
    return means, by_target, by_term
