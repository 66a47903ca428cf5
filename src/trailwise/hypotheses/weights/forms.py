"""Forms of weights whose row totals need no sweep over all pairs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from trailwise.core.arrays import (
    CHUNK,
    Codes,
    Csr,
    Floats,
    Index,
    Mask,
    Offsets,
    as_codes,
    as_floats,
    offsets_of,
)
from trailwise.core.runtime import kernel, parallel, spans, vector_kernel
from trailwise.hypotheses.weights.base import MAX_CELLS, ROUNDING, Samples, Weights, classes_of
from trailwise.hypotheses.weights.overlap import Overlap, tails

_FEW_PAIRS = 1 << 18  # a sweep over these is quicker than planning how to avoid it


@dataclass(frozen=True, eq=False)
class Listed(Weights):
    """A sparse matrix."""

    matrix: Csr
    sparse = True

    def at(self, rows: Index, targets: Index) -> Floats:
        return self.matrix.at(rows, targets)

    def on(self, cells: Csr) -> Floats:
        return self.matrix.on(cells)

    def on_band(self, rows: slice, cells: Csr) -> Floats:
        own = self.matrix.band(rows)
        shared = own.size == cells.size and np.may_share_memory(own.columns, cells.columns)
        return own.values if shared else own.on_band(cells)

    def locality(self) -> Index:
        return np.arange(self.matrix.height)

    def support(self, rows: Index) -> Index:
        return np.unique(self.matrix.take(rows).columns)

    def totals(self, samples: Samples) -> Floats:
        m = self.matrix
        if samples.is_plain(m.width) and (samples.excluded < 0).all():
            return m.row_sums()[samples.rows]
        return _listed_totals(m.offsets, m.columns, m.values, m.width, *vars(samples).values())

    def blocks(self, rows: Codes, excluded: Codes, size: int) -> Iterator[tuple[Codes, Csr]]:
        cells = self.matrix.take(rows)
        yield rows, cells.select((cells.columns != excluded[cells.rows]) & (cells.values > 0))


@dataclass(frozen=True, eq=False)
class Factored(Weights):
    """`left @ right.T`: rows and targets meet in shared features, such as categories or words."""

    left: Csr
    right: Csr
    direct_totals = True

    @cached_property
    def holders(self) -> Csr:
        return self.right.transpose()

    def at(self, rows: Index, targets: Index) -> Floats:
        left, right = self.left, self.right
        arrays = (left.offsets, left.columns, left.values, right.offsets, right.columns, right.values)
        if rows.ndim == 1:
            return _dots(*arrays, as_codes(rows), as_codes(targets))
        product = left.take(rows.ravel()).to_scipy() @ right.take(targets.ravel()).to_scipy().T
        return product.toarray()

    def row_classes(self) -> Index:
        return self._classes[0]

    def target_classes(self) -> Index:
        return self._classes[1]

    @cached_property
    def _classes(self) -> tuple[Index, Index]:
        left = equal_rows(self.left)
        return left, left if self.right is self.left else equal_rows(self.right)

    def locality(self) -> Index:
        return np.append(self.left.columns, -1)[self.left.offsets[:-1]]

    def support(self, rows: Index) -> Index:
        features = np.unique(self.left.take(rows).columns)
        if self.holders.lengths[features].sum() > self.right.height:
            return np.arange(self.right.height)
        return np.unique(self.holders.take(features).columns)

    def totals(self, samples: Samples) -> Floats:
        left, right = self.left, self.right
        arrays = (left.offsets, left.columns, left.values, right.offsets, right.columns, right.values)
        return _factored_totals(*arrays, *right.shape, *vars(samples).values())

    def excess(self, base: Weights, samples: Samples, mean: Floats, mass: Floats) -> Floats:
        if not (isinstance(base, Grouped) and base.flat and (overlap := self.overlap(samples))):
            return super().excess(base, samples, mean, mass)
        sums, cancelled = overlap.sums(samples.weighted(base.value), mean)
        sums, again = sums[:3], np.asarray(cancelled[:3].any(axis=0))
        sums[:, again] = super().excess(base, samples.of_rows(again), mean, mass)
        return sums

    def overlap(self, samples: Samples) -> Overlap | None:
        """The way around a sweep, if there is one sample and that way is the quicker."""
        if len(samples.row_offsets) > 2 or len(samples.rows) * len(samples.targets) <= _FEW_PAIRS:
            return None
        overlap = Overlap.of(self.left, self.holders, samples.rows)
        swept = float(len(pd.unique(self.row_classes()[samples.rows]))) * len(
            pd.unique(self.target_classes())
        )
        return overlap if overlap.cost < min(4 * swept, MAX_CELLS) else None


@dataclass(frozen=True, eq=False)
class Grouped(Weights):
    """`value[j]` where the row and j are in one group, else 0. Group -1 is no group, and has value 0."""

    row_group: Codes
    group: Codes
    value: Floats

    @classmethod
    def toward(cls, value: Floats) -> Grouped:
        """The same weights from every node."""
        one = np.zeros(len(value), np.int32)
        return cls(one, one, value)

    @cached_property
    def flat(self) -> bool:
        """Whether the weight depends on the target alone."""
        return not self.group.any() and not self.row_group.any()

    @cached_property
    def binary(self) -> bool:  # type: ignore[override]
        return bool(((self.value == 0) | (self.value == 1)).all())

    @cached_property
    def ones(self) -> bool:
        return self.flat and bool((self.value == 1).all())

    @cached_property
    def _factored(self) -> Factored:
        groups = max(self.group.max(), self.row_group.max()) + 1
        return Factored(
            Csr.from_codes(self.row_group, groups), Csr.from_codes(self.group, groups, self.value)
        )

    def at(self, rows: Index, targets: Index) -> Floats:
        if self.flat:
            value = np.float64(1) if self.ones else self.value.take(targets)
            return np.broadcast_to(value, np.broadcast_shapes(rows.shape, targets.shape))
        return np.where(self.row_group.take(rows) == self.group.take(targets), self.value.take(targets), 0.0)

    def on_band(self, rows: slice, cells: Csr) -> Floats:
        if self.ones:
            return np.ones(cells.size)
        groups = self.group[:0] if self.flat else self.group
        return _grouped(cells.offsets, cells.columns, self.row_group[rows], groups, self.value)

    def row_classes(self) -> Index:
        return self.row_group

    def target_classes(self) -> Index:
        return self._target_classes

    @cached_property
    def _target_classes(self) -> Index:
        return classes_of(self.group, self.value)

    def locality(self) -> Index:
        return self.row_group

    def support(self, rows: Index) -> Index:
        return self._factored.support(rows)

    def totals(self, samples: Samples) -> Floats:
        if self.ones and samples.is_plain(len(self.value)):
            return as_floats(len(self.value) - (samples.excluded >= 0))
        if self.flat and samples.is_plain(len(self.value)):
            return _all_but_own(self.value, samples.excluded)
        return self._factored.totals(samples)

    def excess(self, base: Weights, samples: Samples, mean: Floats, mass: Floats) -> Floats:
        if self.binary or not (isinstance(base, Grouped) and base.flat):
            return super().excess(base, samples, mean, mass)
        order, offsets, ascending = self._by_value
        sums, cancelled = np.empty((3, len(samples.rows))), np.empty(len(samples.rows), bool)
        running = tails(offsets, ascending, base.value.take(order))
        given = offsets, ascending, *running, self.row_group, self.group, self.value, base.value

        def some(s: slice) -> None:
            _excess(*given, samples.rows, samples.excluded, mean, s.start, s.stop, sums, cancelled)

        for _ in parallel(some, spans(len(samples.rows), CHUNK // 4)):
            pass
        if cancelled.any():
            sums[:, cancelled] = super().excess(base, samples.of_rows(cancelled), mean, mass)
        return sums

    @cached_property
    def _by_value(self) -> tuple[Index, Offsets, Floats]:
        """The targets by group and then by value, where each group starts, and their values."""
        order = np.argsort(self.value)
        if not self.flat:
            order = order[np.argsort(self.group[order], kind="stable")]
        return order, offsets_of(np.bincount(self.group + 1))[1:], self.value.take(order)

    def lift(self, row_of: Index) -> Weights:
        return replace(self, row_group=self.row_group[row_of])


def equal_rows(matrix: Csr) -> Index:
    """Equal numbers for equal rows."""
    cells, classes = classes_of(matrix.columns, matrix.values), np.zeros(matrix.height, np.int64)
    rows = np.arange(matrix.height)
    for place in range(matrix.lengths.max(initial=0)):  # refine by the first cell, the second, ...
        rows = rows[matrix.lengths[rows] > place]
        classes[rows] = (place + 1) * matrix.height + classes_of(
            classes[rows], cells[matrix.offsets[rows] + place]
        )
    return classes


@vector_kernel
def _listed_totals(
    offsets: Offsets,
    columns: Codes,
    values: Floats,
    size: int,
    rows: Codes,
    excluded: Codes,
    row_offsets: Offsets,
    targets: Codes,
    mass: Floats,
    target_offsets: Offsets,
) -> Floats:
    totals, present = np.empty(len(rows), np.float64), np.zeros(size + 1, np.float64)
    for s in range(len(row_offsets) - 1):
        for t in range(target_offsets[s], target_offsets[s + 1]):
            present[targets[t]] += mass[t]
        for r in range(row_offsets[s], row_offsets[s + 1]):
            total, held, present[excluded[r]] = 0.0, present[excluded[r]], 0.0  # -1 is the spare last place
            for p in range(np.uint64(offsets[rows[r]]), np.uint64(offsets[rows[r] + 1])):
                total += values[p] * present[np.uint32(columns[p])]
            totals[r], present[excluded[r]] = total, held
        for t in range(target_offsets[s], target_offsets[s + 1]):
            present[targets[t]] = 0.0
    return totals


@kernel
def _factored_totals(
    left_offsets: Offsets,
    left_features: Codes,
    left_values: Floats,
    offsets: Offsets,
    features: Codes,
    values: Floats,
    size: int,
    width: int,
    rows: Codes,
    excluded: Codes,
    row_offsets: Offsets,
    targets: Codes,
    mass: Floats,
    target_offsets: Offsets,
) -> Floats:
    """A feature's largest term is kept apart from the rest, so that leaving one out never cancels."""
    totals, present = np.empty(len(rows), np.float64), np.zeros(size, np.float64)
    largest, rest = np.zeros(width, np.float64), np.zeros(width, np.float64)
    for s in range(len(row_offsets) - 1):
        for t in range(target_offsets[s], target_offsets[s + 1]):
            present[targets[t]] += mass[t]
            for p in range(offsets[targets[t]], offsets[targets[t] + 1]):
                f, term = features[p], values[p] * mass[t]
                rest[f] += min(term, largest[f])
                largest[f] = max(term, largest[f])
        for r in range(row_offsets[s], row_offsets[s + 1]):
            total = 0.0
            q, end = (offsets[excluded[r]], offsets[excluded[r] + 1]) if excluded[r] >= 0 else (0, 0)
            for p in range(left_offsets[rows[r]], left_offsets[rows[r] + 1]):
                f = left_features[p]
                while q < end and features[q] < f:
                    q += 1
                term = values[q] * present[excluded[r]] if q < end and features[q] == f else 0.0
                total += left_values[p] * (rest[f] if term == largest[f] else largest[f] + (rest[f] - term))
            totals[r] = total
        for t in range(target_offsets[s], target_offsets[s + 1]):
            present[targets[t]] = 0.0
            for p in range(offsets[targets[t]], offsets[targets[t] + 1]):
                largest[features[p]] = rest[features[p]] = 0.0
    return totals


