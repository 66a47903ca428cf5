"""What a walker chooses from at each node, as tables to draw from.

Without links, nodes that look alike to a hypothesis share a row and are drawn as one pool, so that
`same(a)` or `toward(a)` needs no cell for each pair of nodes.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, as_codes
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.weights.base import Weights, classes_of

MAX_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class DrawTable:
    row_of: Codes  # by node
    weights: Csr  # from rows to pools; a row without weight is empty
    pools: Csr  # the nodes of each

    @classmethod
    def of(cls, belief: Belief) -> DrawTable:
        choices = belief.choices
        if choices.links is not None:
            probabilities = choices.links.with_values(belief.probabilities.on(choices.links))
            kept = probabilities.select((probabilities.values > 0) & ~belief.zero_weight[probabilities.rows])
            return cls(choices.sources, kept, Csr.from_codes(choices.sources, choices.size))
        row_classes, target_classes = belief.weights.row_classes(), belief.weights.target_classes()
        pool_of = classes_of(choices.sources if target_classes is None else target_classes)
        own_pool = np.append(pool_of, -1)[choices.excluded]
        row_of = classes_of(choices.sources if row_classes is None else row_classes, own_pool)
        sources = np.unique(row_of, return_index=True)[1]
        pools = Csr.from_codes(pool_of, pool_of.max() + 1).transpose()
        pooled = _Pooled(belief.weights, sources, own_pool[sources], pool_of, pools)
        with_weight = as_codes(np.flatnonzero(~belief.zero_weight[sources]))
        return cls(as_codes(row_of), _listed(pooled, with_weight), pools)


@dataclass(frozen=True, eq=False)
class _Pooled(Weights):
    """From classes of rows to pools of targets. A row's own pool counts one node less."""

    inner: Weights
    sources: Index  # a node of each kind
    own_pool: Index
    pool_of: Index
    pools: Csr

    def at(self, rows: Index, targets: Index) -> Floats:
        each = self.inner.at(self.sources[rows], self.pools.columns[self.pools.offsets[targets]])
        return np.asarray(each * (self.pools.lengths[targets] - (self.own_pool[rows] == targets)))

    def locality(self) -> Index | None:
        key = self.inner.locality()
        return None if key is None else key[self.sources]

    def support(self, rows: Index) -> Index:
        return np.unique(self.pool_of[self.inner.support(self.sources[rows])])


def _listed(pooled: _Pooled, rows: Codes) -> Csr:
    blocks, size = [], 0
    for block in pooled.blocks(rows, np.full(len(rows), -1, np.int32), pooled.pools.height):
        blocks.append(block)
        size += block[1].size
        if size > MAX_CELLS:
            raise TrailwiseError(
                f"Walkers would choose among over {MAX_CELLS:,} pairs of nodes with weight. Attach links, "
                "take fewer nodes, or use a hypothesis that ends, such as kernel='within'."
            )
    place = np.full(len(pooled.sources), -1)
    place[np.concatenate([rows[:0], *(found for found, _ in blocks)])] = np.arange(len(rows))
    return Csr.stacked([cells for _, cells in blocks]).take(place)
