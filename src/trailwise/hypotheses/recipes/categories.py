"""Recipes about categories, of which a node may have several."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, sums_by
from trailwise.hypotheses.binding import Binding
from trailwise.hypotheses.recipe import Recipe
from trailwise.hypotheses.recipes.given import FromTable, WeightTable, read_between
from trailwise.hypotheses.weights.base import Samples, Weights, all_but_each
from trailwise.hypotheses.weights.forms import Factored, Grouped, equal_rows

_DENSE_CATEGORIES = 2048


class same(Recipe):
    """The number of values of an attribute that source and target share.

    Parameters
    ----------
    a : str
        A node attribute.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "topic": ["art", "art", "law"]})
    >>> beliefs = tw.same("topic").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'b': 0.5, 'a': 0.5}
    """

    a: str
    reads = ("a",)

    def favoured(self) -> str:
        return f"a node with the same {self.a}"

    def weigh(self, to: Binding) -> Weights:
        attribute = to.categories(self.a)
        if attribute.is_set:
            return Factored(attribute.members, attribute.members)
        return Grouped(attribute.codes, attribute.codes, attribute.known.astype(float))


class different(Recipe):
    """1 if source and target both have a value of an attribute, and share none.

    Parameters
    ----------
    a : str
        A node attribute.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "topic": ["art", "art", "law"]})
    >>> beliefs = tw.different("topic").preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 1.0, 'b': 0.0}
    """

    a: str
    reads = ("a",)

    def favoured(self) -> str:
        return f"a node with another {self.a}"

    def weigh(self, to: Binding) -> Weights:
        attribute = to.categories(self.a)
        if attribute.is_set:
            return _Disjoint(Factored(attribute.members, attribute.members), attribute.known)
        return _Unequal(attribute.codes)


class between(FromTable):
    """A table of weights between categories. Those of a node with several categories add.

    Parameters
    ----------
    a : str
        A node attribute.
    weights : dict, table or path
        A dict such as `{"art": {"art": 2, "law": 1}}` or `{("art", "law"): 1}`, a labelled matrix, or rows of
        source, target and weight.

    Examples
    --------
    >>> walk = tw.read_paths([["a", "b", "c"]])
    >>> walk = walk.with_nodes({"id": ["a", "b", "c"], "topic": ["art", "art", "law"]})
    >>> beliefs = tw.between("topic", {"art": {"art": 1, "law": 2}}).preview(walk, "a")
    >>> beliefs.set_index("target")["belief"].round(2).to_dict()
    {'c': 0.5, 'b': 0.25, 'a': 0.25}
    """

    a: str
    weights: Any
    reads = ("a",)

    def check(self) -> None:
        self.settle(weights=WeightTable.read(self.weights, read_between))

    def weigh(self, to: Binding) -> Weights:
        attribute = to.categories(self.a)
        table = self.weights.over(attribute.levels, f"values of {self.a!r}", to)
        if not attribute.is_set and table.height <= _DENSE_CATEGORIES:
            return _Tabled(attribute.codes, np.pad(table.to_scipy().toarray(), (0, 1)))
        _, examples, classes = np.unique(
            equal_rows(attribute.members), return_index=True, return_inverse=True
        )
        left = Csr.from_matrix(attribute.members.take(examples).to_scipy() @ table.to_scipy())
        return Factored(left, attribute.members).lift(classes)


@dataclass(frozen=True, eq=False)
class ByCode(Weights):
    """Weights that depend on one code a node, -1 where it is missing."""

    codes: Codes

    def row_classes(self) -> Index:
        return self.codes

    def target_classes(self) -> Index:
        return self.codes


class ByOtherCodes(ByCode):
    """1 between some pairs of unequal codes, so that a row's total follows from the mass of each code."""

    binary = True

    @abstractmethod
    def reached(self, mass: Floats) -> Floats:
        """The mass that each code gives weight to, from the mass of each, in ascending order."""

    def totals(self, samples: Samples) -> Floats:
        def one(sample: Samples) -> Floats:
            codes: Index = self.codes[np.append(sample.rows, sample.targets)] + 1
            if len(codes) < len(self.codes) // 8:  # a small sample should not pay for every code
                codes = np.unique(np.append(codes, 0), return_inverse=True)[1][:-1]
            mass = sums_by(codes[len(sample.rows) :], sample.mass, codes.max(initial=0) + 1)
            return np.append(0.0, self.reached(mass[1:]))[codes[: len(sample.rows)]]

        if (
            (samples.excluded >= 0) & (samples.excluded != samples.rows)
        ).any():  # only a node's own weight is known to be 0
            return super().totals(samples)
        return np.concatenate([one(sample) for sample in samples.each()])


class _Unequal(ByOtherCodes):
    def at(self, rows: Index, targets: Index) -> Floats:
        a, b = self.codes.take(rows), self.codes.take(targets)
        return np.asarray((a != b) & (a >= 0) & (b >= 0), dtype=float)

    def reached(self, mass: Floats) -> Floats:
        return all_but_each(mass)


@dataclass(frozen=True, eq=False)
class _Tabled(ByCode):
    table: Floats  # its last row and column are the zeros of a missing value

    def at(self, rows: Index, targets: Index) -> Floats:
        return self.table[self.codes.take(rows), self.codes.take(targets)]


@dataclass(frozen=True, eq=False)
class _Disjoint(Weights):
    shared: Factored
    known: Mask
    binary = True

    def at(self, rows: Index, targets: Index) -> Floats:
        return np.asarray(
            (self.shared.at(rows, targets) == 0) & self.known[rows] & self.known[targets], float
        )

    def row_classes(self) -> Index:
        return self.shared.row_classes()

    def target_classes(self) -> Index:
        return self.shared.target_classes()

    def totals(self, samples: Samples) -> Floats:
        if not (overlap := self.shared.overlap(samples)):
            return super().totals(samples)
        known = self.known.astype(np.float64)
        sums, cancelled = overlap.sums(samples.weighted(known), np.ones(len(known)))
        totals: Floats = sums[3] * known[samples.rows]
        again = cancelled[3] & self.known[samples.rows]
        totals[again] = super().totals(samples.of_rows(again))
        return totals
