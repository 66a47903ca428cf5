"""The edges that a hypothesis explains worst, for a report."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.contexts import Context, Groups
from trailwise.hypotheses.hypothesis import Bound, Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.methods.blocks import blocks_of
from trailwise.methods.inputs import AnyNetwork

MOST_EDGES = 10
_COLUMNS = ["network", "hypothesis", "source", "target", "count", "expected"]


def worst_residuals(
    networks: Mapping[Any, AnyNetwork],
    hypotheses: Mapping[str, Hypothesis],
    links: bool,
    loops: bool | Mapping[str, bool] = True,
    baseline: Hypothesis | None = None,
) -> pd.DataFrame:
    """For each network and hypothesis, the edges with the most steps beyond those expected.

    With a baseline, as in adherence, nodes that lack an attribute are left out.
    """
    rows = []
    for network_name, network in networks.items():
        for name, hypothesis in hypotheses.items():
            if any(isinstance(context, Groups) and context.soft for context in hypothesis.contexts):
                continue
            models = [hypothesis, baseline] if baseline else [hypothesis]
            contexts = [context for model in models for context in model.contexts]
            blocks = blocks_of(network, models)
            cases = CompleteCases.of(models if baseline else [], blocks.summary)
            summary, each = blocks.observe(links, loops if isinstance(loops, bool) else loops[name], contexts)
            bound = [model.bind(cases.of_observations(summary)) for model in models]
            worst = each.map(partial(_of_block, bound, contexts, cases)).reduce(_merged)
            sources, targets = (
                blocks.summary.labels.take(worst[end].to_numpy()) for end in ("source", "target")
            )
            edges = zip(
                sources.to_pylist(), targets.to_pylist(), worst["count"], worst["expected"], strict=True
            )
            rows += [(network_name, name, *edge) for edge in edges]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _of_block(
    bound: list[Bound], contexts: list[Context], cases: CompleteCases, block: Observations
) -> pd.DataFrame | None:
    scored, by_node = cases.of_observations(block.given(contexts)), cases.of_observations(block)
    if not (edges := by_node.counts).size:
        return None
    belief = bound[0].belief(scored, bound[1].belief(scored) if bound[1:] else None)
    expected = belief.mean_over(by_node) * by_node.row_totals[edges.rows]
    worst = pd.Series(edges.values - expected).nlargest(MOST_EDGES).loc[lambda x: x > 1e-6].index.to_numpy()
    ends = {"source": edges.rows[worst], "target": edges.columns[worst]}
    return pd.DataFrame(ends | {"count": edges.values[worst], "expected": expected[worst]})


def _merged(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables)
    order = np.lexsort((table["target"], table["source"], table["expected"] - table["count"]))
    return table.iloc[order[:MOST_EDGES]]
