"""Whether a recipe about history would account for what trails remember, in verbs not given one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Floats
from trailwise.hypotheses.contexts import STEP, Before
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipes.by_step import back
from trailwise.hypotheses.recipes.history import revisit
from trailwise.hypotheses.weights.forms import Grouped
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, Columns, Steps, before
from trailwise.stats.dirichlet import likeliest_concentration

_MOST_STEPS = 10_000  # the first ones, which is enough for a hint
_LEAST_BITS = 0.02  # a step
_LEAST_EVIDENCE = 15  # in bits over all steps, each path counted once
_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.55, 0.7, 0.85, 0.95])
_RECIPES = {"back()": back(), "revisit()": revisit(), "revisit(half_life=auto)": revisit(3)}


@dataclass(frozen=True)
class Memory:
    recipe: str
    bits: float  # that it saves a step, beside a first-order chain

    @classmethod
    def of(cls, network: Network, links: bool) -> Memory | None:
        """The best recipe, if some share of the moves clearly follows it and not the chain of all others."""
        steps = network.stored_steps
        if not steps.trails:
            return None
        steps = _first_steps(steps)
        sample = replace(network, stored_steps=steps, counts=steps.count(network.size))
        by_node = Observations.of(sample, links=links, loops=False)
        if not by_node.counts.size:
            return None
        scored = by_node.given([STEP, Before(1)])
        chain = _chain_of_others(by_node, scored)
        own = scored.counts.values
        gains = {}
        for name, recipe in _RECIPES.items():
            belief = recipe.belief(scored)
            ratios = np.where(belief.zero_weight[scored.counts.rows], 1.0, belief.edges / chain)
            gains[name] = max((np.log2(1 + share * (ratios - 1)) * own).sum() for share in _SHARES)
        best = max(gains, key=lambda name: gains[name])
        if gains[best] < max(_LEAST_BITS * sample.total, _LEAST_EVIDENCE * np.square(own).sum() / own.sum()):
            return None
        return cls(best, float(gains[best] / sample.total))


def _first_steps(steps: Steps) -> Steps:
    """With no more columns than history needs, since each takes a pass over all steps."""
    part, names = (
        max(steps.parts, key=lambda part: part.size),
        (*EDGE_COLUMNS, "position", *steps.persons[:1]),
    )
    columns = {name: part.column(name)[:_MOST_STEPS] for name in names}
    sources, positions = columns["source"].to_numpy(), columns["position"].to_numpy()
    gaps = np.diff(positions, prepend=-1)
    columns["trail"] = pa.array(np.cumsum(gaps <= 0))
    columns[before(1)] = pa.array(np.roll(sources, 1), mask=gaps != 1)
    return replace(steps, parts=(Columns(columns),), time=None)


def _chain_of_others(by_node: Observations, scored: Observations) -> Floats:
    """Each step's probability from all the others: their counts, with their popularity as the prior."""
    counts, choices, own = by_node.counts, by_node.choices, scored.counts.values
    sources = scored.choices.sources[scored.counts.rows]
    targets = scored.counts.columns
    popularity = counts.column_sums() + 0.5
    totals = choices.totals(Grouped.toward(popularity), by_node.rows)
    concentration = likeliest_concentration(counts, popularity[counts.columns] / totals[counts.rows])
    prior = concentration * (popularity[targets] - own) / (totals[sources] - own)
    return np.asarray(
        (counts.at(sources, targets) - own + prior) / (by_node.row_totals[sources] - own + concentration)
    )
