"""Where a fitted model is off: edge by edge, and along a distance."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Csr, Floats, ratio, sums_by
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.fitted import Fitted
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.terms import Term
from trailwise.methods.fit.network_fit import selected_steps
from trailwise.methods.specification import Selection, Specification
from trailwise.network.steps import counts_in
from trailwise.stats.gamma_poisson import likeliest_shape
from trailwise.stats.permutation import false_discovery_rates
from trailwise.stats.units import NODE, keys_of, unit_labels

MAX_RESIDUALS = 10_000
_MOST_CELLS = 20_000_000  # of the pairs without a step, those of the busiest rows are looked at
_BINS = 12


def residuals(specification: Specification, selection: Selection, model: Fitted) -> pd.DataFrame:
    """The edges furthest from what is expected, either way, with those that were never taken."""
    network, links = specification.blocks.summary, specification.structure == "links"
    scored = selected_steps(network, links, selection)[0]
    belief, size = model.belief(scored), network.size
    counts, expected = _expected_pairs(belief)
    cells = counts + expected
    taken, due = counts.on(cells), expected.on(cells)
    # A unit that repeats an edge is one piece of evidence. Other edges have the mean design effect.
    squares = _squares_by_unit(specification, selection).on(cells)
    design = np.maximum(np.where(taken > 0, ratio(squares, taken), 0), squares.sum() / taken.sum())
    design = np.maximum(design, min(1.0, taken.sum() / counts.size))
    taken, due, usable = taken / design, due / design, due > 0
    spread = due >= 1  # complete, with the pairs that were never taken
    shape = likeliest_shape(taken[spread], due[spread]) if np.count_nonzero(spread) >= 10 else 1e6
    z = np.where(usable, _deviance_residuals(taken, np.maximum(due, 1e-300), shape), 0)
    worst = pd.Series(np.abs(z)[usable], np.flatnonzero(usable)).nlargest(MAX_RESIDUALS).index.to_numpy()
    pairs = max(float(scored.choices.sizes[scored.rows].sum()), cells.size) if not scored.context else size**2
    return pd.DataFrame(
        {
            "source": network.labels.take(cells.rows[worst]).to_pylist(),
            "target": network.labels.take(cells.columns[worst]).to_pylist(),
            "count": counts.on(cells)[worst],
            "expected": expected.on(cells)[worst],
            "z": z[worst],
            "q": false_discovery_rates(_tails(taken[worst], due[worst], shape), pairs),
        }
    )


def _busiest_rows(scored: Observations) -> Codes:
    rows = scored.rows[np.argsort(-scored.row_totals[scored.rows], kind="stable")]
    return scored.leading_rows(rows, _MOST_CELLS)


def _expected_pairs(belief: Belief) -> tuple[Csr, Csr]:
    """By pair of nodes: the steps, and those expected along the edges and wherever one or more is."""
    scored, sources, shape = belief.observations, belief.choices.sources, (belief.choices.size,) * 2
    by_node = scored.by_node()
    counts = by_node.counts
    expected = counts.with_values(belief.mean_over(by_node) * by_node.row_totals[counts.rows])
    least = min(1.0, counts.values.mean()) / np.bincount(sources, minlength=shape[0])[sources]
    pieces = []
    for rows, cells in belief.blocks(_busiest_rows(scored)):
        rows, steps = rows[cells.rows], cells.values * scored.row_totals[rows][cells.rows]
        new = np.flatnonzero(steps >= least[rows] * (cells.size > MAX_RESIDUALS))
        new = new[counts.find(sources[rows[new]], cells.columns[new]) < 0]
        pieces.append((sources[rows[new]], cells.columns[new], steps[new]))
    starts, ends, steps = map(np.concatenate, zip(*pieces, strict=True))
    return counts, expected + Csr.from_pairs(starts, ends, steps, shape)


def _squares_by_unit(specification: Specification, selection: Selection) -> Csr:
    """For each edge, the sum over units of their squared steps along it; none if the source is the unit."""
    blocks, unit = specification.blocks, specification.unit
    if unit == NODE:
        return blocks.summary.counts.select(np.zeros(blocks.summary.counts.size, bool))
    each = blocks.observe(specification.structure == "links", selection.loops, unit=unit)[1]
    return each.map(partial(_squares_in, unit)).reduce(partial(reduce, add))


def _squares_in(unit: str, block: Observations) -> Csr:
    squares = np.zeros(block.counts.size)
    for part, edges in block.edges_of_steps():
        if (kept := edges >= 0).any():
            units, distinct = pd.factorize(keys_of(unit_labels(block.network, part, unit))[kept])
            sums = Csr.from_pairs(edges[kept], units, counts_in(part)[kept], (len(squares), len(distinct)))
            squares += sums.row_sums(np.square(sums.values))
    return block.counts.with_values(squares)


def _deviance_residuals(counts: Floats, means: Floats, shape: float) -> Floats:
    from scipy.special import xlogy

    half = xlogy(counts, counts / means) - (counts + shape) * np.log1p((counts - means) / (means + shape))
    return np.asarray(np.sign(counts - means) * np.sqrt(2 * np.maximum(half, 0)))


def _tails(counts: Floats, means: Floats, shape: float) -> Floats:
    """Twice the negative binomial's probability of so many or more, or of so few or fewer."""
    from scipy.special import betainc

    above = betainc(np.maximum(counts, 1e-300), shape, means / (means + shape))
    below = betainc(shape, counts + 1, shape / (means + shape))
    return np.asarray(np.minimum(2 * np.where(counts > means, above, below), 1))


def decay(
    specification: Specification,
    selection: Selection,
    model: Fitted,
    distances: Mapping[str, tuple[float, Term]],
) -> list[pd.DataFrame]:
    """For each distance, in bins of about equal steps: the fitted pull exp(beta x), with 1 for the nearest
    bin, and the observed one, which is that times the steps taken over those expected."""
    if not distances:
        return []
    scored = selected_steps(specification.blocks.summary, specification.structure == "links", selection)[0]
    scored = scored.for_rows(_busiest_rows(scored))
    edges, belief, tables = scored.counts.take(scored.rows), model.belief(scored), []
    for name, (coefficient, term) in distances.items():
        assert term.distances is not None
        measure = term.distances(scored)
        lengths, x = (
            one.at(scored.rows[edges.rows], edges.columns) for one in (measure, term.scorer(scored))
        )
        lengths, x, steps = (values[np.isfinite(x)] for values in (lengths, x, edges.values))
        cuts = np.unique(
            np.quantile(lengths, np.arange(1, _BINS) / _BINS, weights=steps, method="inverted_cdf")
        )
        bins, expected = np.searchsorted(cuts, lengths), np.zeros(len(cuts) + 1)
        for rows, cells in belief.blocks(scored.rows):
            places = np.searchsorted(cuts, measure.at(rows[cells.rows], cells.columns))
            expected += sums_by(places, cells.values * scored.row_totals[rows][cells.rows], len(expected))
        taken = sums_by(bins, steps, len(expected))
        distance, mean = (ratio(sums_by(bins, steps * values, len(taken)), taken) for values in (lengths, x))
        fitted = np.exp(coefficient * (mean - mean[0]) * (taken > 0))
        columns = {"distance": distance, "steps": taken, "observed": fitted * ratio(taken, expected)}
        tables.append(
            pd.DataFrame({"hypothesis": name, "unit": term.unit, **columns, "fitted": fitted})[taken > 0]
        )
    return tables
