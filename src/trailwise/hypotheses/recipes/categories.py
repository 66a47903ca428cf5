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
    """The number of values of attribute `a` that source and target share."""

    a: str

    def weigh(self, to: Binding) -> Weights:
        attribute = to.categories(self.a)
        if attribute.is_set:
            return Factored(attribute.members, attribute.members)
        return Grouped(attribute.codes, attribute.codes, attribute.known.astype(float))


class different(Recipe):
    """1 if `a` is known for both source and target, and they share no value."""

    a: str

    def weigh(self, to: Binding) -> Weights:
        attribute = to.categories(self.a)
        if attribute.is_set:
            return _Disjoint(Factored(attribute.members, attribute.members), attribute.known)
        return _Unequal(attribute.codes)


class between(FromTable):
    """A table of weights between the categories of `a`; those of a node with several add.

    `weights` is a labelled matrix, a table of source, target and weight, or a dict such as
    `{"art": {"art": 2, "music": 1}}` or `{("art", "music"): 1}`.
    """

    a: str
    weights: Any

    def check(self) -> None:
        self.settle(weights=WeightTable.read(self.weights, read_between))

    def weigh(self, to: Binding) -> Weights:
        attribute = to.categories(self.a)
        table = self.weights.over(attribute.levels, f"values of {self.a!r}", to)
        if not attribute.is_set and table.height <= _DENSE_CATEGORIES:
            return _Tabled(attribute.codes, np.pad(table.to_scipy().toarray(), (0, 1)))
        _, examples, kinds = np.unique(equal_rows(attribute.members), return_index=True, return_inverse=True)
        left = Csr.from_matrix(attribute.members.take(examples).to_scipy() @ table.to_scipy())
        return Factored(left, attribute.members).lift(kinds)


@dataclass(frozen=True, eq=False)
class ByCode(Weights):
    """Weights that depend on one code a node, -1 where it is missing."""

    codes: Codes

    def row_kinds(self) -> Index:
        return self.codes

    def target_kinds(self) -> Index:
        return self.codes


class ByOtherCodes(ByCode):
    """1 between some pairs of unequal codes, so that a row's total follows from the mass of each code."""

    binary = True

    @abstractmethod
    def reached(self, mass: Floats) -> Floats:
        """The mass that each code gives weight to, from the mass of each, in ascending order."""

    def totals(self, ask: Samples) -> Floats:
        def one(sample: Samples) -> Floats:
            codes: Index = self.codes[np.append(sample.rows, sample.targets)] + 1
            if len(codes) < len(self.codes) // 8:  # a small sample should not pay for every code
                codes = np.unique(np.append(codes, 0), return_inverse=True)[1][:-1]
            mass = sums_by(codes[len(sample.rows) :], sample.mass, codes.max(initial=0) + 1)
            return np.append(0.0, self.reached(mass[1:]))[codes[: len(sample.rows)]]

        if ((ask.own >= 0) & (ask.own != ask.rows)).any():  # only a node's own weight is known to be 0
            return super().totals(ask)
        return np.concatenate([one(sample) for sample in ask.each()])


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

    def row_kinds(self) -> Index:
        return self.shared.row_kinds()

    def target_kinds(self) -> Index:
        return self.shared.target_kinds()
