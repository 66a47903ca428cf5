"""Recipes about a number that each node has."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from trailwise.core.arrays import Codes, Floats, Index, as_codes
from trailwise.core.errors import TrailwiseError, check_positive, unknown
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.hypothesis import shown
from trailwise.hypotheses.recipe import Recipe
from trailwise.hypotheses.recipes.categories import ByOtherCodes
from trailwise.hypotheses.weights.base import Weights, classes_of
from trailwise.hypotheses.weights.forms import Grouped
from trailwise.network.labels import encode, locate

GAUSSIAN_END = 38.7  # scales beyond which exp(-x * x / 2) is exactly 0 in floating point


class toward(Recipe):
    """The target's number; or, with a `value`, 1 for the targets that have it.

    Parameters
    ----------
    a : str
        A node attribute, or a derived one such as "degree". Numbers may not be negative.
    value : optional
        The one value of `a` to favour.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "size": [2, 1, 3]})
    >>> beliefs = tw.toward("size").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 0.5, 'a': 0.33, 'b': 0.17}
    """

    a: str
    value: Any = field(default=None, metadata={"positional": True})
    reads = ("a",)
    target_only = True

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
    """1 / (1 + the target's number).

    Parameters
    ----------
    a : str
        A node attribute that holds numbers.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "size": [2, 1, 3]})
    >>> beliefs = tw.away_from("size").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 0.46, 'a': 0.31, 'c': 0.23}
    """

    a: str
    reads = ("a",)
    target_only = True

    def weigh(self, to: Binding) -> Weights:
        return Grouped.toward(np.nan_to_num(1 / (1 + to.numbers(self.a, low=0, fix="Use lower instead."))))


class higher(Recipe):
    """1 if the target's number is above the source's.

    Parameters
    ----------
    a : str
        A node attribute that holds numbers.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "size": [2, 1, 3]})
    >>> beliefs = tw.higher("size").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 1.0, 'b': 0.0}
    """

    a: str
    reads = ("a",)

    def weigh(self, to: Binding) -> Weights:
        return _Above(_ranks(to.numbers(self.a)))


class lower(Recipe):
    """1 if the target's number is below the source's.

    Parameters
    ----------
    a : str
        A node attribute that holds numbers.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "size": [2, 1, 3]})
    >>> beliefs = tw.lower("size").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 1.0}
    """

    a: str
    reads = ("a",)

    def weigh(self, to: Binding) -> Weights:
        return _Above(_ranks(-to.numbers(self.a)))


class close(Recipe):
    """exp(-x^2 / 2), with x the difference between source and target over a scale.

    Parameters
    ----------
    a : str
        A node attribute that holds numbers or times.
    scale : float
        In the units of `a`, or in days for times.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "size": [2, 1, 3]})
    >>> beliefs = tw.close("size", 1).preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'a': 0.45, 'b': 0.27, 'c': 0.27}
    """

    a: str
    scale: float
    reads = ("a",)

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
    def _classes(self) -> Index:
        return classes_of(self.numbers)

    @cached_property
    def _sorted(self) -> tuple[Index, Floats]:
        order = np.argsort(self.numbers)
        return order, self.numbers[order]

    def row_classes(self) -> Index:
        return self._classes

    def target_classes(self) -> Index:
        return self._classes

    def locality(self) -> Index:
        return np.argsort(self._sorted[0])

    def support(self, rows: Index) -> Index:
        order, numbers = self._sorted
        own, end = self.numbers[rows], GAUSSIAN_END * self.scale
        low, high = np.fmin.reduce(own, initial=np.inf), np.fmax.reduce(own, initial=-np.inf)
        return order[np.searchsorted(numbers, low - end) : np.searchsorted(numbers, high + end, "right")]
