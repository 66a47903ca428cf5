"""The design effect of subgroups that are made of fewer, larger units than their permuted copies.

Where a unit's steps are alike, a subgroup of long trails strays further by chance than one of as many
steps from ordinary trails. Permuting a column such as `length` does not reproduce that.
"""

from __future__ import annotations

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, Offsets, ranges, ratio
from trailwise.core.runtime import kernel, parallel
from trailwise.methods.find_subgroups.candidates import Subgroup
from trailwise.stats.shuffles import BetweenUnits, CountedUnits, StepsByUnit

_COPIES = 5
_SAMPLE = 500_000  # entries, about; the design effect is a mean over rows, so a sample of those will do


class DesignEffect:
    def __init__(self, counts: Csr, shuffle: BetweenUnits | CountedUnits, seed: int) -> None:
        observed, steps = shuffle.observed, counts.row_sums()
        chances = np.ones(counts.height)
        if len(observed.edges) > _SAMPLE:
            chances = np.minimum(1, steps / steps.sum() * _SAMPLE / 100 + _SAMPLE / len(observed.edges))
        rows = np.flatnonzero(np.random.default_rng([seed, 1]).random(counts.height) < chances)
        self._counts, self._weights = counts.take(rows), 1 / chances[rows]
        places = np.full(counts.size, -1, np.int32)  # of each edge among those of the sample
        places[ranges(counts.offsets[rows], counts.lengths[rows])] = np.arange(self._counts.size)

        def draw(copy: int) -> StepsByUnit:
            one = shuffle.by_unit(np.random.default_rng([seed, 1, copy])) if copy else observed
            kept = np.flatnonzero((places >= 0)[one.edges])
            ends = np.searchsorted(kept, one.offsets)
            units = np.flatnonzero(np.diff(ends))
            entries = one.amounts[kept], one.patterns[kept], one.bins, places[one.edges[kept]]
            return StepsByUnit(np.append(ends[units], len(kept)), *entries, one.copies[units])

        self._draws = list(parallel(draw, range(_COPIES + 1), "Clustering"))
        self._pairs = self._sums(self._draws[0])[1]
        self._kappa = self._intraclass_kappa()

    def inflation(self, subgroup: Subgroup) -> float:
        """The distance that clustering alone would give a subgroup, over that of its permuted copies."""
        if self._kappa <= 0:
            return 1.0
        observed, *permuted = (self._design_factor(steps, subgroup) for steps in self._draws)
        return observed / float(np.mean(permuted))

    def _design_factor(self, steps: StepsByUnit, subgroup: Subgroup) -> float:
        """The root of Kish's 1 + kappa (cluster size - 1), with rows weighted as in the distance."""
        counts = self._counts
        n, squares, products = self._sums(steps, subgroup.covers(steps.bins)[steps.patterns])
        share = ratio(n, counts.row_sums())
        cluster_size = ratio(squares - 2 * share * products + share**2 * self._pairs, n * (1 - share))
        weights = self._weights * np.sqrt(n * (1 - share) * np.maximum(counts.lengths - 1, 0))
        effect = np.sqrt(np.maximum(1 + self._kappa * (cluster_size - 1), 0))
        return float(ratio((weights * effect).sum(), weights.sum())) or 1.0

    def _intraclass_kappa(self) -> float:
        """(p_o - p_e) / (1 - p_e): two steps from a row agree with p_o in one unit, and with p_e in two."""
        counts, steps = self._counts, self._counts.row_sums()
        agreeing = counts.row_sums(self._sums(self._draws[0], by_edge=True)[1])
        expected = ratio(counts.row_sums(counts.values**2) - agreeing, steps**2 - self._pairs)
        weights = self._weights * (steps**2 > self._pairs)
        pairs, agreeing = weights * (self._pairs - steps), weights * (agreeing - steps)
        return float(ratio(agreeing.sum() - pairs @ expected, pairs @ (1 - expected)))

    def _sums(self, steps: StepsByUnit, inside: Mask | None = None, by_edge: bool = False) -> Floats:
        counts = self._counts
        cells, size = (steps.edges, counts.size) if by_edge else (counts.rows[steps.edges], counts.height)
        inside = np.ones(len(cells), bool) if inside is None else inside
        return _unit_sums(steps.offsets, steps.copies, steps.amounts, cells, inside, size)


@kernel
def _unit_sums(
    units: Offsets, copies: Floats, amounts: Floats, cells: Codes, inside: Mask, size: int
) -> Floats:
    """With a unit's n steps in a cell, m of them inside: the sums over units of m, m^2 and m n, by cell."""
    sums, held = np.zeros((3, size), np.float64), np.zeros((size, 2), np.float64)
    for unit in range(len(units) - 1):
        for entry in range(units[unit], units[unit + 1]):
            held[cells[entry], 0] += amounts[entry] * inside[entry]
            held[cells[entry], 1] += amounts[entry]
        for entry in range(units[unit], units[unit + 1]):
            cell = cells[entry]
            m, n = held[cell, 0], held[cell, 1]
            sums[0, cell] += copies[unit] * m
            sums[1, cell] += copies[unit] * m * m
            sums[2, cell] += copies[unit] * m * n
            held[cell, 0] = held[cell, 1] = 0
    return sums
