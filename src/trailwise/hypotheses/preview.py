"""One node's likeliest targets, beside those that were taken."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import as_codes, ratio, sums_by
from trailwise.core.errors import TrailwiseError, check_whole
from trailwise.core.notes import Note
from trailwise.hypotheses.observations import Observations, resolve_structure
from trailwise.network.distributed import Distributed
from trailwise.network.network import Network, check_network

if TYPE_CHECKING:
    from trailwise.hypotheses.hypothesis import Hypothesis


def preview(hypothesis: Hypothesis, network: Network, node: Any, top: int, structure: str) -> pd.DataFrame:
    if isinstance(network, Distributed):
        raise network.refusal("preview")
    top, code = check_whole("top", top, 1), check_network(network).code(node)
    by_node = Observations.of(network, links=resolve_structure(structure, {"": network}) == "links")
    taken = by_node.counts.take(np.array([code])).to_scipy().toarray()[0]
    observations = by_node.given(hypothesis.contexts)
    rows = as_codes(np.flatnonzero(observations.choices.sources == code))
    if not len(rows) or not observations.choices.sizes[rows].any():
        raise TrailwiseError(f"Node {node!r} has no possible target under this hypothesis. Choose another.")
    belief = hypothesis.belief(observations.for_rows(rows))
    share = np.zeros(observations.choices.height)  # a node in several contexts has the mean over its steps
    share[rows] = observations.row_totals[rows] / taken.sum() if taken.any() else 1 / len(rows)
    probabilities = np.zeros(network.size)
    for found, cells in belief.blocks(rows):
        probabilities += sums_by(cells.columns, cells.values * share[found][cells.rows], network.size)

    table = pd.DataFrame({"belief": probabilities, "observed": ratio(taken, taken.sum()), "count": taken})
    likeliest, commonest = (table[c].nlargest(top).loc[lambda x: x > 0].index for c in ("belief", "count"))
    table = table.loc[likeliest.union(commonest)].sort_values(
        ["belief", "count"], ascending=False, kind="stable"
    )
    table.insert(0, "target", network.labels.take(table.index.to_numpy()).to_pylist())
    if (table["count"] % 1 == 0).all():
        table["count"] = table["count"].astype(np.int64)
    table.attrs["notes"] = list(belief.notes)
    if belief.zero_weight[rows].all():
        table.attrs["notes"].append(Note("no_weight_from_node"))
    return table.reset_index(drop=True)
