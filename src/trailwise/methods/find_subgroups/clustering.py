"""An allowance for subgroups that are made of fewer, larger units than their permuted copies.

Where units have habits of their own, a subgroup of long trails strays further by chance than one of as many
steps from ordinary trails. Permuting a column such as `length` does not reproduce that.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, Offsets, ratio
from trailwise.core.runtime import kernel, parallel
from trailwise.methods.find_subgroups.candidates import Subgroup
from trailwise.methods.find_subgroups.shuffles import BetweenUnits

_COPIES = 5


def inflation(counts: Csr, shuffle: BetweenUnits, subgroups: Sequence[Subgroup], seed: int) -> Floats:
    """The distance that habits alone would give each subgroup, over that of its permuted copies."""
    units, steps, rows = shuffle.units, counts.row_sums(), counts.rows[shuffle.edges]
    habit = _habit(counts, units, rows, shuffle.edges)
    if habit <= 0:
        return np.ones(len(subgroups))
    whole = _crowding(units, rows, np.ones(len(rows), bool), counts.height)[1]

    def spread(inside: Mask) -> float:
        """The root of the design effect, averaged over rows as they weigh in the distance."""
        n, squares, products = _crowding(units, rows, inside, counts.height)
        share = ratio(n, steps)
        crowding = ratio(squares - 2 * share * products + share**2 * whole, n * (1 - share))
        weights = np.sqrt(n * (1 - share) * np.maximum(counts.lengths - 1, 0))
        effect = np.sqrt(np.maximum(1 + habit * (crowding - 1), 0))
        return float(ratio(weights @ effect, weights.sum())) or 1.0

    def spreads(copy: int) -> list[float]:
        bins = shuffle.bins(shuffle.keys(np.random.default_rng([seed, 1, copy]) if copy else None))
        return [spread(subgroup.meets(bins)) for subgroup in subgroups]

    seen, *permuted = parallel(spreads, range(_COPIES + 1), "Clustering")
    return np.asarray(seen / np.mean(permuted, axis=0))


def _habit(counts: Csr, units: Offsets, rows: Codes, edges: Codes) -> float:
    """How far two steps of one unit from one row agree beyond two of different units: Cohen's kappa."""
    every, steps = np.ones(len(rows), bool), counts.row_sums()
    pairs = _crowding(units, rows, every, counts.height)[1]
    agreeing = counts.row_sums(_crowding(units, edges, every, counts.size)[1])
    known = steps**2 > pairs
    chance = ratio(counts.row_sums(counts.values**2) - agreeing, steps**2 - pairs)[known]
    pairs, agreeing = (pairs - steps)[known], (agreeing - steps)[known]
    return float(ratio(agreeing.sum() - pairs @ chance, pairs @ (1 - chance)))


@kernel
def _crowding(units: Offsets, places: Codes, inside: Mask, size: int) -> Floats:
    """With a unit's n steps at a place, m of them inside: the sums over units of m, m^2 and m n, by place."""
    sums, held = np.zeros((3, size), np.float64), np.zeros((size, 2), np.int32)
    for unit in range(len(units) - 1):
        for step in range(units[unit], units[unit + 1]):
            held[places[step], 0] += inside[step]
            held[places[step], 1] += 1
        for step in range(units[unit], units[unit + 1]):
            place = places[step]
            m, n = float(held[place, 0]), float(held[place, 1])
            sums[0, place] += m
            sums[1, place] += m * m
            sums[2, place] += m * n
            held[place, 0] = held[place, 1] = 0
    return sums
