"""Recipes about a number that each node has."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from typing import Any

import numpy as np

from trailwise.core.arrays import Codes, Floats, Index, as_codes
from trailwise.core.errors import TrailwiseError, unknown
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.decay import Decay, Distances, Kernel
from trailwise.hypotheses.hypothesis import shown
from trailwise.hypotheses.recipe import Recipe, from_sources
from trailwise.hypotheses.recipes.categories import ByOtherCodes
from trailwise.hypotheses.terms import Term
from trailwise.hypotheses.weights.base import Weights, classes_of
from trailwise.hypotheses.weights.forms import Grouped
from trailwise.network.labels import encode, locate


class toward(Recipe):
    """The target's number; or, with a `value`, 1 for the targets that have it.

    Parameters
    ----------
    a : str
        A node attribute, or a derived one such as "degree". Numbers may not be negative.
    value : optional
        The value of `a` to favour, or a list of them.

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
        several = isinstance(self.value, list | tuple | set | np.ndarray)
        values = tuple(map(_plain, sorted(self.value, key=str) if several else [self.value]))
        if several and (not values or None in values):
            raise TrailwiseError("toward takes a value or a list of values, but none is given.")
        self.settle(value=values if several else values[0])

    def weigh(self, to: Binding) -> Weights:
        if self.value is None:
            return Grouped.toward(np.nan_to_num(self._numbers(to)))
        attribute, values = to.categories(self.a), self._values
        codes, labels = encode(attribute.levels)
        wanted = [locate([value], labels)[0] for value in values]
        if -1 in wanted:
            raise unknown(
                f"value of {self.a!r}:", values[wanted.index(-1)], map(str, labels[:10_000].to_pylist())
            )
        has = np.isin(codes, wanted)[attribute.members.columns]
        return Grouped.toward(np.minimum(attribute.members.row_sums(has.astype(float)), 1.0))

    @property
    def _values(self) -> tuple[Any, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def _numbers(self, to: Binding) -> Floats:
        fix = f"To favour one value, name it: toward({shown(self.a)}, value). Or use higher or same."
        return to.numbers(self.a, low=0, fix=fix)

    def favoured(self) -> str:
        return f"a node whose {self.a} is {' or '.join(map(str, self._values))}"

    def term(self, to: Binding) -> Term:
        if self.value is not None:
            return super().term(to)
        to.declared = self.attributes
        return _log_term(self._numbers(to), 1, f"a node with twice the {self.a}")


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | date | None):
        raise TrailwiseError(f"toward takes a value or a list of values, not {shown(value)}.")
    return str(value) if isinstance(value, date) else value


def _log_term(numbers: Floats, sign: int, favoured: str) -> Term:
    logs = np.log1p(numbers) if (numbers == 0).any() else np.log(numbers)
    return Term(partial(from_sources, Grouped.toward(sign * logs)), "doubling", favoured)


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
        return Grouped.toward(np.nan_to_num(1 / (1 + self._numbers(to))))

    def _numbers(self, to: Binding) -> Floats:
        return to.numbers(self.a, low=0, fix="Use lower instead.")

    def term(self, to: Binding) -> Term:
        to.declared = self.attributes
        return _log_term(self._numbers(to), -1, f"a node with half the {self.a}")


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

    def favoured(self) -> str:
        return f"a node with a higher {self.a}"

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

    def favoured(self) -> str:
        return f"a node with a lower {self.a}"

    def weigh(self, to: Binding) -> Weights:
        return _Above(_ranks(-to.numbers(self.a)))


class close(Decay):
    """Decay with the difference between the source and the target.

    Parameters
    ----------
    a : str
        A node attribute that holds numbers or times.
    scale : float, optional
        In the units of `a`, or in days for times. Estimated from the steps if left out.
    kernel : {"gaussian", "exponential", "power", "inverse", "within"}, optional
        As in `near`.
    exponent : float, optional
        Of the power kernel. Estimated from the steps if left out.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "size": [2, 1, 3]})
    >>> beliefs = tw.close("size", 1).preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'a': 0.45, 'b': 0.27, 'c': 0.27}
    """

    a: str
    scale: float | None = field(default=None, metadata={"positional": True})
    kernel: Kernel | None = None
    exponent: float | None = None
    reads = ("a",)

    def distance_name(self) -> str:
        return f"a difference in {self.a}"

    def distances(self, to: Binding) -> Distances:
        return _Differences(to.numbers(self.a))


def _ranks(numbers: Floats) -> Codes:
    return as_codes(np.where(np.isnan(numbers), -1, np.unique(numbers, return_inverse=True)[1]))


class _Above(ByOtherCodes):
    def at(self, rows: Index, targets: Index) -> Floats:
        source = self.codes.take(rows)
        return np.asarray((self.codes.take(targets) > source) & (source >= 0), dtype=float)

    def reached(self, mass: Floats) -> Floats:
        return np.append(np.cumsum(mass[:0:-1])[::-1], 0.0)


@dataclass(frozen=True, eq=False)
class _Differences(Distances):
    numbers: Floats

    def at(self, rows: Index, targets: Index) -> Floats:
        with np.errstate(over="ignore"):
            values = self.numbers.take(targets) - self.numbers.take(rows)
        return np.asarray(np.abs(values, out=values))

    def least(self) -> float:
        gaps = np.diff(self._sorted[1])
        return float(gaps.min(where=gaps > 0, initial=np.finfo(float).max))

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

    def node_order(self) -> Index:
        return self._sorted[0]

    def locality_within(self, reach: float) -> Index:
        return np.argsort(self._sorted[0])

    def support_within(self, rows: Index, reach: float) -> Index:
        order, numbers = self._sorted
        own = self.numbers[rows]
        low, high = np.fmin.reduce(own, initial=np.inf), np.fmax.reduce(own, initial=-np.inf)
        return order[np.searchsorted(numbers, low - reach) : np.searchsorted(numbers, high + reach, "right")]
