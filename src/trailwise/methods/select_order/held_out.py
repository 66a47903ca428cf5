"""Chains that are learned from one half of the units, and predict the steps of the other.

Each order has the one below as its prior: p = (t + c p_below) / (n + c), for t of a context's n steps.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trailwise.core.arrays import Csr, Floats, Index, sums_by
from trailwise.hypotheses.observations import Observations
from trailwise.methods.select_order.chains import Chain
from trailwise.network.steps import counts_in
from trailwise.stats.units import ENOUGH_UNITS, unit_codes

_STRENGTHS = 3.0 ** np.arange(-1, 13)


@dataclass(frozen=True, eq=False)
class Halves:
    """Each step's place among the observations' edges, its unit, and its count in each half."""

    edges: Index
    units: Index
    stretches: Index  # the steps of one unit in one trail
    clusters: Index  # the units or, if they are too few to give a variance, the stretches
    counts: Floats

    @classmethod
    def of(cls, observations: Observations, unit: str, seed: int) -> Halves:
        """A trail that was taken several times stands for as many, and so may be in both halves."""
        network = observations.network
        edges = np.concatenate([places for _, places in observations.edges_of_steps()])
        counts = np.concatenate([counts_in(part) for part in network.stored_steps.parts]) * (edges >= 0)
        units = trails = unit_codes(network, "trail")
        if unit != "trail":
            units = unit_codes(network, unit)
        stretches = pd.factorize(units.astype(np.int64) * (int(trails.max()) + 1) + trails)[0]
        clusters = units if units.max() >= ENOUGH_UNITS - 1 else stretches
        random = np.random.default_rng([seed, 0])
        first = counts * (random.permutation(clusters.max() + 1) % 2)[clusters]
        if unit == "trail" and counts.max() > 1:
            copies = np.zeros(trails.max() + 1, np.int64)
            copies[trails] = counts
            first = np.minimum(random.binomial(copies, 0.5)[trails], counts)
        return cls(edges, units, stretches, clusters, np.array([first, counts - first]))


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a chain that was learned from the other half says in one half."""

    counts: Csr  # the other half's steps, by context
    totals: Floats
    strength: float
    below: Floats  # the order below's probability of each of the observations' edges

    def at(self, contexts: Index, targets: Index, below: Floats) -> Floats:
        seen = self.counts.at(contexts, targets)
        return np.asarray((seen + self.strength * below) / (self.totals[contexts] + self.strength))


@dataclass(frozen=True, eq=False)
class HeldOut:
    bits: float  # the mean of -log2 p
    gain: float  # in bits a step over order 1
    gain_error: float
    predictions: list[Prediction]  # for each half


def held_out(
    observations: Observations, chains: Sequence[Chain], successors: Index, halves: Halves
) -> Iterator[HeldOut]:
    """For each chain. Its one free number, c, is the best of a few for both halves together."""
    edges, scored = observations.counts, np.maximum(halves.edges, 0)
    tested = [sums_by(scored, counts, edges.size) for counts in halves.counts]
    below = [1 / successors[observations.choices.sources[edges.rows]]] * 2
    sizes = sums_by(halves.clusters, halves.counts.sum(axis=0), 0)
    for chain in chains:
        contexts, shape = chain.context[edges.rows], (int(chain.context.max()) + 1, edges.width)
        # The start of a trail is no memory, so an incomplete context learns nothing.
        learned = [
            Csr.from_pairs(contexts, edges.columns, t * chain.complete[edges.rows], shape)
            for t in tested[::-1]
        ]
        sides = list(zip(learned, below, tested, strict=True))
        fits = np.sum([_log_likelihoods(contexts, edges.columns, *side) for side in sides], axis=0)
        strength = _STRENGTHS[fits.argmax()]
        predictions = [Prediction(counts, counts.row_sums(), strength, prior) for counts, prior, _ in sides]
        below = [one.at(contexts, edges.columns, one.below) for one in predictions]
        by_step = (-np.log2(below)[:, scored] * halves.counts).sum(axis=0)
        bits = sums_by(halves.clusters, by_step, len(sizes))
        if chain.order == 1:
            first_order = bits
        gain = (first_order - bits).sum() / sizes.sum()
        error = np.sqrt(np.square(first_order - bits - gain * sizes).sum()) / sizes.sum()
        yield HeldOut(bits.sum() / sizes.sum(), gain, error, predictions)


def _log_likelihoods(contexts: Index, targets: Index, learned: Csr, below: Floats, tested: Floats) -> Floats:
    """Of the tested steps, at each strength."""
    used = np.flatnonzero(tested)
    contexts, below, tested = contexts[used], below[used], tested[used]
    seen, totals = learned.at(contexts, targets[used]), learned.row_sums()[contexts]
    return np.array([(tested * np.log((seen + c * below) / (totals + c))).sum() for c in _STRENGTHS])
