"""The evidence of the steps under a Dirichlet prior with pseudo-counts a = smoothing + k * prior.

For a row with counts t it is prod_j rising(a_j, t_j) / rising(sum a, sum t) (Singer et al. 2015). A row's
concentration is the sum of its `prior`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.observations import Observations
from trailwise.methods.rank.sequence import Sequence
from trailwise.stats.rising import log_rising


class Evidence(Protocol):
    def __call__(self, ks: Floats) -> tuple[Floats, Floats]:
        """The log evidence at each k, and its standard error."""


@dataclass(frozen=True, eq=False)
class Dirichlet:
    """Cells with steps, in rows that each have one Dirichlet over `choices` cells."""

    smoothing: float
    counts: Floats
    prior: Floats
    row_counts: Floats
    row_concentration: Floats
    choices: Floats
    earlier: Floats | None = None  # where the cells are single steps: those before each along its edge

    def __call__(self, ks: Floats) -> tuple[Floats, Floats]:
        finite = np.isfinite(ks)
        values = np.full(len(ks), 0.0 if finite.all() else self._likelihood())
        base = self.smoothing if self.earlier is None else self.smoothing + self.earlier
        cells = log_rising(base, self.prior, self.counts, ks[finite])
        values[finite] = cells - log_rising(
            self.smoothing * self.choices, self.row_concentration, self.row_counts, ks[finite]
        )
        return values, np.zeros(len(ks))

    def _likelihood(self) -> float:
        with np.errstate(divide="ignore"):
            return float(self.counts @ np.log(self.prior) - self.row_counts @ np.log(self.row_concentration))


def row_concentrations(observations: Observations, scale: str) -> Floats:
    """Each row's pseudo-counts at k = 1, for the scales that give every row its own."""
    return observations.choices.sizes if scale == "cell" else np.ones(observations.choices.height)


def matrix_concentrations(belief: Belief) -> Floats:
    """One pseudo-count a possible cell, shared out over the rows by their raw weight."""
    return np.asarray(belief.totals / belief.totals.sum() * belief.choices.sizes.sum())


def local(observations: Observations, edges: Floats, concentrations: Floats, smoothing: float) -> Evidence:
    """One chain: a Dirichlet for each row, from the belief at its edges and its concentration."""
    counts, rows = observations.counts, observations.counts.lengths > 0
    prior = edges if (concentrations == 1).all() else edges * np.repeat(concentrations, counts.lengths)
    return Dirichlet(
        smoothing,
        counts.values,
        prior,
        observations.row_totals[rows],
        concentrations[rows],
        observations.choices.sizes[rows],
    )


def by_step(belief: Belief, chain: Observations, concentrations: Floats, smoothing: float) -> Evidence:
    """As `local`, where the steps of a row of the `chain` each have a belief of their own."""
    scored, rows = belief.observations, chain.counts.lengths > 0
    steps = Sequence.of(scored, chain)
    prior = belief.edges * concentrations[scored.rows_among(chain)][scored.counts.rows]
    by_row = chain.row_totals[rows], concentrations[rows], chain.choices.sizes[rows]
    return Dirichlet(smoothing, steps.counts, prior[steps.edges], *by_row, steps.earlier)


def chance(observations: Observations, scale: str, smoothing: float) -> Evidence:
    """`local` for uniform(), which every ranking needs, without a belief at each edge."""
    sizes, counts = observations.choices.sizes, observations.counts
    if observations.choices.links is None:
        edges = np.broadcast_to(1 / sizes[0], counts.size)
    else:
        edges = np.repeat(ratio(1, sizes), counts.lengths)
    return local(observations, edges, row_concentrations(observations, scale), smoothing)


def matrix(belief: Belief, smoothing: float) -> Evidence:
    """As `local`, but a row without weight has only its smoothing, at every k."""
    observations, concentrations = belief.observations, matrix_concentrations(belief)
    finite = local(observations, belief.edges, concentrations, smoothing)
    limit = local(observations, belief.edges, np.ones(observations.choices.height), smoothing)

    def evidence(ks: Floats) -> tuple[Floats, Floats]:
        values = np.empty(len(ks))
        values[np.isfinite(ks)] = finite(ks[np.isfinite(ks)])[0]
        values[np.isinf(ks)] = limit(ks[np.isinf(ks)])[0]
        return values, np.zeros(len(ks))

    return evidence


def whole_network(belief: Belief, scale: str, smoothing: float) -> Evidence:
    """JANUS's global model: one Dirichlet over all possible cells, each pair once if undirected."""
    observations, edges = belief.observations, belief.observations.counts
    counts, weights = edges.values, belief.edges * belief.totals[edges.rows]
    total, cells = belief.totals.sum(), observations.choices.sizes.sum()
    if (
        not observations.network.directed
    ):  # a pair has the mean weight of its two ways; a loop was read as two steps
        upper, nodes = edges.rows <= edges.columns, observations.choices.sources
        weights = ((weights + edges.with_values(weights).at(edges.columns, edges.rows)) / 2)[upper]
        counts = np.where(edges.rows == edges.columns, counts / 2, counts)[upper]
        loops = nodes if belief.choices.loops else nodes[:0]
        if belief.choices.links is not None:
            loops = loops[belief.choices.links.find(loops, loops) >= 0]
        total = (total + belief.probabilities.at(loops, loops) @ belief.totals[loops]) / 2
        cells = (cells + len(loops)) / 2
    prior = 1.0 if scale == "row" else cells
    one = (np.array([value]) for value in (counts.sum(), prior, cells))
    return Dirichlet(smoothing, counts, ratio(weights, total) * prior, *one)
