"""The finding of a subgroup search, in sentences."""

from __future__ import annotations

import numpy as np
import pandas as pd

from trailwise.core.errors import counted
from trailwise.hypotheses.observations import Observations
from trailwise.methods.find_subgroups.search import Search
from trailwise.stats.permutation import LEVEL


def verdict(
    table: pd.DataFrame, chosen: list[int], search: Search, observations: Observations, hypothesis: str | None
) -> str:
    """Row i of `table` is the candidate `chosen[i]`, and `hypothesis` is a name."""
    if table.empty:
        return "There is no subgroup to compare with the other steps."
    if hypothesis is None:
        differs = "goes elsewhere than the other steps"
    elif search.follow:
        differs = f"follows {hypothesis} more closely than the other steps"
    else:
        differs = f"departs from {hypothesis} more than the other steps"
    significant = np.flatnonzero(table["p"] < LEVEL)
    if not len(significant):
        return (
            f"No subgroup clearly {differs}: the best of {search.size:,}, {table['subgroup'][0]}, "
            f"has p = {table['p'][0]:.2g}."
        )
    best = table.iloc[significant[0]]
    lines = [
        f"The subgroup {best['subgroup']} ({counted(best['steps'], 'step')}) {differs}, with a quality of "
        f"{best['quality']:,.1f} and p = {best['p']:.2g}, which allows for the {search.size:,} searched."
    ]
    if not search.follow:
        lines.append(_largest_excess(observations, search, chosen[significant[0]]))
    if len(significant) > 1:
        lines.append(f"In all, {len(significant)} of those listed have p below {LEVEL}.")
    return "\n".join(lines)


def _largest_excess(observations: Observations, search: Search, index: int) -> str:
    counts, shares = observations.counts, search.measure.shares
    taken = search.edge_counts(index)
    steps = counts.row_sums(taken)[counts.rows]
    edge = int((taken - steps * shares).argmax())
    ends = [observations.choices.sources[counts.rows[edge]], counts.columns[edge]]
    source, target = observations.network.labels.take(ends).to_pylist()
    return (
        f"From node {source!r}, {taken[edge] / steps[edge]:.1%} of its steps go to {target!r}, against "
        f"{shares[edge]:.1%} {'of all steps' if search.measure.empirical else 'under the hypothesis'}."
    )
