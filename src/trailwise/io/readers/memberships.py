"""Memberships: who is in which group, as authors are on papers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Index, Offsets, offsets_of, ranges
from trailwise.core.columns import as_arrow, as_text, is_list, trimmed
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.notes import Note
from trailwise.io.ends import only_used
from trailwise.io.readers.covariates import step_names, with_types
from trailwise.io.readers.nodes import (
    Descriptions,
    NodeColumns,
    combined,
    describing,
    locator,
    naming,
    node_notes,
)
from trailwise.io.sources import read_table
from trailwise.io.table import Name, Request, Table, TableOptions, listed
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, Carried, Steps

MAX_STEPS = 100_000_000
_PART = 1 << 22


def read_memberships(
    data: Any,
    *,
    group: Name | Sequence[Name],
    node: NodeColumns,
    attributes: Sequence[Name] | Name | None = None,
    sep: str | None = None,
    **table: Unpack[TableOptions],
) -> Network:
    """Read rows such as (paper, author). Each pair in a group makes a step each way, and loops are off.

    `attributes` are columns that describe the node. A cell may list several nodes, split by `sep`.
    """
    rule, keys = locator(node, "node"), locator(group, "group").columns
    rows = read_table(
        data,
        Request.of(table, [*keys, *rule.columns, *listed(attributes)], read_memberships, only_needed=True),
    )
    rows = _one_a_row(rows, rule.columns[0], sep)
    groups, group_labels = combined(rows, keys)
    found = rule.find(rows)
    whole = (groups >= 0) & (found.codes >= 0)
    (codes,), labels = only_used([np.where(whole, found.codes, -1)], found.labels)
    places = np.flatnonzero(whole)
    firsts = places[np.unique(groups[places].astype(np.int64) << 32 | codes[places], return_index=True)[1]]
    sizes = np.bincount(groups[firsts], minlength=len(group_labels))
    pairs = sizes * (sizes - 1)
    _check_pairs(pairs, sizes, group_labels)

    unit = " | ".join(rows.name(key) for key in keys)
    names, renamed = step_names([unit, *rows.others([unit, *naming(rule, rows)])], EDGE_COLUMNS)
    columns = {name: rows[old] for old, name in names.items() if old != unit}
    columns[names[unit]] = group_labels.take(pa.array(groups, mask=groups < 0))
    offsets = offsets_of(sizes)
    bounds = np.unique(
        [0, *np.searchsorted(np.cumsum(pairs), np.arange(_PART, pairs.sum(), _PART)), len(sizes)]
    )
    members, carried = codes[firsts], Carried(columns, firsts)
    parts = [_Pairs(members, offsets[bounds[b] : bounds[b + 1] + 1], carried) for b in range(len(bounds) - 1)]
    alone = _Alone(members, offsets[:-1][sizes == 1], carried)
    *typed, singletons = with_types([*parts, alone], set(columns) - {names[unit]}, rows)
    steps = Steps(tuple(typed), (*EDGE_COLUMNS, *names.values()), unit=names[unit])

    descriptions = Descriptions()
    for column in describing(rule, attributes):
        descriptions.add(rows.name(column), codes, rows[column])
    known = rule.describe(labels) | descriptions.attributes(len(labels), rows)
    notes = [*rows.notes, *rule.notes, *renamed, *node_notes(len(labels), len(firsts), known)]
    if dropped := rows.size - len(places):
        notes.append(Note("memberships_dropped", rows=dropped))
    if repeats := len(places) - len(firsts):
        notes.append(Note("memberships_repeated", rows=repeats))
    if alone.size:
        notes.append(Note("groups_of_one", groups=alone.size))
    return Network.from_steps(
        labels,
        steps,
        attributes=known,
        singletons=replace(steps, parts=(singletons,)),
        directed=False,
        loops=False,
        files=(*rows.files, *rule.files),
    ).with_notes(*notes)


def _one_a_row(table: Table, column: Name, sep: str | None) -> Table:
    cells = table[column] if sep is None else pc.split_pattern(as_text(table[column]), sep or " ")
    if not is_list(cells):
        return table
    cells, name = as_arrow(cells), table.name(column)
    rest = table.columns.take(np.repeat(np.arange(len(cells)), pc.list_value_length(cells).fill_null(0)))
    return replace(table, columns=rest.set_column(table.names.index(name), name, trimmed(cells.flatten())))


def _check_pairs(pairs: Index, sizes: Index, labels: pa.Array) -> None:
    if not pairs.any():
        raise TrailwiseError(
            "There are no steps: no group has two members. Check group= and node=, or give sep=."
        )
    if pairs.sum() > MAX_STEPS:
        largest = int(np.argmax(sizes))
        raise TrailwiseError(
            f"The groups make {counted(pairs.sum(), 'step')}; the limit is {MAX_STEPS:,}. The largest, "
            f"{str(labels[largest].as_py())[:60]!r}, has {counted(sizes[largest], 'member')}. "
            "Leave out the largest groups, or check group=."
        )


@dataclass(frozen=True, eq=False)
class _Pairs:
    """A step from each member of a group to each other. Group g has `members[offsets[g]:offsets[g + 1]]`."""

    members: Codes
    offsets: Offsets
    carried: Carried

    @property
    def size(self) -> int:
        sizes = np.diff(self.offsets)
        return int(sizes @ (sizes - 1))

    def column(self, name: str) -> pa.Array:
        if name == "count":
            return pa.array(np.ones(self.size))
        sizes = np.diff(self.offsets)
        partners = np.repeat(sizes - 1, sizes)
        leaving = np.repeat(np.arange(self.offsets[0], self.offsets[-1]), partners)
        if name == "target":
            arriving = ranges(np.repeat(self.offsets[:-1], sizes), partners)
            return pa.array(self.members[arriving + (arriving >= leaving)])
        return pa.array(self.members[leaving]) if name == "source" else self.carried.column(name, leaving)


@dataclass(frozen=True, eq=False)
class _Alone:
    """The members of groups of one, as rows that count for nothing."""

    members: Codes
    places: Offsets
    carried: Carried

    @property
    def size(self) -> int:
        return len(self.places)

    def column(self, name: str) -> pa.Array:
        if name in EDGE_COLUMNS:
            return pa.array(np.zeros(self.size) if name == "count" else self.members[self.places])
        return self.carried.column(name, self.places)
