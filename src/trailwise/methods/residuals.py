"""The edges that a hypothesis explains worst, for a report."""

from __future__ import annotations

from collections.abc import Collection, Mapping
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
from trailwise.network.names import names_of_labels

MOST_EDGES = 10
_CANDIDATES = 2 * MOST_EDGES  # as an undirected pair may be among them both ways
_COLUMNS = ["network", "hypothesis", "source", "target", "count", "expected"]


def worst_residuals(
    networks: Mapping[Any, AnyNetwork],
    hypotheses: Mapping[str, Hypothesis],
    links: bool,
    with_loops: Collection[str],
    baseline: Hypothesis | None = None,
) -> pd.DataFrame:
    """For each network and hypothesis, the edges with the most steps beyond those expected.

    Self-steps count only for the hypotheses `with_loops`, as in the verdict. Nodes have their name, if any.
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
            summary, each = blocks.observe(links, name in with_loops, contexts)
            bound = [model.bind(cases.of_observations(summary)) for model in models]
            worst = each.map(partial(_of_block, bound, contexts, cases)).reduce(_merged)
            worst = (worst if blocks.summary.directed else once_a_pair(worst)).head(MOST_EDGES)
            ends = [
                blocks.summary.labels.take(worst[end].to_numpy()).to_pylist() for end in ("source", "target")
            ]
            names = names_of_labels([blocks.summary], ends[0] + ends[1])
            named = ([names.get(str(label), label) for label in labels] for labels in ends)
            edges = zip(*named, worst["count"], worst["expected"], strict=True)
            rows += [(network_name, name, *edge) for edge in edges]
    return pd.DataFrame(rows, columns=_COLUMNS)


def once_a_pair(edges: pd.DataFrame) -> pd.DataFrame:
    """The first row of each pair of nodes, whichever is the source."""
    pairs = [frozenset(ends) for ends in zip(edges["source"], edges["target"], strict=True)]
    return edges[~pd.Index(pairs).duplicated()]


def _of_block(
    bound: list[Bound], contexts: list[Context], cases: CompleteCases, block: Observations
) -> pd.DataFrame | None:
    scored, by_node = cases.of_observations(block.given(contexts)), cases.of_observations(block)
    if not (edges := by_node.counts).size:
        return None
    belief = bound[0].belief(scored, bound[1].belief(scored) if bound[1:] else None)
    expected = belief.mean_over(by_node) * by_node.row_totals[edges.rows]
    worst = pd.Series(edges.values - expected).nlargest(_CANDIDATES).loc[lambda x: x > 1e-6].index.to_numpy()
    ends = {"source": edges.rows[worst], "target": edges.columns[worst]}
    return pd.DataFrame(ends | {"count": edges.values[worst], "expected": expected[worst]})


def _merged(tables: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables)
    order = np.lexsort((table["target"], table["source"], table["expected"] - table["count"]))
    return table.iloc[order[:_CANDIDATES]]
