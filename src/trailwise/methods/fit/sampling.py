"""Where all pairs are too many: samples of the alternatives.

A sum over sampled targets estimates each row's total well enough for popularity and the likelihood. But the
logarithm of an estimate is biased, so the coefficients come from conditional likelihoods that are exact for
any sample.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, as_codes, offsets_of, sums_by
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.weights.base import Weights
from trailwise.methods.fit.alternatives import Table
from trailwise.methods.fit.likelihood import Likelihood

_CELLS = 8_000_000  # in a sampled table
_MOST_CHOICES = 1_000_000
_SWAPS_A_STEP = 10


class _Proposal:
    """q(j | i) among n items: a mixture of fixed shares and, for each order, of a jump along it.

    A jump of m places has a chance in proportion to ln((m + 2) / (m + 1)), about 1 / m, so that every scale
    of distance gets as many draws.
    """

    def __init__(self, orders: Sequence[Index], shares: Floats) -> None:
        self.size, self.orders, self.shares = len(shares), orders, shares / shares.sum()
        self.places = [np.argsort(order) for order in orders]

    def draw(self, sources: Index, rng: np.random.Generator) -> Codes:
        parts, drawn = rng.integers(len(self.orders) + 1, size=len(sources)), np.empty(len(sources), np.int32)
        anywhere = np.repeat(np.arange(self.size), rng.multinomial(np.count_nonzero(parts == 0), self.shares))
        drawn[parts == 0] = rng.permutation(anywhere)
        for part, (order, places) in enumerate(zip(self.orders, self.places, strict=True), 1):
            starts = places[sources[parts == part]]
            jumps = np.floor((self.size + 1) ** rng.random(len(starts))).astype(np.int64) - 1
            drawn[parts == part] = order[(starts + jumps * rng.choice([-1, 1], len(starts))) % self.size]
        return drawn

    def probabilities(self, sources: Index, targets: Index) -> Floats:
        jump = np.log1p(1 / np.arange(1, self.size + 1)) / np.log(self.size + 1)
        either_way = (jump + jump[-np.arange(self.size)]) / 2
        along = sum(either_way[places[targets] - places[sources]] for places in self.places)
        return np.asarray((self.shares[targets] + along) / (len(self.orders) + 1))


def _orders(terms: Sequence[Weights]) -> list[Index]:
    return [order for term in terms if (order := term.node_order()) is not None]


def _possible(observations: Observations, rows: Index, targets: Index) -> np.typing.NDArray[np.bool_]:
    choices = observations.choices
    return np.asarray((targets != choices.excluded[rows]) & (choices.ones.value[targets] > 0))


def sampled_alternatives(
    observations: Observations, rows: Codes, terms: Sequence[Weights], seed: int
) -> Table:
    """The observed edges, and draws of the other targets that each stand for 1 / (draws q) of them."""
    counts, choices, rng = observations.counts, observations.choices, np.random.default_rng([seed, 0])
    arrivals = counts.column_sums()
    proposal = _Proposal(_orders(terms), (arrivals + arrivals.mean()) * choices.ones.value)
    draws = int(np.clip(_CELLS // len(rows), 16, 1000))
    owners = np.repeat(rows, draws)
    targets = proposal.draw(choices.sources[owners], rng)
    kept = _possible(observations, owners, targets) & (counts.find(owners, targets) < 0)
    owners, targets = owners[kept], targets[kept]
    masses = 1 / (draws * proposal.probabilities(choices.sources[owners], targets))
    cells = Csr.from_pairs(owners, targets, masses, counts.shape) + counts.with_values(np.ones(counts.size))
    cells = Csr(offsets_of(cells.lengths[rows]), cells.columns, np.log(cells.values), cells.width)
    return Table.of_cells(cells, rows, terms, log_masses=True)


@dataclass(frozen=True, eq=False)
class Conditional:
    """A likelihood whose rows are choices made by one or two of the observed edges."""

    likelihood: Likelihood
    edges: list[Index]  # of each row
    chosen: Floats  # each term's value at each row's choice


def with_sampled_rivals(
    observations: Observations, whole: Likelihood, terms: Sequence[Weights], edge_values: Floats, seed: int
) -> Conditional:
    """McFadden (1978): each step's target among drawn rivals, with -ln q added to every utility."""
    counts, choices, rng = observations.counts, observations.choices, np.random.default_rng([seed, 1])
    edges = _spread_over_steps(counts.values, int(min(whole.steps.sum(), _MOST_CHOICES)), rng)
    proposal, width = (
        _Proposal(_orders(terms), choices.ones.value),
        int(np.clip(_CELLS // len(edges), 12, 100)),
    )
    rows = np.repeat(counts.rows[edges], width)
    targets = proposal.draw(choices.sources[rows], rng)
    targets[::width] = counts.columns[edges]
    log_masses = -np.log(proposal.probabilities(choices.sources[rows], targets))
    cells = Csr(np.arange(len(edges) + 1) * width, targets, log_masses, choices.size)
    table = Table.of_cells(cells.select(_possible(observations, rows, targets)), rows[::width], terms, True)
    chosen = np.vstack([edge_values[:, edges], whole.features[:, counts.columns[edges]]])
    likelihood = replace(
        whole,
        alternatives=table,
        steps=np.ones(len(edges)),
        arrivals=sums_by(counts.columns[edges], None, choices.size),
        observed=chosen[: len(terms)].sum(axis=1),
    )
    return Conditional(likelihood, [edges], chosen)


def with_swapped_targets(
    observations: Observations, whole: Likelihood, terms: Sequence[Weights], edge_values: Floats, seed: int
) -> Conditional:
    """Of two steps i -> j and k -> l, did they go so, or i -> l and k -> j? Popularity is the same either
    way, and cancels (Charbonneau 2017). Steps are paired by their sources alone, so nothing needs
    correcting."""
    counts, choices, rng = observations.counts, observations.choices, np.random.default_rng([seed, 1])
    rows = np.flatnonzero(counts.lengths)
    first = _spread_over_steps(counts.values, int(min(_SWAPS_A_STEP * whole.steps.sum(), _CELLS)), rng)
    orders = [np.argsort(np.argsort(order)[choices.sources[rows]]) for order in _orders(terms)]
    partners = rows[_Proposal(orders, whole.steps).draw(np.searchsorted(rows, counts.rows[first]), rng)]
    ends = np.append(0, np.cumsum(counts.values))
    places = ends[counts.offsets[partners]] + rng.random(len(first)) * observations.row_totals[partners]
    second = np.searchsorted(ends, places, "right") - 1
    second = np.clip(second, counts.offsets[partners], counts.offsets[partners + 1] - 1)

    (i, j), (k, m) = ((counts.rows[edges], counts.columns[edges]) for edges in (first, second))
    gaps = edge_values[:, first] + edge_values[:, second] - [term.at(i, m) + term.at(k, j) for term in terms]
    kept = _possible(observations, i, m) & _possible(observations, k, j) & (i != k) & (j != m)
    kept &= np.isfinite(gaps).all(axis=0) & gaps.any(axis=0)
    gaps, size = gaps[:, kept], np.count_nonzero(kept)
    x = np.zeros((len(terms), 2 * size))
    x[:, ::2] = gaps
    table = Table(np.arange(size + 1) * 2, as_codes(np.zeros(2 * size)), 1, x, np.empty(0))
    no_features = np.zeros((len(whole.features), 1))
    likelihood = Likelihood(
        table, np.ones(size), np.array([size * 1.0]), gaps.sum(axis=1), no_features, np.ones(1, bool)
    )
    return Conditional(likelihood, [first[kept], second[kept]], gaps)


def _spread_over_steps(counts: Floats, size: int, rng: np.random.Generator) -> Index:
    """The edges of `size` steps: one from each of as many equal stretches of all steps."""
    ends = np.cumsum(counts)
    return np.searchsorted(ends[:-1], np.asarray((np.arange(size) + rng.random(size)) * ends[-1] / size))
