"""What all weights answer, and the general way to answer it: a sweep over tiles, in bounded memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, Offsets, as_codes, ranges, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import parallel, spans

MAX_CELLS = 10**11  # some minutes on a laptop
ROUNDING = 1 + 1e-9  # a weight must pass the mean by this factor to be favoured
_TILE = 1 << 16  # cells that stay in a core's cache through several NumPy passes
_TILE_ROWS = 128
_SMALL_SAMPLE = 4096  # cells; below this, setting up a sweep costs more than it saves


@dataclass(frozen=True, eq=False)
class Samples:
    """The question "sum these rows over these targets", for one or more samples at once.

    Sample s has `rows[row_offsets[s]:row_offsets[s + 1]]`, and its distinct targets likewise. A target counts
    `mass` times. A row leaves out its `excluded` target, unless that is -1.
    """

    rows: Codes
    excluded: Codes
    row_offsets: Offsets
    targets: Codes
    mass: Floats
    target_offsets: Offsets

    @classmethod
    def one(cls, rows: Codes, excluded: Codes, targets: Codes, mass: Floats) -> Samples:
        return cls(rows, excluded, np.array([0, len(rows)]), targets, mass, np.array([0, len(targets)]))

    def each(self) -> Iterator[Samples]:
        for s in range(len(self.row_offsets) - 1):
            rows, targets = slice(*self.row_offsets[s : s + 2]), slice(*self.target_offsets[s : s + 2])
            yield Samples.one(self.rows[rows], self.excluded[rows], self.targets[targets], self.mass[targets])

    def is_plain(self, nodes: int) -> bool:
        """Whether it is one sample that has each of the nodes once."""
        return len(self.row_offsets) == 2 and len(self.targets) == nodes and bool((self.mass == 1).all())

    def of_rows(self, chosen: Mask | Index) -> Samples:
        """Some of the rows: by a mask, or at ascending places."""
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        offsets = np.searchsorted(places, self.row_offsets)
        return replace(self, rows=self.rows[places], excluded=self.excluded[places], row_offsets=offsets)

    @property
    def sample_of(self) -> Codes:
        """By row."""
        return np.repeat(np.arange(len(self.row_offsets) - 1, dtype=np.int32), np.diff(self.row_offsets))

    @property
    def matrix(self) -> Csr:
        """The mass from each sample to its targets, which must be sorted."""
        return Csr(self.target_offsets, self.targets, self.mass, int(self.targets.max(initial=0)) + 1)

    def cells_of(self, weights: Weights) -> Iterator[tuple[Index, Csr, Floats]]:
        """Sparse weights, some rows at a time: their places here, their cells, and the mass of each cell."""
        place_of, sample_of, mass = (
            np.empty(self.rows.max(initial=0) + 1, np.int64),
            self.sample_of,
            self.matrix,
        )
        place_of[self.rows] = np.arange(len(self.rows))
        plain = np.append(mass.values, 0) if self.is_every_node else None
        for rows, cells in weights.blocks(self.rows, self.excluded, mass.width):
            places = place_of[rows]
            if plain is None:
                yield places, cells, mass.at(sample_of[places][cells.rows], cells.columns)
            else:
                yield places, cells, plain.take(cells.columns, mode="clip")

    @property
    def is_every_node(self) -> bool:
        return len(self.row_offsets) == 2 and np.array_equal(self.targets, np.arange(len(self.targets)))

    def weighted(self, by_node: Floats) -> Samples:
        return replace(self, mass=self.mass * by_node[self.targets])


class Weights(ABC):
    """The weight from each row to each node. A row is a source node, or a node in some context.

    Only `at` is required. The rest are shortcuts, and hints that make the sweep cheaper.
    """

    binary = False  # every weight is 0 or 1
    sparse = False  # a row has few weights other than 0, and `blocks` lists them without a sweep
    direct_totals = False  # `totals` needs no pass over the pairs of a row and a target

    @abstractmethod
    def at(self, rows: Index, targets: Index) -> Floats:
        """At aligned pairs, or the block of a column of rows and a row of targets. Do not write to it."""

    def row_classes(self) -> Index | None:
        """Equal numbers for rows with equal weights."""
        return None

    def target_classes(self) -> Index | None:
        """Equal numbers for targets with equal weights."""
        return None

    def node_order(self) -> Index | None:
        """The nodes in an order that keeps those with a high weight between them close together."""
        classes = self.target_classes()
        return None if classes is None else np.argsort(classes, kind="stable")

    def locality(self) -> Index | None:
        """A key that sorts rows with a similar `support` together; None if rows may reach every target."""
        return None

    def support(self, rows: Index) -> Index:
        """Distinct targets that include all those with weight from these rows. Needs a `locality`."""
        raise NotImplementedError

    def on(self, cells: Csr) -> Floats:
        """The weight at each stored cell."""
        return cells.fill(lambda rows: self.on_band(rows, cells.band(rows)), "Weighing edges")

    def on_band(self, rows: slice, cells: Csr) -> Floats:
        """`on` the cells of a run of rows."""
        return self.at(
            np.repeat(np.arange(rows.start, rows.stop), cells.lengths), cells.columns.astype(np.intp)
        )

    def totals(self, samples: Samples) -> Floats:
        """For each row asked, the sum of weight times mass over its sample's targets."""
        if self.sparse:
            totals = np.zeros(len(samples.rows))
            for own, cells, mass in samples.cells_of(self):
                totals[own] = cells.row_sums(cells.values * mass)
            return totals
        heights, widths = np.diff(samples.row_offsets), np.diff(samples.target_offsets)
        if heights @ widths > _SMALL_SAMPLE * len(heights):
            return np.concatenate([sweep(lambda i, j: [self.at(i, j)], [self], s)[0] for s in samples.each()])
        lengths = np.repeat(widths, heights)
        asked = np.repeat(np.arange(len(samples.rows)), lengths)
        places = ranges(np.repeat(samples.target_offsets[:-1], heights), lengths)
        targets = samples.targets[places]
        terms = (
            self.at(samples.rows[asked], targets)
            * samples.mass[places]
            * (targets != samples.excluded[asked])
        )
        return sums_by(asked, terms, len(samples.rows))

    def excess(self, base: Weights, samples: Samples, mean: Floats, mass: Floats) -> Floats:
        """Three sums for each row asked, over all nodes, of `base` times powers of r = weight / `mean[row]`.

        They are of 1 and of r over the targets with r > 1, and of r squared over all. `mass[row]` is the sum
        of `base`, and `mean` the mean weight under it.
        """
        if self.binary:
            share, total = mean[samples.rows], mass[samples.rows]
            some = share * ROUNDING < 1
            return np.array([total * share * some, total * some, total / share])
        if self.sparse:
            sums = np.zeros((3, len(samples.rows)))
            for places, cells, _ in samples.cells_of(self):
                rows = samples.rows[places][cells.rows]
                found = excess_terms(cells.values / mean[rows], base.at(rows, cells.columns))
                sums[:, places] = [cells.row_sums(term) for term in found]
            return sums

        def terms(rows: Index, targets: Index) -> list[Floats]:
            return excess_terms(self.at(rows, targets) / mean[rows], base.at(rows, targets))

        return sweep(terms, [self, base], samples)

    def blocks(self, rows: Codes, excluded: Codes, size: int) -> Iterator[tuple[Codes, Csr]]:
        """All the weights above 0 of these rows, a few rows at a time and in any order of rows."""
        tiles, support = _tiles([self], rows, np.arange(size), max(1, min(256, 16 * _TILE // size)))

        def block(tile: Index) -> tuple[Codes, Csr]:
            targets = np.sort(support(tile))
            values = self.at(rows[tile, None], targets[None, :])
            found = Csr.from_matrix(np.where(targets == excluded[tile, None], 0.0, values))
            return rows[tile], Csr(found.offsets, as_codes(targets[found.columns]), found.values, size)

        return parallel(block, tiles, "Listing weights")

    def lift(self, row_of: Index) -> Weights:
        """Weights whose row r is this one's row `row_of[r]`."""
        return Lifted(self, row_of)


@dataclass(frozen=True, eq=False)
class Lifted(Weights):
    inner: Weights
    row_of: Index

    @property
    def binary(self) -> bool:  # type: ignore[override]
        return self.inner.binary

    @property
    def direct_totals(self) -> bool:  # type: ignore[override]
        return self.inner.direct_totals

    def at(self, rows: Index, targets: Index) -> Floats:
        return self.inner.at(self.row_of[rows], targets)

    def row_classes(self) -> Index:
        classes = self.inner.row_classes()
        return self.row_of if classes is None else classes[self.row_of]

    def target_classes(self) -> Index | None:
        return self.inner.target_classes()

    def node_order(self) -> Index | None:
        return self.inner.node_order()

    def locality(self) -> Index | None:
        key = self.inner.locality()
        return None if key is None else key[self.row_of]

    def support(self, rows: Index) -> Index:
        return self.inner.support(self.row_of[rows])

    def totals(self, samples: Samples) -> Floats:
        return self.inner.totals(replace(samples, rows=as_codes(self.row_of[samples.rows])))


def excess_terms(relative: Floats, base: Floats) -> list[Floats]:
    favoured, scaled = relative > ROUNDING, base * relative
    return [base * favoured, scaled * favoured, scaled * relative]


def classes_of(*keys: NDArray[Any]) -> Index:
    """Numbers from 0, in order of first appearance, that are equal where all the keys are."""
    classes = pd.factorize(keys[0], use_na_sentinel=False)[0]
    for key in keys[1:]:
        codes, distinct = pd.factorize(key, use_na_sentinel=False)
        classes = pd.factorize(classes * len(distinct) + codes)[0]
    return classes


def joint_classes(keys: Iterable[NDArray[Any] | None]) -> Index | None:
    known = []
    for key in keys:
        if key is None:
            return None
        known.append(key)
    return classes_of(*known)


def all_but_each(values: Floats) -> Floats:
    """The sum of all the other values. Subtracting from the total would cancel where one value dominates."""
    sums = np.zeros(len(values))
    sums[1:] += np.cumsum(values[:-1])
    sums[:-1] += np.cumsum(values[:0:-1])[::-1]
    return sums


def sweep(terms: Callable[[Index, Index], list[Floats]], parts: list[Weights], samples: Samples) -> Floats:
    """Sum each of `terms(rows, targets)` times mass over one sample, visiting nodes that look alike once.

    The terms may depend on a pair only through `parts`, and must be 0 where any of those is.
    """
    count = len(terms(samples.rows[:0], samples.targets[:0]))
    if not len(samples.rows) or not len(samples.targets):
        return np.zeros((count, len(samples.rows)))
    pool_of, pools = equivalents([part.target_classes() for part in parts], samples.targets)
    targets, mass = samples.targets[pools], sums_by(pool_of, samples.mass, len(pools))
    own_place = pd.Index(samples.targets).get_indexer(pd.Index(samples.excluded))
    own_pool = np.append(pool_of, -1)[own_place]
    group_of, groups = equivalents([part.row_classes() for part in parts], samples.rows, own_pool)
    rows, left_out = samples.rows[groups], own_pool[groups]
    tiles, support = _tiles(parts, rows, targets, _TILE_ROWS)

    def total(tile: Index) -> Floats:
        sums, places = np.zeros((count, len(tile))), np.sort(support(tile))
        skip = np.searchsorted(places, left_out[tile])
        skip[np.append(places, -2)[skip] != left_out[tile]] = -1
        for span in spans(len(places), _TILE // len(tile)):
            hit = np.flatnonzero((skip >= span.start) & (skip < span.stop))
            for t, block in enumerate(terms(rows[tile, None], targets[None, places[span]])):
                if len(hit):
                    block = np.array(block)
                    block[hit, skip[hit] - span.start] = 0
                sums[t] += np.einsum("ij,j->i", block, mass[places[span]])
        return sums

    sums = np.empty((count, len(rows)))
    # The threads of a matrix product would fight ours for the cores. Asking them to rest takes milliseconds.
    with threadpool_limits(1, "blas") if len(tiles) > 32 else nullcontext():
        for tile, found in zip(tiles, parallel(total, tiles, "Summing over all pairs"), strict=True):
            sums[:, tile] = found
    sums = sums[:, group_of]
    if len(pools) < len(pool_of):  # a row's own pool was left out whole: add its other members
        has = np.flatnonzero(own_place >= 0)
        rest = _rest_of_pool(pool_of, samples.mass, mass)[own_place[has]]
        sums[:, has] += np.array(terms(samples.rows[has], samples.excluded[has])) * rest
    return sums


def equivalents(classes: list[Index | None], members: Index, *more: Index) -> tuple[Index, Index]:
    """Each member's pool of look-alikes, and the place of one member of each pool."""
    pool_of = joint_classes([*(None if kind is None else kind[members] for kind in classes), *more])
    if pool_of is None:
        return np.arange(len(members)), np.arange(len(members))
    places = np.empty(pool_of.max() + 1, np.int64)
    places[pool_of] = np.arange(len(members))
    return pool_of, places


def _rest_of_pool(pool_of: Index, mass: Floats, pooled: Floats) -> Floats:
    """The mass of the others in each member's pool, without cancelling where one member has nearly all."""
    large = mass > 0.75 * pooled[pool_of]
    return np.where(large, sums_by(pool_of, mass * ~large, len(pooled))[pool_of], pooled[pool_of] - mass)


def _tiles(
    parts: list[Weights], rows: Index, targets: Index, height: int
) -> tuple[list[Index], Callable[[Index], Index]]:
    """Places in `rows`, a tile at a time, and for a tile the places in `targets` that it can reach."""
    everywhere = np.arange(len(targets))
    plans: list[tuple[Index, Callable[[Index], Index]]] = [(np.arange(len(rows)), lambda tile: everywhere)]
    if len(rows) * len(targets) > 64 * _TILE:
        place = np.full(targets.max() + 2, -1)
        place[targets] = everywhere

        def plan(part: Weights, key: Index) -> tuple[Index, Callable[[Index], Index]]:
            def support(tile: Index) -> Index:
                found = place.take(part.support(rows[tile]), mode="clip")
                return np.asarray(found[found >= 0])

            return np.argsort(key[rows], kind="stable"), support

        plans += [plan(part, key) for part in parts if (key := part.locality()) is not None]
    cuts = spans(len(rows), height)
    probes = cuts[:: max(1, len(cuts) // 16)]
    widths = [np.mean([len(support(order[cut])) for cut in probes]) for order, support in plans]
    widths[0] /= 2  # looking up a support must save more than it costs
    order, support = plans[best := int(np.argmin(widths))]
    cells = len(rows) * (widths[best] if best else len(targets))
    if cells > MAX_CELLS:
        raise TrailwiseError(
            f"This needs the weights of about {cells:.1e} pairs of nodes; the limit is {MAX_CELLS:.0e}. "
            "Attach links, abstract the network, or use a hypothesis that ends, such as kernel='within'."
        )
    return [order[cut] for cut in cuts if cut.stop], support
