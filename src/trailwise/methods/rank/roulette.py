"""Trial roulette: pseudo-counts as whole chips, floored, with the rest going to the largest remainders."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Csr, Floats, Offsets, as_codes
from trailwise.core.runtime import parallel
from trailwise.hypotheses.belief import Belief
from trailwise.methods.rank.evidence import Dirichlet, local

MAX_CELLS = 50_000_000  # where chips are shared over the whole matrix
_LOT = 2**26  # a remainder's digits come first in a cell's claim, then its lot, which settles ties


def chips(shares: Csr, totals: Floats, lots: Offsets) -> Floats:
    """The chips of each cell, when row r has `totals[r]` and its shares sum to 1."""
    exact = shares.values * np.repeat(totals, shares.lengths)
    whole = np.floor(exact)
    left = np.clip(totals - shares.row_sums(whole), 0, shares.lengths).astype(np.int64)
    claims = shares.with_values(np.rint((exact - whole) * _LOT) * _LOT + lots)
    return np.asarray(whole + (claims.values >= np.repeat(claims.nth_largest(left), shares.lengths)))


@dataclass(frozen=True, eq=False)
class Roulette:
    belief: Belief
    concentrations: Floats
    by_matrix: bool
    smoothing: float
    seed: int

    def __call__(self, ks: Floats) -> tuple[Floats, Floats]:
        observations, finite = self.belief.observations, np.isfinite(ks)
        values, rng = np.zeros(len(ks)), np.random.default_rng(self.seed)
        likelihood = local(
            observations, self.belief.edges, np.ones(observations.choices.height), self.smoothing
        )
        values[~finite] = likelihood(ks[~finite])[0]
        if self.by_matrix:
            rows = as_codes(np.arange(observations.choices.height))
            blocks = iter([(rows, self.belief.matrix(rows[~self.belief.zero_weight], MAX_CELLS))])
        else:
            blocks = self.belief.blocks(observations.rows)
        for rows, shares in blocks:
            values[finite] += self._block(rows, shares, ks[finite], rng.permutation(shares.size) % _LOT)
        return values, np.zeros(len(ks))

    def _block(self, rows: np.ndarray, shares: Csr, ks: Floats, lots: Offsets) -> list[float]:
        observations, concentrations = self.belief.observations, self.concentrations[rows]
        edges, used = observations.counts.take(rows), observations.row_totals[rows] > 0
        places, pots = shares.find(edges.rows, edges.columns), shares
        if self.by_matrix:
            values = shares.values * (concentrations / concentrations.sum())[shares.rows]
            pots, concentrations = (
                Csr(np.array([0, shares.size]), shares.columns, values, shares.width),
                concentrations.sum(keepdims=True),
            )

        def at(k: float) -> float:
            placed = chips(pots, np.rint(k * concentrations), lots)
            on_edges, on_rows = np.append(placed, 0)[places], shares.row_sums(placed)[used]
            prior = Dirichlet(
                self.smoothing,
                edges.values,
                on_edges,
                observations.row_totals[rows][used],
                on_rows,
                observations.choices.sizes[rows][used],
            )
            return float(prior(np.ones(1))[0][0])

        return list(parallel(at, ks.tolist(), "Placing chips"))
