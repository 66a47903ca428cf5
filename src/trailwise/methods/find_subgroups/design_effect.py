"""The design effect of subgroups that are made of fewer, larger units than their permuted copies.

Where a unit's steps are alike, a subgroup of long trails strays further by chance than one of as many
steps from ordinary trails. Permuting a column such as `length` does not reproduce that.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, Offsets, ratio
from trailwise.core.runtime import kernel, parallel
from trailwise.methods.find_subgroups.candidates import Subgroup
from trailwise.stats.shuffles import BetweenUnits

_COPIES = 5


def inflation(counts: Csr, shuffle: BetweenUnits, subgroups: Sequence[Subgroup], seed: int) -> Floats:
    """The distance that clustering alone would give each subgroup, over that of its permuted copies."""
    units, rows = shuffle.units, counts.rows[shuffle.edges]
    kappa = _intraclass_kappa(counts, units, rows, shuffle.edges)
    if kappa <= 0:
        return np.ones(len(subgroups))
    steps = counts.row_sums()
    size_squares = _unit_sums(units, rows, np.ones(len(rows), bool), counts.height)[1]

    def design_factor(inside: Mask) -> float:
        """The root of Kish's 1 + kappa (cluster size - 1), with rows weighted as in the distance."""
        n, squares, products = _unit_sums(units, rows, inside, counts.height)
        share = ratio(n, steps)
        cluster_size = ratio(squares - 2 * share * products + share**2 * size_squares, n * (1 - share))
        weights = np.sqrt(n * (1 - share) * np.maximum(counts.lengths - 1, 0))
        effect = np.sqrt(np.maximum(1 + kappa * (cluster_size - 1), 0))
        return float(ratio(weights @ effect, weights.sum())) or 1.0

    def design_factors(copy: int) -> list[float]:
        bins = shuffle.bins(shuffle.keys(np.random.default_rng([seed, 1, copy]) if copy else None))
        return [design_factor(subgroup.covers(bins)) for subgroup in subgroups]

    observed, *permuted = parallel(design_factors, range(_COPIES + 1), "Clustering")
    return np.asarray(observed / np.mean(permuted, axis=0))


def _intraclass_kappa(counts: Csr, units: Offsets, rows: Codes, edges: Codes) -> float:
    """(p_o - p_e) / (1 - p_e): two steps from a row agree with p_o in one unit, and with p_e in two."""
    every = np.ones(len(rows), bool)
    steps = counts.row_sums()
    pairs = _unit_sums(units, rows, every, counts.height)[1]
    agreeing = counts.row_sums(_unit_sums(units, edges, every, counts.size)[1])
    known = steps**2 > pairs
    expected = ratio(counts.row_sums(counts.values**2) - agreeing, steps**2 - pairs)[known]
    pairs, agreeing = (pairs - steps)[known], (agreeing - steps)[known]
    return float(ratio(agreeing.sum() - pairs @ expected, pairs @ (1 - expected)))


@kernel
def _unit_sums(units: Offsets, cells: Codes, inside: Mask, size: int) -> Floats:
    """With a unit's n steps in a cell, m of them inside: the sums over units of m, m^2 and m n, by cell."""
    sums, held = np.zeros((3, size), np.float64), np.zeros((size, 2), np.int32)
    for unit in range(len(units) - 1):
        for step in range(units[unit], units[unit + 1]):
            held[cells[step], 0] += inside[step]
            held[cells[step], 1] += 1
        for step in range(units[unit], units[unit + 1]):
            cell = cells[step]
            m, n = float(held[cell, 0]), float(held[cell, 1])
            sums[0, cell] += m
            sums[1, cell] += m * m
            sums[2, cell] += m * n
            held[cell, 0] = held[cell, 1] = 0
    return sums
