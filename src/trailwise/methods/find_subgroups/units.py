"""Which steps belong together, and so which shuffle suits a network."""

from __future__ import annotations

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, Index, as_codes, offsets_of, ranges
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.scope import Scope
from trailwise.methods.find_subgroups.conditions import Bins
from trailwise.methods.find_subgroups.shuffles import BetweenUnits, Shuffle, WithinRows, patterns
from trailwise.network import query
from trailwise.network.labels import encode

MAX_STEPS = 50_000_000


def check_size(steps: float) -> None:
    if steps > MAX_STEPS:
        raise TrailwiseError(
            f"The search would permute {steps:,.0f} steps one by one; the limit is {MAX_STEPS:,}. "
            "Take a sample of whole trails, such as where('hash(trail) % 10 = 0')."
        )


def shuffle_of(scope: Scope, unit: str | None, amounts: Floats, bins: Bins) -> Shuffle:
    """A row of `network.steps` with a count is that many steps, and a trail with one that many trails."""
    network = scope.network
    edges = np.concatenate([as_codes(places) for _, places in scope.edges_of_steps()])
    scored = (edges >= 0) & (amounts > 0)
    if unit is None and network.directed:
        return WithinRows(scope.counts, edges[scored], amounts[scored], bins[:, scored])
    check_size(scope.steps.sum())
    times = np.where(scored, amounts, 0).astype(np.int32)
    rows = np.repeat(np.arange(len(edges), dtype=np.int32), times)
    if unit is None:
        units = _both_ways(scope, edges[rows], bins.take(rows, axis=1))
    else:
        units = encode(query.evaluate(network, unit))[0][rows]
        if units.min() < 0:
            raise TrailwiseError(
                f"Some steps have no {unit!r}, the unit. Drop them with where, or fill it in."
            )
        if unit == network.stored_steps.unit and times.max() > 1:
            units = _numbered(units, np.arange(len(rows)) - offsets_of(times)[rows])
    if (units[1:] < units[:-1]).any():
        rows = rows[np.argsort(units, kind="stable")]
    sizes = np.bincount(units)
    starts, order = offsets_of(sizes), np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
    rows = rows[ranges(starts[order], sizes[order])]
    return BetweenUnits(scope.counts, edges[rows], offsets_of(sizes[order]), bins.take(rows, axis=1))


def _both_ways(scope: Scope, edges: Index, bins: Bins) -> Index:
    """Pair each step of an undirected network with one in the other direction that is otherwise the same."""
    sources, targets = scope.node[scope.counts.rows[edges]], scope.counts.columns[edges]
    alike = _numbered(
        _numbered(np.minimum(sources, targets), np.maximum(sources, targets)), patterns(bins)[0]
    )
    turn = pd.Series(alike).groupby(2 * alike + (sources < targets)).cumcount().to_numpy()
    return _numbered(alike, np.where(sources == targets, turn // 2, turn))


def _numbered(a: Index, b: Index) -> Index:
    return pd.factorize(a.astype(np.int64) * (int(b.max()) + 1) + b)[0]
