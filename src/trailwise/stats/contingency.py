"""Do the lines of many small tables differ? Their likelihood, against tables with the same margins."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from math import lgamma, log

import numpy as np

from trailwise.core.arrays import Csr, Floats, Index, Offsets, offsets_of
from trailwise.core.runtime import kernel
from trailwise.stats.draws import deal, dealing_cost

EXACT_WAYS = 5000
_SMALL = np.array([t * log(t or 1) for t in range(256)])


@dataclass(frozen=True, eq=False)
class Tables:
    """With the margins fixed, the likelihood rises with the `statistic`, the sum of t log t over cells."""

    columns: Csr  # a row of column totals for each table
    starts: Offsets  # of each table's lines
    lines: Floats  # their totals
    statistic: float

    @classmethod
    def of(cls, lines: Csr, table_of: Index, totals: Csr) -> Tables:
        """Row r of `lines` is in table `table_of[r]` (ascending), which sums to that row of `totals`.

        Tables that no permutation changes are left out: those with one column, one line, or no line above 1.
        """
        sums = lines.row_sums()
        several = np.bincount(table_of[sums > 0], minlength=totals.height) > 1
        free = several & (totals.lengths > 1) & (np.bincount(table_of[sums > 1], minlength=totals.height) > 0)
        kept = np.flatnonzero(free[table_of] & (sums > 1))  # a line of one step always adds 1 log 1
        starts = offsets_of(np.bincount(table_of[kept], minlength=totals.height)[free])
        cells = lines.values[free[table_of][lines.rows]]
        return cls(totals.take(np.flatnonzero(free)), starts, sums[kept], _statistic(cells))

    @cached_property
    def cost(self) -> float:
        return dealing_cost(self.columns.offsets, self.starts, self.lines) + 2000

    def shuffled(self, rng: np.random.Generator) -> float:
        """The statistic after one random permutation within each table."""
        return _statistic(deal(self.columns.offsets, self.columns.values, self.starts, self.lines, rng)[2])

    def exact_p(self) -> float | None:
        """By listing every way to fill the tables, if there are few."""
        if self.columns.values.sum() > 200:
            return None
        ways = [(0.0, 0.0)]
        for table in range(self.columns.height):
            left = self.columns.take(np.array([table])).values.astype(int).tolist()
            states = [(value, log_chance, left) for value, log_chance in ways]
            for line in self.lines[self.starts[table] : self.starts[table + 1]]:
                grown = []
                for tried, state in enumerate(s for old in states for s in _fill(*old, int(line))):
                    if tried > EXACT_WAYS:
                        return None
                    grown += [state] if state else []
                states = grown
            ways = [state[:2] for state in states]
        values, log_chances = np.array(ways).T
        return min(1.0, float(np.exp(log_chances[values >= self.statistic - 1e-9]).sum()))


def _fill(
    value: float, log_chance: float, left: list[int], line: int
) -> Iterator[tuple[float, float, list[int]] | None]:
    """Each way to deal one more line from the steps `left` in each column; None for one that has too few."""

    def log_ways(n: int, k: int) -> float:
        return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)

    for chosen in combinations_with_replacement(range(len(left)), line):
        rest = left.copy()
        for column in chosen:
            rest[column] -= 1
        if min(rest) < 0:
            yield None
            continue
        cells = [(left[column], left[column] - rest[column]) for column in set(chosen)]
        ways = sum(log_ways(n, t) for n, t in cells) - log_ways(sum(left), line)
        yield value + sum(t * log(t) for _, t in cells), log_chance + ways, rest


@kernel
def _statistic(cells: Floats) -> float:
    total = 0.0
    for cell in cells:
        total += _SMALL[int(cell)] if cell < len(_SMALL) else cell * log(cell)
    return total
