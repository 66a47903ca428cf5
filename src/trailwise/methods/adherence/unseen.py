"""Whether the nodes that happened to be seen can stand for all that there are.

Steps reveal first the nodes that they favour. On thin data those fill the node set, and chance rises.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Offsets
from trailwise.core.runtime import kernel
from trailwise.network.network import Network

_LEAST_STEPS = 3  # a node; with fewer, too few are seen twice to say how many were missed
_FEW_UNSEEN = 0.002
_CURES = (
    "Attach links, list the nodes that could really be chosen with with_nodes(complete=True), or use the "
    "baseline toward(visits), which needs neither."
)


@dataclass(frozen=True, eq=False)
class Unseen:
    """A node seen once `stands_for` itself and those like it that were missed; any other for itself."""

    stands_for: Floats
    thin: str  # why no figure at all can be given, if that is so

    @classmethod
    def of(cls, network: Network, sighted: Callable[[], Floats]) -> Unseen | None:
        """None if the nodes are known, or hardly any can be missing."""
        if network.links is not None or network.complete:
            return None
        leaving, arriving = sighted()
        seen = np.maximum(leaving, arriving)
        rare, twice = int(np.count_nonzero(seen < 2)), int(np.count_nonzero((seen >= 2) & (seen < 3)))
        sure = rare - sqrt(rare)  # less its own noise: one rare node says nothing of others
        if sure <= _FEW_UNSEEN * network.size:
            return None
        missed = sure * max(1, rare / (2 * twice + 2))  # the larger of the jackknife's estimate and Chao's
        thin = f"The nodes are only those seen, with under {_LEAST_STEPS} steps each, so chance is not known."
        return cls(1 + missed / rare * (seen < 2), f"{thin} {_CURES}" * bool(leaving.mean() < _LEAST_STEPS))


def sightings(counts: Csr) -> Floats:
    """A row of the steps from each node, and one of those to it."""
    return np.array(_sightings(counts.offsets, counts.columns, counts.values))


def too_many_missed(shift: float) -> str:
    return f"The nodes are only those seen, and the ones missed may move it by {abs(shift):.2f}. {_CURES}"


@kernel
def _sightings(offsets: Offsets, targets: Codes, counts: Floats) -> tuple[Floats, Floats]:
    """The steps from and to each node. Staying shows nothing new, and a fraction of a step shows a node."""
    leaving, arriving = np.zeros(len(offsets) - 1, np.float64), np.zeros(len(offsets) - 1, np.float64)
    for node in range(len(leaving)):
        for p in range(offsets[node], offsets[node + 1]):
            times = max(counts[p], 1.0) * (targets[p] != node)
            leaving[node] += times
            arriving[targets[p]] += times
    return leaving, arriving
