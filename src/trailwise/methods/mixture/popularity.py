"""The mixture with each node's own popularity a: p(j | i) = sum_h s_h a_j b^h_ij / sum_j a_j b^h_ij.

a has a gamma distribution with mean 1 and an estimated shape. EM alternates between it and the shares.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np

from trailwise.core.arrays import CHUNK, Codes, Csr, Floats, Mask, as_codes, offsets_of, ratio, sums_by
from trailwise.core.runtime import parallel_if
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.weights.base import Weights
from trailwise.methods.fit.alternatives import Products
from trailwise.methods.fit.by_step import WithFallback, alternatives_of
from trailwise.methods.fit.sampling import sampled_alternatives
from trailwise.methods.mixture.shares import Mixture
from trailwise.stats.gamma_poisson import likeliest_shape

T = TypeVar("T")
R = TypeVar("R")

_MOST_SWEEPS = 50
_SETTLED = 1e-4  # the squared change of the shares in a sweep, in standard errors
_MOST_SOLVER_ITERATIONS = 30


def with_popularity(beliefs: Sequence[Belief], wanted: Mask) -> Mixture:
    """The beliefs are about the same steps, and the last is uniform. EM stops on the `wanted` shares."""
    scored = beliefs[0].observations
    rows = as_codes(np.flatnonzero(scored.counts.lengths))
    counts = replace(scored.counts, offsets=offsets_of(scored.counts.lengths[rows]))
    weight = scored.count_weight
    possible, kernels = scored.choices.ones.value, [_kernel(belief, rows) for belief in beliefs]
    plain = np.array([belief.edges for belief in beliefs])
    for edges, kernel in zip(plain, kernels, strict=True):
        edges *= kernel.forward(possible)[counts.rows]

    arrivals, shares = weight * counts.column_sums(), np.full(len(beliefs), 1 / len(beliefs))
    parts = _Parts(counts, kernels, plain, possible)
    for sweep in range(_MOST_SWEEPS):
        exposure = weight * parts.exposure(shares, counts.values) * possible
        reachable = exposure > 0
        shape = likeliest_shape(arrivals[reachable], exposure[reachable])
        a = (shape + arrivals) / (shape + exposure) * possible
        parts = replace(parts, a=a / a[reachable].mean())
        mixture = Mixture.fit(parts.beliefs, counts.values, start=shares)
        change, shares = (mixture.shares - shares) * wanted, mixture.shares
        if sweep > 1 and weight * change @ mixture.information @ change < _SETTLED:
            break
    return _less_absorbed(mixture, parts, shape / weight)


def _kernel(belief: Belief, rows: Codes) -> Products:
    if belief.observations.context and belief.weights.sparse:  # its rows without weight would make it dense
        own, chance = (_of_weights(one.weights, belief, rows) for one in (belief, belief.chance))
        return WithFallback(own, chance, belief.zero_weight[rows])
    return _of_weights(belief.unnormalised[0], belief, rows)


def _of_weights(weights: Weights, belief: Belief, rows: Codes) -> Products:
    exact = alternatives_of(belief.choices, rows, [weights])
    return (exact or sampled_alternatives(belief.observations, rows, [weights], seed=0)).values(0)


@dataclass(frozen=True, eq=False)
class _Parts:
    """The beliefs under one popularity."""

    counts: Csr  # without empty rows
    kernels: list[Products]  # each part's weights
    weights: Floats  # the same, by part and edge
    a: Floats

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return parallel_if(self.counts.size > CHUNK, function, items, "Fitting")

    @cached_property
    def _inverse_totals(self) -> Floats:
        return ratio(1, self.map(lambda kernel: kernel.forward(self.a), self.kernels))

    @cached_property
    def beliefs(self) -> Floats:
        beliefs: Floats = self._inverse_totals.take(self.counts.rows, axis=1)
        beliefs *= self.weights
        beliefs *= self.a.take(self.counts.columns)
        return beliefs

    def exposure(self, shares: Floats, steps: Floats) -> Floats:
        """The arrivals that a popularity of 1 would bring, from the steps that each part is to answer for."""
        steps = steps / np.einsum("k,ke->e", shares, self.beliefs)

        def of_part(k: int) -> Floats:
            by_row = shares[k] * self.counts.row_sums(steps * self.beliefs[k])
            return self.kernels[k].backward(by_row * self._inverse_totals[k])

        return reduce(np.add, self.map(of_part, np.flatnonzero(shares).tolist()))

    def scores(self, shares: Floats, direction: Floats) -> Floats:
        """G v: how each edge's log probability changes as ln a moves in this direction."""
        means = np.zeros(self.counts.size)
        for k in np.flatnonzero(shares):
            by_row = shares[k] * self.kernels[k].forward(self.a * direction) * self._inverse_totals[k]
            means += by_row.take(self.counts.rows) * self.beliefs[k]
        return np.asarray(
            direction.take(self.counts.columns) - means / np.einsum("k,ke->e", shares, self.beliefs)
        )

    def gradient(self, shares: Floats, steps: Floats) -> Floats:
        """G' steps: the gradient of their log likelihood in ln a."""
        return sums_by(self.counts.columns, steps, len(self.a)) - self.a * self.exposure(shares, steps)


def _less_absorbed(mixture: Mixture, parts: _Parts, shape: float) -> Mixture:
    """With the efficient scores: those of the shares, less their ridge regression on those of ln a."""
    from scipy.sparse.linalg import LinearOperator, cg

    shares, counts, size = mixture.shares, mixture.counts, len(parts.a)
    mixed, penalty = np.einsum("k,ke->e", shares, mixture.beliefs), shape * parts.a
    inverse = ratio(1, parts.counts.column_sums() + penalty)

    def information_times(v: Floats) -> Floats:
        return parts.gradient(shares, counts * parts.scores(shares, v)) + penalty * v

    system, preconditioner = (
        LinearOperator((size, size), product, dtype=float)
        for product in (information_times, lambda v: inverse * v)
    )

    def regress(belief: Floats) -> tuple[Floats, Floats]:
        cross = parts.gradient(shares, counts * (belief / mixed - 1))
        return cross, cg(system, cross, rtol=0.01, maxiter=_MOST_SOLVER_ITERATIONS, M=preconditioner)[0]

    cross, absorbed = np.stack(parts.map(regress, list(mixture.beliefs)), axis=1)
    absorbed -= np.einsum("k,kj->j", shares, absorbed)  # as for the exact solution: the mixture is unchanged
    lost = np.einsum("kj,lj->kl", cross, absorbed)
    unsettled = parts.gradient(shares, counts) - shape * (parts.a - 1) * (parts.a > 0)
    return replace(
        mixture,
        beliefs=mixture.beliefs - mixed * np.array(parts.map(partial(parts.scores, shares), list(absorbed))),
        information=mixture.information - (lost + lost.T) / 2,
        gradient=mixture.gradient - np.einsum("kj,j->k", absorbed, unsettled),
    )
