"""How many of the last nodes does a step depend on?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask
from trailwise.core.errors import TrailwiseError, check_whole, counted
from trailwise.core.runtime import working
from trailwise.hypotheses.recipes.by_step import Before
from trailwise.hypotheses.scope import Scope
from trailwise.methods import inputs
from trailwise.methods.rank.standings import DECISIVE
from trailwise.methods.rank.verb import MAX_ORDER
from trailwise.methods.select_order.result import OrderSelection
from trailwise.network.network import Network, check_network
from trailwise.stats import permutation
from trailwise.stats.contingency import Tables
from trailwise.stats.permutation import LEVEL
from trailwise.stats.rising import log_rising


def select_order(
    network: Network,
    max_order: int = 3,
    *,
    permutations: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> OrderSelection:
    """Score Markov chains of order 1 to `max_order` on the same steps, and choose one.

    Args:
        permutations: For each order's `p`, which is Holm-adjusted over the orders. By default from about
            199 on large data to 9,999 on small.
    """
    network, max_order = check_network(network), check_whole("max_order", max_order, 2, MAX_ORDER)
    permutations, seed = permutation.check_permutations(permutations), inputs.resolve_seed(seed)
    with working(threads, progress):
        nodes = inputs.scope_of(network, "none")
        scope = nodes.given([Before(lag) for lag in range(1, max_order)])
        if (scope.counts.values % 1).any():
            raise TrailwiseError(
                "select_order permutes whole steps, but some counts are fractional. If they are weights, "
                "read the data with count=False."
            )
        rows: list[dict[str, Any]] = []
        tests, starts = {}, [0.0]  # the evidence that each order has won by telling trails' starts apart
        for order, (counts, node, parent, begun) in enumerate(_chains(scope), 1):
            choices = nodes.counts.lengths[node]
            if order > 1:
                short = begun[counts.rows]
                lines = counts.select(~short)
                early, later = _pooled(counts.select(short), parent), _pooled(lines, parent)
                widths = np.zeros(later.height, np.int64)
                widths[parent] = choices
                apart = sum(_scores(part, widths)["log_evidence"] for part in (early, later) if part.size)
                starts.append(starts[-1] + max(0.0, apart - rows[-1]["log_evidence"]))
                if (tables := Tables.of(lines, parent, later)).columns.height:
                    tests[order] = tables
            rows.append({"order": order, **_scores(counts, choices)})
        cost, fewest = sum(tables.cost for tables in tests.values()), max(199, 100 * len(tests) - 1)
        permutations = permutation.how_many(permutations, cost, "Lower permutations or max_order.", fewest)
        if permutations < (needed := round(len(tests) / LEVEL)):
            raise TrailwiseError(
                f"With {permutations} permutations, none of {len(tests)} orders could reach a p below "
                f"{LEVEL}. Use at least {needed}."
            )
        each = np.array([_test(tables, permutations, seed, order) for order, tables in tests.items()])
        p = dict(zip(tests, permutation.holm(each), strict=True))

    table = pd.DataFrame(rows)
    table.insert(4, "p", [np.nan, *(p.get(order, 1.0) for order in range(2, max_order + 1))])
    passed = [order for order in p if p[order] < LEVEL]
    best = max([1, *passed], key=lambda order: rows[order - 1]["log_evidence"] - starts[order - 1])
    notes = [*network.notes, "Order 1 has no p: there is no order below it."]
    if untested := [str(order) for order in range(2, max_order + 1) if order not in tests]:
        notes.append(f"At order {', '.join(untested)}, p is 1: no permutation can change the likelihood.")
    if starts[-1] >= DECISIVE:
        notes.append(
            f"Trails begin otherwise than they go on, which earns order {max_order} {starts[-1]:,.1f} of its "
            "log evidence. That is no memory, so p, best and the verdict leave it out."
        )
    if passed and min(passed) == 2:
        notes += _returns(scope, nodes)
    options = {"max_order": max_order, "permutations": permutations, "loops": nodes.loops, "seed": seed}
    return OrderSelection(
        verdict=_verdict(
            table.assign(log_evidence=table["log_evidence"] - starts).set_index("order"), best, passed
        ),
        table=table,
        best=best,
        settings=inputs.settings_of("select_order", {}, **options),
        notes=tuple(notes),
        files=network.files,
    )


def _chains(scope: Scope) -> Iterator[tuple[Csr, Codes, Index, Mask]]:
    """For each order: the counts by context and, of each context, its last node, its row at the order below,
    and whether the trail began too late to fill it.

    The scope's rows are sorted by node and then by each lag, so a shorter context is a run of them.
    """
    longest, row = scope.counts, scope.node
    nodes = np.arange(scope.size, dtype=np.int32)
    yield _pooled(longest, row, scope.size), nodes, nodes, nodes < 0
    for codes in scope.context.values():
        new = np.append(True, (row[1:] != row[:-1]) | (codes[1:] != codes[:-1]))
        parent, row = row[new], np.cumsum(new, dtype=np.int32) - 1
        yield _pooled(longest, row), scope.node[new], parent, codes[new] < 0


def _pooled(counts: Csr, into: Index, height: int = 0) -> Csr:
    """Each row added to the row `into` it."""
    return Csr.from_pairs(
        into[counts.rows], counts.columns, counts.values, (height or into[-1] + 1, counts.width)
    )


def _scores(counts: Csr, choices: Index) -> dict[str, Any]:
    used = counts.lengths > 0
    cells, steps, choices = counts.values, counts.row_sums()[used], choices[used]

    def flat(base: Floats | float, amounts: Floats) -> float:
        return float(log_rising(base, np.zeros(len(amounts)), amounts, np.zeros(1))[0])

    likelihood, parameters = float(cells @ np.log(cells) - steps @ np.log(steps)), int((choices - 1).sum())
    return {
        "log_evidence": flat(1.0, cells) - flat(choices.astype(float), steps),
        "aic": 2 * parameters - 2 * likelihood,
        "bic": np.log(steps.sum()) * parameters - 2 * likelihood,
        "log_likelihood": likelihood,
        "contexts": len(steps),
        "parameters": parameters,
    }


def _test(tables: Tables, permutations: int, *seed: int) -> float:
    return tables.exact_p() or permutation.p_value(
        tables.statistic, permutation.draw(tables.shuffled, permutations, tables.cost, *seed)
    )


def _returns(scope: Scope, nodes: Scope) -> list[str]:
    """A note on the commonest kind of memory, where it is clearly there."""
    rows = np.flatnonzero((scope.context[Before(1)] >= 0) & (scope.context[Before(1)] != scope.node))
    previous, node, steps = scope.context[Before(1)][rows], scope.node[rows], scope.steps[rows]
    seen = scope.counts.at(rows, previous).sum()
    expected = steps @ (nodes.counts.at(node, previous) / np.maximum(nodes.steps[node], 1))
    if seen <= 1.1 * expected + 3 * np.sqrt(expected):
        return []
    return [
        f"After a move, {seen / steps.sum():.1%} of the steps go straight back, where order 1 expects "
        f"{expected / steps.sum():.1%}. To weigh that habit against others, rank back() with order=2."
    ]


def _verdict(table: pd.DataFrame, best: int, passed: list[int]) -> str:
    evidence, p = table["log_evidence"], table["p"]
    if best == 1:
        lines = ["Order 1 is best: the current node is enough to predict the next."]
        lines += [] if passed else [f"Orders up to {len(table)} show no clear sign of memory."]
    else:
        lines = [
            f"Order {best} is best: a step depends on the last {counted(best, 'node')} (p = {p[best]:.2g}), "
            f"with a log Bayes factor of {evidence[best] - evidence[1]:,.1f} over order 1."
        ]
    if longer := [order for order in passed if order > best]:
        lines.append(
            f"There is memory at order {longer[0]} (p = {p[longer[0]]:.2g}), but too little to pay for "
            f"{counted(table['parameters'][longer[0]], 'parameter')} on these steps."
        )
    if best == len(table) < MAX_ORDER:
        lines.append("It is the highest order tried: raise max_order to look further.")
    return "\n".join(lines)
