"""Weights from the history of each row: how often, and how lately, a target or a way to it has occurred."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trailwise.core.arrays import CHUNK, Codes, Csr, Floats, Index, Offsets, as_codes, offsets_of
from trailwise.core.runtime import kernel, parallel, spans
from trailwise.hypotheses.history import History, Occurrences
from trailwise.hypotheses.weights.spells import Spells, Streams, Timed

FORGOTTEN = 2.0**-20  # a faded weight below this is 0, which keeps the past short


@dataclass(frozen=True, eq=False)
class _Past(Timed):
    history: History
    visits: Codes  # that each row ends in
    rate: float  # 1 / the half-life, or 0
    clock: Floats  # by rank; empty unless it fades

    @property
    def fades(self) -> bool:  # type: ignore[override]
        return self.rate > 0

    def owners(self, rows: Index) -> Codes:
        persons = self.history.persons
        by_visit = persons if self.by_person and persons is not None else self.history.source_places
        return by_visit[self.visits[rows]]

    def ranks(self, rows: Index) -> Codes:
        return self.history.rank[self.visits[rows]]

    def at(self, rows: Index, targets: Index) -> Floats:
        shape = np.broadcast_shapes(rows.shape, targets.shape)
        rows, nodes = (np.broadcast_to(x, shape).ravel() for x in (rows, targets))
        pieces = parallel(lambda s: self._at(rows[s], as_codes(nodes[s])), spans(len(rows), CHUNK))
        return np.concatenate(list(pieces)).reshape(shape)

    @abstractmethod
    def _at(self, rows: Index, targets: Codes) -> Floats: ...

    def listed(self, spells: Spells, values: Floats) -> Iterator[tuple[Codes, Csr]]:
        spells, values = spells.select(values > 0), values[values > 0]
        now = self.clock[self.ranks(spells.rows)] if self.fades else self.clock
        if self.fades:
            spells = replace(
                spells, stops=_until_forgotten(spells.starts, spells.stops, values, now, self.rate)
            )
        for band, own in spells.bands():
            starts = spells.starts[own]
            size = band.stop - band.start
            firsts = np.maximum(starts, band.start)
            stops = np.minimum(spells.stops[own], band.stop)
            changes = (np.bincount(end - band.start, minlength=size + 1) for end in (firsts, stops))
            offsets = offsets_of(np.cumsum(np.subtract(*changes))[:-1])
            given = starts, stops, spells.targets[own], values[own], now, self.rate
            yield spells.rows[band], Csr(offsets, *_listed(band.start, offsets, *given), self.history.size)


@dataclass(frozen=True, eq=False)
class Occurred(_Past):
    """1 if the pair of the row's owner and the target has occurred, or the sum of 2^(-age * rate)."""

    occurrences: Occurrences
    by_person: bool

    @property
    def binary(self) -> bool:  # type: ignore[override]
        return not self.fades

    @cached_property
    def _arrays(self) -> tuple[Offsets, Codes, Offsets, Codes, Floats, Floats, float]:
        own = self.occurrences
        levels = np.empty(0)
        if self.fades:
            levels = np.ones(len(own.ranks)) if own.counts is None else own.counts.copy()
            _accumulate(own.starts, own.ranks, self.clock, self.rate, levels)
        return own.offsets, own.nodes, own.starts, own.ranks, levels, self.clock, self.rate

    def _at(self, rows: Index, targets: Codes) -> Floats:
        return _occurred(*self._arrays, self.owners(rows), self.ranks(rows), targets)

    def changes(self, streams: Streams, keys: Offsets) -> tuple[int, int]:
        owners = self.owners(streams.rows[streams.offsets[:-1]])
        possible = streams.possible
        given = owners, streams.offsets, self.ranks(streams.rows), streams.samples
        return _occurrences(*self._arrays, *given, possible.offsets, possible.columns, keys)


@dataclass(frozen=True, eq=False)
class TwoPaths(_Past):
    """The nodes k for which i -> k and k -> j have occurred. Each fades from when both first had."""

    by_person = False

    def _at(self, rows: Index, targets: Codes) -> Floats:
        history = self.history
        ends = (
            targets if history.persons is None else history.place(history.persons[self.visits[rows]], targets)
        )
        given = self.clock, self.rate, self.owners(rows), self.ranks(rows), ends
        pairs = history.forward.firsts + history.backward.firsts
        return _two_paths(*pairs, *given)

    def changes(self, streams: Streams, keys: Offsets) -> tuple[int, int]:
        history = self.history
        owners = self.owners(streams.rows[streams.offsets[:-1]])
        return _closings(
            *history.forward.firsts, history.onward, owners, streams.offsets, self.ranks(streams.rows), keys
        )


@kernel
def _from(values: Codes, low: int, high: int, least: int) -> int:
    """The first place from `low` to `high` with a value of at least `least`."""
    length = high - low
    while length > 0:
        half = length >> 1
        below = values[np.uint64(low + half)] < least
        low += (length - half) * below
        length = half
    return low


@kernel
def _accumulate(starts: Offsets, ranks: Codes, clock: Floats, rate: float, levels: Floats) -> None:
    """Add to each occurrence what is left of its pair's earlier ones."""
    for pair in range(len(starts) - 1):
        for p in range(starts[pair] + 1, starts[pair + 1]):
            levels[p] += levels[p - 1] * np.exp2((clock[ranks[p - 1]] - clock[ranks[p]]) * rate)


