"""Permutation tests: how many to draw, drawing them the same way on any number of threads, and p."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError, check_whole
from trailwise.core.runtime import parallel, spans

LEVEL = 0.05
MAX_PERMUTATIONS = 1_000_000
# Costs count the steps or cells that a kernel touches, each a few nanoseconds.
_TASK, _BUDGET, _MAX_COST = 2e6, 1e8, 5e11


def check_permutations(permutations: int | None) -> int | None:
    return None if permutations is None else check_whole("permutations", permutations, 20, MAX_PERMUTATIONS)


def how_many(permutations: int | None, cost: float, fix: str, fewest: int = 199) -> int:
    """As asked, or more than the fewest where they are cheap. The data alone decide, never the clock."""
    if permutations is None:
        permutations = max([fewest, *(n for n in (499, 999, 9999) if n * cost <= _BUDGET)])
    if permutations * cost > _MAX_COST:
        raise TrailwiseError(
            f"{permutations:,} permutations would take {permutations * cost:.1e} operations; "
            f"the limit is {_MAX_COST:.0e}. {fix}"
        )
    return permutations


def draw(
    statistic: Callable[[np.random.Generator], float | Floats], count: int, cost: float, *seed: int
) -> Floats:
    """The statistic of `count` random permutations, a row each."""

    def task(span: slice) -> Floats:
        rng = np.random.default_rng([*seed, span.start])
        return np.array([statistic(rng) for _ in range(span.stop - span.start)])

    return np.concatenate(list(parallel(task, spans(count, 1 + int(_TASK / (cost + 1))), "Permutations")))


def p_value(observed: float, drawn: Floats) -> float:
    """The data count as one more permutation, and ties up to rounding count against them."""
    return (1 + int(np.sum(drawn >= observed - 1e-9 - 1e-11 * abs(observed)))) / (1 + len(drawn))


def holm(p: Floats) -> Floats:
    """Adjusted so that the chance of any false alarm among the tests is at most the level. NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = p.copy()
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
