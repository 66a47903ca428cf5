"""The steps one by one, for beliefs that vary by step. Each is scored by its own belief, in order of time:

    p = (earlier steps i -> j + smoothing + K b_step(j)) / (earlier steps from i + all pseudo-counts)

For a constant belief the product is the usual evidence.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from trailwise.core.arrays import Floats, Index, Offsets
from trailwise.core.runtime import kernel
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.contexts import Context
from trailwise.hypotheses.hypothesis import Bound
from trailwise.hypotheses.observations import Observations
from trailwise.network.steps import counts_in

T = TypeVar("T")


def _once(owner: Observations, key: Hashable, make: Callable[[], T]) -> T:
    """The curves and the summary need the same rows, beliefs and sequences, which are most of the work."""
    kept: dict[Hashable, T] = vars(owner).setdefault("_kept", {})
    if key not in kept:
        kept[key] = make()
    return kept[key]


def in_contexts(by_node: Observations, contexts: Iterable[Context]) -> Observations:
    own = tuple(contexts)
    return _once(by_node, (Observations, frozenset(own)), lambda: by_node.given(own)) if own else by_node


def belief_of(bound: Bound, scored: Observations) -> Belief:
    belief = bound.belief(scored)
    if scored.context:  # fill its cached properties
        vars(belief).update(_once(scored, bound, lambda: {"totals": belief.totals, "edges": belief.edges}))
    return belief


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
        return _once(scored, frozenset(chain.context), lambda: cls._of(scored, chain))

    @classmethod
    def _of(cls, scored: Observations, chain: Observations) -> Sequence:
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
    so_far = np.zeros(size, np.float64)
    earlier = np.empty(len(order), np.float64)
    for step in order:
        earlier[step] = so_far[edges[step]]
        so_far[edges[step]] += counts[step]
    return earlier
