"""Trails as parts of the steps: the visits are stored, and every column is worked out on demand."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, Offsets
from trailwise.network.counting import count_spans
from trailwise.network.steps import TARGET_TIME, TIME, Covariates, PastStays, Steps, lag_of


@dataclass(frozen=True, eq=False)
class Trails:
    """Trail t visits `nodes[offsets[t]:offsets[t + 1]]`, and each visit after its first ends a step."""

    nodes: Codes
    offsets: Offsets  # no trail is empty
    ids: pa.Array
    weights: Floats | None = None  # how often each trail was taken
    origins: Index | None = None  # with a back button: the visit that each was reached from, or -1
    covariates: Covariates = field(default_factory=Covariates)  # one row a visit

    @property
    def size(self) -> int:
        return len(self.nodes) - len(self.ids)

    def column(self, name: str) -> pa.Array:
        lengths = np.diff(self.offsets) - 1
        if name == "source":
            return pa.array(self.nodes[self._leaving()])
        if name == "target":
            return pa.array(self.nodes[self._all_but(self.offsets[:-1])])
        if name == "count":
            return pa.array(np.ones(self.size) if self.weights is None else np.repeat(self.weights, lengths))
        if name == "trail":
            return self.ids.take(np.repeat(np.arange(len(lengths)), lengths))
        if name == "position":
            return pa.array(np.arange(1, self.size + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths))
        if name == "length":
            return pa.array(np.repeat(lengths, lengths))
        if name in ("first", "last"):
            ends = self.offsets[:-1] if name == "first" else self.offsets[1:] - 1
            return pa.array(np.repeat(self.nodes[ends], lengths))
        if lag := lag_of(name):
            return self._before(lag, name)
        if name == TARGET_TIME:
            return self.covariates.column(TIME, self._all_but(self.offsets[:-1]))
        return self.covariates.column(name, self._leaving())

    def count(self, size: int) -> Csr:
        """The matrix of steps, without a detour through the columns."""
        if self.weights is not None or self.origins is not None:
            return Steps((self,)).count(size)
        leaving = self._leaving()[:-1]
        sources, targets = self.nodes[:-1], self.nodes[1:]
        return count_spans(lambda s: (sources[s][leaving[s]], targets[s][leaving[s]]), len(leaving), size)

    def _all_but(self, visits: Offsets) -> Mask:
        mask = np.ones(len(self.nodes), bool)
        mask[visits] = False
        return mask

    def _leaving(self) -> Index | Mask:
        """The visit that each step leaves."""
        return (
            self._all_but(self.offsets[1:] - 1) if self.origins is None else self.origins[self.origins >= 0]
        )

    def _before(self, lag: int, name: str) -> pa.Array:
        origins = self.origins
        if origins is None:
            origins = np.arange(-1, len(self.nodes) - 1)
            origins[self.offsets[:-1]] = -1
        visits = origins[origins >= 0]
        if isinstance(name, PastStays):
            origins = _past_stays(origins, self.nodes if name.kinds is None else name.kinds[self.nodes])
        for _ in range(lag):
            visits = origins[np.maximum(visits, 0)]  # visit 0 starts a trail, so -1 stays -1
        return pa.array(self.nodes[visits], mask=visits < 0)


def _past_stays(origins: Index, nodes: Codes) -> Index:
    """For each visit, the one before its run of visits to the same node."""
    firsts = np.where((origins >= 0) & (nodes == nodes[origins]), origins, np.arange(len(origins)))
    while not np.array_equal(further := firsts[firsts], firsts):
        firsts = further
    return origins[firsts]
