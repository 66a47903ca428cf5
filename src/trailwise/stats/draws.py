"""Random counts for kernels, in a time that does not grow with them.

Numba's cache misses an edit to this file in the kernels that call it: delete their `__pycache__` after one.
"""

from math import exp, floor, log, log1p, pi, sqrt

import numpy as np

from trailwise.core.arrays import Codes, Floats, Offsets
from trailwise.core.runtime import kernel

DEALT = 12  # up to this many steps a column, dealing a line step by step beats a draw for each cell
_LOG_FACTORIALS = np.append(0.0, np.cumsum(np.log(np.arange(1, 1024))))


@kernel
def _log_factorial(n: float) -> float:
    if n < len(_LOG_FACTORIALS):
        return float(_LOG_FACTORIALS[int(n)])
    return (n + 0.5) * log(n) - n + 0.5 * log(2 * pi) + 1 / (12 * n)


@kernel
def _by_ratio(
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

    The hypergeometric has chances in proportion to 1 / (x! (a - x)! (b - x)! (c + x)!), and the binomial,
    marked by b < 0, to exp(c x) / (x! (a - x)!).
    """
    width = 2 * (sqrt(2 / np.e * (variance + 0.5)) + 1.5 - sqrt(3 / np.e))
    x, u, peak, first = mode, 0.0, 0.0, True
    while True:
        if 0 <= x <= top:
            cost = _log_factorial(x) + _log_factorial(a - x)
            cost += -c * x if b < 0 else _log_factorial(b - x) + _log_factorial(c + x)
            if first:
                peak, first = cost, False
            elif 2 * log(u) <= peak - cost:
                return x
        u = 1 - rng.random()
        x = np.floor(mean + 0.5 + width * (rng.random() - 0.5) / u)


@kernel
def hypergeometric(marked: float, draws: float, total: float, rng: np.random.Generator) -> float:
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
    x = _by_ratio(mean, variance, mode, min(a, b), a, b, total - a - b, rng)
    x = x if a == marked else b - x
    return x if b == draws else marked - x


@kernel
def binomial(n: float, chance: float, rng: np.random.Generator) -> float:
    p = min(chance, 1 - chance)
    if n * p < 12:  # inversion
        x, mass, u = 0.0, exp(n * log1p(-p)), rng.random()
        while u > mass and x < n:
            u, mass, x = u - mass, mass * (n - x) * p / ((x + 1) * (1 - p)), x + 1
    else:
        x = _by_ratio(n * p, n * p * (1 - p), float(floor((n + 1) * p)), n, n, -1.0, log(p / (1 - p)), rng)
    return x if p == chance else n - x


@kernel
def deal(
    offsets: Offsets, totals: Floats, starts: Offsets, lines: Floats, rng: np.random.Generator
) -> tuple[Offsets, Codes, Floats]:
    """Random tables with given margins: table t has the column `totals` from `offsets[t]`, and `lines` from
    `starts[t]`, which may leave some steps over. Gives each line's cells, with columns as places in `totals`.
    """
    ends = np.zeros(len(lines) + 1, np.int64)
    for table in range(len(starts) - 1):
        for line in range(starts[table], starts[table + 1]):
            ends[line + 1] = ends[line] + int(min(lines[line], offsets[table + 1] - offsets[table]))
    columns, cells = np.empty(ends[-1] + 1, np.int32), np.zeros(ends[-1] + 1, np.float64)
    left, pool, size = totals.copy(), np.empty(0, np.int32), 0
    for table in range(len(starts) - 1):
        low, high, steps = offsets[table], offsets[table + 1], 0.0
        for column in range(low, high):
            steps += left[column]
        for line in range(starts[table], starts[table + 1]):  # long lines, a cell at a time
            wanted, rest = lines[line], steps
            if wanted > DEALT * (high - low):
                steps -= wanted
                for column in range(low, high):
                    got = hypergeometric(left[column], wanted, rest, rng)
                    columns[ends[line] + column - low], cells[ends[line] + column - low] = column, got
                    wanted, rest, left[column] = wanted - got, rest - left[column], left[column] - got
        if steps > len(pool):
            pool = np.empty(2 * int(steps), np.int32)
        for column in range(low, high):
            for _ in range(int(left[column])):
                pool[size] = column
                size += 1
            left[column] = 0
        for line in range(starts[table], starts[table + 1]):  # short ones, a step at a time
            end = ends[line]
            for _ in range(0 if lines[line] > DEALT * (high - low) else int(lines[line])):
                other = int(rng.random() * size)
                size -= 1
                column, pool[other] = pool[other], pool[size]
                columns[end if end < ends[line + 1] else -1] = column
                end += left[column] == 0
                left[column] += 1
            for p in range(ends[line], end):
                cells[p], left[columns[p]] = left[columns[p]], 0
        size = 0
    start = 0
    for line in range(len(lines)):  # close the gaps
        for p in range(start, ends[line + 1]):
            columns[size], cells[size] = columns[p], cells[p]
            size += cells[size] > 0
        start, ends[line + 1] = ends[line + 1], size
    return ends, columns[:size], cells[:size]


def dealing_cost(offsets: Offsets, starts: Offsets, lines: Floats) -> float:
    return float(np.minimum(lines, DEALT * np.repeat(np.diff(offsets), np.diff(starts))).sum() + offsets[-1])
