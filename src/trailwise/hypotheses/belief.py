"""A hypothesis's weights, normalised over each row's possible targets. Methods know this, never a recipe."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, bands, ranges, ratio, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.core.ordering import group_rows
from trailwise.core.runtime import parallel
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.weights.algebra import Sum, product
from trailwise.hypotheses.weights.base import Weights

_LEAST_TOTAL = 1e-300  # below this, weights have lost their digits to underflow
_MOST_CELLS = 30_000_000


@dataclass(frozen=True, eq=False)
class Belief:
    """b(j | i) = w(i, j) u(j | i) / sum over j of w(i, j) u(j | i), for the rows `observations.rows`.

    u is the `baseline`, uniform by default. A row whose weights are all 0 has b = u.
    """

    observations: Observations
    weights: Weights
    baseline: Belief | None = None
    notes: tuple[Note, ...] = ()

    @property
    def choices(self) -> ChoiceSets:
        return self.observations.choices

    @cached_property
    def totals(self) -> Floats:
        """The normalising sum of each row."""
        with np.errstate(over="ignore", invalid="ignore"):
            totals = self.choices.totals(self._numerators, self.observations.rows)
        if not np.isfinite(totals).all():
            raise TrailwiseError("The weights overflow to infinity. Use a smaller power, or rescale them.")
        totals[totals < _LEAST_TOTAL] = 0
        return totals

    @cached_property
    def zero_weight(self) -> Mask:
        """The rows in which no possible target has weight."""
        return np.asarray(self.totals == 0)

    @property
    def covered_steps(self) -> Floats:
        """The steps from rows with weight, and the other steps."""
        steps = self.observations.row_totals
        uncovered = steps[self.zero_weight].sum()
        return np.array([steps[~self.zero_weight].sum() if uncovered else steps.sum(), uncovered])

    @cached_property
    def probabilities(self) -> Weights:
        """b as weights: ask `at` possible pairs, or for `totals` over samples."""
        divisors = self._divisors  # first, since the totals report an overflow
        terms = [(self._numerators, divisors)]
        if self._falls_back:
            weights, totals = self.chance.unnormalised
            terms.append((weights, np.where(self.zero_weight, totals, np.inf)))
        return self.choices.tabulate(Sum(tuple(terms)))

    @cached_property
    def edges(self) -> Floats:
        """b at each observed edge: the cells of `observations.counts`."""
        return self.probabilities.on(self.observations.counts)

    def edges_over(self, baseline: Belief) -> Floats:
        """`edges` if this baseline took the place of the uniform one, without weighing the edges again."""
        if isinstance(baseline, UniformBelief):
            return self.edges
        other, counts = replace(self, baseline=baseline), self.observations.counts
        if baseline._falls_back:
            return other.edges
        factors = ratio(self.totals * baseline.totals, other.totals)
        edges = baseline.edges * np.where(
            other.zero_weight[counts.rows], 1.0, self.edges * factors[counts.rows]
        )
        return np.asarray(edges)

    @property
    def compact_edges(self) -> tuple[Floats, bool]:
        """`edges`, or one value a row if that says as much; and whether it is by row."""
        return self.edges, False

    @cached_property
    def chance(self) -> Belief:
        """u."""
        return self.baseline or UniformBelief.of(self.observations)

    @property
    def unnormalised(self) -> tuple[Weights, Floats]:
        """Weights in proportion to b, which keep their shortcuts where they can, and their row totals."""
        if self._falls_back:
            return self.probabilities, np.ones(self.choices.height)
        return self._numerators, self._divisors

    def mean_over(self, coarse: Observations) -> Floats:
        """At the edges of observations with fewer contexts: the mean of b over each row's steps.

        Where that takes too many pairs of a step and an edge, the busiest rows have a sample of their steps.
        """
        fine, edges, probabilities = self.observations, coarse.counts, self.probabilities
        if fine.step_rows is None or fine.context.keys() == coarse.context.keys():
            return self.edges
        coarse_row, rows = fine.rows_among(coarse), fine.rows[fine.row_totals[fine.rows] > 0]
        if edges.lengths[coarse_row[rows]].sum() > _MOST_CELLS:
            rows = _thinned(rows, coarse_row[rows], _MOST_CELLS // edges.size)

        def weighted(rows: Codes) -> tuple[int, Floats]:
            """Rows are sorted by node, so a band's edges lie close together, from a first place on."""
            lengths = edges.lengths[coarse_row[rows]]
            places = ranges(edges.offsets[coarse_row[rows]], lengths)
            rows, first = np.repeat(rows, lengths), int(places.min())
            expected = probabilities.at(rows, edges.columns[places]) * fine.row_totals[rows]
            return first, sums_by(places - first, expected, 0)

        sums = np.zeros(edges.size)
        for first, values in parallel(weighted, bands(rows, edges.lengths[coarse_row[rows]])):
            sums[first : first + len(values)] += values
        return np.asarray(sums / sums_by(coarse_row[rows], fine.row_totals[rows], edges.height)[edges.rows])

    def blocks(self, rows: Codes) -> Iterator[tuple[Codes, Csr]]:
        """Every probability above 0 of these rows, some rows at a time, in bounded memory."""
        return self.choices.blocks(self.probabilities, rows)

    def matrix(self, rows: Codes, most: int) -> Csr:
        """Every probability above 0 of these rows, if there are at most `most`; other rows are empty."""
        pieces, size = [], 0
        for found, cells in self.blocks(rows):
            pieces.append((found[cells.rows], cells.columns, cells.values))
            size += cells.size
            if size > most and self.choices.links is None:
                raise TrailwiseError(
                    f"This needs every pair of nodes with weight at once, and there are over {most:,}. "
                    "Attach links, or abstract the network."
                )
        sources, targets, values = map(np.concatenate, zip(*pieces, strict=True))
        return Csr.from_pairs(sources, targets, values, self.observations.counts.shape)

    @cached_property
    def _numerators(self) -> Weights:
        return self.choices.tabulate(product(self.weights, self.chance.unnormalised[0]))

    @cached_property
    def _divisors(self) -> Floats:
        return np.where(self.zero_weight, np.inf, self.totals)

    @cached_property
    def _falls_back(self) -> bool:
        """Whether some row has b = u for lack of weight."""
        return bool((self.zero_weight & (self.choices.sizes > 0))[self.observations.rows].any())


