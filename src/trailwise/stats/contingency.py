"""A likelihood-ratio test of independence in many contingency tables at once, given their margins."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations_with_replacement
from math import lgamma, log

import numpy as np

from trailwise.core.arrays import Csr, Floats, Index, Offsets, offsets_of
from trailwise.core.runtime import kernel, parallel
from trailwise.stats import permutation
from trailwise.stats.draws import random_tables, random_tables_cost

MAX_ENUMERATED = 5000
_MOMENT_DRAWS = 4, 20  # at first, and in all if p is then in doubt
_NO_DOUBT = 0.2
_NORMAL_COST = 5e5  # from here up, the fewest permutations take seconds
_NORMAL_VARIANCE = 1000.0  # as of a G-test with 2,000 degrees of freedom, whose skewness is 0.06
_LEAST_NORMAL_P = 1e-4  # further out, the approximation is not to be trusted
_RUN = 1 << 13  # columns of the tables that one task draws
_T_LOG_T = np.array([t * log(t or 1) for t in range(256)])


@dataclass(frozen=True, eq=False)
class ContingencyTables:
    """With the margins fixed, the likelihood rises with the `statistic`, the sum of t log t over cells."""

    column_totals: Csr  # one row a table
    starts: Offsets  # of each table's rows
    row_totals: Floats
    statistic: float

    @classmethod
    def of(cls, rows: Csr, table_of: Index, totals: Csr) -> ContingencyTables:
        """Row r of `rows` is in table `table_of[r]` (ascending), which sums to that row of `totals`.

        A table that no permutation changes is left out: one with one column, one row, or no row above 1.
        """
        sums = rows.row_sums()
        several = np.bincount(table_of[sums > 0], minlength=totals.height) > 1
        free = several & (totals.lengths > 1) & (np.bincount(table_of[sums > 1], minlength=totals.height) > 0)
        kept = np.flatnonzero(free[table_of] & (sums > 1))  # a row of one step always adds 1 log 1
        starts = offsets_of(np.bincount(table_of[kept], minlength=totals.height)[free])
        cells = rows.values[free[table_of][rows.rows]]
        return cls(totals.take(np.flatnonzero(free)), starts, sums[kept], _statistic(cells))

    @classmethod
    def joined(cls, parts: Sequence[ContingencyTables]) -> ContingencyTables:
        totals = [part.column_totals for part in parts]
        column_totals = Csr(
            offsets_of(np.concatenate([one.lengths for one in totals])),
            np.concatenate([one.columns for one in totals]),
            np.concatenate([one.values for one in totals]),
            totals[0].width,
        )
        starts = offsets_of(np.concatenate([np.diff(part.starts) for part in parts]))
        row_totals = np.concatenate([part.row_totals for part in parts])
        return cls(column_totals, starts, row_totals, sum(part.statistic for part in parts))

    @cached_property
    def cost(self) -> float:
        return random_tables_cost(self.column_totals.offsets, self.starts, self.row_totals) + 2000

    def p_value(self, permutations: int, *seed: int) -> float:
        """Exact if there are few ways to fill the tables, and otherwise from random permutations."""
        if exact := self._exact_p():
            return exact
        null = permutation.null_distribution(self._permuted_statistic, permutations, self.cost, *seed)
        return permutation.p_value(self.statistic, null)

    def normal_p(self, *seed: int) -> float | None:
        """Of large tables, whose statistic is a sum of many small terms; None for others.

        A few permutations give its mean and variance. Runs of tables are independent, so their variances add,
        with many degrees of freedom (Welch 1947). To stop early at a high p can only lower the test's size.
        """
        if self.cost < _NORMAL_COST:
            return None
        from scipy.special import stdtr

        def draw(turn: int, count: int, run: slice) -> list[float]:
            rng = np.random.default_rng([*seed, turn, run.start])
            starts = self.starts[run.start : run.stop + 1]
            rows = self.row_totals[starts[0] : starts[-1]]
            tables = ContingencyTables(self.column_totals.band(run), starts - starts[0], rows, np.nan)
            return [tables._permuted_statistic(rng) for _ in range(count)]

        runs = self.column_totals.row_spans(_RUN)
        null = np.empty((len(runs), 0))
        for draws in _MOMENT_DRAWS:
            more = parallel(partial(draw, draws, draws - null.shape[1]), runs, "Permutations")
            null = np.hstack([null, list(more)])
            variances = null.var(axis=1, ddof=1)
            if variances.sum() < _NORMAL_VARIANCE:
                return None
            df = (draws - 1) * variances.sum() ** 2 / np.square(variances).sum()
            t = (self.statistic - null.mean(axis=1).sum()) / np.sqrt(variances.sum() * (1 + 1 / draws))
            p = float(stdtr(df, -t))
            if not _LEAST_NORMAL_P < p < _NO_DOUBT:
                break
        return max(p, _LEAST_NORMAL_P)

    def _permuted_statistic(self, rng: np.random.Generator) -> float:
        columns = self.column_totals
        *_, cells = random_tables(columns.offsets, columns.values, self.starts, self.row_totals, rng)
        return _statistic(cells)

    def _exact_p(self) -> float | None:
        if self.column_totals.values.sum() > 200:
            return None
        ways = [(0.0, 0.0)]  # the statistic and the log probability of each
        for table in range(self.column_totals.height):
            left = self.column_totals.take(np.array([table])).values.astype(int).tolist()
            states = [(value, log_p, left) for value, log_p in ways]
            for row in self.row_totals[self.starts[table] : self.starts[table + 1]]:
                grown = []
                for tried, state in enumerate(s for old in states for s in _fill_row(*old, int(row))):
                    if tried > MAX_ENUMERATED:
                        return None
                    if state:
                        grown.append(state)
                states = grown
            ways = [state[:2] for state in states]
        values, log_p = np.array(ways).T
        return min(1.0, float(np.exp(log_p[values >= self.statistic - 1e-9]).sum()))


def _fill_row(
    value: float, log_p: float, left: list[int], row: int
) -> Iterator[tuple[float, float, list[int]] | None]:
    """Each way to fill one more row from the steps `left` in each column; None for one that has too few."""

    def log_choose(n: int, k: int) -> float:
        return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)

    for chosen in combinations_with_replacement(range(len(left)), row):
        rest = left.copy()
        for column in chosen:
            rest[column] -= 1
        if min(rest) < 0:
            yield None
            continue
        cells = [(left[column], left[column] - rest[column]) for column in set(chosen)]
        ways = sum(log_choose(n, t) for n, t in cells) - log_choose(sum(left), row)
        yield value + sum(t * log(t) for _, t in cells), log_p + ways, rest


@kernel
def _statistic(cells: Floats) -> float:
    total = 0.0
    for cell in cells:
        total += _T_LOG_T[int(cell)] if cell < len(_T_LOG_T) else cell * log(cell)
    return total
