"""Memberships: who is in which group, as authors are on papers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Index, Offsets, offsets_of, ranges
from trailwise.core.columns import as_arrow, as_mask, as_text, is_list, trimmed
from trailwise.core.errors import TrailwiseError, counted
from trailwise.core.notes import Note
from trailwise.io.readers.covariates import step_names, with_types
from trailwise.io.readers.edges import Edges
from trailwise.io.readers.nodes import (
    AttributeRows,
    NodeColumns,
    attribute_columns,
    combined_labels,
    label_column,
    locator,
    node_notes,
)
from trailwise.io.sources import read_table
from trailwise.io.table import Name, Request, Table, TableOptions, listed
from trailwise.network.labels import only_used
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, Covariates, Steps

MAX_STEPS = 100_000_000
_PART = 1 << 22  # steps


def read_memberships(
    data: Any,
    *,
    group: Name | Sequence[Name],
    node: NodeColumns,
    attributes: Sequence[Name] | Name | None = None,
    sep: str | None = None,
    **table: Unpack[TableOptions],
) -> Network:
    """Read rows such as (paper, author). Each pair in a group makes a step each way.

    Parameters
    ----------
    data : table or file name
        A pandas, Polars or Arrow table, a dict of columns, a list of rows, or files: a name, a glob, a
        folder or a list of them.
    group : column or list of columns
        What the members share.
    node : column, list of columns, `nearest` or `grid`
        The member.
    attributes : column or list of columns, optional
        Columns that describe the node.
    sep : str, optional
        What separates the members, where a cell lists several.
    **table
        How to read the table, as in `read_edges`.

    Returns
    -------
    Network
        Undirected, and without loops.

    Notes
    -----
    Repeated rows count once. At most 100,000,000 steps are made, which is one group of 10,000.

    Examples
    --------
    >>> papers = {"paper": [1, 2], "authors": ["Ann; Bo; Cy", "Ann; Bo"]}
    >>> tw.read_memberships(papers, group="paper", node="authors", sep=";")
    <Network: 3 nodes, 6 edges, 8 steps>
    """
    rule, keys = locator(node, "node"), locator(group, "group").columns
    needed = [*keys, *rule.columns, *listed(attributes)]
    rows = read_table(
        data, Request.of(table, needed, read_memberships, only_needed=True, lists=sep is not None)
    )
    rows = _exploded(rows, rule.columns[0], sep)
    groups, group_labels = combined_labels(rows, keys)
    found = rule.find(rows)
    whole = (groups >= 0) & (found.codes >= 0)
    (codes,), labels = only_used([np.where(whole, found.codes, -1)], found.labels)
    places = np.flatnonzero(whole)
    firsts = places[np.unique(groups[places].astype(np.int64) << 32 | codes[places], return_index=True)[1]]
    sizes = np.bincount(groups[firsts], minlength=len(group_labels))
    pairs = sizes * (sizes - 1)
    _check_pairs(pairs, sizes, group_labels)

    unit = " | ".join(rows.name(key) for key in keys)
    names, renamed = step_names([unit, *rows.others([unit, *label_column(rule, rows)])], EDGE_COLUMNS)
    columns = {name: rows[old] for old, name in names.items() if old != unit}
    columns[names[unit]] = group_labels.take(pa.array(groups, mask=groups < 0))
    offsets = offsets_of(sizes)
    bounds = np.unique(
        [0, *np.searchsorted(np.cumsum(pairs), np.arange(_PART, pairs.sum(), _PART)), len(sizes)]
    )
    members = codes[firsts]
    covariates = Covariates(columns, firsts)
    parts = [
        _Pairs(members, offsets[bounds[b] : bounds[b + 1] + 1], covariates) for b in range(len(bounds) - 1)
    ]
    sole = firsts[offsets[:-1][sizes == 1]]  # the rows of groups of one: loops that count 0
    alone = Edges(codes[sole], codes[sole], np.zeros(len(sole)), True, Covariates(columns, sole))
    *typed, singletons = with_types([*parts, alone], set(columns) - {names[unit]}, rows)
    steps = Steps(tuple(typed), (*EDGE_COLUMNS, *names.values()), unit=names[unit])

    attribute_rows = AttributeRows()
    for column in attribute_columns(rule, attributes):
        attribute_rows.add(rows.name(column), codes, rows[column])
    known = rule.describe(labels) | attribute_rows.attributes(len(labels), rows)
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


def _exploded(table: Table, column: Name, sep: str | None) -> Table:
    cells = table[column] if sep is None else pc.split_pattern(as_text(table[column]), sep or " ")
    if not is_list(cells):
        return table
    cells, name = as_arrow(cells), table.name(column)
    rows = np.repeat(np.arange(len(cells)), pc.list_value_length(cells).fill_null(0))
    members = trimmed(cells.flatten())
    named = as_mask(members.is_valid())
    firsts = np.diff(rows, prepend=-1) > 0
    kept = named | (firsts & (np.bincount(rows, named)[rows] == 0))  # a spare separator is no lost member
    rest = table.columns.take(rows[kept])
    return replace(table, columns=rest.set_column(table.names.index(name), name, members.filter(kept)))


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
    covariates: Covariates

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
        return pa.array(self.members[leaving]) if name == "source" else self.covariates.column(name, leaving)
