"""How far the rows are from a belief, with no bias from how few steps they have."""

from __future__ import annotations

from math import nan

import numpy as np

from trailwise.core.arrays import Floats, Offsets
from trailwise.core.notes import Note
from trailwise.core.runtime import kernel, parallel
from trailwise.hypotheses.belief import Belief

LEAST_REPEATS = 20


def misfit_sums(belief: Belief, chi_square: Floats) -> Floats:
    """`chi_square` is each row's distance of the belief from its baseline."""
    counts = belief.observations.counts
    arrays = counts.offsets, counts.values, belief.edges, *belief.chance.compact_edges, chi_square
    pieces = parallel(lambda rows: _sums(*arrays, rows.start, rows.stop), counts.row_spans())
    return np.array([sum(column) for column in zip(*pieces, strict=True)], float)


def misfit(sums: Floats) -> tuple[float, list[Note]]:
    """The misfit, or NaN and the reason."""
    distance, scale, weight, repeats, fractions = sums.tolist()
    if fractions:
        return nan, [Note("misfit_needs_whole_counts")]
    if repeats < LEAST_REPEATS:
        return nan, [Note("misfit_needs_repeats", steps=LEAST_REPEATS)]
    if not np.isfinite(distance):
        return nan, [Note("misfit_ruled_out")]
    return float(distance / (scale or weight)), []


@kernel
def _sums(
    offsets: Offsets,
    counts: Floats,
    belief: Floats,
    chance: Floats,
    by_row: bool,
    chi_square: Floats,
    start: int,
    stop: int,
) -> tuple[float, float, float, float, int]:
    """The sum of (p - b)^2 / u over each row, weighted by its n steps less one.

    It is sum p^2 / u - 2 sum p b / u + chi_square + 1, where t (t - 1) / (n (n - 1)) is unbiased for p^2.
    """
    distance = scale = weight = repeats = 0.0
    fractions = 0
    for row in range(start, stop):
        steps = squares = products = 0.0
        for p in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            count = counts[p]
            share = count / (chance[row] if by_row else chance[p])
            steps, repeats = steps + count, repeats + count - 1
            squares, products = squares + share * (count - 1), products + share * belief[p]
            fractions += count != np.floor(count)
        if steps > 1:
            distance += squares / steps + (steps - 1) * (chi_square[row] + 1 - 2 * products / steps)
            scale, weight = scale + (steps - 1) * chi_square[row], weight + steps - 1
    return distance, scale, weight, repeats, fractions
