"""`read_events` and `read_edges` on a Spark DataFrame: each worker runs the local reader on its share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from trailwise.core.arrays import Offsets
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.io.ends import find_ends, recoded
from trailwise.io.readers import edges
from trailwise.io.readers.clock import Clock
from trailwise.io.readers.covariates import step_names
from trailwise.io.readers.events import Log
from trailwise.io.readers.nodes import (
    Descriptions,
    Locator,
    combined,
    describing,
    locator,
    naming,
    node_notes,
)
from trailwise.io.readers.trails import check_steps
from trailwise.io.table import Name, Request, Table, listed
from trailwise.network.attribute import Attribute
from trailwise.network.labels import unite
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, Cells, Steps, counts_in
from trailwise.spark.network import SparkNetwork, refusal
from trailwise.spark.partitions import Partitions
from trailwise.spark.rows import Rows, keys_in
from trailwise.spark.shards import Shard, no_steps

T = TypeVar("T")
_NOTHING = Table(pa.table({}))


@dataclass(frozen=True, eq=False)
class _Summary:
    """What the driver needs to know of some shards. It grows with their nodes, not with their steps."""

    labels: pa.Array
    attributes: Mapping[str, Attribute]
    tally: Counter[str]
    notes: tuple[Note, ...]

    @classmethod
    def merged(cls, some: list[_Summary]) -> _Summary:
        moves, labels = unite([one.labels for one in some])
        descriptions, attributes = Descriptions(), dict[str, Attribute]()
        for one, codes in zip(some, moves, strict=True):
            for name, attribute in one.attributes.items():
                if not attribute.members.size:
                    attributes.setdefault(name, attribute.take(np.full(len(labels), -1)))
                    continue
                nodes, values = recoded(attribute.members.rows, codes), attribute.members.columns
                descriptions.add(name, nodes, attribute.levels.take(values))
        attributes |= descriptions.attributes(len(labels), _NOTHING)
        attributes = {name: _one_vector(attributes[name]) for one in some for name in one.attributes}
        notes = dict.fromkeys(note for one in some for note in one.notes)
        return cls(labels, attributes, sum((one.tally for one in some), Counter[str]()), tuple(notes))


def _one_vector(attribute: Attribute) -> Attribute:
    """Several shards may each give a node its vector."""
    if not attribute.is_vector:
        return attribute
    nodes = np.flatnonzero(attribute.known)
    return Attribute.from_rows(nodes, attribute.levels.take(attribute.codes[nodes]), len(attribute.known))


def read_events(
    data: DataFrame,
    node: Any,
    trail: Any,
    time: Any,
    gap: Any,
    attributes: Any,
    time_unit: str | None,
    time_format: str | None,
    day_first: bool | None,
    table: Mapping[str, Any],
) -> SparkNetwork:
    if not listed(trail):
        raise refusal(
            "read_events without trail=", "Name the column of trails, or read one trail from frame.toArrow()"
        )
    rows = _rows(data, table)
    sample = rows.sample
    if not rows.ordered and not listed(time):
        raise refusal(
            "read_events without time= on shuffled or sorted rows",
            "Name a column of times or sequence numbers",
        )
    rule = _by_name(node, "node", sample)
    trail, time, described = ([sample.name(c) for c in listed(x)] for x in (trail, time, attributes))
    nodes = [sample.name(column) for column in rule.columns]
    carried = sample.others([])
    names = [*trail, *time, *(name for name in carried if name not in nodes), *described, *nodes]
    rows = replace(rows, sample=replace(sample, keep=carried))
    tables = rows.tables(names, lambda table: keys_in(*combined(table, trail)))

    def unread(day_first: bool | None) -> Log:
        return Log(
            rule, trail, Clock(time, gap, time_unit, time_format, day_first), describing(rule, described)
        )

    log = unread(day_first)
    shards, found = _read(tables, partial(_read_log, log))
    if len(orders := [order for order in (True, False, None) if found.tally[f"day first: {order}"]]) > 1:
        # What the dates of one shard settle holds for all.
        shards, found = _read(tables, partial(_read_log, unread(orders[0])))

    blank = replace(rows.sample, columns=sample.columns.schema.empty_table())
    log.seen.add(found.labels)
    log.tally, log.parts = found.tally, [Cells(no_steps(Steps(()), len(found.labels))[0])]
    log.notes = list(found.notes)
    log.names = log.carried(blank)
    for name, attribute in found.attributes.items():
        log.descriptions.add(name, attribute.members.rows, attribute.levels.take(attribute.members.columns))
    outline = log.network(blank)
    if not found.tally["steps"]:
        check_steps(outline, "Check trail= and gap=.")
    if not rows.ordered:
        notes = (
            Note("ties_by_columns", events=n.values["events"]) if n.code == "ties_in_file_order" else n
            for n in outline.notes
        )
        outline = replace(outline, notes=tuple(notes))
    return SparkNetwork(outline, shards.map(partial(_log_shard, found.tally, blank)))


def _read_log(unread: Log, table: Table) -> tuple[Log, _Summary]:
    log = deepcopy(unread)
    log.parts.append(log.read(table))
    labels = log.seen.labels
    tally = log.tally + Counter({"steps": log.parts[0].size, f"day first: {log.clock.day_first}": 1})
    summary = _Summary(labels, log.descriptions.attributes(len(labels), table), tally, tuple(log.notes))
    return replace(log, descriptions=Descriptions()), summary


def _log_shard(tally: Counter[str], blank: Table, read: tuple[Log, _Summary]) -> Shard:
    """The tally of the whole log says how trails are labelled."""
    network = replace(read[0], tally=tally).network(blank)
    return Shard(network.labels, network.stored_steps)


def read_edges(
    data: DataFrame,
    source: Any,
    target: Any,
    count: Name | None,
    directed: bool,
    attributes: Mapping[str, Sequence[Name | None]] | None,
    table: Mapping[str, Any],
) -> SparkNetwork:
    if (source is None) != (target is None):
        raise TrailwiseError("Give both source= and target=, or neither.")
    rows, notes = _rows(data, table), list[Note]()
    sample = rows.sample
    if source is None:
        source, target, notes = find_ends(sample)
    rules = _by_name(source, "source", sample), _by_name(target, "target", sample)
    ends = [sample.name(column) for rule in rules for column in rule.columns]
    chosen: list[Note] = []
    if count is None:
        count, chosen = edges.find_count(sample, ends, [rule.find(sample).codes for rule in rules])
    counts = [] if count is None or count is False else [sample.name(count)]
    described = {
        name: [None if column is None else sample.name(column) for column in pair]
        for name, pair in edges.checked_attributes(attributes).items()
    }
    carried = sample.others([])
    names = [*ends, *counts, *(column for pair in described.values() for column in pair if column), *carried]
    read = partial(edges.read_edges, source=rules[0], target=rules[1], count=counts[0] if counts else False)
    read = partial(read, directed=directed, attributes=described, keep=carried)
    tables = rows.tables(names, partial(_pair_keys, rules))
    shards, found = _read(tables, partial(_read_edges, rules, read))

    tally = found.tally
    if not tally["rows"]:
        raise TrailwiseError("Every row of the Spark DataFrame has an empty end. Check source= and target=.")
    if tally["dropped"]:
        notes.append(Note("edges_dropped", edges=tally["dropped"]))
    used = [*counts, *(name for rule in rules for name in naming(rule, sample))]
    columns, renamed = step_names(sample.others(used), EDGE_COLUMNS)
    notes += [*chosen, *renamed, *rules[0].notes]
    notes += node_notes(len(found.labels), 2 * tally["rows"], found.attributes)
    notes += edges.repeat_notes(tally["counted"], tally["edges"], directed)
    outline = Network(
        found.labels,
        *no_steps(Steps((), (*EDGE_COLUMNS, *columns.values())), len(found.labels)),
        attributes=found.attributes,
        directed=directed,
        files=tuple(dict.fromkeys(file for rule in rules for file in rule.files)),
    )
    return SparkNetwork(outline.with_notes(*notes), shards.map(lambda pair: pair[0]))


def _pair_keys(rules: Sequence[Locator], table: Table) -> Offsets:
    """The same either way round, so that one shard has all the rows of an edge."""
    sources, targets = (keys_in(found.codes, found.labels) for found in (rule.find(table) for rule in rules))
    return sources + targets


def _read_edges(
    rules: Sequence[Locator], read: Callable[[Table], Network], table: Table
) -> tuple[Shard | None, _Summary]:
    whole = np.all([rule.find(table).codes >= 0 for rule in rules], axis=0)
    tally = Counter({"rows": int(whole.sum()), "dropped": int((~whole).sum())})
    if not whole.any():
        return None, _Summary(pa.array([], pa.int64()), {}, tally, ())
    network = read(table)
    ways = 1 if network.directed else 2
    tally["counted"] = (
        sum(int(np.count_nonzero(counts_in(part))) for part in network.stored_steps.parts) // ways
    )
    tally["edges"] = edges.edges_in(network)
    return Shard(network.labels, network.stored_steps), _Summary(
        network.labels, network.attributes, tally, ()
    )


def _read(
    tables: Partitions[Table], read: Callable[[Table], tuple[T, _Summary]]
) -> tuple[Partitions[tuple[T, _Summary]], _Summary]:
    kept = tables.map(read).keep()
    return kept, kept.map(lambda pair: pair[1]).reduce(_Summary.merged)


def _rows(data: DataFrame, options: Mapping[str, Any]) -> Rows:
    request = Request.of(options)
    for option in ("header", "sheet", "delimiter", "encoding"):
        if getattr(request, option) is not None:
            raise refusal(f"{option}=", "It describes a file: tell spark.read instead")
    return Rows.of(data, request)


def _by_name(node: Any, option: str, sample: Table) -> Locator:
    """Workers get only some of the columns, so positions would shift."""
    rule: Any = locator(node, option)
    return locator(replace(rule, names=tuple(map(sample.name, rule.columns))), option)
