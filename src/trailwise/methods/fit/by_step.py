"""The alternatives of rows that are single steps, or nodes in a context: never a table of steps by nodes.

Rows that differ only in their past share one row of a base table. The sparse terms then correct that at the
few targets with a past.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from trailwise.core.arrays import Codes, Floats, Index, Mask, sums_by
from trailwise.core.runtime import kernel
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.weights.base import Weights
from trailwise.hypotheses.weights.spells import Layer, classes_without_past, layers_of
from trailwise.methods.fit.alternatives import Alternatives, Kernel, Products, exact_alternatives

_CANCELLED = 1e-11  # of a row's base; what the corrections leave below this is rounding


def alternatives_of(choices: ChoiceSets, rows: Codes, terms: Sequence[Weights]) -> Alternatives | None:
    """As `exact_alternatives`, for rows of any kind."""
    sources = choices.sources[rows]
    if (sources[1:] > sources[:-1]).all():
        return exact_alternatives(choices, rows, terms)
    base_of, examples = classes_without_past(terms, rows, sources)
    in_base = np.array([not term.sparse for term in terms], bool)
    base = exact_alternatives(choices, rows[examples], [term for term in terms if not term.sparse])
    if base is None:
        return None
    classes = classes_without_past(terms, rows[examples], np.zeros(len(examples), int))[0]
    layers = layers_of(terms, choices.samples(rows).weighted(choices.ones.value), classes[base_of])
    return Corrected(base, base_of, classes, in_base, layers)


@dataclass(frozen=True, eq=False)
class Corrected(Alternatives):
    base: Alternatives
    base_of: Index  # by row
    classes: Index  # by row of the base; a spell covers rows of one class
    in_base: Mask  # by term
    layers: list[Layer]

    @property
    def work(self) -> int:  # type: ignore[override]
        return self.base.work + len(self.base_of) + sum(layer.x.shape[1] for layer in self.layers)

    @cached_property
    def ranges(self) -> Floats:
        ranges = np.zeros(len(self.in_base))
        ranges[self.in_base] = self.base.ranges[: np.count_nonzero(self.in_base)]
        for layer in self.layers:
            own = layer.x[layer.own]
            ranges[layer.own] = own.max(axis=1, initial=0) - own.min(axis=1, initial=0)
        return ranges

    @cached_property
    def _spell_classes(self) -> list[Index]:
        firsts = (layer.spells.order[layer.spells.starts] for layer in self.layers)
        return [self.classes[self.base_of[places]].astype(np.int32) for places in firsts]

    def kernel(self, beta: Floats) -> Kernel:
        base = self.base.kernel(beta[self.in_base])
        shifts = np.full(self.classes.max() + 1, -np.inf)
        np.maximum.at(shifts, self.classes, base.shifts)
        each = zip(self.layers, self._spell_classes, strict=True)
        weights = [layer.weights(beta, shifts[classes]) for layer, classes in each]
        return _Kernel(self, base, np.exp(base.shifts - shifts[self.classes]), weights, shifts[self.classes])

    def values(self, term: int) -> Kernel:
        zeros = np.zeros(len(self.classes))
        weights = [(np.empty(0), layer.x[term] * layer.own[term]) for layer in self.layers]
        if self.in_base[term]:
            return _Kernel(self, self.base.values(int(self.in_base[:term].sum())), zeros + 1, weights, zeros)
        return _Kernel(self, self.base.kernel(np.zeros(self.in_base.sum())), zeros, weights, zeros)


@dataclass(frozen=True, eq=False)
class _Kernel(Kernel):
    alternatives: Corrected
    base: Kernel
    factors: Floats  # by row of the base
    weights: list[tuple[Floats, Floats]]  # as each layer gives them
    base_shifts: Floats
    _kept: list[tuple[Floats, Floats, Floats, list[tuple[Floats, Floats, Floats]]]] = field(
        default_factory=list
    )

    @property
    def shifts(self) -> Floats:  # type: ignore[override]
        return self.base_shifts[self.alternatives.base_of]

    def _each(self) -> zip[tuple[Layer, tuple[Floats, Floats]]]:
        return zip(self.alternatives.layers, self.weights, strict=True)

    def _to_base(self, by_row: Floats) -> Floats:
        return self.factors * sums_by(self.alternatives.base_of, by_row, len(self.factors))

    def forward(self, by_target: Floats) -> Floats:
        base = (self.factors * self.base.forward(by_target)).take(self.alternatives.base_of)
        totals = base.copy()
        for layer, (_, added) in self._each():
            totals += layer.spells.forward(added * by_target.take(layer.spells.targets))
        _clear_rounding(totals, base)
        return totals

    def backward(self, by_row: Floats) -> Floats:
        sums = self.base.backward(self._to_base(by_row))
        for layer, (_, added) in self._each():
            sums += sums_by(layer.spells.targets, added * layer.spells.backward(by_row), len(sums))
        return sums

    def moments(self, term: int, a: Floats, totals: Floats, steps: Floats) -> tuple[Floats, Floats, Floats]:
        in_base = self.alternatives.in_base
        base_of = self.alternatives.base_of
        rates = steps / totals
        base_rates, base_totals, of_base = self._base_moments(a, rates)
        base_means, by_target, by_term = np.zeros(len(base_totals)), np.zeros(len(a)), np.zeros(len(in_base))
        if in_base[term]:
            base_means, own_by_target, by_term[in_base] = of_base[in_base[:term].sum()]
            by_target += own_by_target
        sums = (self.factors * base_totals * base_means).take(base_of)
        for layer, (below, added) in self._each():
            weights = added + below if layer.own[term] else added
            sums += layer.spells.forward(weights * layer.x[term] * a.take(layer.spells.targets))
        means = sums / totals
        # The base's moments are about its own means, and must be moved to those of the rows.
        centred = rates * means
        moved = base_rates * base_means - self._to_base(centred)
        by_target += a * self.base.backward(moved)
        by_term[in_base] += [np.einsum("i,i,i->", moved, base_totals, other[0]) for other in of_base]
        for layer, (below, added) in self._each():
            covered = layer.spells.backward(rates), layer.spells.backward(centred)
            _add_moments(
                layer.spells.targets, below, added, layer.x, layer.own, term, a, *covered, by_target, by_term
            )
        return means, by_target, by_term

    def _base_moments(
        self, a: Floats, rates: Floats
    ) -> tuple[Floats, Floats, list[tuple[Floats, Floats, Floats]]]:
        """Every term needs those of all, so they are kept for the last `a`."""
        for known, *found in self._kept[-1:]:
            if known is a:
                return tuple(found)  # type: ignore[return-value]
        base_rates = self._to_base(rates)
        totals = np.maximum(self.base.forward(a), 1e-300)
        terms = range(np.count_nonzero(self.alternatives.in_base))
        moments = [self.base.moments(term, a, totals, base_rates * totals) for term in terms]
        self._kept[:] = [(a, base_rates, totals, moments)]
        return base_rates, totals, moments


@dataclass(frozen=True, eq=False)
class WithFallback(Products):
    """Some weights, and others in the rows where those have none."""

    own: Products
    fallback: Products
    rows: Mask

    def forward(self, by_target: Floats) -> Floats:
        return np.where(self.rows, self.fallback.forward(by_target), self.own.forward(by_target))

    def backward(self, by_row: Floats) -> Floats:
        return self.own.backward(by_row * ~self.rows) + self.fallback.backward(by_row * self.rows)


@kernel
def _clear_rounding(totals: Floats, base: Floats) -> None:
    for row in range(len(totals)):
        if abs(totals[row]) < _CANCELLED * abs(base[row]):
            totals[row] = 0.0


@kernel
def _add_moments(
    targets: Codes,
    below: Floats,
    added: Floats,
    x: Floats,
    own: Mask,
    term: int,
    a: Floats,
    rates: Floats,
    centred: Floats,
    by_target: Floats,
    by_term: Floats,
) -> None:
    """The sums of rate * a * W * (x - mean) with the layer's own terms, less those without them."""
    for s, target in enumerate(targets):
        deviation = a[target] * (x[term, s] * rates[s] - centred[s])
        with_own = (below[s] + added[s]) * deviation
        gained = with_own + below[s] * a[target] * centred[s] if own[term] else added[s] * deviation
        by_target[target] += gained
        for k in range(len(x)):
            by_term[k] += x[k, s] * (with_own if own[k] else gained)
