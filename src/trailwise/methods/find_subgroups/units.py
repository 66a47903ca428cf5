"""Which steps belong together, and so which shuffle suits a network."""

from __future__ import annotations

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, Index, as_codes, offsets_of
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.scope import Scope
from trailwise.network import query
from trailwise.network.labels import encode
from trailwise.network.network import Network
from trailwise.stats.shuffles import BetweenUnits, Bins, Shuffle, WithinRows, patterns, sort_by_unit

MAX_STEPS = 50_000_000


def check_size(steps: float) -> None:
    if steps > MAX_STEPS:
        raise TrailwiseError(
            f"The search would permute {steps:,.0f} steps one by one; the limit is {MAX_STEPS:,}. "
            "Take a sample of whole trails, such as where('hash(trail) % 10 = 0')."
        )


def resolve_unit(network: Network, unit: str | None) -> str | None:
    """None if the steps are independent."""
    return network.stored_steps.unit if unit is None else query.need_column(network, unit)


def _unit_codes(network: Network, unit: str, rows: Index) -> Index:
    """A number from 0 up for the unit of each of these rows of `network.steps`."""
    codes = encode(query.evaluate(network, unit))[0][rows]
    if codes.min() < 0:
        raise TrailwiseError(f"Some steps have no {unit!r}, the unit. Drop them with where, or fill it in.")
    return codes


def shuffle_of(scope: Scope, unit: str | None, amounts: Floats, bins: Bins) -> Shuffle:
    """A row of `network.steps` with a count is that many steps, and a trail with one that many trails."""
    network = scope.network
    edges = np.concatenate([as_codes(places) for _, places in scope.edges_of_steps()])
    scored = (edges >= 0) & (amounts > 0)
    if unit is None and network.directed:
        return WithinRows(scope.counts, edges[scored], amounts[scored], bins[:, scored])
    check_size(scope.steps.sum())
    repeats = np.where(scored, amounts, 0).astype(np.int32)
    rows = np.repeat(np.arange(len(edges), dtype=np.int32), repeats)
    if unit is None:
        units = _both_ways(scope, edges[rows], bins.take(rows, axis=1))
    else:
        units = _unit_codes(network, unit, rows)
        if unit == network.stored_steps.unit and repeats.max() > 1:
            units = _pair_codes(units, np.arange(len(rows)) - offsets_of(repeats)[rows])
    rows, offsets = sort_by_unit(rows, units)
    return BetweenUnits(scope.counts, edges[rows], offsets, bins.take(rows, axis=1))


def _both_ways(scope: Scope, edges: Index, bins: Bins) -> Index:
    """Pair each step of an undirected network with one in the other direction that is otherwise the same."""
    sources, targets = scope.node[scope.counts.rows[edges]], scope.counts.columns[edges]
    pairs = _pair_codes(np.minimum(sources, targets), np.maximum(sources, targets))
    alike = _pair_codes(pairs, patterns(bins)[0])
    occurrence = pd.Series(alike).groupby(2 * alike + (sources < targets)).cumcount().to_numpy()
    return _pair_codes(alike, np.where(sources == targets, occurrence // 2, occurrence))


def _pair_codes(a: Index, b: Index) -> Index:
    return pd.factorize(a.astype(np.int64) * (int(b.max()) + 1) + b)[0]
