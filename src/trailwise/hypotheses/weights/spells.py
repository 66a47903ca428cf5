"""Weights that change with each step, as spells: the (start, stop] form of survival analysis.

Rows are put in streams, each in order of time, and a spell is a run of one stream's rows over which a target
keeps its value. A sum over targets is then a running sum along the stream. Its cost is the number of changes,
however many targets have a past.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from trailwise.core.arrays import CHUNK, Codes, Csr, Floats, Index, Mask, Offsets
from trailwise.core.errors import TrailwiseError
from trailwise.core.ordering import first_of_runs, sorted_by
from trailwise.core.runtime import kernel
from trailwise.hypotheses.weights.base import Samples, Weights, equivalents

T = TypeVar("T")

MOST_SPELLS = 8_000_000  # that are held at once
_CANCELLED = 1e-11  # of the largest sum so far; what is left below this is rounding


class TooManySpells(TrailwiseError):
    def __init__(self, share: float) -> None:
        super().__init__("The steps have too long a past for this. Choose fewer of them with where.")
        self.share = share  # of the rows, that would about fit


@dataclass(frozen=True, eq=False)
class Streams:
    """Stream s has the positions `offsets[s]:offsets[s + 1]`. Position p is the row `rows[p]`, which is at
    the place `order[p]` among those that were asked about."""

    order: Index
    rows: Codes
    offsets: Offsets
    samples: Codes  # of each stream
    possible: Csr  # from the samples to their targets

    @classmethod
    def of(cls, past: Timed, samples: Samples, classes: Index | None) -> Streams:
        """A stream's rows are of one owner, one sample and one class."""
        sample_of = samples.sample_of
        keys: list[Index] = [past.owners(samples.rows)]
        if len(samples.row_offsets) > 2:
            keys.append(sample_of)
        if classes is not None:
            keys.append(classes)
        order = sorted_by([*keys, past.ranks(samples.rows)])
        firsts = np.flatnonzero(first_of_runs(keys, order))
        offsets = np.append(firsts, len(order))
        return cls(order, samples.rows[order], offsets, sample_of[order[firsts]], samples.matrix)

    @property
    def opens(self) -> Mask:
        """The positions that start a stream, and the one past the end."""
        opens = np.zeros(len(self.order) + 1, bool)
        opens[self.offsets] = True
        return opens


class Timed(Weights):
    """Weights from what came before each row, among the steps of its owner."""

    sparse = direct_totals = True
    by_person: bool  # whether the owner is the person, whatever the source
    fades: bool

    @abstractmethod
    def owners(self, rows: Index) -> Codes: ...

    @abstractmethod
    def ranks(self, rows: Index) -> Codes:
        """Each row's place in time."""

    @abstractmethod
    def changes(self, streams: Streams, keys: Offsets) -> tuple[int, int]:
        """Write `target << 32 | position` wherever a value changes other than by fading, until `keys` is
        full. Gives how many there are, and how many streams are done."""

    @abstractmethod
    def listed(self, spells: Spells, values: Floats) -> Iterator[tuple[Codes, Csr]]:
        """As `blocks`, from the values at the start of each spell."""

    def totals(self, samples: Samples) -> Floats:
        if self.fades:
            return super().totals(samples)

        def of_some(some: Samples) -> Floats:
            spells = Spells.of([self], some)
            return spells.forward(self.at(spells.first_rows, spells.targets) * spells.mass)

        return totals_in_pieces(of_some, samples, self)

    def blocks(self, rows: Codes, excluded: Codes, size: int) -> Iterator[tuple[Codes, Csr]]:
        every = Samples.one(rows, excluded, np.arange(size, dtype=np.int32), np.ones(size))
        for _, spells in _in_pieces(lambda some: Spells.of([self], some), every, self):
            yield from self.listed(spells, self.at(spells.first_rows, spells.targets))


