"""Does each order gain more likelihood over the one below than permuted targets would?"""

from __future__ import annotations

import numpy as np

from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.stats import permutation
from trailwise.stats.contingency import ContingencyTables
from trailwise.stats.permutation import LEVEL


def p_values(
    tables: dict[int, ContingencyTables], permutations: int | None, seed: int
) -> tuple[dict[int, float], int | None, list[Note]]:
    """The Holm-adjusted p of each order that can be tested, the `permutations` to record, and notes."""
    tests = {order: own for order, own in tables.items() if len(own.row_totals)}
    approximate = {}
    if permutations is None:
        approximate = {order: p for order, own in tests.items() if (p := own.normal_p(seed, order))}
    drawn = [own for order, own in tests.items() if order not in approximate]
    count = _resolve_permutations(permutations, drawn, len(tests))
    unadjusted = [approximate.get(order) or own.p_value(count, seed, order) for order, own in tests.items()]
    notes = [Note("first_order_untested")]
    if untested := [order for order in tables if order not in tests]:
        notes.append(Note("orders_untested", orders=untested))
    if approximate:
        notes.append(Note("orders_approximated", orders=list(approximate)))
    adjusted = dict(zip(tests, permutation.holm(np.array(unadjusted)), strict=True))
    return adjusted, None if approximate else count, notes


def _resolve_permutations(permutations: int | None, drawn: list[ContingencyTables], tests: int) -> int:
    """Holm's adjustment multiplies the smallest p by the number of tests, so more tests need more."""
    cost = sum(tables.cost for tables in drawn)
    fewest = max(permutation.FEWEST, 100 * tests - 1)
    count = permutation.resolve_permutations(permutations, cost, "Lower permutations or max_order.", fewest)
    if count < (needed := round(tests / LEVEL)):
        raise TrailwiseError(
            f"With {count} permutations, none of {tests} orders could reach a p below {LEVEL}. "
            f"Use at least {needed}."
        )
    return count
