"""Every conjunction of conditions on different columns, up to a depth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from math import prod

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, offsets_of, ranges
from trailwise.core.errors import TrailwiseError
from trailwise.methods.find_subgroups.conditions import Column, Condition
from trailwise.stats.shuffles import Bins

MAX_SUBGROUPS = 1_000_000
MIN_IMPROVEMENT = 1.0  # the quality that a further condition must add: less comes by chance


@dataclass(frozen=True, eq=False)
class Family:
    """The subgroups with a condition on each of some columns."""

    places: tuple[int, ...]  # of its columns among all
    columns: list[Column]

    @property
    def shape(self) -> list[int]:
        return [len(column.conditions) for column in self.columns]

    def memberships(self, finer: Family) -> tuple[Index, Index]:
        """The pairs of a cell and a subgroup that holds it. A cell is a bin of each column of `finer`."""
        cells = groups = np.zeros(1, np.int64)
        for place, column in zip(finer.places, finer.columns, strict=True):
            runs = (
                [(c.low, c.high) for c in column.conditions]
                if place in self.places
                else [(0, column.width - 1)]
            )
            bins, conditions = np.array(
                [(b, at) for at, (low, high) in enumerate(runs) for b in range(low, high + 1)]
            ).T
            cells = np.add.outer(cells * column.width, bins).ravel()
            groups = np.add.outer(groups * len(runs), conditions).ravel()
        return cells, groups


@dataclass(frozen=True, eq=False)
class Batch:
    """The subgroups that one pass over the steps scores: a family, and some with fewer of its columns."""

    family: Family
    subgroups: Index  # among all candidates
    members: Csr  # those of them that each cell is in

    def cells(self, bins: Bins) -> Codes:
        cells = np.zeros(bins.shape[1], np.int32)
        for place, column in zip(self.family.places, self.family.columns, strict=True):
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

    @property
    def words(self) -> str:
        return " and ".join(condition.words for _, _, condition in self.terms)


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
        subsets = _subsets(range(len(columns)), depth)
        self.families = [Family(places, [columns[place] for place in places]) for places in subsets]
        self._starts = offsets_of([prod(family.shape) for family in self.families])
        self.batches = list(self._batches())

    def _batches(self) -> Iterator[Batch]:
        waiting = {family.places: at for at, family in enumerate(self.families)}
        for finer in self.families:
            if len(finer.places) < len(self.families[-1].places):
                continue
            own = [
                waiting.pop(fewer) for fewer in _subsets(finer.places, len(finer.places)) if fewer in waiting
            ]
            sizes = self._starts[np.add(own, 1)] - self._starts[own]
            cells, groups = zip(*(self.families[at].memberships(finer) for at in own), strict=True)
            placed = [first + group for first, group in zip(offsets_of(sizes), groups, strict=False)]
            shape = prod(column.width for column in finer.columns), int(sizes.sum())
            members = Csr.from_pairs(np.concatenate(cells), np.concatenate(placed), None, shape)
            yield Batch(finer, ranges(self._starts[own], sizes), members)

    def __len__(self) -> int:
        return int(self._starts[-1])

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
        members = [batch.members for batch in self.batches]
        each = (2 * entries + min(entries * max(m.size / m.height, 1), edges * m.width) for m in members)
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
