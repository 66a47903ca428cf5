"""How far the steps drawn in a run are from the belief among its nodes."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from trailwise.core.arrays import Csr, Floats, as_floats, ratio, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.methods.compare import kernels
from trailwise.methods.compare.prepared import PreparedBelief
from trailwise.methods.compare.runs import Draws
from trailwise.stats.rising import each_log_rising

MAX_DENSE = 50_000_000  # cells handed to a callable


def jensen_shannon(draws: Draws, belief: PreparedBelief, *, weight_rows: bool) -> Floats:
    mass, (probabilities, places) = belief.probabilities.totals(draws.samples), draws.probabilities(belief)
    rows = kernels.divergences(
        draws.starts, draws.ends, places, draws.drawn, draws.quotas, probabilities, mass
    )
    weights = ~belief.unscored.take(draws.rows) * (draws.quotas if weight_rows else 1.0)
    total = _by_run(draws, weights)
    return np.where(total > 0, ratio(_by_run(draws, rows * weights), total), np.nan)


def log_evidence(draws: Draws, belief: PreparedBelief, *, k: float) -> Floats:
    """A row whose belief lies wholly outside the sample still has k pseudo-counts, none on its steps."""
    draws = draws.packed()
    row = np.repeat(np.arange(len(draws.rows)), draws.ends - draws.starts)
    probabilities = ratio(
        np.take(*draws.probabilities(belief)), belief.probabilities.totals(draws.samples)[row]
    )
    cells = sums_by(row, each_log_rising(1 + k * probabilities, draws.drawn), len(draws.rows))
    rows = cells - each_log_rising(draws.network.possible.totals(draws.samples) + k, draws.quotas)
    scored = ~belief.unscored[draws.rows]
    return np.where(_by_run(draws, scored * 1.0) > 0, _by_run(draws, rows * scored), np.nan)


def custom(draws: Draws, belief: PreparedBelief, *, function: Callable[[Floats, Floats], float]) -> Floats:
    """The function gets two arrays with a row for each scored row and a column for each sampled node."""
    network, found = draws.network, np.full(len(draws.chosen), np.nan)
    draws = draws.packed()
    drawn = Csr(np.append(0, draws.ends), network.counts.columns[draws.edges], draws.drawn, network.size)
    for run, nodes in enumerate(np.sort(draws.chosen, axis=1)):
        rows = np.arange(draws.row_offsets[run], draws.row_offsets[run + 1])
        rows = rows[~belief.unscored[draws.rows[rows]]]
        if len(rows) * len(nodes) > MAX_DENSE:
            raise TrailwiseError(f"A callable metric gets at most {MAX_DENSE:,} cells. Sample fewer nodes.")
        if not len(rows):
            continue
        cells = drawn.take(rows)
        keys = cells.rows * np.int64(network.size) + cells.columns
        copy = np.arange(cells.size) - np.searchsorted(keys, keys)  # of a node that was drawn more than once
        counts, sources = np.zeros((len(rows), len(nodes))), draws.rows[rows, None]
        counts[cells.rows, np.searchsorted(nodes, cells.columns) + copy] = cells.values
        probabilities = belief.probabilities.at(sources, nodes[None, :]) * (
            network.excluded[sources] != nodes
        )
        value = function(counts, ratio(probabilities, probabilities.sum(axis=1, keepdims=True)))
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise TrailwiseError(f"The metric returned {value!r:.60}. It must return one finite number.")
        found[run] = value
    return found


def _by_run(draws: Draws, values: ArrayLike) -> Floats:
    return Csr(draws.row_offsets, draws.rows, as_floats(values), draws.network.size).row_sums()
