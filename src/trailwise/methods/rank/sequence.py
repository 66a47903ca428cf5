"""The steps one by one, for beliefs that vary by step. Each is scored by its own belief, in order of time:

    p = (earlier steps i -> j + smoothing + K b_step(j)) / (earlier steps from i + all pseudo-counts)

For a constant belief the product is the usual evidence.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Floats, Index, Offsets
from trailwise.core.runtime import kernel
from trailwise.hypotheses.observations import Observations
from trailwise.network.steps import counts_in


@dataclass(frozen=True, eq=False)
class Sequence:
    """Of the steps that are scored."""

    steps: Offsets  # their places among the network's
    edges: Offsets  # and among the edges of the rows that have one belief each
    counts: Floats
    earlier: Floats  # the steps before each along its edge of the chain

    @classmethod
    def of(cls, scored: Observations, chain: Observations) -> Sequence:
        """Each row of the `chain` is some of the rows of `scored`."""
        stored = scored.network.stored_steps
        edges = np.concatenate([own for _, own in scored.edges_of_steps()])
        counts = np.concatenate([counts_in(part) for part in stored.parts])
        steps = np.flatnonzero((edges >= 0) & (counts > 0))
        edges, counts = edges[steps], counts[steps]
        in_chain = chain.counts.find(scored.rows_among(chain)[scored.counts.rows], scored.counts.columns)
        order = (
            np.arange(len(steps))
            if stored.time is None
            else np.argsort(stored.times("target")[steps], kind="stable")
        )
        return cls(steps, edges, counts, _earlier(order, in_chain[edges], counts, chain.counts.size))


@kernel
def _earlier(order: Index, edges: Offsets, counts: Floats, size: int) -> Floats:
    so_far, earlier = np.zeros(size, np.float64), np.empty(len(order), np.float64)
    for step in order:
        earlier[step] = so_far[edges[step]]
        so_far[edges[step]] += counts[step]
    return earlier
