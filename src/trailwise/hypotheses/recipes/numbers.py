"""Recipes about a number that each node has."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from trailwise.core.arrays import Codes, Floats, Index, as_codes
from trailwise.core.errors import TrailwiseError, check_positive, unknown
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.recipe import Recipe, shown
from trailwise.hypotheses.recipes.categories import ByOtherCodes
from trailwise.hypotheses.weights.base import Weights, kinds_of
from trailwise.hypotheses.weights.forms import Grouped
from trailwise.network.labels import encode, locate

GAUSSIAN_END = 38.7  # scales beyond which exp(-x * x / 2) is exactly 0 in floating point


class toward(Recipe):
    """The target's number `a`; or, with a `value`, 1 for the targets that have it."""

    a: str
    value: Any = None

    def check(self) -> None:
        value = self.value.item() if isinstance(self.value, np.generic) else self.value
        if not isinstance(value, str | int | float | date | None):
            raise TrailwiseError(f"toward takes one value, not {shown(value)}. For several, add hypotheses.")
        self.settle(value=str(value) if isinstance(value, date) else value)

    def weigh(self, to: Binding) -> Weights:
        if self.value is None:
            fix = f"To favour one value, name it: toward({shown(self.a)}, value). Or use higher or same."
            return Grouped.toward(np.nan_to_num(to.numbers(self.a, low=0, fix=fix)))
        attribute = to.categories(self.a)
        codes, labels = encode(attribute.levels)
        wanted = locate([self.value], labels)[0]
        if wanted < 0:
            raise unknown(f"value of {self.a!r}:", self.value, map(str, labels[:10_000].to_pylist()))
        return Grouped.toward(attribute.members.row_sums((codes == wanted)[attribute.members.columns] * 1.0))


class away_from(Recipe):
    """1 / (1 + the target's number `a`)."""

    a: str

    def weigh(self, to: Binding) -> Weights:
        return Grouped.toward(np.nan_to_num(1 / (1 + to.numbers(self.a, low=0, fix="Use lower instead."))))


class higher(Recipe):
    """1 if the target's `a` is above the source's."""

    a: str

    def weigh(self, to: Binding) -> Weights:
        return _Above(_ranks(to.numbers(self.a)))


class lower(Recipe):
    """1 if the target's `a` is below the source's."""

    a: str

    def weigh(self, to: Binding) -> Weights:
        return _Above(_ranks(-to.numbers(self.a)))


class close(Recipe):
    """Gaussian in the difference of `a`, with standard deviation `scale` (in days, for times)."""

    a: str
    scale: float

    def check(self) -> None:
        check_positive("scale", self.scale)

    def weigh(self, to: Binding) -> Weights:
        return _Gaussian(to.numbers(self.a), self.scale)


def _ranks(numbers: Floats) -> Codes:
    return as_codes(np.where(np.isnan(numbers), -1, np.unique(numbers, return_inverse=True)[1]))


class _Above(ByOtherCodes):
    def at(self, rows: Index, targets: Index) -> Floats:
        source = self.codes.take(rows)
        return np.asarray((self.codes.take(targets) > source) & (source >= 0), dtype=float)

    def reached(self, mass: Floats) -> Floats:
        return np.append(np.cumsum(mass[:0:-1])[::-1], 0.0)


@dataclass(frozen=True, eq=False)
class _Gaussian(Weights):
    numbers: Floats
    scale: float

    def at(self, rows: Index, targets: Index) -> Floats:
        with np.errstate(over="ignore"):
            values = (self.numbers.take(targets) - self.numbers.take(rows)) / self.scale
            values *= values
        values *= -0.5
        return np.fmax(np.exp(values, out=values), 0.0, out=values)  # fmax turns a missing value's NaN into 0

    @cached_property
    def _kinds(self) -> Index:
        return kinds_of(self.numbers)

    @cached_property
    def _sorted(self) -> tuple[Index, Floats]:
        order = np.argsort(self.numbers)
        return order, self.numbers[order]

    def row_kinds(self) -> Index:
        return self._kinds

    def target_kinds(self) -> Index:
        return self._kinds

    def layout(self) -> Index:
        return np.argsort(self._sorted[0])

    def reach(self, rows: Index) -> Index:
        order, numbers = self._sorted
        own, end = self.numbers[rows], GAUSSIAN_END * self.scale
        low, high = np.fmin.reduce(own, initial=np.inf), np.fmax.reduce(own, initial=-np.inf)
        return order[np.searchsorted(numbers, low - end) : np.searchsorted(numbers, high + end, "right")]