@dataclass(frozen=True, eq=False)
class Spells:
    """Of the possible targets only. Spell s covers the positions `starts[s]:stops[s]`."""

    order: Index
    rows: Codes
    opens: Mask
    starts: Codes
    stops: Codes
    targets: Codes
    mass: Floats  # of each spell's target

    @classmethod
    def of(cls, pasts: Sequence[Timed], samples: Samples, classes: Index | None = None) -> Spells:
        """Over which none of the `pasts`, which have the same owners, changes. Sorted by target."""
        streams = Streams.of(pasts[0], samples, classes)
        keys = np.empty(MOST_SPELLS, np.int64)
        size = 0
        for number, past in enumerate(pasts):
            written, done = past.changes(streams, keys[size:])
            if done < len(streams.samples):
                raise TooManySpells((number + streams.offsets[done] / len(streams.order)) / len(pasts))
            size += written
        # Where a stream's rows leave different nodes, each node is no target for a while.
        opens = streams.opens
        excluded = samples.excluded[streams.order].astype(np.int64)
        moves = np.flatnonzero(~opens[1:-1] & (excluded[1:] != excluded[:-1])) + 1
        keys = np.concatenate([keys[:size], excluded[moves] << 32 | moves, excluded[moves - 1] << 32 | moves])
        keys.sort()
        stream_of = np.cumsum(opens[:-1], dtype=np.int32) - 1
        starts, stops, targets = _spells(keys, stream_of, streams.offsets, excluded)
        mass = streams.possible.at(streams.samples[stream_of[starts]], targets)
        return cls(streams.order, streams.rows, opens, starts, stops, targets, mass).select(mass > 0)

    @classmethod
    def of_cells(cls, cells: Csr, samples: Samples) -> Spells:
        """Each row is a stream by itself."""
        mass = samples.matrix.at(samples.sample_of[cells.rows], cells.columns)
        places = np.arange(cells.height)
        opens = np.ones(cells.height + 1, bool)
        return cls(places, samples.rows, opens, cells.rows, cells.rows + 1, cells.columns, mass).select(
            mass > 0
        )

    @property
    def first_rows(self) -> Codes:
        return self.rows[self.starts]

    def select(self, kept: Mask) -> Spells:
        if kept.all():
            return self
        starts, stops = self.starts[kept], self.stops[kept]
        return replace(self, starts=starts, stops=stops, targets=self.targets[kept], mass=self.mass[kept])

    def forward(self, by_spell: Floats) -> Floats:
        """For each row asked, the sum over the spells that cover it."""
        return _forward(self.order, self.opens, self.starts, self.stops, by_spell)

    def backward(self, by_row: Floats) -> Floats:
        """For each spell, the sum over the rows that it covers."""
        return _backward(self.order, self.opens, self.starts, self.stops, by_row)

    def bands(self) -> Iterator[tuple[slice, Index]]:
        """Runs of positions whose cells fit in memory, each with the spells that reach it, by target."""
        size = len(self.rows) + 1
        lengths = np.cumsum(
            np.bincount(self.starts, minlength=size) - np.bincount(self.stops, minlength=size)
        )
        bounds = np.flatnonzero(np.diff(np.cumsum(lengths[:-1]) // (4 * CHUNK), prepend=-1, append=-1))
        by_start = np.argsort(self.starts)
        reaching = np.zeros(0, np.int64)
        cuts = np.searchsorted(self.starts[by_start], bounds)
        for band, (start, stop) in enumerate(zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)):
            reaching = np.append(
                reaching[self.stops[reaching] > start], by_start[cuts[band] : cuts[band + 1]]
            )
            reaching.sort()
            yield slice(start, stop), reaching


@dataclass(frozen=True, eq=False)
class Layer:
    """What some terms, its `own`, add to the weights exp(beta . x) that the layers below it give."""

    spells: Spells
    own: Mask
    x: Floats  # by term and spell; 0 for the terms of the layers above

    def weights(self, beta: Floats, shifts: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Without its own terms, and what those add; each divided by exp(`shifts`)."""
        below = np.exp(np.einsum("k,ks->s", beta * ~self.own, self.x) - shifts)
        return below, below * np.expm1(np.einsum("k,ks->s", beta * self.own, self.x))


def classes_without_past(terms: Sequence[Weights], rows: Codes, *more: Index) -> tuple[Index, Index]:
    """As `equivalents`, for the terms that are not sparse."""
    return equivalents([term.row_classes() for term in terms if not term.sparse], rows, *more)


def layers_of(terms: Sequence[Weights], samples: Samples, classes: Index) -> list[Layer]:
    """Of the sparse terms: those of the person, those of the person's source, and those of single rows.

    A lower layer never changes within a spell of a higher one, since whoever has a past with a pair of nodes
    has been at both. The rows of one of the `classes` must be alike in the other terms.
    """
    depths = np.array([_depth(term) for term in terms])
    layers = []
    for depth in np.unique(depths[depths > 0]):
        own = depths == depth
        x = {}
        if depth < 3:
            pasts = [term for term, mine in zip(terms, own, strict=True) if mine and isinstance(term, Timed)]
            spells = Spells.of(pasts, samples, classes)
        else:
            listed = {place: _cells(terms[place], samples) for place in np.flatnonzero(own).tolist()}
            first, *others = listed.values()
            cells = sum(others, first)
            spells = Spells.of_cells(cells, samples)
            x = {place: one.on(cells) for place, one in listed.items()}
        values = np.zeros((len(terms), len(spells.starts)))
        rows = spells.first_rows
        for place in np.flatnonzero(depths <= depth).tolist():
            values[place] = x[place] if place in x else terms[place].at(rows, spells.targets)
        kept = values[own].any(axis=0) & np.isfinite(values.sum(axis=0))
        layers.append(
            Layer(spells.select(kept), own, values if kept.all() else values.compress(kept, axis=1))
        )
    return layers


def _depth(term: Weights) -> int:
    if isinstance(term, Timed) and not term.fades:
        return 1 if term.by_person else 2
    return 3 if term.sparse else 0


def _cells(term: Weights, samples: Samples) -> Csr:
    """A sparse term's values at the possible targets, with a row for each that is asked about."""
    pieces = []
    size = 0
    done = 0
    for places, cells, mass in samples.cells_of(term):
        pieces.append((places, cells.select(mass > 0)))
        size += pieces[-1][1].size
        done += len(places)
        if size > MOST_SPELLS and len(samples.rows) > 1:
            raise TooManySpells(done / len(samples.rows) * MOST_SPELLS / size)
    places = np.full(len(samples.rows), -1)
    places[np.concatenate([own for own, _ in pieces])] = np.arange(done)
    return Csr.stacked([cells for _, cells in pieces]).take(places)


def totals_in_pieces(totals: Callable[[Samples], Floats], samples: Samples, past: Timed | None) -> Floats:
    found = np.zeros(len(samples.rows))
    for places, some in _in_pieces(totals, samples, past):
        found[places] = some
    return found


def _in_pieces(
    function: Callable[[Samples], T], samples: Samples, past: Timed | None
) -> Iterator[tuple[Index, T]]:
    """A function of the rows, at the given places, in as many pieces as keep their spells few enough."""
    try:
        if len(samples.rows):
            yield np.arange(len(samples.rows)), function(samples)
    except TooManySpells as error:
        if len(samples.rows) == 1:
            raise
        order: Index = np.arange(len(samples.rows))
        if past:
            order = sorted_by([past.owners(samples.rows), past.ranks(samples.rows)])
        for some in np.array_split(order, min(2 + int(1 / max(error.share, 0.02)), len(order))):
            places = np.sort(some)
            for own, value in _in_pieces(function, samples.of_rows(places), past):
                yield places[own], value


@kernel
def _spells(
    keys: Offsets, stream_of: Codes, offsets: Offsets, excluded: Offsets
) -> tuple[Codes, Codes, Codes]:
    """Each change lasts until the target's next one, or the end of its stream."""
    starts, stops = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    targets = np.empty(len(keys), np.int32)
    size = 0
    for p, key in enumerate(keys):
        target, start = key >> 32, key & 0xFFFFFFFF
        stop = offsets[stream_of[start] + 1]
        if p + 1 < len(keys) and keys[p + 1] >> 32 == target:
            stop = min(stop, keys[p + 1] & 0xFFFFFFFF)
        if start < stop and target >= 0 and target != excluded[start]:
            starts[size], stops[size], targets[size] = start, stop, target
            size += 1
    return starts[:size], stops[:size], targets[:size]


@kernel
def _forward(order: Index, opens: Mask, starts: Codes, stops: Codes, by_spell: Floats) -> Floats:
    changes = np.zeros(len(order), np.float64)
    sums = np.empty(len(order), np.float64)
    for s in range(len(starts)):
        changes[np.uint32(starts[s])] += by_spell[s]
        if not opens[np.uint32(stops[s])]:
            changes[np.uint32(stops[s])] -= by_spell[s]
    total = largest = 0.0
    for p in range(len(order)):
        if opens[p]:
            total = largest = 0.0
        total += changes[p]
        largest = max(largest, abs(total))
        sums[np.uint64(order[p])] = 0.0 if abs(total) < _CANCELLED * largest else total
    return sums


@kernel
def _backward(order: Index, opens: Mask, starts: Codes, stops: Codes, by_row: Floats) -> Floats:
    rest, total = np.empty(len(order), np.float64), 0.0  # from each position to the end of its stream
    for p in range(len(order) - 1, -1, -1):
        total = by_row[np.uint64(order[p])] + (0.0 if opens[p + 1] else total)
        rest[p] = total
    sums = np.empty(len(starts), np.float64)
    for s in range(len(starts)):
        stop = np.uint32(stops[s])
        sums[s] = rest[np.uint32(starts[s])] - (0.0 if opens[stop] else rest[stop])
    return sums
