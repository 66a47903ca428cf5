"""Permutation tests: how many to draw, drawing them the same way on any number of threads, and p."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.errors import TrailwiseError, check_whole
from trailwise.core.runtime import parallel, spans

LEVEL = 0.05
FEWEST = 199  # permutations, by default
MAX_PERMUTATIONS = 1_000_000
# Costs count the steps or cells that a kernel touches, each a few nanoseconds.
_TASK_COST = 2e6  # of the permutations that one thread takes at a time
_DEFAULT_BUDGET = 1e8
_MAX_COST = 5e11


def check_permutations(permutations: int | None) -> int | None:
    return None if permutations is None else check_whole("permutations", permutations, 20, MAX_PERMUTATIONS)


def resolve_permutations(permutations: int | None, cost: float, fix: str, fewest: int = FEWEST) -> int:
    """As asked, or more than the fewest where they are cheap. The data alone decide, never the clock."""
    if permutations is None:
        permutations = max([fewest, *(n for n in (499, 999, 9999) if n * cost <= _DEFAULT_BUDGET)])
    if permutations * cost > _MAX_COST:
        raise TrailwiseError(
            f"{permutations:,} permutations would take {permutations * cost:.1e} operations; "
            f"the limit is {_MAX_COST:.0e}. {fix}"
        )
    return permutations


def null_distribution(
    statistic: Callable[[np.random.Generator], float | Floats], count: int, cost: float, *seed: int
) -> Floats:
    """The statistic of `count` random permutations, a row each."""

    def task(span: slice) -> Floats:
        rng = np.random.default_rng([*seed, span.start])
        return np.array([statistic(rng) for _ in range(span.stop - span.start)])

    tasks = spans(count, 1 + int(_TASK_COST / (cost + 1)))
    return np.concatenate(list(parallel(task, tasks, "Permutations")))


def p_value(observed: float, null: Floats) -> float:
    """(1 + b) / (1 + m), where b of the m permutations reach the observed value, up to rounding."""
    return (1 + int(np.sum(null >= observed - 1e-9 - 1e-11 * abs(observed)))) / (1 + len(null))


def false_discovery_rates(p: Floats, tests: float) -> Floats:
    """Benjamini and Hochberg's, for the smallest p of so many tests."""
    order, q = np.argsort(p), np.empty(len(p))
    q[order] = np.minimum.accumulate((p[order] * tests / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.minimum(q, 1)


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment, which controls the family-wise error rate. NaN is no test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = p.copy()
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
