"""Event logs: one row a visit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import chain
from typing import Any, NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes, Floats, Index, Mask, Offsets
from trailwise.core.columns import as_mask, as_text, is_text
from trailwise.core.errors import TrailwiseError, examples
from trailwise.core.integers import plain_integers
from trailwise.core.notes import Note
from trailwise.core.ordering import group_rows, order_in_time, runs_backward
from trailwise.io.formats import xes
from trailwise.io.readers.covariates import step_names, with_types
from trailwise.io.readers.early_parsing import Parser, parsed_early
from trailwise.io.readers.nodes import (
    AttributeRows,
    LabelIndex,
    Locator,
    NodeColumns,
    attribute_columns,
    columns_of,
    combined_labels,
    label_column,
    locator,
    node_notes,
)
from trailwise.io.readers.spill import SpilledPart, by_whole_trails
from trailwise.io.readers.time_column import TimeColumn, Times, TimeUnit
from trailwise.io.readers.trails import RESERVED, check_steps, cut, session_labels, trail_steps, was_cut
from trailwise.io.roles import likely_trail
from trailwise.io.sources import read_batches
from trailwise.io.table import Name, Request, Table, TableOptions, listed
from trailwise.network.labels import only_used, recoded
from trailwise.network.network import Network
from trailwise.network.steps import TIME, Covariates, Part, Steps, View, ticks_a_second
from trailwise.network.trails import Trails
from trailwise.network.visits import Visits

_SAMPLED_TRAILS = 2000
_LONG = 0.05  # of a log's span; its end cuts off about as many of the trails that last so long


def read_events(
    data: Any,
    *,
    node: NodeColumns | None = None,
    trail: Name | Sequence[Name] | None = None,
    time: Name | Sequence[Name] | None = None,
    gap: str | float | timedelta | None = None,
    attributes: Sequence[Name] | Name | None = None,
    time_unit: TimeUnit | None = None,
    time_format: str | None = None,
    day_first: bool | None = None,
    **table: Unpack[TableOptions],
) -> Network:
    """Read a log with one row a visit. Each visit and the next in its trail make a step.

    An XES log needs none of `node`, `trail` and `time`.

    Parameters
    ----------
    data : table or file name
        A pandas, Polars or Arrow table, a dict of columns, a list of rows, or files: a name, a glob, a
        folder or a list of them.
    node : column, list of columns, `nearest` or `grid`
        What was visited. Like any column, it may be an expression, such as "url_path(page)".
    trail : column or list of columns, optional
        Whose visit it was. Without it the log is one trail.
    time : column or list of columns, optional
        When. Without it the file's order holds.
    gap : str, number or timedelta, optional
        A longer pause, such as "30min", starts a new trail.
    attributes : column or list of columns, optional
        Columns that describe the node.
    time_unit : {"s", "ms", "us", "ns", "min", "h", "d", "excel"}, optional
        What times that are bare numbers count.
    time_format : str, optional
        A strptime pattern, for times that are not understood without one.
    day_first : bool, optional
        Whether 01/02/2020 is in February. Needed only where no date shows it and the steps depend on it.
    **table
        How to read the table, as in `read_edges`.

    Returns
    -------
    Network

    Notes
    -----
    **Trails.** A pause of more than `gap` starts a new trail: `ann#1`, `ann#2`. An empty node cell breaks the
    trail, and no step crosses it. A row without a trail id or a time is dropped. The node `["artist",
    "track"]` is labelled `Queen | Innuendo`, and has both parts as attributes.

    **Equal times** keep the file's order. In a log that runs newest first they are reversed with it, with a
    note. That is a log whose times fall from row to row within trails at least twice, and over nine times as
    often as they rise.

    **Times** may be a spreadsheet's dates, or written like `2020-02-14T10:00+01:00`, `2020-02`, `14.02.2020
    10:00`, `2/14/20 3:09 PM`, `14 Feb 2020`, `14/Feb/2020:10:00:00 +0100`, `10:00` or a timetable's
    `25:10:00`. Anything else, such as `20-01-02`, needs `time_format`. In `where`, the `time` column is a
    time. Other dates that stay text can be compared by `<` or `>` only if they are written like `2024-02-14`;
    convert the rest with `strptime`.

    **Zones.** Times with offsets are ordered by the true instant, and appear in UTC. Times without one are
    taken as they stand, so a change to summer time is not seen. A column that mixes the two is refused, and
    so is one that mixes epoch seconds with milliseconds. UTC, GMT, CET, CEST, EET, EEST and JST are
    understood, and so are North America's EST, CST, MST and PST with their summer forms. CST and CDT get a
    note, since other countries use them too. Others, such as BST and IST, are refused: replace them with
    their offset.

    **XES.** Of an activity's rows, the visit is the one that ends it (`complete`, `ate_abort`, `withdraw` and
    the like), or its `start` if the log never ends it, unless `where` or `node` names `lifecycle:transition`.

    Examples
    --------
    >>> log = {"user": [1, 1, 1], "page": ["b", "a", "c"], "time": ["09:05", "09:00", "14:00"]}
    >>> network = tw.read_events(log, trail="user", node="page", time="time", gap="30min")
    >>> network.edges.to_numpy().tolist()
    [['a', 'b', 1]]
    """
    needed = [*columns_of(node), *listed(trail), *listed(time), *listed(attributes)]
    all_named = all(column is not None for column in (node, trail, time))
    request = Request.of(table, needed, read_events, only_needed=all_named, useful=[xes.LIFECYCLE])
    time_column = TimeColumn(listed(time) or [xes.TIME], gap, time_unit, time_format, day_first)
    batches = read_batches(data, replace(request, times=time_column.for_expression))
    if not any(xes.LIFECYCLE in str(text) for text in (*needed, *request.where)):
        batches = map(xes.only_completions, batches)
    first = next(batches)
    if xes.CASE in first.names:
        node = xes.ACTIVITY if node is None else node
        trail = xes.CASE if trail is None else trail
        time = xes.TIME if time is None and xes.TIME in first.names and first[xes.TIME].drop_null() else time
    if node is None:
        raise TrailwiseError(f"Name the column of nodes with node=: one of {examples(first.names, 25)}.")
    rule = locator(node, "node")
    if not listed(time):
        time_column = TimeColumn([], gap, time_unit, time_format, day_first)
    log = Log(rule, listed(trail), time_column, attribute_columns(rule, attributes))
    used = set(map(first.name, needed))
    if not log.trail and (column := likely_trail(first, [name for name in first.names if name not in used])):
        log.notes.append(Note("one_trail", column=column))
    batches = parsed_early(chain([first], batches), log.early_parsers(first))
    tables, spill_file = by_whole_trails(batches, log.trail)
    del first
    for rows in tables:
        part = log.read(rows)
        if spill_file is None:
            log.parts.append(part)
            log.visits.append(part.visits())
        else:
            spilled = spill_file.put(part)
            log.parts.append(SpilledPart(spilled, part.size))
            log.visits.append(SpilledPart(spilled, part.visits().size, _Sessions.visits))
        empty = rows.without_rows()
        del rows, part
    return check_steps(log.network(empty), "Check trail= and gap=.")


class _Walk(NamedTuple):
    """The visits in order, and their trails."""

    nodes: Codes
    rows: Codes
    offsets: Offsets
    cut_from: Index
    ended: Mask | None
    counters: dict[str, int]  # for notes


@dataclass
class Log:
    """Turns tables of whole trails into parts, and keeps what they have in common."""

    node: Locator
    trail: list[Name]
    time: TimeColumn
    attributes: list[Name]
    parts: list[Part] = field(default_factory=list)
    visits: list[Part] = field(default_factory=list)  # the same parts, with one row a visit
    until: float | None = None  # `gap` before the log's end
    spans: list[Floats] = field(default_factory=list)  # the first and last times of a sample of the trails
    label_index: LabelIndex = field(default_factory=LabelIndex)
    attribute_rows: AttributeRows = field(default_factory=AttributeRows)
    counters: Counter[str] = field(default_factory=Counter)
    names: dict[str, str] | None = None  # of the covariates, on the steps
    notes: list[Note] = field(default_factory=list)
    text_ids: str | None = None  # the column of trails, if it is text that may be parsed early

    def early_parsers(self, first: Table) -> dict[str, Parser]:
        """For the node, the trail and the time, where each is one column that serves nothing else."""
        roles: list[tuple[Sequence[Name], Parser]] = [
            (self.node.columns, plain_integers),
            (self.trail, plain_integers),
            (self.time.columns, self.time.parse_early),
        ]
        uses = Counter(
            map(first.name, [*self.node.columns, *self.trail, *self.time.columns, *self.attributes])
        )
        parsers = {first.name(columns[0]): parser for columns, parser in roles if len(columns) == 1}
        parsers = {
            name: parser for name, parser in parsers.items() if uses[name] == 1 and is_text(first[name])
        }
        self.text_ids = next((name for name in map(first.name, self.trail) if name in parsers), None)
        return parsers

    def read(self, table: Table) -> _Sessions:
        found = self.node.find(table)
        trail_codes, ids = combined_labels(table, self.trail)
        readings: Sequence[Times | None] = self.time.readings(table) if self.time.columns else [None]
        self.notes += self.time.notes
        self.counters["no trail"] += int(np.count_nonzero(trail_codes < 0))
        if readings[0] is not None and readings[0].values.null_count:
            self._drop(trail_codes, as_mask(readings[0].values.is_null()), "no time")
        if found.outside is not None:
            self._drop(trail_codes, found.outside, "outside")

        walks = [self._walk(found.codes, trail_codes, len(ids), times) for times in readings]
        if len(walks) > 1:
            self._check_alike(table, walks)
            self.counters["two readings"] += 1
        nodes, rows, offsets, cut_from, ended, counts = walks[0]
        self.counters.update(counts)
        if readings[0] is not None and len(rows):
            self._note_ends(readings[0], rows, offsets)
        codes, labels = found.codes, found.labels
        if len(rows) < table.size:
            (nodes,), labels = only_used([nodes], labels)
            codes = np.full(table.size, -1, np.int32)
            codes[rows] = nodes
        mapping = self.label_index.add(labels)
        for column in self.attributes:
            self.attribute_rows.add(table.name(column), recoded(codes, mapping), table[column])
        self.counters.update(visits=len(nodes), cut=was_cut(cut_from), text=is_text(ids))

        columns = self._covariates(table, readings)
        name = self.covariate_names(table).get(self.text_ids or "")
        if name and len(ids) and pa.types.is_integer(columns[name].type):  # on the steps it stays text
            trail_codes[trail_codes < 0] = 0  # of rows that make no visit
            columns[name] = pa.DictionaryArray.from_arrays(trail_codes, as_text(ids))
        covariates = Covariates(columns, rows)
        trails = Trails(
            recoded(nodes, mapping), offsets, ids.take(cut_from), covariates=covariates, ended=ended
        )
        return _Sessions(trails, ids, cut_from)

    def _note_ends(self, times: Times, rows: Codes, offsets: Offsets) -> None:
        """Keep what it takes to tell the trails that the log's end may have cut off."""
        if self.time.gap is not None:
            until = self.time.gap_before_end(times, rows[offsets[1:] - 1])
            self.until = until if self.until is None else max(self.until, until)
        elif pa.types.is_timestamp(times.values.type):
            stride = 1 + len(offsets) // _SAMPLED_TRAILS
            ends = rows[[offsets[:-1:stride], offsets[1::stride] - 1]]
            self.spans.append(times.numbers[ends] / ticks_a_second(times.values.type))

    def _covariates(self, table: Table, readings: Sequence[Times | None]) -> dict[str, Any]:
        """A time column with one reading is kept as parsed."""
        columns = {name: table[old] for old, name in self.covariate_names(table).items()}
        if len(readings) == 1 and readings[0] is not None:
            columns[TIME] = columns[self._time_name(table)] = readings[0].values
        return columns

    def _time_name(self, table: Table) -> str:
        if len(self.time.columns) > 1:
            return TIME
        return self.covariate_names(table).get(table.name(self.time.columns[0]), TIME)

    def _drop(self, trail_codes: Codes, rows: Mask, reason: str) -> None:
        self.counters[reason] += int(np.count_nonzero(trail_codes[rows] >= 0))
        trail_codes[rows] = -1

    def _walk(self, codes: Codes, trail_codes: Codes, count: int, times: Times | None) -> _Walk:
        rows, offsets = group_rows(trail_codes, count)
        keys = None if times is None else times.keys
        tied = "ties"
        if keys is not None and runs_backward(rows, trail_codes, keys):
            rows = len(trail_codes) - 1 - group_rows(trail_codes[::-1].copy(), count)[0]
            tied = "ties backward"
        nodes, ties = order_in_time(rows, offsets, keys, codes)
        pauses = None if times is None else self.time.pauses(times, rows)
        kept, bounds, cut_from = cut(nodes, offsets, pauses)
        counters = {tied: ties, "empty": 0 if kept is None else int(np.count_nonzero(~kept))}
        if kept is None:
            return _Walk(nodes, rows, bounds, cut_from, None, counters)
        after = np.flatnonzero(kept)[bounds[1:] - 1] + 1
        ended = after == offsets[cut_from + 1]  # else an empty cell follows, perhaps after a pause
        if pauses is not None:
            ended |= np.append(pauses, True)[after]
        return _Walk(nodes[kept], rows[kept], bounds, cut_from, ended, counters)

    def _check_alike(self, table: Table, walks: list[_Walk]) -> None:
        one, other = walks
        if not (np.array_equal(one.rows, other.rows) and np.array_equal(one.offsets, other.offsets)):
            raise self.time.two_readings(table, "steps")
        self.notes.append(Note("dates_either_way", column=table.name(self.time.columns[0])))

    def covariate_names(self, table: Table) -> dict[str, str]:
        if self.names is None:
            trail = [table.name(c) for c in self.trail if len(self.trail) == 1 and table.name(c) == "trail"]
            used = label_column(self.node, table) + (trail if self.time.gap is None else [])
            self.names, notes = step_names(table.others(used), (*RESERVED, _UNCUT))
            self.notes += notes
        return self.names

    def steps(self, parts: Sequence[Part], table: Table, mapping: Codes) -> Steps:
        counters = self.counters
        names = self.names or {}
        ids = {names.get(table.name(column)) for column in self.trail}
        labelled = [_Labelled(part, bool(counters["cut"]), bool(counters["text"])) for part in parts]
        steps = trail_steps(with_types(labelled, set(names.values()) - ids, table), list(names.values()))
        if self.time.columns and not counters["two readings"]:
            steps = replace(steps, time=self._time_name(table))
        if counters["cut"] and self.trail:
            uncut = (ids.pop() if len(self.trail) == 1 else None) or _UNCUT
            steps = replace(steps, columns=tuple(dict.fromkeys([*steps.columns, uncut])), uncut_trail=uncut)
        elif counters["cut"]:
            steps = replace(steps, one_person=not steps.persons)
        return steps if np.array_equal(mapping, np.arange(len(mapping))) else steps.recode(mapping)

    def _visits(self, table: Table, mapping: Codes) -> Visits:
        if not self.visits:
            return Visits.unknown(Note("endings_on_spark"))
        if self.until is not None and self.counters["two readings"]:
            return Visits.unknown(Note("endings_need_dates"))
        notes = [Note("trails_end_at_kept_rows") for note in table.notes if note.code == "rows_chosen"]
        if self.spans:
            firsts, lasts = np.concatenate(self.spans, axis=1)
            if (lasting := (lasts - firsts).mean()) > _LONG * (span := lasts.max() - firsts.min()):
                notes.append(Note("trails_outlast_log", share=lasting / span))
        return Visits(self.steps(self.visits, table, mapping), tuple(notes), self.until)

    def network(self, table: Table) -> Network:
        counters = self.counters
        mapping, labels = self.label_index.in_order()
        steps, visits = self.steps(self.parts, table, mapping), self._visits(table, mapping)
        attributes = self.node.describe(labels) | self.attribute_rows.attributes(len(labels), table, mapping)
        found = [
            Note("events_without_trail", events=counters["no trail"]),
            Note("events_without_time", events=counters["no time"]),
            Note("events_near_no_place", events=counters["outside"]),
            Note("ties_in_file_order", events=counters["ties"]),
            Note("ties_reversed", events=counters["ties backward"]),
            Note("trails_broken", cells=counters["empty"]),
        ]
        notes = [*table.notes, *self.node.notes, *self.notes, *(n for n in found if any(n.values.values()))]
        notes += node_notes(len(labels), counters["visits"], attributes)
        files = (*table.files, *self.node.files)
        only = self.parts[0]
        counts = only.part.count(len(labels)) if isinstance(only, _Sessions) else steps.count(len(labels))
        network = Network(labels, counts, steps, attributes=attributes, visits=visits, files=files)
        return network.with_notes(*notes)


@dataclass(frozen=True, eq=False)
class _Sessions(View):
    """Trails that can also be labelled as sessions, should any part of the log turn out to have been cut."""

    part: Trails
    ids: pa.Array
    cut_from: Index

    def column(self, name: str) -> pa.Array:
        if name == _SESSION:
            return replace(self.part, ids=session_labels(self.ids, self.cut_from)).column("trail")
        return self.part.column(name)

    def visits(self) -> _Sessions:
        return replace(self, part=self.part.visits())


_SESSION = "\0session"
_UNCUT = "uncut_trail"  # a step column, where no one column of the input holds the same


@dataclass(frozen=True, eq=False)
class _Labelled(View):
    """A part whose trail labels are of the same sort as in all others."""

    sessions: bool
    text: bool

    def column(self, name: str) -> pa.Array:
        if name not in ("trail", _UNCUT):
            return self.part.column(name)
        labels = self.part.column(_SESSION if self.sessions and name == "trail" else "trail")
        return as_text(labels) if self.text else labels
