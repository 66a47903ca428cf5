"""Units, and sums by unit: all that an interval needs to know of the steps.

A unit (a cluster, in survey statistics) is whatever behaves independently of the others: a person, a trail, a
source node. Sums add over parts of the steps, in bounded memory.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import CHUNK, Codes, Floats, Mask, Offsets, as_codes, sums_by
from trailwise.core.distinct import text_hashes
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.notes import Note
from trailwise.core.runtime import kernel, parallel_if
from trailwise.hypotheses.observations import Observations
from trailwise.network import query
from trailwise.network.labels import encode
from trailwise.network.network import Network
from trailwise.network.steps import PERSON, Part, codes_in, counts_in

NODE = "source"  # the unit where steps come in no trails or groups
BLOCKS = "50 * (position - 1) // length"  # the n-th fiftieths of all trails make one unit
STEP, PERIOD = "each step", "each period"  # of edges, where the source cannot be the unit
ENOUGH_UNITS = 10
_LONG_TRAIL = 100  # steps
POOLS = 1_048_573  # a prime, so that ids with a pattern still spread over all pools
_IN_ORDER = np.empty(0, np.int32)

Gather = Callable[[Callable[[Network], Any]], list[Any]]  # a function's value on each share of the steps


def resolve_unit(network: Network, unit: str | None, gather: Gather | None = None) -> str:
    """The step column or SQL expression that `unit=` stands for.

    By default it is the first that has `ENOUGH_UNITS` of: the person, the trail or membership group, blocks
    of time in a long trail, the source node. Steps that lie in a cluster are reached through `gather`.
    """
    if unit is not None:
        if isinstance(unit, str) and re.search(r"[^\w ]", unit):
            return query.find_column(network, unit) or unit
        return query.need_column(network, unit)
    steps = network.stored_steps
    candidates = [*steps.persons, *filter(None, [steps.unit])]
    if not candidates:
        return NODE
    if steps.trails:
        candidates.append(BLOCKS)
    for candidate in (*candidates, NODE):
        look = partial(_some_units, candidate)
        found = gather(look) if gather else [look(network)]
        if None not in found and len(set().union(*filter(None, found))) >= ENOUGH_UNITS:
            return candidate
    return steps.unit or NODE


def unit_notes(network: Network, asked: str | None, unit: str) -> list[Note]:
    """A warning where the steps name persons, and the default could not take them for its units."""
    persons = network.stored_steps.persons
    if asked is None and persons and unit not in persons:
        return [Note("persons_unused", column=persons[0], least=ENOUGH_UNITS)]
    return []


def counted_units(count: float, unit: str | None) -> str:
    """As in "2,500 users", or "40 units (by household)"."""
    if person := PERSON.fullmatch(unit or ""):
        return counted(count, (person[1] or person[3] or "user").lower())
    nouns = {None: "unit", NODE: "node", BLOCKS: "period", "trail": "trail", "group": "group"}
    nouns |= {STEP: "step", PERIOD: "period"}
    return counted(count, nouns[unit]) if unit in nouns else f"{counted(count, 'unit')} (by {unit})"


def units_in_words(unit: str | None) -> str:
    """As in "users"."""
    return counted_units(2, unit).removeprefix("2 ")


def _some_units(unit: str, network: Network) -> set[int] | None:
    """The keys of up to `ENOUGH_UNITS` units a part, or None if some step has no unit."""
    keys: set[int] = set()
    for part in network.stored_steps.parts:
        if not part.size or (unit == BLOCKS and pc.max(part.column("length")).as_py() < _LONG_TRAIL):
            continue
        labels = _values_in(network, part, unit)
        if labels.null_count or pa.types.is_nested(labels.type):
            return None
        distinct = pc.unique(labels.take(np.arange(0, len(labels), 1 + len(labels) // 1000)))
        if len(distinct) < ENOUGH_UNITS:
            distinct = pc.unique(labels)
        keys.update(keys_of(distinct[:ENOUGH_UNITS]).tolist())
        if len(keys) >= ENOUGH_UNITS and unit == network.stored_steps.unit:  # every step has one of those
            break
    return keys


def _values_in(network: Network, part: Part, unit: str) -> pa.Array:
    return query.evaluate(replace(network, stored_steps=replace(network.stored_steps, parts=(part,))), unit)


def unit_labels(network: Network, part: Part, unit: str) -> pa.Array:
    """The unit of each step of a part."""
    labels = _values_in(network, part, unit)
    if pa.types.is_nested(labels.type):
        raise TrailwiseError(f"The unit {unit!r} holds {labels.type}. Choose a column with one value a step.")
    if labels.null_count:
        raise TrailwiseError(
            f"Some steps have no value for the unit {unit!r}. Drop them with where, or choose another unit."
        )
    return labels


def unit_codes(network: Network, unit: str) -> Codes:
    """A number from 0 up for the unit of each step. Empty text is a unit too, as it is in `sums_by_unit`."""
    codes = encode(pa.chunked_array([unit_labels(network, p, unit) for p in network.stored_steps.parts]))[0]
    return codes + 1 if codes.min() < 0 else codes


def keys_of(labels: pa.Array) -> Offsets:
    """A number for each label, the same in every part and every network."""
    if pa.types.is_integer(labels.type):
        return np.asarray(labels.to_numpy().astype(np.int64, copy=False))
    return text_hashes(pc.cast(labels, pa.large_string())).view(np.int64)


def in_sample(labels: pa.Array, share: float) -> Mask:
    """About this share of the labels, chosen by their hashes, and so alike in every network."""
    return np.asarray(pd.util.hash_array(keys_of(labels)) % POOLS < share * POOLS)


@dataclass(frozen=True, eq=False)
class Sums:
    """A row of `values` for each variable, and a column for each of `keys`.

    Past `POOLS` units they are `pooled` by the remainder of their key. Pools of independent units are
    independent too, and a million of them give as good a variance.
    """

    keys: Offsets
    values: Floats
    pooled: bool = False

    @classmethod
    def of(cls, keys: Offsets, variables: Sequence[Floats] | Floats, pooled: bool = False) -> Sums:
        """Add up the entries that share a key."""
        if not pooled and len(keys) <= POOLS and (keys[1:] > keys[:-1]).all():
            return cls(keys, np.asarray(variables))
        if not pooled:
            codes, distinct = pd.factorize(keys)
            pooled = len(distinct) > POOLS
        if pooled:
            codes, distinct = keys % POOLS, np.arange(POOLS)
        return cls(distinct, np.array([sums_by(codes, row, len(distinct)) for row in variables]), pooled)

    def __add__(self, other: Sums) -> Sums:
        if self.pooled == other.pooled and np.array_equal(self.keys, other.keys):
            return Sums(self.keys, self.values + other.values, self.pooled)
        variables = [np.append(a, b) for a, b in zip(self.values, other.values, strict=True)]
        return Sums.of(np.append(self.keys, other.keys), variables, self.pooled or other.pooled)


@dataclass(frozen=True, eq=False)
class UnitSums:
    """The sums by unit. An undirected edge is in those of both its nodes, and then once in `by_pair`."""

    by_unit: Sums
    by_pair: Sums | None = None

    @property
    def totals(self) -> Floats:
        return np.asarray((self.by_pair or self.by_unit).values.sum(axis=1))

    def transform(self, function: Callable[[Floats], Floats]) -> UnitSums:
        """The sums of other variables, which are a linear function of these."""
        sums = [one and replace(one, values=function(one.values)) for one in (self.by_unit, self.by_pair)]
        return UnitSums(*sums)  # type: ignore[arg-type]

    def select(self, variables: slice) -> UnitSums:
        return self.transform(lambda values: values[variables])

    def __add__(self, other: UnitSums) -> UnitSums:
        return UnitSums(
            self.by_unit + other.by_unit, self.by_pair and other.by_pair and self.by_pair + other.by_pair
        )


@dataclass(frozen=True, eq=False)
class Variable:
    """A number for each step: that of its edge (a cell of the observations' counts), or that of its row."""

    values: Floats | Mask
    by_edge: bool = False


def sums_by_unit(observations: Observations, unit: str, variables: Sequence[Variable]) -> UnitSums:
    if unit == NODE:
        return _by_node(observations, variables)
    parts = (_of_part(observations, unit, variables, *placed) for placed in observations.edges_of_steps())
    return UnitSums(reduce(Sums.__add__, parts))


def _by_node(observations: Observations, variables: Sequence[Variable]) -> UnitSums:
    counts, choices = observations.counts, observations.choices
    size, keys = choices.size, keys_of(observations.network.labels)
    sources = choices.sources[counts.rows] if observations.context else counts.rows

    def over_edges(codes: Codes, size: int, amounts: Floats, variable: Variable) -> Floats:
        return _sum_by(codes, size, amounts, variable.values, _IN_ORDER if variable.by_edge else counts.rows)

    def by_source(variable: Variable) -> Floats:
        if variable.by_edge:
            return over_edges(sources, size, counts.values, variable)
        return _sum_by(choices.sources, size, observations.row_totals, variable.values, _IN_ORDER)

    nodes = _each(by_source, variables, counts.size)
    if observations.network.directed:
        return UnitSums(Sums(keys, nodes))
    arriving = counts.values * (sources != counts.columns) if choices.loops else counts.values
    nodes += _each(partial(over_edges, counts.columns, size, arriving), variables, counts.size)
    # A pair's key is the sum of its nodes' hashes, and so the same in both directions.
    hashes = pd.util.hash_array(np.arange(size)).view(np.int64) >> 1
    if pooled := counts.size > 2 * POOLS:  # the remainder of a sum is that of the remainders' sum
        remainders = as_codes(hashes % POOLS)
        codes, pairs = (remainders[sources] + remainders[counts.columns]) % np.int32(POOLS), np.arange(POOLS)
    else:
        found, pairs = pd.factorize(hashes[sources] + hashes[counts.columns])
        codes = as_codes(found)
    sums = _each(partial(over_edges, codes, len(pairs), counts.values), variables, counts.size)
    return UnitSums(Sums(keys, nodes), Sums(pairs, sums, pooled))


def _of_part(
    observations: Observations, unit: str, variables: Sequence[Variable], part: Part, edges: Offsets
) -> Sums:
    labels, kept = unit_labels(observations.network, part, unit), edges >= 0
    if not kept.any():
        return Sums(np.empty(0, np.int64), np.empty((len(variables), 0)))
    # A unit's steps mostly lie together, so summing runs first leaves few labels to look up.
    changes = np.append(True, pc.not_equal(labels[1:], labels[:-1]).to_numpy(zero_copy_only=False))
    starts, runs, places = np.flatnonzero(changes), np.cumsum(changes, dtype=np.int32) - 1, as_codes(edges)
    rows = observations.counts.rows[edges] if observations.context else codes_in(part, "source")
    counts = counts_in(part) if kept.all() else counts_in(part) * kept

    def by_run(variable: Variable) -> Floats:
        return _sum_by(runs, len(starts), counts, variable.values, places if variable.by_edge else rows)

    return Sums.of(keys_of(labels.take(starts)), _each(by_run, variables, len(edges)))


def _each(total: Callable[[Variable], Floats], variables: Sequence[Variable], work: int) -> Floats:
    return np.array(parallel_if(work > CHUNK, total, variables, "Summing by unit"))


@kernel
def _sum_by(codes: Codes, size: int, counts: Floats, values: Floats | Mask, places: Codes) -> Floats:
    """Sum `counts * values[places]` by code. Without places, the values are in order."""
    sums = np.zeros(size, np.float64)
    for p in range(len(codes)):
        sums[codes[p]] += counts[p] * values[places[p] if len(places) else p]
    return sums
