"""Random counts for kernels, in a time that does not grow with them.

Numba's cache misses an edit to this file in the kernels that call it: delete their `__pycache__` after one.
"""

from math import exp, floor, log, log1p, pi, sqrt

import numpy as np

from trailwise.core.arrays import Codes, Floats, Offsets
from trailwise.core.runtime import kernel

_URN_STEPS = 12  # up to this many steps a column, drawing a row step by step beats a draw for each cell
_LOG_FACTORIALS = np.append(0.0, np.cumsum(np.log(np.arange(1, 1024))))


@kernel
def _log_factorial(n: float) -> float:
    if n < len(_LOG_FACTORIALS):
        return float(_LOG_FACTORIALS[int(n)])
    return (n + 0.5) * log(n) - n + 0.5 * log(2 * pi) + 1 / (12 * n)  # Stirling's series


@kernel
def _ratio_of_uniforms(
    mean: float,
    variance: float,
    mode: float,
    top: float,
    a: float,
    b: float,
    c: float,
    rng: np.random.Generator,
) -> float:
    """Stadlober's ratio of uniforms, for x from 0 to `top`, in a time that does not grow with the counts.

    The hypergeometric's mass is proportional to 1 / (x! (a - x)! (b - x)! (c + x)!), and the binomial's,
    marked by b < 0, to exp(c x) / (x! (a - x)!).
    """
    width = 2 * (sqrt(2 / np.e * (variance + 0.5)) + 1.5 - sqrt(3 / np.e))
    x, u, at_mode, first = mode, 0.0, 0.0, True
    while True:
        if 0 <= x <= top:
            minus_log_mass = _log_factorial(x) + _log_factorial(a - x)
            minus_log_mass += -c * x if b < 0 else _log_factorial(b - x) + _log_factorial(c + x)
            if first:
                at_mode, first = minus_log_mass, False
            elif 2 * log(u) <= at_mode - minus_log_mass:
                return x
        u = 1 - rng.random()
        x = np.floor(mean + 0.5 + width * (rng.random() - 0.5) / u)


@kernel
def hypergeometric(marked: float, draws: float, total: float, rng: np.random.Generator) -> float:
    """How many marked items are among `draws` of `total`, taken without replacement."""
    if marked == total or draws == total:
        return min(marked, draws)
    if min(marked, draws) <= 8:  # the urn itself is quickest
        got, many = 0.0, max(marked, draws)
        for m in range(int(min(marked, draws))):
            got += rng.random() * (total - m) < many - got
        return got
    a, b = min(marked, total - marked), min(draws, total - draws)
    mean, mode = a * b / total, float(floor((a + 1) * (b + 1) / (total + 2)))
    variance = mean * (1 - a / total) * (total - b) / (total - 1)
    x = _ratio_of_uniforms(mean, variance, mode, min(a, b), a, b, total - a - b, rng)
    x = x if a == marked else b - x
    return x if b == draws else marked - x


@kernel
def binomial(n: float, probability: float, rng: np.random.Generator) -> float:
    p = min(probability, 1 - probability)
    if n * p < 12:  # inversion
        x, mass, u = 0.0, exp(n * log1p(-p)), rng.random()
        while u > mass and x < n:
            u, mass, x = u - mass, mass * (n - x) * p / ((x + 1) * (1 - p)), x + 1
    else:
        mode = float(floor((n + 1) * p))
        x = _ratio_of_uniforms(n * p, n * p * (1 - p), mode, n, n, -1.0, log(p / (1 - p)), rng)
    return x if p == probability else n - x


@kernel
def random_tables(
    offsets: Offsets, column_totals: Floats, starts: Offsets, row_totals: Floats, rng: np.random.Generator
) -> tuple[Offsets, Codes, Floats]:
    """Contingency tables drawn with fixed margins, as the offsets, columns and values of their rows' cells.

    Table t has the `column_totals` from `offsets[t]` and the `row_totals` from `starts[t]`, which may sum to
    less. A cell's column is its place in `column_totals`.
    """
    ends = np.zeros(len(row_totals) + 1, np.int64)
    for table in range(len(starts) - 1):
        for row in range(starts[table], starts[table + 1]):
            ends[row + 1] = ends[row] + int(min(row_totals[row], offsets[table + 1] - offsets[table]))
    columns, cells = np.empty(ends[-1] + 1, np.int32), np.zeros(ends[-1] + 1, np.float64)
    left, urn, size = column_totals.copy(), np.empty(0, np.int32), 0
    for table in range(len(starts) - 1):
        low, high, steps = offsets[table], offsets[table + 1], 0.0
        for column in range(low, high):
            steps += left[column]
        for row in range(starts[table], starts[table + 1]):  # long rows, a cell at a time
            wanted, rest = row_totals[row], steps
            if wanted > _URN_STEPS * (high - low):
                steps -= wanted
                for column in range(low, high):
                    got = hypergeometric(left[column], wanted, rest, rng)
                    columns[ends[row] + column - low], cells[ends[row] + column - low] = column, got
                    wanted, rest, left[column] = wanted - got, rest - left[column], left[column] - got
        if steps > len(urn):
            urn = np.empty(2 * int(steps), np.int32)
        for column in range(low, high):
            for _ in range(int(left[column])):
                urn[size] = column
                size += 1
            left[column] = 0
        for row in range(starts[table], starts[table + 1]):  # short ones, a step at a time
            end = ends[row]
            for _ in range(0 if row_totals[row] > _URN_STEPS * (high - low) else int(row_totals[row])):
                other = int(rng.random() * size)
                size -= 1
                column, urn[other] = urn[other], urn[size]
                columns[end if end < ends[row + 1] else -1] = column
                end += left[column] == 0
                left[column] += 1
            for p in range(ends[row], end):
                cells[p], left[columns[p]] = left[columns[p]], 0
        size = 0
    start = 0
    for row in range(len(row_totals)):  # close the gaps
        for p in range(start, ends[row + 1]):
            columns[size], cells[size] = columns[p], cells[p]
            size += cells[size] > 0
        start, ends[row + 1] = ends[row + 1], size
    return ends, columns[:size], cells[:size]


def random_tables_cost(offsets: Offsets, starts: Offsets, row_totals: Floats) -> float:
    widths = np.repeat(np.diff(offsets), np.diff(starts))
    return float(np.minimum(row_totals, _URN_STEPS * widths).sum() + offsets[-1])