class UniformBelief(Belief):
    """1 / the number of possible targets, which needs no sum over them."""

    @classmethod
    def of(cls, observations: Observations) -> UniformBelief:
        return cls(observations, observations.choices.ones)

    @cached_property
    def totals(self) -> Floats:
        return self.choices.sizes

    @cached_property
    def probabilities(self) -> Weights:
        return Sum((self.unnormalised,))

    @cached_property
    def compact_edges(self) -> tuple[Floats, bool]:
        return ratio(1, self.choices.sizes), True

    @cached_property
    def edges(self) -> Floats:
        return np.repeat(self.compact_edges[0], self.observations.counts.lengths)

    @property
    def unnormalised(self) -> tuple[Weights, Floats]:
        return self.weights, self._divisors


def _thinned(rows: Codes, groups: Codes, most: int) -> Codes:
    """Every so many of each group's rows, which leaves it about the `most`, or at least a few."""
    order, offsets = group_rows(groups, int(groups.max()) + 1)
    lengths = np.diff(offsets)
    strides, starts = (np.repeat(x, lengths) for x in (1 + lengths // max(most, 8), offsets[:-1]))
    return np.sort(rows[order[(np.arange(len(rows)) - starts) % strides == strides // 2]])


def coverage(covered_steps: Floats) -> float:
    """The share of the steps that leave a row with weight."""
    return float(covered_steps[0] / covered_steps.sum()) if covered_steps[1] else 1.0
