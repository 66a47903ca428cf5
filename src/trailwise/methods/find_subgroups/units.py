"""Which steps belong together, and so which shuffle suits a network."""

from __future__ import annotations

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Floats, Index, Offsets, as_codes, offsets_of, ranges, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.core.ordering import group_rows
from trailwise.hypotheses.observations import Observations
from trailwise.network.network import Network
from trailwise.stats.shuffles import (
    BetweenUnits,
    Bins,
    CountedUnits,
    Shuffle,
    StepsByUnit,
    WithinRows,
    patterns_of,
)
from trailwise.stats.units import NODE, resolve_unit, unit_codes, unit_notes

MAX_STEPS = 50_000_000
_BUNDLE = 2
_FEW_STEPS = 100_000  # up to here, or up to twice the rows, counts are taken apart into single steps
_SIZE_RATIO = 1.25  # units whose sizes are within about this ratio may trade covariates that vary inside them


def check_size(rows: int) -> None:
    if rows > MAX_STEPS:
        raise TrailwiseError(
            f"The search would permute {rows:,} rows of steps; the limit is {MAX_STEPS:,}. "
            "Take a sample of whole trails, such as where('hash(trail) % 10 = 0')."
        )


def unit_of(network: Network, asked: str | None) -> tuple[str | None, list[Note]]:
    """The unit, or None for single edges. Quality is given the source, so that is no default here."""
    unit = resolve_unit(network, asked)
    if asked is None and unit == NODE:
        return network.stored_steps.unit, unit_notes(network, asked, unit)
    return unit, unit_notes(network, asked, unit)


def shuffle_of(
    observations: Observations,
    edges: Codes,
    unit: str | None,
    amounts: Floats,
    bins: Bins,
    exits: bool = False,
) -> Shuffle:
    """A row of `network.steps` with a count is that many steps, and a trail with one that many trails.

    Row i is on the cell `edges[i]` of the observations' counts. With `exits`, column 0 of those is an exit.
    """
    network, counts = observations.network, observations.counts
    patterns, bins = patterns_of(bins)
    rows = as_codes(np.flatnonzero((edges >= 0) & (amounts > 0)))
    amounts = amounts[rows]
    if unit is None and network.directed:
        alone = np.arange(len(rows) + 1), np.ones(len(rows))
        return WithinRows(counts, StepsByUnit(*alone, patterns[rows], bins, edges[rows], amounts))

    counted = amounts.sum() > max(2 * len(rows), _FEW_STEPS)
    copied = unit in (None, network.stored_steps.unit)  # a count is then of whole units
    if unit is None:  # only edges with the same count can be bundled
        places, amounts = _powers_of_two(amounts) if counted else _single_steps(amounts)
        rows = rows[places]
        units = _bundles(observations, edges[rows], _pair_codes(patterns[rows], np.frexp(amounts)[1]))
    elif counted or amounts.max() == 1:
        units = unit_codes(network, unit)[rows]
    else:
        places, amounts = _single_steps(amounts)
        rows = rows[places]
        units = unit_codes(network, unit)[rows]
        if copied:
            units = _pair_codes(units, _occurrences(places))
    copies = np.ones(units.max() + 1)
    if counted and copied:
        copies[units] = amounts
        amounts = np.ones(len(rows))

    if copies.max() > 1:  # equal sizes only: to stretch a donor would treat all copies alike
        strata = pd.factorize(sums_by(units, amounts, 0))[0]
    else:  # exits decide how many visits a unit has, so in their search its size is its number of trails
        sizes = sums_by(units, amounts * (counts.columns[edges[rows]] == 0) if exits else amounts, 0)
        strata = np.log(np.maximum(sizes, 1)) / np.log(_SIZE_RATIO)
    order, offsets, kept, bounds = _by_stratum(as_codes(units), as_codes(strata))
    rows = rows[order]
    steps = StepsByUnit(offsets, amounts[order], patterns[rows], bins, edges[rows], copies[kept])
    return (CountedUnits if counted else BetweenUnits)(counts, steps, bounds)


def _single_steps(amounts: Floats) -> tuple[Index, Floats]:
    """The amounts taken apart: each part's place among them, and its size."""
    places = np.repeat(np.arange(len(amounts)), amounts.astype(np.int64))
    return places, np.ones(len(places))


def _powers_of_two(amounts: Floats) -> tuple[Index, Floats]:
    whole = amounts.astype(np.int64)
    powers, places = np.nonzero([whole & (1 << power) > 0 for power in range(int(whole.max()).bit_length())])
    return places, np.ldexp(1.0, powers)


def _by_stratum(units: Codes, strata: Codes) -> tuple[Codes, Offsets, Codes, Offsets]:
    """The entries by unit and the units' offsets; the units that have any by stratum, and those offsets."""
    entries, offsets = group_rows(units, len(strata))
    lengths = np.diff(offsets)
    kept, bounds = group_rows(np.where(lengths > 0, strata, -1), int(strata.max()) + 1)
    return entries[ranges(offsets[kept], lengths[kept])], offsets_of(lengths[kept]), kept, bounds


def _bundles(observations: Observations, edges: Index, pattern: Index) -> Index:
    """Units for an undirected network: two edges that meet at a node and agree in all columns, both ways.

    Its edges may have been cut from trails. A visit then puts two at its node, so a subgroup's degrees vary
    more than single edges would let them. Each edge is bundled at a random one of its ends.
    """
    sources = observations.choices.sources[observations.counts.rows[edges]]
    targets = observations.counts.columns[edges]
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
