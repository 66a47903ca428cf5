"""The evidence of the steps under a Dirichlet prior with pseudo-counts `smoothing + k * stake`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.scope import Scope
from trailwise.stats.rising import log_rising


class Evidence(Protocol):
    def __call__(self, ks: Floats) -> tuple[Floats, Floats]:
        """The log evidence at each k, and its standard error."""


@dataclass(frozen=True, eq=False)
class Dirichlet:
    """Cells with steps, in rows that each have one Dirichlet over `choices` cells."""

    smoothing: float
    counts: Floats
    stake: Floats
    row_counts: Floats
    row_stake: Floats
    choices: Floats

    def __call__(self, ks: Floats) -> tuple[Floats, Floats]:
        finite = np.isfinite(ks)
        values = np.full(len(ks), 0.0 if finite.all() else self._likelihood())
        cells = log_rising(self.smoothing, self.stake, self.counts, ks[finite])
        values[finite] = cells - log_rising(
            self.smoothing * self.choices, self.row_stake, self.row_counts, ks[finite]
        )
        return values, np.zeros(len(ks))

    def _likelihood(self) -> float:
        with np.errstate(divide="ignore"):
            return float(self.counts @ np.log(self.stake) - self.row_counts @ np.log(self.row_stake))


def row_stakes(scope: Scope, scale: str) -> Floats:
    """Each row's pseudo-counts at k = 1, for the scales that give every row its own."""
    return scope.choices if scale == "cell" else np.ones(scope.height)


def matrix_stakes(belief: Belief) -> Floats:
    """One pseudo-count a possible cell, shared out over the rows by their raw weight."""
    return np.asarray(belief.totals / belief.totals.sum() * belief.scope.choices.sum())


def local(scope: Scope, edges: Floats, stakes: Floats, smoothing: float) -> Evidence:
    """One chain: a Dirichlet for each row, from the belief at its edges and its stake."""
    counts, rows = scope.counts, scope.counts.lengths > 0
    stake = edges if (stakes == 1).all() else edges * np.repeat(stakes, counts.lengths)
    return Dirichlet(smoothing, counts.values, stake, scope.steps[rows], stakes[rows], scope.choices[rows])


def chance(scope: Scope, scale: str, smoothing: float) -> Evidence:
    """`local` for uniform(), which every ranking needs, without a belief at each edge."""
    even = scope.links is None
    edges = (
        np.broadcast_to(1 / scope.choices[0], scope.counts.size)
        if even
        else np.repeat(ratio(1, scope.choices), scope.counts.lengths)
    )
    return local(scope, edges, row_stakes(scope, scale), smoothing)


def matrix(belief: Belief, smoothing: float) -> Evidence:
    """As `local`, but a silent row has no stake: its smoothing alone is left, at every k."""
    scope, stakes = belief.scope, matrix_stakes(belief)
    staked = local(scope, belief.edges, stakes, smoothing)
    limit = local(scope, belief.edges, np.ones(scope.height), smoothing)

    def evidence(ks: Floats) -> tuple[Floats, Floats]:
        values = np.empty(len(ks))
        values[np.isfinite(ks)], values[np.isinf(ks)] = (
            staked(ks[np.isfinite(ks)])[0],
            limit(ks[np.isinf(ks)])[0],
        )
        return values, np.zeros(len(ks))

    return evidence


def whole_network(belief: Belief, scale: str, smoothing: float) -> Evidence:
    """JANUS's global model: one Dirichlet over all possible cells, each pair once if undirected."""
    scope, edges = belief.scope, belief.scope.counts
    counts, weights = edges.values, belief.edges * belief.totals[edges.rows]
    total, cells = belief.totals.sum(), scope.choices.sum()
    if not scope.network.directed:  # a pair has the mean weight of its two ways; a loop was read as two steps
        upper, nodes = edges.rows <= edges.columns, scope.node
        weights = ((weights + edges.with_values(weights).at(edges.columns, edges.rows)) / 2)[upper]
        counts = np.where(edges.rows == edges.columns, counts / 2, counts)[upper]
        loops = (
            nodes[:0]
            if not scope.loops
            else nodes
            if scope.links is None
            else nodes[scope.links.find(nodes, nodes) >= 0]
        )
        total, cells = (
            (total + belief.chances.at(loops, loops) @ belief.totals[loops]) / 2,
            (cells + len(loops)) / 2,
        )
    stake = 1.0 if scale == "row" else cells
    one = (np.array([value]) for value in (counts.sum(), stake, cells))
    return Dirichlet(smoothing, counts, ratio(weights, total) * stake, *one)
