"""How far the steps drawn in a run are from the belief among its nodes."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from trailwise.core.arrays import Csr, Floats, ratio, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.methods.compare import kernels
from trailwise.methods.compare.runs import Draws
from trailwise.methods.compare.sides import Filtered
from trailwise.stats.rising import each_log_rising

MAX_DENSE = 50_000_000  # cells handed to a callable


def jensen_shannon(draws: Draws, belief: Filtered, *, weight_rows: bool) -> Floats:
    """In bits, it is 1 less what the cells with both steps and belief have in common."""
    mass, (chances, places) = belief.chances.totals(draws.samples), draws.chances(belief)
    offsets, pairs = kernels.shares(draws.offsets, places, draws.drawn, draws.quotas, chances, mass)
    p, q = pairs[:, : offsets[-1]]
    both = p + q
    common = p * np.log2(both / p) + q * np.log2(both / q)
    rows = np.clip(1 - Csr(offsets, np.zeros(0, np.int32), common, 0).row_sums() / 2, 0, 1)
    weights = ~belief.unscored[draws.rows] * (draws.quotas if weight_rows else 1.0)
    total = _by_run(draws, weights)
    return np.where(total > 0, ratio(_by_run(draws, rows * weights), total), np.nan)


def log_evidence(draws: Draws, belief: Filtered, *, k: float) -> Floats:
    """A row whose belief lies wholly outside the sample still stakes k, on none of its steps."""
    row = np.repeat(np.arange(len(draws.rows)), np.diff(draws.offsets))
    chances = ratio(np.take(*draws.chances(belief)), belief.chances.totals(draws.samples)[row])
    cells = sums_by(row, each_log_rising(1 + k * chances, draws.drawn), len(draws.rows))
    rows = cells - each_log_rising(draws.side.possible.totals(draws.samples) + k, draws.quotas)
    scored = ~belief.unscored[draws.rows]
    return np.where(_by_run(draws, scored * 1.0) > 0, _by_run(draws, rows * scored), np.nan)


def custom(draws: Draws, belief: Filtered, *, function: Callable[[Floats, Floats], float]) -> Floats:
    """The function gets two arrays with a row for each scored row and a column for each sampled node."""
    side, found = draws.side, np.full(len(draws.chosen), np.nan)
    for run, nodes in enumerate(np.sort(draws.chosen, axis=1)):
        rows = np.flatnonzero((draws.run == run) & ~belief.unscored[draws.rows])
        if len(rows) * len(nodes) > MAX_DENSE:
            raise TrailwiseError(f"A callable metric gets at most {MAX_DENSE:,} cells. Sample fewer nodes.")
        if not len(rows):
            continue
        cells = Csr(draws.offsets, side.counts.columns[draws.edges], draws.drawn, side.size).take(rows)
        keys = cells.rows * np.int64(side.size) + cells.columns
        copy = np.arange(cells.size) - np.searchsorted(keys, keys)  # of a node that was drawn more than once
        counts, sources = np.zeros((len(rows), len(nodes))), draws.rows[rows, None]
        counts[cells.rows, np.searchsorted(nodes, cells.columns) + copy] = cells.values
        chances = belief.chances.at(sources, nodes[None, :]) * (side.own[sources] != nodes)
        value = function(counts, ratio(chances, chances.sum(axis=1, keepdims=True)))
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise TrailwiseError(f"The metric returned {value!r:.60}. It must return one finite number.")
        found[run] = value
    return found


def _by_run(draws: Draws, values: ArrayLike) -> Floats:
    return sums_by(draws.run, values, len(draws.chosen))
