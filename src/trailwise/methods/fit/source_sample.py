"""A sample of the source nodes, for a network that is larger than a verdict needs."""

from __future__ import annotations

import numpy as np

from trailwise.core.notes import Note
from trailwise.hypotheses.observations import Observations
from trailwise.network.network import Network
from trailwise.stats.units import in_sample

MOST_PAIRS = 500_000  # of a row and a possible target; past this the source nodes are sampled
LEAST_EDGES = 30_000  # that a sample keeps
LEAST_SOURCES = 300
LEAST_LINKS = 4  # that it keeps into a node, on average: with one, the node's popularity would explain all


def sampled(scored: Observations, effort: float) -> tuple[Observations, list[Note]]:
    """The models are of a step's target given its source, so any sources serve. `effort` multiplies them."""
    choices = scored.choices
    sources = np.count_nonzero(np.bincount(choices.sources[scored.rows]))
    shares = [MOST_PAIRS / choices.sizes[scored.rows].sum(), LEAST_EDGES / scored.counts.size]
    shares.append(LEAST_SOURCES / sources)
    if choices.links is not None:
        shares.append(LEAST_LINKS * choices.size / choices.links.size)
    if (share := effort * float(max(shares))) >= 1:
        return scored, []
    return scored.from_sample(in_sample(scored.network.labels, share)), [Note("sources_sampled", share=share)]


def sample_of_steps(network: Network, share: float) -> Network:
    """Of whole sources while enough of those are left, since a source's steps share most of their past."""
    steps = network.stored_steps
    of_sources = max(share, LEAST_SOURCES / np.count_nonzero(network.counts.lengths))
    kept = in_sample(network.labels, of_sources)[steps.codes("source")]
    kept &= np.random.default_rng(0).random(steps.size) < share * steps.size / np.count_nonzero(kept)
    return network.with_some_steps(kept)
