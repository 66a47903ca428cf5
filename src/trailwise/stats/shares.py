"""Each cell's share of its source's steps: intervals over units, and differences between two networks.

A unit has x steps in a cell, of n from the cell's source. All is worked out from sums of x x, x n and n n,
so a unit costs nothing in the cells that it does not take.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trailwise.core.arrays import Floats, Index, Offsets, ratio
from trailwise.stats.intervals import t_quantile
from trailwise.stats.jackknife import LEAST_UNITS
from trailwise.stats.unit_counts import UnitCounts


@dataclass(frozen=True, eq=False)
class Products:
    """By cell, sums over units. The first letter is of one network, and the second of another or the same."""

    xx: Floats
    xn: Floats
    nx: Floats
    nn: Floats

    @classmethod
    def within(cls, counts: UnitCounts, weights: Floats) -> Products:
        """`weights` has one for each unit at each source."""
        weighted = counts.counts * counts.on_entries(weights)
        xn = counts.by_cell(weighted * counts.on_entries(counts.totals))
        xx = counts.by_cell(weighted * counts.counts)
        return cls(xx, xn, xn, counts.by_source(weights * counts.totals**2))

    @classmethod
    def between(cls, a: UnitCounts, b: UnitCounts) -> Products:
        """Through the units that are in both."""
        if not np.isin(a.units, b.units, kind="table").any():
            return cls(*np.zeros((4, a.layout.size)))
        groups_a, groups_b = (_keys(one.units[one.starts], one.sources) for one in (a, b))
        totals_of_b, totals_of_a = _at(groups_b, b.totals, groups_a), _at(groups_a, a.totals, groups_b)
        return cls(
            a.by_cell(a.counts * _at(_keys(b.units, b.cells), b.counts, _keys(a.units, a.cells))),
            a.by_cell(a.counts * a.on_entries(totals_of_b)),
            b.by_cell(b.counts * b.on_entries(totals_of_a)),
            a.by_source(a.totals * totals_of_b),
        )

    def of_residuals(self, p: Floats, q: Floats) -> Floats:
        """The sum of (x - p n) (x' - q n')."""
        return self.xx - q * self.xn - p * self.nx + p * q * self.nn

    def squares(self, p: Floats) -> Floats:
        return np.maximum(self.of_residuals(p, p), 0)


def _keys(high: Index, low: Index) -> Offsets:
    return high.astype(np.int64) << 32 | low


def _at(keys: Offsets, values: Floats, wanted: Offsets) -> Floats:
    """The value of each wanted key among the sorted keys, or 0."""
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], 0.0)


@dataclass(frozen=True, eq=False)
class Shares:
    """Every array has one entry a cell."""

    counts: UnitCounts
    taken: Floats  # the cell's steps
    takers: Floats  # its units
    steps: Floats  # the steps of its source
    units: Floats  # the units of its source
    products: Products

    @classmethod
    def of(cls, counts: UnitCounts) -> Shares:
        products = Products.within(counts, np.ones(len(counts.starts)))
        steps, units = counts.by_source(counts.totals), counts.by_source(1)
        return cls(counts, counts.by_cell(counts.counts), counts.by_cell(1), steps, units, products)

    @cached_property
    def value(self) -> Floats:
        return np.minimum(ratio(self.taken, self.steps), 1)

    @cached_property
    def effective_units(self) -> Floats:
        """Kish's: as many units of equal weight would be as good."""
        return ratio(self.steps**2, self.products.nn)

    @cached_property
    def variance(self) -> Floats:
        """The jackknife's: without a unit, the share moves by its residual over the others' steps."""
        counts = self.counts
        others = self.steps[counts.cells[counts.starts]] - counts.totals
        moves = Products.within(counts, ratio(1, others**2)).squares(self.value)
        return moves * ratio(self.units - 1, self.units)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """Wilson's interval with Student's t, for p (1 - p) / variance trials. NaN where units are few."""
        p, effective = self.value, np.maximum(self.effective_units, 1)
        spread = p * (1 - p)
        trials = np.maximum(ratio(spread, np.maximum(self.variance, ratio(spread, self.steps))), effective)
        distinct, places = np.unique(np.clip(effective - 1, 1, 1000).round(), return_inverse=True)
        share = np.where(self.units < LEAST_UNITS, np.nan, t_quantile(distinct)[places] ** 2 / trials)
        centre, margin = p + share / 2, np.sqrt(share * spread + share**2 / 4)
        return np.clip((centre - margin) / (1 + share), 0, p), np.clip((centre + margin) / (1 + share), p, 1)


def share_differences(a: Shares, b: Shares) -> tuple[Index, dict[str, Floats]]:
    """The cells with enough units to tell, and for each `share_a - share_b` with its bounds and p."""
    from scipy.special import ndtr, stdtr

    cells = np.flatnonzero(
        (np.minimum(a.units, b.units) >= LEAST_UNITS) & (a.takers + b.takers >= LEAST_UNITS)
    )
    shared = Products.between(a.counts, b.counts)
    spreads = np.sqrt(a.products.squares(a.value) * b.products.squares(b.value))
    correlation = np.clip(ratio(shared.of_residuals(a.value, b.value), spreads), -1, 1)[cells]

    def joined(one: Floats, other: Floats) -> Floats:
        one, other = one[cells], other[cells]
        return np.sqrt(np.maximum(one**2 + other**2 - 2 * correlation * one * other, 0))

    # Two tests must agree. The score test takes residuals from the pooled share, and holds in rare cells: a
    # network's own variance is too small if it has no step there, and the common one if it has a few. But one
    # heavy unit can set the pooled share, which the jackknife's t allows for.
    pooled = ratio(a.taken + b.taken, a.steps + b.steps)
    squares_a, squares_b = (one.products.squares(pooled)[cells] for one in (a, b))
    n_a, n_b = a.steps[cells], b.steps[cells]
    variance = np.maximum(squares_a / n_a**2 + squares_b / n_b**2, (squares_a + squares_b) / (n_a * n_b))
    variance -= 2 * shared.of_residuals(pooled, pooled)[cells] / (n_a * n_b)
    difference = (a.value - b.value)[cells]
    corrected = np.maximum(np.abs(difference) - (1 / n_a + 1 / n_b) / 2, 0)  # Yates
    df = 2 * (np.minimum(a.effective_units, b.effective_units)[cells] - 1)
    by_score = ndtr(-ratio(corrected, np.sqrt(np.maximum(variance, 0))))
    error = np.maximum(joined(np.sqrt(a.variance), np.sqrt(b.variance)), 1e-12)
    by_jackknife = stdtr(np.maximum(df, 1e-3), -corrected / error)

    (low_a, high_a), (low_b, high_b) = a.bounds, b.bounds  # joined as by Newcombe (1998)
    return cells, {
        "share_a": a.value[cells],
        "share_b": b.value[cells],
        "difference": difference,
        "low": difference - joined(a.value - low_a, high_b - b.value),
        "high": difference + joined(high_a - a.value, b.value - low_b),
        "p": 2 * np.maximum(by_score, by_jackknife),
    }
