"""Sums by unit: all that an interval needs to know of the steps.

A unit is whatever behaves independently of the others: a trail, a group, a source node. Sums add over parts
of the steps, in bounded memory.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import CHUNK, Codes, Floats, Mask, Offsets, as_codes, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import kernel, parallel
from trailwise.hypotheses.scope import Scope
from trailwise.network import query
from trailwise.network.network import Network
from trailwise.network.steps import Part, codes_in, counts_in

NODE = "source"
POOLS = 1_048_573  # a prime, so that ids with a pattern still spread over all pools
_IN_ORDER = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Sums:
    """A row of `values` for each term, and a column for each of `keys`.

    Past `POOLS` units they are `pooled` by the remainder of their key. Pools of independent units are
    independent too, and a million of them give as good a variance.
    """

    keys: Offsets
    values: Floats
    pooled: bool = False

    @classmethod
    def of(cls, keys: Offsets, terms: Sequence[Floats] | Floats, pooled: bool = False) -> Sums:
        """Add up the entries that share a key."""
        if not pooled and len(keys) <= POOLS and (keys[1:] > keys[:-1]).all():
            return cls(keys, np.asarray(terms))
        if not pooled:
            codes, distinct = pd.factorize(keys)
            pooled = len(distinct) > POOLS
        if pooled:
            codes, distinct = keys % POOLS, np.arange(POOLS)
        return cls(distinct, np.array([sums_by(codes, term, len(distinct)) for term in terms]), pooled)

    def __add__(self, other: Sums) -> Sums:
        if self.pooled == other.pooled and np.array_equal(self.keys, other.keys):
            return Sums(self.keys, self.values + other.values, self.pooled)
        keys = np.append(self.keys, other.keys)
        terms = [np.append(a, b) for a, b in zip(self.values, other.values, strict=True)]
        return Sums.of(keys, terms, self.pooled or other.pooled)

    def only(self, terms: slice) -> Sums:
        return Sums(self.keys, self.values[terms], self.pooled)


@dataclass(frozen=True, eq=False)
class Term:
    """A number for each step: that of its edge (a cell of `scope.counts`), or else that of its row."""

    values: Floats | Mask
    by_edge: bool = False


def resolve_unit(network: Network, unit: str | None, expressions: bool = False) -> str:
    if expressions and isinstance(unit, str) and re.search(r"[^\w ]", unit):
        return query.find_column(network, unit) or unit
    return network.stored_steps.unit or NODE if unit is None else query.need_column(network, unit)


def possible_pairs(scope: Scope) -> float:
    """How many pairs of nodes an undirected edge could join."""
    choices = np.zeros(scope.size)
    choices[scope.node] = scope.choices
    return float(choices.sum() / 2)


def sums_of(scope: Scope, unit: str, terms: Sequence[Term]) -> tuple[Sums, Sums | None]:
    """The sums by unit and, where an edge belongs to both of its nodes, the sums by pair of nodes as well."""
    if unit != NODE:
        parts = (_of_part(scope, unit, terms, part, edges) for part, edges in scope.edges_of_steps())
        return reduce(Sums.__add__, parts), None
    counts, size, keys = scope.counts, scope.size, keys_of(scope.network.labels)
    sources = counts.rows if scope.step_rows is None else scope.node[counts.rows]

    def by(codes: Codes, size: int, amounts: Floats, term: Term) -> Floats:
        return _tally(codes, size, amounts, term.values, _IN_ORDER if term.by_edge else counts.rows)

    def by_source(term: Term) -> Floats:
        if term.by_edge:
            return by(sources, size, counts.values, term)
        return _tally(scope.node, size, scope.steps, term.values, _IN_ORDER)

    nodes = _each(by_source, terms, counts.size)
    if scope.network.directed:
        return Sums(keys, nodes), None
    arriving = counts.values * (sources != counts.columns) if scope.loops else counts.values
    nodes += _each(partial(by, counts.columns, size, arriving), terms, counts.size)
    scattered, pooled = pd.util.hash_array(np.arange(size)).view(np.int64) >> 1, counts.size > 2 * POOLS
    if pooled:  # as the remainder of a sum is that of the remainders, no pair needs its full key
        rests = as_codes(scattered % POOLS)
        codes, pairs = (rests[sources] + rests[counts.columns]) % np.int32(POOLS), np.arange(POOLS)
    else:
        found, pairs = pd.factorize(scattered[sources] + scattered[counts.columns])
        codes = as_codes(found)
    sums = _each(partial(by, codes, len(pairs), counts.values), terms, counts.size)
    return Sums(keys, nodes), Sums(pairs, sums, pooled)


def keys_of(labels: pa.Array) -> Offsets:
    """A number for each label, the same in every part and every network."""
    if pa.types.is_integer(labels.type):
        return np.asarray(labels.to_numpy().astype(np.int64, copy=False))
    encoded = labels if pa.types.is_dictionary(labels.type) else labels.dictionary_encode()
    texts = pc.cast(encoded.dictionary, pa.large_string()).to_numpy(zero_copy_only=False)
    return np.asarray(pd.util.hash_array(texts, categorize=False).view(np.int64)[encoded.indices.to_numpy()])


def _of_part(scope: Scope, unit: str, terms: Sequence[Term], part: Part, edges: Offsets) -> Sums:
    network, counts, kept = scope.network, counts_in(part), edges >= 0
    if query.find_column(network, unit):
        labels = query.column(network, part, unit)
    else:
        labels = query.evaluate(
            replace(network, stored_steps=replace(network.stored_steps, parts=(part,))), unit
        )
    if pa.types.is_nested(labels.type):
        raise TrailwiseError(f"The unit {unit!r} holds {labels.type}. Choose a column with one value a step.")
    if labels.null_count:
        raise TrailwiseError(
            f"Some steps have no value for the unit {unit!r}. Drop them with where, or choose another unit."
        )
    if not kept.any():
        return Sums(np.empty(0, np.int64), np.empty((len(terms), 0)))
    # A unit's steps mostly lie together, so summing runs first leaves few labels to look up.
    changes = np.append(True, pc.not_equal(labels[1:], labels[:-1]).to_numpy(zero_copy_only=False))
    starts, runs, places = np.flatnonzero(changes), np.cumsum(changes, dtype=np.int32) - 1, as_codes(edges)
    rows = codes_in(part, "source") if scope.step_rows is None else scope.counts.rows[edges]
    counts = counts if kept.all() else counts * kept

    def by_run(term: Term) -> Floats:
        return _tally(runs, len(starts), counts, term.values, places if term.by_edge else rows)

    return Sums.of(keys_of(labels.take(starts)), _each(by_run, terms, len(edges)))


def _each(total: Callable[[Term], Floats], terms: Sequence[Term], work: int) -> Floats:
    return np.array(list(parallel(total, terms, "Summing by unit") if work > CHUNK else map(total, terms)))


@kernel
def _tally(codes: Codes, size: int, counts: Floats, values: Floats | Mask, places: Codes) -> Floats:
    """Sum `counts * values[places]` by code. Without places, the values are in order."""
    sums = np.zeros(size, np.float64)
    for p in range(len(codes)):
        sums[codes[p]] += counts[p] * values[places[p] if len(places) else p]
    return sums
