"""Products, powers and sums of weights, which keep a form with a shortcut wherever they can."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, Offsets, as_codes, as_floats
from trailwise.core.runtime import kernel
from trailwise.hypotheses.weights.base import Samples, Weights, classes_of, joint_classes
from trailwise.hypotheses.weights.forms import Grouped, Listed


def product(a: Weights, b: Weights) -> Weights:
    for one, other in ((a, b), (b, a)):
        if isinstance(one, Grouped) and one.ones:
            return other
    for one, other in ((a, b), (b, a)):
        if isinstance(one, Listed):
            return Listed(one.matrix.with_values(one.matrix.values * other.on(one.matrix)))
        if isinstance(one, Sum) and isinstance(other, Grouped):
            return Sum(tuple((product(part, other), divisor) for part, divisor in one.terms))
    factors = [f for side in (a, b) for f in (side.factors if isinstance(side, Product) else [side])]
    grouped = [factor for factor in factors if isinstance(factor, Grouped)]
    factors = [factor for factor in factors if not isinstance(factor, Grouped)]
    factors += [reduce(_both, grouped)] if grouped else []
    return factors[0] if len(factors) == 1 else Product(tuple(factors))


def power(weights: Weights, exponent: float) -> Weights:
    if weights.binary or exponent == 1:
        return weights
    if isinstance(weights, Grouped):
        return replace(weights, value=weights.value**exponent)
    if isinstance(weights, Listed):
        return Listed(weights.matrix.with_values(weights.matrix.values**exponent))
    if isinstance(weights, Product):
        return Product(tuple(power(factor, exponent) for factor in weights.factors))
    return Power(weights, exponent)


def _both(a: Grouped, b: Grouped) -> Grouped:
    value = a.value * b.value
    if a.flat or b.flat:
        return replace(b if a.flat else a, value=value)
    first, second = np.append(a.row_group, a.group), np.append(b.row_group, b.group)
    groups = as_codes(np.where((first < 0) | (second < 0), -1, classes_of(first, second)))
    return Grouped(groups[: len(a.row_group)], groups[len(a.row_group) :], value)


class Combined(Weights):
    """Weights that are a function of other weights, and 0 where the first of them with a locality is."""

    @property
    def parts(self) -> tuple[Weights, ...]:
        raise NotImplementedError

    @property
    def sparse(self) -> bool:  # type: ignore[override]
        return any(part.sparse for part in self.parts)

    def blocks(self, rows: Codes, excluded: Codes, size: int) -> Iterator[tuple[Codes, Csr]]:
        if not self.sparse:
            yield from super().blocks(rows, excluded, size)
            return
        for found, cells in next(part for part in self.parts if part.sparse).blocks(rows, excluded, size):
            values = self.at(found[cells.rows], cells.columns)
            yield found, cells.with_values(values).select(values > 0)

    @cached_property
    def _classes(self) -> tuple[Index | None, Index | None]:
        return joint_classes(p.row_classes() for p in self.parts), joint_classes(
            p.target_classes() for p in self.parts
        )

    def row_classes(self) -> Index | None:
        return self._classes[0]

    def target_classes(self) -> Index | None:
        return self._classes[1]

    @cached_property
    def _narrowest(self) -> Weights:
        bounded = [(part, key) for part in self.parts if (key := part.locality()) is not None]
        widths = [
            len(part.support(np.argsort(key, kind="stable")[len(key) // 2 :][:64])) for part, key in bounded
        ]
        return bounded[int(np.argmin(widths))][0] if bounded else self.parts[0]

    def locality(self) -> Index | None:
        return self._narrowest.locality()

    def support(self, rows: Index) -> Index:
        return self._narrowest.support(rows)


@dataclass(frozen=True, eq=False)
class Product(Combined):
    factors: tuple[Weights, ...]  # at most one is Grouped, and it comes last

    @property
    def parts(self) -> tuple[Weights, ...]:
        return self.factors

    @property
    def binary(self) -> bool:  # type: ignore[override]
        return all(factor.binary for factor in self.factors)

    def at(self, rows: Index, targets: Index) -> Floats:
        return reduce(np.multiply, (factor.at(rows, targets) for factor in self.factors))

    @cached_property
    def _rest(self) -> Weights:
        return self.factors[0] if len(self.factors) == 2 else Product(self.factors[:-1])

    @property
    def _by_target(self) -> Floats | None:
        last = self.factors[-1]
        return last.value if isinstance(last, Grouped) and last.flat else None

    @property
    def direct_totals(self) -> bool:  # type: ignore[override]
        return self.sparse or (self._by_target is not None and self._rest.direct_totals)

    def totals(self, samples: Samples) -> Floats:
        if self._by_target is not None:
            return self._rest.totals(samples.weighted(self._by_target))
        return super().totals(samples)


@dataclass(frozen=True, eq=False)
class Power(Combined):
    base: Weights
    exponent: float

    @property
    def parts(self) -> tuple[Weights, ...]:
        return (self.base,)

    def at(self, rows: Index, targets: Index) -> Floats:
        return np.asarray(self.base.at(rows, targets) ** self.exponent)


@dataclass(frozen=True, eq=False)
class Sum(Weights):
    """The sum of weights, each over a divisor for its row. An infinite divisor leaves the term out."""

    terms: tuple[tuple[Weights, Floats], ...]

    def at(self, rows: Index, targets: Index) -> Floats:
        return reduce(np.add, (part.at(rows, targets) / divisor.take(rows) for part, divisor in self.terms))

    def on_band(self, rows: slice, cells: Csr) -> Floats:
        total = np.zeros(cells.size)
        for part, divisor in self.terms:
            _add_divided(total, as_floats(part.on_band(rows, cells)), cells.offsets, divisor[rows])
        return total

    @cached_property
    def _classes(self) -> tuple[Index | None, Index | None]:
        rows = joint_classes(key for part, divisor in self.terms for key in (part.row_classes(), divisor))
        return rows, joint_classes(part.target_classes() for part, _ in self.terms)

    def row_classes(self) -> Index | None:
        return self._classes[0]

    def target_classes(self) -> Index | None:
        return self._classes[1]

    def locality(self) -> Index | None:
        keys = [part.locality() for part, _ in self.terms]
        return None if any(key is None for key in keys) else keys[0]

    def support(self, rows: Index) -> Index:
        reached = [part.support(rows[np.isfinite(divisor[rows])]) for part, divisor in self.terms]
        return np.unique(np.concatenate(reached))

    def totals(self, samples: Samples) -> Floats:
        return reduce(
            np.add, (part.totals(samples) / divisor.take(samples.rows) for part, divisor in self.terms)
        )

    def blocks(self, rows: Codes, excluded: Codes, size: int) -> Iterator[tuple[Codes, Csr]]:
        # A row with one term keeps that term's shortcut.
        used = np.array([np.isfinite(divisor[rows]) for _, divisor in self.terms])
        several = used.sum(axis=0) != 1
        for (part, divisor), alone in zip(self.terms, used & ~several, strict=True):
            for found, cells in part.blocks(rows[alone], excluded[alone], size) if alone.any() else ():
                yield found, cells.with_values(cells.values / divisor[found][cells.rows])
        if several.any():
            yield from super().blocks(rows[several], excluded[several], size)


@kernel
def _add_divided(total: Floats, values: Floats, offsets: Offsets, divisors: Floats) -> None:
    for row in range(len(divisors)):
        for p in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total[p] += values[p] / divisors[row]
