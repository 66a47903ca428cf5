"""A look at single edges: one node's targets, and the edges that a hypothesis explains worst."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import as_codes, ratio, sums_by
from trailwise.core.errors import TrailwiseError, check_whole
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.by_step import Groups
from trailwise.hypotheses.scope import Scope
from trailwise.methods.adherence.known import Needs
from trailwise.methods.inputs import resolve_structure
from trailwise.network.network import Network, check_network

MISSES = 10


def preview(hypothesis: Hypothesis, network: Network, node: Any, top: int, structure: str) -> pd.DataFrame:
    """The `top` likeliest and the `top` most taken targets. `attrs["notes"]` says if the row is silent."""
    top, code = check_whole("top", top, 1), check_network(network).code(node)
    scope = Scope.of(network, links=resolve_structure(structure, {"": network}) == "links")
    taken = scope.counts.take(np.array([code])).to_scipy().toarray()[0]
    scope = scope.given(hypothesis.contexts)
    rows = as_codes(np.flatnonzero(scope.node == code))
    if not len(rows) or not scope.choices[rows].any():
        raise TrailwiseError(f"Node {node!r} has no possible target under this hypothesis. Choose another.")
    belief = hypothesis.belief(scope.for_rows(rows))
    share = np.zeros(scope.height)  # a node with several contexts has the mean of its steps' beliefs
    share[rows] = scope.steps[rows] / taken.sum() if taken.any() else 1 / len(rows)
    chances = np.zeros(scope.size)
    for found, cells in belief.blocks(rows):
        chances += sums_by(cells.columns, cells.values * share[found][cells.rows], scope.size)
    table = pd.DataFrame({"belief": chances, "observed": ratio(taken, taken.sum()), "count": taken})
    shown = [
        table[column].nlargest(top).loc[lambda values: values > 0].index for column in ("belief", "count")
    ]
    table = table.loc[shown[0].union(shown[1])].sort_values(
        ["belief", "count"], ascending=False, kind="stable"
    )
    table.insert(0, "target", network.labels.take(table.index.to_numpy()).to_pylist())
    if (table["count"] % 1 == 0).all():
        table["count"] = table["count"].astype(np.int64)
    silent = ["The hypothesis gives no weight from this node, so it counts as uniform."]
    table.attrs["notes"] = [*belief.notes, *(silent if belief.silent[rows].all() else [])]
    return table.reset_index(drop=True)


def worst_edges(
    networks: Mapping[Any, Network],
    hypotheses: Mapping[str, Hypothesis],
    structure: str,
    loops: bool | Mapping[str, bool] = True,
    baseline: Hypothesis | None = None,
) -> pd.DataFrame:
    """For each network and hypothesis, the edges with the most steps beyond those expected.

    Columns: network, hypothesis, source, target, count, expected.
    """
    tables = []
    for network_name, network in networks.items():
        for name, hypothesis in hypotheses.items():
            if any(isinstance(context, Groups) and context.soft for context in hypothesis.contexts):
                continue
            stays = loops[name] if isinstance(loops, Mapping) else loops
            nodes = Scope.of(network, links=structure == "links", loops=stays)
            scope = nodes.given([*hypothesis.contexts, *(baseline.contexts if baseline else ())])
            # Adherence and explain, which have a baseline, leave out the nodes that lack an attribute.
            if baseline and (needs := Needs.of(hypothesis, scope) | Needs.of(baseline, scope)):
                nodes, scope = needs.narrow(nodes), needs.narrow(scope)
            belief = hypothesis.belief(scope, baseline.belief(scope) if baseline else None)
            edges, expected = nodes.counts, belief.mean_over(nodes) * nodes.steps[nodes.counts.rows]
            worst = (
                pd.Series(edges.values - expected).nlargest(MISSES).loc[lambda x: x > 1e-6].index.to_numpy()
            )
            tables.append(
                {
                    "network": [network_name] * len(worst),
                    "hypothesis": [name] * len(worst),
                    "source": network.labels.take(edges.rows[worst]).to_pylist(),
                    "target": network.labels.take(edges.columns[worst]).to_pylist(),
                    "count": edges.values[worst],
                    "expected": expected[worst],
                }
            )
    columns = ["network", "hypothesis", "source", "target", "count", "expected"]
    return pd.DataFrame(
        {column: [value for table in tables for value in table[column]] for column in columns}
    )
