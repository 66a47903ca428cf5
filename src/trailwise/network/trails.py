"""Trails as parts of the steps: the visits are stored, and every column is worked out on demand."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, Offsets
from trailwise.network.counting import count_spans
from trailwise.network.steps import EXIT, TARGET_TIME, TIME, Covariates, PastStays, Steps, lag_of


@dataclass(frozen=True, eq=False)
class Trails:
    """Trail t visits `nodes[offsets[t]:offsets[t + 1]]`, and each visit after its first ends a step."""

    nodes: Codes
    offsets: Offsets  # no trail is empty
    ids: pa.Array
    weights: Floats | None = None  # how often each trail was taken
    origins: Index | None = None  # with a back button: the visit that each was reached from, or -1
    covariates: Covariates = field(default_factory=Covariates)  # one row a visit
    ended: Mask | None = None  # whether each trail ended at its last visit, or was cut off; None if all ended
    shown: Index | None = None  # with a back button: the visits in order, and again on each return

    @property
    def size(self) -> int:
        return len(self.nodes) - len(self.ids)

    def column(self, name: str) -> pa.Array:
        rows = self._rows()
        if name == "source":
            return pa.array(self.nodes[self._leaving()])
        if name == "target":
            return pa.array(self.nodes[self._arriving()])
        if name == "count":
            return pa.array(np.ones(self.size) if self.weights is None else np.repeat(self.weights, rows))
        if name == "trail":
            return self.ids.take(np.repeat(np.arange(len(rows)), rows))
        if name == "position":
            return pa.array(np.arange(1, self.size + 1) - np.repeat(np.cumsum(rows) - rows, rows))
        if name == "length":
            return pa.array(np.repeat(np.diff(self.offsets) - 1, rows))
        if name in ("first", "last"):
            ends = self.offsets[:-1] if name == "first" else self.offsets[1:] - 1
            return pa.array(np.repeat(self.nodes[ends], rows))
        if lag := lag_of(name):
            return self._before(lag, name)
        if name == TARGET_TIME:
            return self.covariates.column(TIME, self._arriving())
        return self.covariates.column(name, self._leaving())

    def count(self, size: int) -> Csr:
        """The matrix of steps, without a detour through the columns."""
        if self.weights is not None or self.origins is not None:
            return Steps((self,)).count(size)
        leaving = self._leaving()[:-1]
        sources, targets = self.nodes[:-1], self.nodes[1:]
        return count_spans(lambda s: (sources[s][leaving[s]], targets[s][leaving[s]]), len(leaving), size)

    def visits(self) -> Trails:
        return _TrailVisits(**vars(self))

    def _rows(self) -> Offsets:
        """How many rows each trail has."""
        return np.diff(self.offsets) - 1

    def _arriving(self) -> Index | Mask:
        return self._all_but(self.offsets[:-1])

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
        visits: Index = np.arange(len(self.nodes))[self._leaving()]
        if isinstance(name, PastStays):
            origins = _past_stays(origins, self.nodes if name.kinds is None else name.kinds[self.nodes])
        for _ in range(lag):
            visits = origins[np.maximum(visits, 0)]  # visit 0 starts a trail, so -1 stays -1
        return pa.array(self.nodes[visits], mask=visits < 0)


class _TrailVisits(Trails):
    """One row a visit, and one more for each return to it by the back button."""

    @property
    def size(self) -> int:
        return len(self.nodes if self.shown is None else self.shown)

    def column(self, name: str) -> pa.Array:
        if name == "source" and self.shown is None:
            return pa.array(self.nodes)
        if name == "target" and self.shown is None:
            return pa.array(np.roll(self.nodes, -1), mask=~self._all_but(self.offsets[1:] - 1))
        if name == "target":
            arriving = self._arriving()
            return pa.array(self.nodes[arriving], mask=arriving == self._leaving())
        if name == EXIT:
            lasts = self._bounds()[1:] - 1
            exits, cut_off = np.zeros((2, self.size), bool)
            exits[lasts] = True
            if self.ended is not None:
                cut_off[lasts] = ~self.ended
            return pa.array(exits, mask=cut_off)
        if name == "position" and self.shown is not None:  # back clicks are no steps, and do not count
            newest = np.maximum.accumulate(self.shown)
            return pa.array(newest - np.repeat(self.offsets[:-1], self._rows()) + 1)
        return super().column(name)

    def _bounds(self) -> Offsets:
        """Where each trail's rows start."""
        if self.shown is None:
            return self.offsets
        return np.searchsorted(np.maximum.accumulate(self.shown), self.offsets)

    def _rows(self) -> Offsets:
        return np.diff(self._bounds())

    def _leaving(self) -> Index:
        return np.arange(len(self.nodes)) if self.shown is None else self.shown

    def _arriving(self) -> Index:
        """The visit that each row steps to, or its own if it makes no step."""
        leaving, lasts = self._leaving(), self._bounds()[1:] - 1
        arriving = np.maximum(np.roll(leaving, -1), leaving)  # a back click goes to an earlier one
        arriving[lasts] = leaving[lasts]
        return np.asarray(arriving)


def _past_stays(origins: Index, nodes: Codes) -> Index:
    """For each visit, the one before its run of visits to the same node."""
    firsts = np.where((origins >= 0) & (nodes == nodes[origins]), origins, np.arange(len(origins)))
    while not np.array_equal(further := firsts[firsts], firsts):
        firsts = further
    return origins[firsts]
