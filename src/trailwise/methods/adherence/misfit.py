"""How far the rows are from a belief, with no bias from how few steps they have."""

from __future__ import annotations

from math import nan

import numpy as np

from trailwise.core.arrays import Floats, Offsets
from trailwise.core.runtime import kernel, parallel
from trailwise.hypotheses.belief import Belief

LEAST_REPEATS = 20


def misfit_sums(belief: Belief, baseline: Belief, spread: Floats) -> Floats:
    """`spread` is each row's distance between the two beliefs."""
    counts = belief.scope.counts
    arrays = counts.offsets, counts.values, belief.edges, *baseline.compact_edges, spread
    pieces = parallel(lambda rows: _sums(*arrays, rows.start, rows.stop), counts.row_spans())
    return np.array([sum(column) for column in zip(*pieces, strict=True)], float)


def misfit(sums: Floats) -> tuple[float, str]:
    """The misfit, or NaN and the reason."""
    distance, scale, weight, repeats, fractions = sums.tolist()
    if fractions:
        return nan, "No misfit: it needs whole counts."
    if repeats < LEAST_REPEATS:
        return nan, f"No misfit: it needs {LEAST_REPEATS} steps that repeat an edge."
    if not np.isfinite(distance):
        return nan, "No misfit: the baseline rules out some steps."
    return float(distance / (scale or weight)), ""


@kernel
def _sums(
    offsets: Offsets,
    counts: Floats,
    belief: Floats,
    chance: Floats,
    by_row: bool,
    spread: Floats,
    start: int,
    stop: int,
) -> tuple[float, float, float, float, int]:
    """Sum (p - b)^2 / u = p^2 / u - 2 p b / u + spread + 1 over each row, weighted by its steps less one."""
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
            distance += squares / steps + (steps - 1) * (spread[row] + 1 - 2 * products / steps)
            scale, weight = scale + (steps - 1) * spread[row], weight + steps - 1
    return distance, scale, weight, repeats, fractions