@kernel
def _grouped(offsets: Offsets, targets: Codes, row_group: Codes, group: Codes, value: Floats) -> Floats:
    """Without `group`, all nodes are in one."""
    found = np.empty(len(targets), np.float64)
    if not len(group):
        for p in range(len(targets)):
            found[p] = value[np.uint32(targets[p])]
        return found
    for p in range(len(targets)):  # a loop of its own lets the processor wait for many lookups at once
        found[p] = group[np.uint32(targets[p])]
    for row in range(len(row_group)):
        for q in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            found[q] = value[np.uint32(targets[q])] if found[q] == row_group[row] else 0.0
    return found


@kernel
def _dots(
    left_offsets: Offsets,
    left_features: Codes,
    left_values: Floats,
    offsets: Offsets,
    features: Codes,
    values: Floats,
    rows: Codes,
    targets: Codes,
) -> Floats:
    dots = np.empty(len(rows), np.float64)
    for pair in range(len(rows)):
        p, p_end = left_offsets[rows[pair]], left_offsets[rows[pair] + 1]
        q, q_end = offsets[targets[pair]], offsets[targets[pair] + 1]
        total = 0.0
        while p < p_end and q < q_end:
            a, b = left_features[p], features[q]
            if a == b:
                total += left_values[p] * values[q]
            p += a <= b
            q += b <= a
        dots[pair] = total
    return dots


