"""A hypothesis's weights, normalised over each row's possible targets. Methods know this, never a recipe."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trailwise.core.arrays import (
    CHUNK,
    Codes,
    Csr,
    Floats,
    Mask,
    Offsets,
    as_floats,
    bands,
    ranges,
    ratio,
    sums_by,
)
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import kernel, parallel
from trailwise.hypotheses.scope import Scope
from trailwise.hypotheses.weights.algebra import Sum, product
from trailwise.hypotheses.weights.base import ROUNDING, Weights, excess_terms
from trailwise.hypotheses.weights.forms import Listed

_LEAST_TOTAL = 1e-300  # below this, weights have lost their digits to underflow


@dataclass(frozen=True)
class Favour:
    """Where a belief b exceeds its baseline u. All but `edges` are by row."""

    edges: Mask  # the observed edges whose target is favoured
    chance: Floats  # u's mass on the favoured targets
    predicted: Floats  # b's mass on them
    spread: Floats  # the sum of (b - u)^2 / u


@dataclass(frozen=True, eq=False)
class Belief:
    """Known for `scope.rows`. A row without weight is silent, and counts as uniform.

    On top of a `baseline`, it is the belief of the product, and a silent row counts as the baseline's.
    """

    scope: Scope
    weights: Weights
    baseline: Belief | None = None
    reference: bool = False
    notes: tuple[str, ...] = ()

    @cached_property
    def totals(self) -> Floats:
        """The raw weight of each row, over its possible targets."""
        scope = self.scope
        with np.errstate(over="ignore", invalid="ignore"):
            totals = np.zeros(scope.height)
            if scope.within:
                totals[scope.rows] = scope.within.totals(self._raw, scope.rows)
            elif scope.links is not None:
                totals = scope.links.row_sums(self._on_links)
            else:
                totals[scope.rows] = self._raw.totals(scope.ask(scope.rows))
        if not np.isfinite(totals).all():
            raise TrailwiseError("The weights overflow to infinity. Use a smaller power, or rescale them.")
        totals[totals < _LEAST_TOTAL] = 0
        return totals

    @cached_property
    def silent(self) -> Mask:
        return np.asarray(self.totals == 0)

    @cached_property
    def coverage(self) -> float:
        """The share of steps from rows that are not silent."""
        return float(ratio(self.scope.steps[~self.silent].sum(), self.scope.steps.sum()))

    @cached_property
    def chances(self) -> Weights:
        """The probabilities, as weights: ask `at` possible pairs, or `totals` over samples."""
        links = self.scope.links
        if links is not None and not self.scope.within:
            values = Sum(((Listed(links.with_values(self._on_links)), self._divisors),)).on(links)
            if (self.silent & (links.lengths > 0)).any():
                quiet = self.silent[links.rows]
                values[quiet] = self._fallback.chances.on(links)[quiet]
            return Listed(links.with_values(values))
        terms = [(self._raw, self._divisors)]
        if self._ever_silent:
            other = self._fallback
            terms.append((other._speaking, np.where(self.silent, other._speaking_totals, np.inf)))
        return Sum(tuple(terms))

    @cached_property
    def edges(self) -> Floats:
        """The probability of each observed edge: the cells of `scope.counts`."""
        return self.chances.on(self.scope.counts)

    @property
    def compact_edges(self) -> tuple[Floats, bool]:
        """`edges`, or a value a row if that says as much; and whether it is by row."""
        return self.edges, False

    def mean_over(self, coarse: Scope) -> Floats:
        """At the edges of a scope with fewer contexts: the mean of the beliefs of each row's steps."""
        scope, edges, chances = self.scope, coarse.counts, self.chances
        if scope.step_rows is None or scope.context.keys() == coarse.context.keys():
            return self.edges
        row_of = scope.node.copy()
        if coarse.step_rows is not None:
            row_of[scope.step_rows] = coarse.step_rows

        def weighted(rows: Codes) -> tuple[int, Floats]:
            """Rows come by node, so their edges lie close together, from a first place on."""
            lengths = edges.lengths[row_of[rows]]
            places, rows = ranges(edges.offsets[row_of[rows]], lengths), np.repeat(rows, lengths)
            first, values = int(places.min()), chances.at(rows, edges.columns[places]) * scope.steps[rows]
            return first, sums_by(places - first, values, 0)

        sums = np.zeros(edges.size)
        for first, values in parallel(weighted, bands(scope.rows, edges.lengths[row_of[scope.rows]])):
            sums[first : first + len(values)] += values
        return np.asarray(sums / coarse.steps[edges.rows])

    def blocks(self, rows: Codes) -> Iterator[tuple[Codes, Csr]]:
        """Every probability above 0 of these rows, some rows at a time, in bounded memory."""
        if self.scope.within:
            return self.scope.within.blocks(self.chances, rows)
        return self.chances.blocks(rows, self.scope.own[rows], self.scope.size)

    def matrix(self, rows: Codes, most: int) -> Csr:
        """Every probability above 0 of these rows, if there are at most `most`; other rows are empty."""
        pieces, size = [], 0
        for found, cells in self.blocks(rows):
            pieces.append((found[cells.rows], cells.columns, cells.values))
            size += cells.size
            if size > most and self.scope.links is None:
                raise TrailwiseError(
                    f"This needs every pair of nodes with weight at once, and there are over {most:,}. "
                    "Attach links, or abstract the network."
                )
        sources, targets, values = map(np.concatenate, zip(*pieces, strict=True))
        return Csr.from_pairs(sources, targets, values, self.scope.counts.shape)

    def favour(self) -> Favour:
        return Favour(self.above(np.full(self.scope.height, ROUNDING)), *self.favour_by_row())

    def above(self, factors: Floats) -> Mask:
        """The observed edges where it exceeds the baseline by more than the row's factor."""
        counts, chances, (chance, by_row) = self.scope.counts, self.chances, self._fallback.compact_edges
        marks, kept = np.empty(counts.size, bool), vars(self).get("edges")  # too large to keep for this alone

        def mark(rows: slice) -> None:
            band, cells = counts.band(rows), slice(counts.offsets[rows.start], counts.offsets[rows.stop])
            belief = as_floats(chances.on_band(rows, band)) if kept is None else kept[cells]
            _mark(
                band.offsets, belief, chance[rows if by_row else cells], by_row, factors[rows], marks[cells]
            )

        for _ in parallel(mark, counts.row_spans(CHUNK // 4)):
            pass
        return marks

    def favour_by_row(self) -> tuple[Floats, Floats, Floats]:
        """`chance`, `predicted` and `spread` of `favour`."""
        scope, base = self.scope, self._fallback
        if scope.within:
            b, u, sums = self.chances, base.chances, np.zeros((3, scope.height))
            sums[:, scope.rows] = scope.within.sums(
                lambda i, j: _excess(b.at(i, j), u.at(i, j)), [b, u], scope.rows
            )
        elif scope.links is not None:
            links, b, u = scope.links, self.chances, base.chances

            def excess(rows: slice) -> list[Floats]:
                cells = links.band(rows)
                return [
                    cells.row_sums(term) for term in _excess(b.on_band(rows, cells), u.on_band(rows, cells))
                ]

            sums = np.hstack(list(parallel(excess, links.row_spans(CHUNK // 4))))
        else:
            rows, mass = scope.rows[~self.silent[scope.rows]], base._speaking_totals
            with np.errstate(over="ignore", invalid="ignore"):
                found = self.weights.excess(base._speaking, scope.ask(rows), self.totals / mass, mass)
            sums = np.zeros((3, scope.height))
            _place_divided(found, rows, mass, sums)
        chance, predicted, spread = sums
        spread -= 1
        np.copyto(spread, 0, where=spread < 1e-12)
        return chance, predicted, spread

    @cached_property
    def _divisors(self) -> Floats:
        return np.where(self.silent, np.inf, self.totals)

    @cached_property
    def _fallback(self) -> Belief:
        return self.baseline or Even.on(self.scope)

    @cached_property
    def _raw(self) -> Weights:
        if self.baseline is not None:
            return product(self.weights, self.baseline._speaking)
        return self.weights if self.scope.targets is None else product(self.weights, self.scope.ones)

    @cached_property
    def _on_links(self) -> Floats:
        assert self.scope.links is not None
        values = self.weights.on(self.scope.links)
        if self.baseline is None or isinstance(self.baseline, Even):
            return values
        return values * self.baseline.chances.on(self.scope.links)

    @cached_property
    def _ever_silent(self) -> bool:
        return bool((self.silent & (self.scope.choices > 0))[self.scope.rows].any())

    @property
    def _speaking(self) -> Weights:
        """Weights in proportion to the belief: the raw ones, with their shortcuts, if no row is silent."""
        return self.chances if self._ever_silent else self._raw

    @property
    def _speaking_totals(self) -> Floats:
        return np.ones(self.scope.height) if self._ever_silent else self._divisors


class Even(Belief):
    """The belief of uniform(), which knows its totals and edges without asking its weights."""

    @classmethod
    def on(cls, scope: Scope) -> Even:
        return cls(scope, scope.ones)

    @cached_property
    def totals(self) -> Floats:
        return self.scope.choices

    @cached_property
    def chances(self) -> Weights:
        return Sum(((self.weights, self._divisors),))

    @cached_property
    def compact_edges(self) -> tuple[Floats, bool]:
        return ratio(1, self.scope.choices), True

    @cached_property
    def edges(self) -> Floats:
        return np.repeat(self.compact_edges[0], self.scope.counts.lengths)


def _excess(belief: Floats, chance: Floats) -> list[Floats]:
    return excess_terms(ratio(belief, chance), chance)


@kernel
def _place_divided(values: Floats, rows: Codes, divisors: Floats, into: Floats) -> None:
    for term in range(len(values)):
        for place, row in enumerate(rows):
            into[term, row] = values[term, place] / divisors[row]


@kernel
def _mark(
    offsets: Offsets, belief: Floats, chance: Floats, by_row: bool, factors: Floats, marks: Mask
) -> None:
    for row in range(len(factors)):
        for p in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            marks[p] = belief[p] > (chance[row] if by_row else chance[p]) * factors[row]
