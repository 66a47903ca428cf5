"""Sums over links, where many rows leave one node. A copy of a hub's links for each would not fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, bands
from trailwise.core.runtime import parallel
from trailwise.hypotheses.weights.algebra import Sum
from trailwise.hypotheses.weights.base import Weights, pools_of
from trailwise.hypotheses.weights.forms import Listed


@dataclass(frozen=True, eq=False)
class Within:
    links: Csr
    node: Codes  # that each row leaves

    def totals(self, weights: Weights, rows: Codes) -> Floats:
        if isinstance(weights, Sum):
            totals = np.zeros(len(rows))
            for part, divisors in weights.terms:
                used = np.isfinite(divisors[rows])
                totals[used] += self.totals(part, rows[used]) / divisors[rows[used]]
            return totals
        if isinstance(weights, Listed) and weights.matrix.size < self.links.lengths[self.node[rows]].sum():
            cells = weights.matrix.take(rows)
            return cells.row_sums(cells.values * self.links.at(self.node[rows][cells.rows], cells.columns))
        return np.asarray(self.sums(lambda i, j: [weights.at(i, j)], [weights], rows)[0])

    def sums(
        self, terms: Callable[[Index, Index], list[Floats]], parts: list[Weights], rows: Codes
    ) -> Floats:
        """Each of `terms(rows, targets)` over each row's links. Rows alike to `parts` are summed once."""
        if not len(rows):
            return np.array(terms(rows, rows))
        pool_of, pools = pools_of([part.row_kinds() for part in parts], rows, self.node[rows])

        def add(band: Codes) -> list[Floats]:
            cells = self.links.take(self.node[band])
            return [cells.row_sums(term) for term in terms(band[cells.rows], cells.columns)]

        return np.hstack(list(parallel(add, self._bands(rows[pools]), "Summing over links")))[:, pool_of]

    def blocks(self, weights: Weights, rows: Codes) -> Iterator[tuple[Codes, Csr]]:
        for band in self._bands(rows):
            cells = self.links.take(self.node[band])
            values = weights.at(band[cells.rows], cells.columns)
            yield band, cells.with_values(values).select(values > 0)

    def _bands(self, rows: Codes) -> list[Codes]:
        return bands(rows, self.links.lengths[self.node[rows]])
