"""Which steps belong together, and so which shuffle suits a network."""

from __future__ import annotations

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, Index, as_codes, offsets_of
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.hypotheses.observations import Observations
from trailwise.network.network import Network
from trailwise.stats.shuffles import BetweenUnits, Bins, Shuffle, WithinRows, patterns, sort_by_unit
from trailwise.stats.units import NODE, resolve_unit, unit_codes, unit_notes

MAX_STEPS = 50_000_000
_BUNDLE = 2


def check_size(steps: float) -> None:
    if steps > MAX_STEPS:
        raise TrailwiseError(
            f"The search would permute {steps:,.0f} steps one by one; the limit is {MAX_STEPS:,}. "
            "Take a sample of whole trails, such as where('hash(trail) % 10 = 0')."
        )


def unit_of(network: Network, asked: str | None) -> tuple[str | None, list[Note]]:
    """The unit, or None for single edges. Quality is given the source, so that is no default here."""
    unit = resolve_unit(network, asked)
    if asked is None and unit == NODE:
        return network.stored_steps.unit, unit_notes(network, asked, unit)
    return unit, unit_notes(network, asked, unit)


def shuffle_of(observations: Observations, unit: str | None, amounts: Floats, bins: Bins) -> Shuffle:
    """A row of `network.steps` with a count is that many steps, and a trail with one that many trails."""
    network = observations.network
    edges = np.concatenate([as_codes(places) for _, places in observations.edges_of_steps()])
    scored = (edges >= 0) & (amounts > 0)
    if unit is None and network.directed:
        return WithinRows(observations.counts, edges[scored], amounts[scored], bins[:, scored])
    check_size(observations.row_totals.sum())
    repeats = np.where(scored, amounts, 0).astype(np.int32)
    rows = np.repeat(np.arange(len(edges), dtype=np.int32), repeats)
    if unit is None:
        units = _bundles(observations, edges[rows], bins.take(rows, axis=1))
    else:
        units = unit_codes(network, unit)[rows]
        if unit == network.stored_steps.unit and repeats.max() > 1:
            units = _pair_codes(units, np.arange(len(rows)) - offsets_of(repeats)[rows])
    rows, offsets = sort_by_unit(rows, units)
    return BetweenUnits(observations.counts, edges[rows], offsets, bins.take(rows, axis=1))


def _bundles(observations: Observations, edges: Index, bins: Bins) -> Index:
    """Units for an undirected network: two edges that meet at a node and agree in all columns, both ways.

    Its edges may have been cut from trails. A visit then puts two at its node, so a subgroup's degrees vary
    more than single edges would let them. Each edge is bundled at a random one of its ends.
    """
    sources = observations.choices.sources[observations.counts.rows[edges]]
    targets, pattern = observations.counts.columns[edges], patterns(bins)[0]
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    alike = _pair_codes(_pair_codes(low, high), pattern)
    occurrence = _occurrences(2 * alike + (sources < targets))
    both_ways = _pair_codes(alike, np.where(sources == targets, occurrence // 2, occurrence))

    random = np.random.default_rng(0)
    one_way = random.permutation(np.unique(both_ways, return_index=True)[1])
    ends = np.where(random.random(len(one_way)) < 0.5, low[one_way], high[one_way])
    meeting = _pair_codes(ends, pattern[one_way])
    bundles = np.empty(len(one_way), np.int64)
    bundles[both_ways[one_way]] = _pair_codes(meeting, _occurrences(meeting) // _BUNDLE)
    return bundles[both_ways]


def _occurrences(codes: Index) -> Index:
    """How many earlier entries have the same code."""
    return pd.Series(codes).groupby(codes).cumcount().to_numpy()


def _pair_codes(a: Index, b: Index) -> Index:
    return pd.factorize(a.astype(np.int64) * (int(b.max()) + 1) + b)[0]
