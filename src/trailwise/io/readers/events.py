"""Event logs: one row a visit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import chain
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Index, Mask, Offsets
from trailwise.core.columns import as_mask, as_text, is_text
from trailwise.core.errors import TrailwiseError, examples
from trailwise.core.notes import Note
from trailwise.core.ordering import group_rows, order_in_time, runs_backward
from trailwise.io.ends import only_used, recoded
from trailwise.io.formats import xes
from trailwise.io.readers.clock import Clock, Times
from trailwise.io.readers.covariates import step_names, with_types
from trailwise.io.readers.nodes import (
    Descriptions,
    Locator,
    NodeColumns,
    Seen,
    combined,
    describing,
    locator,
    naming,
    node_notes,
)
from trailwise.io.readers.spill import OnShelf, by_whole_trails
from trailwise.io.readers.trails import (
    OURS,
    check_steps,
    cut,
    session_labels,
    trail_steps,
    was_cut,
)
from trailwise.io.sniff import likely_trail
from trailwise.io.sources import read_batches
from trailwise.io.table import Name, Request, Table, TableOptions, listed
from trailwise.network.labels import encode
from trailwise.network.network import Network
from trailwise.network.steps import Carried, Part
from trailwise.network.trails import Trails


def read_events(
    data: Any,
    *,
    node: NodeColumns | None = None,
    trail: Name | Sequence[Name] | None = None,
    time: Name | Sequence[Name] | None = None,
    gap: str | float | timedelta | None = None,
    attributes: Sequence[Name] | Name | None = None,
    time_unit: str | None = None,
    time_format: str | None = None,
    day_first: bool | None = None,
    **table: Unpack[TableOptions],
) -> Network:
    """Read a log with one row a visit. Each visit and the next in its trail make a step.

    `node` is a column, several, `nearest(...)` or `grid(...)`. Without `trail` the log is one trail, and
    without `time` it is in file order; an XES log knows all three. A pause of more than `gap` starts a new
    trail. `attributes` are columns that describe the node. `time_unit` ("s", "ms", "excel", ...) says what
    bare numbers count, `day_first` settles 01/02/2020, and `time_format` is a strptime pattern.
    """
    node_columns = node.columns if isinstance(node, Locator) else listed(node)
    needed = [*node_columns, *listed(trail), *listed(time), *listed(attributes)]
    request = Request.of(
        table, needed, read_events, only_needed=all(x is not None for x in (node, trail, time))
    )
    batches = read_batches(data, request)
    first = next(batches)
    if xes.CASE in first.names:
        node = xes.ACTIVITY if node is None else node
        trail = xes.CASE if trail is None else trail
        time = xes.TIME if time is None and xes.TIME in first.names and first[xes.TIME].drop_null() else time
    if node is None:
        raise TrailwiseError(f"Name the column of nodes with node=: one of {examples(first.names, 25)}.")
    for name in needed:
        first.name(name)
    rule = locator(node, "node")
    clock = Clock(listed(time), gap, time_unit, time_format, day_first)
    log = Log(rule, listed(trail), clock, describing(rule, attributes))
    used = set(map(first.name, needed))
    if not log.trail and (owner := likely_trail(first, [name for name in first.names if name not in used])):
        log.notes.append(Note("one_trail", column=owner))
    tables, shelf = by_whole_trails(chain([first], batches), log.trail)
    del first
    for rows in tables:
        part = log.read(rows)
        log.parts.append(part if shelf is None else OnShelf(shelf.put(part), part.size))
        outline = replace(rows, columns=rows.columns.schema.empty_table())
        del rows, part
    return check_steps(log.network(outline), "Check trail= and gap=.")


@dataclass
class Log:
    """Turns tables of whole trails into parts, and keeps what they have in common."""

    node: Locator
    trail: list[Name]
    clock: Clock
    attributes: list[Name]
    parts: list[Part] = field(default_factory=list)
    seen: Seen = field(default_factory=Seen)
    descriptions: Descriptions = field(default_factory=Descriptions)
    tally: Counter[str] = field(default_factory=Counter)
    names: dict[str, str] | None = None  # of the carried columns, on the steps
    notes: list[Note] = field(default_factory=list)

    def read(self, table: Table) -> _Sessions:
        found = self.node.find(table)
        owners, ids = combined(table, self.trail) if self.trail else encode(np.zeros(table.size, np.int8))
        readings: Sequence[Times | None] = self.clock.readings(table) if self.clock.columns else [None]
        self.notes += self.clock.notes
        self.tally["no trail"] += int(np.count_nonzero(owners < 0))
        if readings[0] is not None and readings[0].values.null_count:
            self._drop(owners, as_mask(readings[0].values.is_null()), "no time")
        if found.outside is not None:
            self._drop(owners, found.outside, "outside")

        walks = [self._walk(found.codes, owners, len(ids), times) for times in readings]
        if len(walks) > 1:
            self._check_alike(table, walks)
        nodes, rows, offsets, cut_from, counts = walks[0]
        self.tally.update(counts)
        codes, labels = found.codes, found.labels
        if len(rows) < table.size:
            (nodes,), labels = only_used([nodes], labels)
            codes = np.full(table.size, -1, np.int32)
            codes[rows] = nodes
        moves = self.seen.add(labels)
        for column in self.attributes:
            self.descriptions.add(table.name(column), recoded(codes, moves), table[column])
        self.tally.update(visits=len(nodes), cut=was_cut(cut_from), text=is_text(ids))

        columns = {name: table[old] for old, name in self.carried(table).items()}
        if len(readings) == len(self.clock.columns) == 1 and readings[0] is not None:
            name = self.carried(table).get(table.name(self.clock.columns[0]))
            columns |= {name: readings[0].values} if name else {}
        trails = Trails(recoded(nodes, moves), offsets, ids.take(cut_from), carried=Carried(columns, rows))
        return _Sessions(trails, ids, cut_from)

    def _drop(self, owners: Codes, rows: Mask, reason: str) -> None:
        self.tally[reason] += int(np.count_nonzero(owners[rows] >= 0))
        owners[rows] = -1

    def _walk(
        self, codes: Codes, owners: Codes, count: int, times: Times | None
    ) -> tuple[Codes, Codes, Offsets, Index, dict[str, int]]:
        """The visits' nodes and rows in order, the trails' offsets and ids, and what to tell of."""
        rows, offsets = group_rows(owners, count)
        keys, tied = None if times is None else times.keys, "ties"
        if keys is not None and runs_backward(rows, owners, keys):
            rows, tied = len(owners) - 1 - group_rows(owners[::-1].copy(), count)[0], "ties backward"
        nodes, ties = order_in_time(rows, offsets, keys, codes)
        kept, offsets, cut_from = cut(
            nodes, offsets, None if times is None else self.clock.pauses(times, rows)
        )
        if kept is None:
            return nodes, rows, offsets, cut_from, {tied: ties}
        return (
            nodes[kept],
            rows[kept],
            offsets,
            cut_from,
            {tied: ties, "empty": int(np.count_nonzero(~kept))},
        )

    def _check_alike(self, table: Table, walks: list[Any]) -> None:
        name = table.name(self.clock.columns[0])
        if not all(np.array_equal(a, b) for a, b in zip(walks[0][:3], walks[1][:3], strict=True)):
            raise TrailwiseError(
                f"The dates in {name!r}, such as {table[name].drop_null()[0].as_py()!r}, read "
                "both day-first and month-first, with different steps. "
                "Say which: day_first=True or day_first=False."
            )
        self.notes.append(Note("dates_either_way", column=name))

    def carried(self, table: Table) -> dict[str, str]:
        if self.names is None:
            ours = [table.name(c) for c in self.trail if len(self.trail) == 1 and table.name(c) == "trail"]
            used = naming(self.node, table) + (ours if self.clock.gap is None else [])
            self.names, notes = step_names(table.others(used), OURS)
            self.notes += notes
        return self.names

    def network(self, table: Table) -> Network:
        tally, names = self.tally, self.names or {}
        moves, labels = self.seen.in_order()
        ids = {names.get(table.name(column)) for column in self.trail}
        labelled = [_Labelled(part, bool(tally["cut"]), bool(tally["text"])) for part in self.parts]
        steps = trail_steps(with_types(labelled, set(names.values()) - ids, table), list(names.values()))
        if not np.array_equal(moves, np.arange(len(moves))):
            steps = steps.recode(moves)
        attributes = self.node.describe(labels) | self.descriptions.attributes(len(labels), table, moves)
        found = [
            Note("events_without_trail", events=tally["no trail"]),
            Note("events_without_time", events=tally["no time"]),
            Note("events_near_no_place", events=tally["outside"]),
            Note("ties_in_file_order", events=tally["ties"]),
            Note("ties_reversed", events=tally["ties backward"]),
            Note("trails_broken", cells=tally["empty"]),
        ]
        notes = [*table.notes, *self.node.notes, *self.notes, *(n for n in found if any(n.values.values()))]
        notes += node_notes(len(labels), tally["visits"], attributes)
        files = (*table.files, *self.node.files)
        only = self.parts[0]
        counts = only.trails.count(len(labels)) if isinstance(only, _Sessions) else steps.count(len(labels))
        return Network(labels, counts, steps, attributes=attributes, files=files).with_notes(*notes)


@dataclass(frozen=True, eq=False)
class _Sessions:
    """Trails that can also be labelled as sessions, should any part of the log turn out to have been cut."""

    trails: Trails
    ids: pa.Array
    cut_from: Index

    @property
    def size(self) -> int:
        return self.trails.size

    def column(self, name: str) -> pa.Array:
        if name == _SESSION:
            return replace(self.trails, ids=session_labels(self.ids, self.cut_from)).column("trail")
        return self.trails.column(name)


_SESSION = "\0session"


@dataclass(frozen=True, eq=False)
class _Labelled:
    """A part whose trail labels are of the same sort as in all others."""

    part: Part
    sessions: bool
    text: bool

    @property
    def size(self) -> int:
        return self.part.size

    def column(self, name: str) -> pa.Array:
        if name != "trail":
            return self.part.column(name)
        labels = self.part.column(_SESSION if self.sessions else name)
        return as_text(labels) if self.text else labels