@kernel
def _all_but_own(value: Floats, excluded: Codes) -> Floats:
    """The largest value is kept apart from the rest, so that leaving one out never cancels."""
    top = np.argmax(value)
    rest, totals = value[:top].sum() + value[top + 1 :].sum(), np.empty(len(excluded), np.float64)
    for r, node in enumerate(excluded):
        totals[r] = rest if node == top else value[top] + (rest - (value[node] if node >= 0 else 0.0))
    return totals


@kernel
def _excess(
    offsets: Offsets,
    ascending: Floats,
    mass: Floats,
    first: Floats,
    second: Floats,
    row_group: Codes,
    group: Codes,
    value: Floats,
    base: Floats,
    rows: Codes,
    excluded: Codes,
    means: Floats,
    start: int,
    stop: int,
    sums: Floats,
    cancelled: Mask,
) -> None:
    """`Weights.excess` from the `tails`, less each row's own target."""
    at = 0
    for r in range(start, stop):
        g, mean = row_group[rows[r]], means[rows[r]]
        low, end, cut = offsets[g], offsets[g + 1], mean * ROUNDING
        if not (low < at < end and ascending[at - 1] <= cut < ascending[at]):  # rows often share their cut
            at = low + np.searchsorted(ascending[low:end], cut, "right")
        a, b = (mass[at], first[at] / mean) if at < end else (0.0, 0.0)
        c = second[g] * (ascending[end - 1] / mean) ** 2
        x = y = z = 0.0
        if excluded[r] >= 0 and group[excluded[r]] == g:
            relative, share = value[excluded[r]] / mean, base[excluded[r]]
            x = share * (value[excluded[r]] > cut)
            y, z = x * relative, share * relative * relative
        sums[0, r], sums[1, r], sums[2, r] = a - x, b - y, c - z
        cancelled[r] = not (x <= 1e6 * (a - x) and y <= 1e6 * (b - y) and z <= 1e6 * (c - z))