@kernel
def _occurred(
    offsets: Offsets,
    nodes: Codes,
    starts: Offsets,
    ranks: Codes,
    levels: Floats,
    clock: Floats,
    rate: float,
    owners: Codes,
    now: Codes,
    targets: Codes,
) -> Floats:
    values = np.zeros(len(targets), np.float64)
    for p, owner in enumerate(owners):
        if owner < 0:
            continue
        pair = _from(nodes, offsets[owner], offsets[owner + 1], targets[p])
        if pair == offsets[owner + 1] or nodes[pair] != targets[p] or ranks[starts[pair]] >= now[p]:
            continue
        value = 1.0
        if rate:
            last = _from(ranks, starts[pair], starts[pair + 1], now[p]) - 1
            value = levels[last] * np.exp2((clock[ranks[last]] - clock[now[p]]) * rate)
        values[p] = value if value >= FORGOTTEN else 0.0
    return values


@kernel
def _occurrences(
    offsets: Offsets,
    nodes: Codes,
    starts: Offsets,
    ranks: Codes,
    levels: Floats,
    clock: Floats,
    rate: float,
    owners: Codes,
    bounds: Offsets,
    now: Codes,
    samples: Codes,
    target_offsets: Offsets,
    targets: Codes,
    keys: Offsets,
) -> tuple[int, int]:
    """`Timed.changes`. A stream goes through its owner's pairs, or its possible targets if fewer."""
    size = 0
    for stream, owner in enumerate(owners):
        if owner < 0:
            continue
        low, high = offsets[owner], offsets[owner + 1]
        first, end = target_offsets[samples[stream]], target_offsets[samples[stream] + 1]
        for place in range(min(high - low, end - first)):
            pair = low + place
            if end - first < high - low:
                pair = _from(nodes, low, high, targets[first + place])
                if pair == high or nodes[pair] != targets[first + place]:
                    continue
            p, position = starts[pair], bounds[stream]
            while p < starts[pair + 1]:
                position = _from(now, position, bounds[stream + 1], ranks[p] + 1)
                if position == bounds[stream + 1]:
                    break
                p = _from(ranks, p, starts[pair + 1], now[position]) if rate else starts[pair + 1]
                if (
                    rate
                    and levels[p - 1] * np.exp2((clock[ranks[p - 1]] - clock[now[position]]) * rate)
                    < FORGOTTEN
                ):
                    continue
                if size == len(keys):
                    return size, stream
                keys[size] = np.int64(nodes[pair]) << 32 | position
                size += 1
    return size, len(owners)


@kernel
def _two_paths(
    out_offsets: Offsets,
    out_nodes: Codes,
    out_ranks: Codes,
    in_offsets: Offsets,
    in_nodes: Codes,
    in_ranks: Codes,
    clock: Floats,
    rate: float,
    owners: Codes,
    now: Codes,
    ends: Codes,
) -> Floats:
    """The two lists of nodes leap ahead to each other, so that a hub costs as little as its partner."""
    values = np.zeros(len(ends), np.float64)
    for p, owner in enumerate(owners):
        if owner < 0 or ends[p] < 0:
            continue
        a, a_end, b, b_end = (
            out_offsets[owner],
            out_offsets[owner + 1],
            in_offsets[ends[p]],
            in_offsets[ends[p] + 1],
        )
        total = 0.0
        leap = a_end - a > 8 * (b_end - b) or b_end - b > 8 * (a_end - a)
        while a < a_end and b < b_end:
            if out_nodes[a] < in_nodes[b]:
                a = _from(out_nodes, a, a_end, in_nodes[b]) if leap else a + 1
            elif in_nodes[b] < out_nodes[a]:
                b = _from(in_nodes, b, b_end, out_nodes[a]) if leap else b + 1
            else:
                since = max(out_ranks[a], in_ranks[b])
                if since < now[p]:
                    total += np.exp2((clock[since] - clock[now[p]]) * rate) if rate else 1.0
                a, b = a + 1, b + 1
        values[p] = total if total >= FORGOTTEN else 0.0
    return values


@kernel
def _closings(
    offsets: Offsets,
    nodes: Codes,
    ranks: Codes,
    onward: Codes,
    owners: Codes,
    bounds: Offsets,
    now: Codes,
    keys: Offsets,
) -> tuple[int, int]:
    """`Timed.changes`. `onward` is the owner that each pair leads to."""
    size = 0
    for stream, owner in enumerate(owners):
        if owner < 0:
            continue
        end = bounds[stream + 1]
        for a in range(offsets[owner], offsets[owner + 1]):
            first = _from(now, bounds[stream], end, ranks[a] + 1)
            for b in range(offsets[onward[a]], offsets[onward[a] + 1] if first < end else 0):
                position = _from(now, first, end, ranks[b] + 1)
                if position < end:
                    if size == len(keys):
                        return size, stream
                    keys[size] = np.int64(nodes[b]) << 32 | position
                    size += 1
    return size, len(owners)


@kernel
def _until_forgotten(starts: Codes, stops: Codes, values: Floats, now: Floats, rate: float) -> Codes:
    ends = np.empty(len(starts), np.int32)
    for s, start in enumerate(starts):
        last = now[start] + np.log2(values[s] / FORGOTTEN) / rate
        ends[s] = start + np.searchsorted(now[start : stops[s]], last, "right")
    return ends


@kernel
def _listed(
    first: int,
    offsets: Offsets,
    starts: Codes,
    stops: Codes,
    targets: Codes,
    values: Floats,
    now: Floats,
    rate: float,
) -> tuple[Codes, Floats]:
    """The cells of the positions from `first` on."""
    columns = np.empty(offsets[-1], np.int32)
    cells = np.empty(offsets[-1], np.float64)
    free = offsets.copy()
    for s, start in enumerate(starts):
        for position in range(max(start, first), stops[s]):
            p = free[position - first]
            columns[p] = targets[s]
            cells[p] = values[s] * np.exp2((now[start] - now[position]) * rate) if rate else values[s]
            free[position - first] += 1
    return columns, cells
