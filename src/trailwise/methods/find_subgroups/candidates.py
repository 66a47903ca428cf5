"""Every conjunction of conditions on different columns, up to a depth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from math import prod

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, offsets_of
from trailwise.core.errors import TrailwiseError
from trailwise.methods.find_subgroups.conditions import Column, Condition
from trailwise.stats.shuffles import Bins

MAX_SUBGROUPS = 1_000_000
MIN_IMPROVEMENT = 1.0  # the quality that a further condition must add: less comes by chance


@dataclass(frozen=True, eq=False)
class Family:
    """The subgroups with a condition on each of some columns. A cell is a bin of each of those."""

    places: tuple[int, ...]  # of its columns among all
    columns: list[Column]
    members: Csr  # the subgroups that each cell is in

    @classmethod
    def of(cls, places: tuple[int, ...], columns: Sequence[Column]) -> Family:
        own = [columns[place] for place in places]
        cells = groups = np.zeros(1, np.int64)
        for column in own:
            pairs = [(b, at) for at, c in enumerate(column.conditions) for b in range(c.low, c.high + 1)]
            bins, conditions = np.array(pairs).T
            cells = np.add.outer(cells * column.width, bins).ravel()
            groups = np.add.outer(groups * len(column.conditions), conditions).ravel()
        shape = prod(c.width for c in own), prod(len(c.conditions) for c in own)
        return cls(places, own, Csr.from_pairs(cells, groups, None, shape))

    @property
    def size(self) -> int:
        return self.members.width

    @property
    def shape(self) -> list[int]:
        return [len(column.conditions) for column in self.columns]

    def cells(self, bins: Bins) -> Codes:
        cells: Codes = bins[self.places[0]].astype(np.int32)
        for place, column in zip(self.places[1:], self.columns[1:], strict=True):
            cells *= column.width
            cells += bins[place]
        return cells


@dataclass(frozen=True, eq=False)
class Subgroup:
    terms: list[tuple[int, Column, Condition]]

    def covers(self, bins: Bins) -> Mask:
        """Which steps are in the subgroup."""
        each = ((bins[at] >= c.low) & (bins[at] <= c.high) for at, _, c in self.terms)
        return np.asarray(reduce(np.logical_and, each))

    def __str__(self) -> str:
        return " AND ".join(condition.text for _, _, condition in self.terms)


class Candidates:
    def __init__(self, columns: Sequence[Column], depth: int) -> None:
        # The coefficient of x^d in the product of (1 + size x) counts the conjunctions on d columns.
        subgroups, cells = (
            reduce(np.convolve, ([1.0, size] for size in sizes), np.ones(1))[1 : depth + 1].sum()
            for sizes in ([len(c.conditions) for c in columns], [_memberships(c) for c in columns])
        )
        if subgroups > MAX_SUBGROUPS or cells > 50 * MAX_SUBGROUPS:
            raise TrailwiseError(
                f"That search has {subgroups:,.0f} subgroups over {cells:,.0f} bins; the limits are "
                f"{MAX_SUBGROUPS:,} and {50 * MAX_SUBGROUPS:,}. Use fewer columns or bins, or a lower depth."
            )
        self.families = [Family.of(places, columns) for places in _subsets(range(len(columns)), depth)]
        self._starts = offsets_of([family.size for family in self.families])

    def family_of(self, index: int) -> int:
        return int(np.searchsorted(self._starts, index, "right")) - 1

    def best_by_family(self, quality: Floats) -> Floats:
        return np.maximum.reduceat(quality, self._starts[:-1])

    def __getitem__(self, index: int) -> Subgroup:
        at = self.family_of(index)
        family = self.families[at]
        chosen = np.unravel_index(index - self._starts[at], family.shape)
        terms = zip(family.places, family.columns, chosen, strict=True)
        return Subgroup([(place, column, column.conditions[which]) for place, column, which in terms])

    def cost(self, entries: int, edges: int) -> float:
        """Roughly, the operations that score every subgroup."""
        overlaps = [max(family.members.size / family.members.height, 1) for family in self.families]
        each = (
            2 * entries + min(entries * o, edges * f.size)
            for o, f in zip(overlaps, self.families, strict=True)
        )
        return sum(each) + 3000.0 * (len(self.families) + 5)

    def productive(self, quality: Floats) -> Mask:
        """Which subgroups are clearly better than each that has only some of their conditions."""
        pieces = np.split(quality, self._starts[1:-1])
        blocks = {f.places: piece.reshape(f.shape) for f, piece in zip(self.families, pieces, strict=True)}
        found = []
        for places, block in blocks.items():
            better = np.isfinite(block)
            for fewer in _subsets(places, len(places) - 1):
                dropped = [axis for axis, place in enumerate(places) if place not in fewer]
                better &= block > np.expand_dims(blocks[fewer], dropped) + MIN_IMPROVEMENT
            found.append(better.ravel())
        return np.concatenate(found)


def _memberships(column: Column) -> int:
    return max(column.width, sum(c.high - c.low + 1 for c in column.conditions))


def _subsets(places: Sequence[int], most: int) -> Iterator[tuple[int, ...]]:
    return (subset for size in range(1, most + 1) for subset in combinations(places, size))
