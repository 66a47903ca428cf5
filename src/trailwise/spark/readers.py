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
from trailwise.io.readers import edges
from trailwise.io.readers.covariates import step_names
from trailwise.io.readers.events import Log
from trailwise.io.readers.nodes import (
    AttributeRows,
    Locator,
    attribute_columns,
    combined_labels,
    label_column,
    locator,
    node_notes,
)
from trailwise.io.readers.time_column import TimeColumn
from trailwise.io.readers.trails import check_steps
from trailwise.io.roles import declared_undirected, find_count, find_ends
from trailwise.io.table import Name, Request, Table, listed
from trailwise.network.attribute import Attribute
from trailwise.network.labels import recoded, unite
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, Cells, Steps, counts_in
from trailwise.spark.network import SparkNetwork
from trailwise.spark.partitions import Partitions
from trailwise.spark.refusals import refusal
from trailwise.spark.rows import Rows, keys_in
from trailwise.spark.shards import Shard, Stored, no_steps

T = TypeVar("T")
_NO_TABLE = Table(pa.table({}))


@dataclass(frozen=True, eq=False)
class _Summary:
    """What the driver needs to know of some shards. It grows with their nodes, not with their steps."""

    labels: pa.Array
    attributes: Mapping[str, Attribute]
    counters: Counter[str]
    notes: tuple[Note, ...]

    @classmethod
    def merged(cls, some: list[_Summary]) -> _Summary:
        mapping, labels = unite([one.labels for one in some])
        attribute_rows, attributes = AttributeRows(), dict[str, Attribute]()
        for one, codes in zip(some, mapping, strict=True):
            for name, attribute in one.attributes.items():
                if not attribute.members.size:
                    attributes.setdefault(name, attribute.take(np.full(len(labels), -1)))
                    continue
                nodes, values = recoded(attribute.members.rows, codes), attribute.members.columns
                attribute_rows.add(name, nodes, attribute.levels.take(values))
        attributes |= attribute_rows.attributes(len(labels), _NO_TABLE)
        attributes = {name: _one_vector(attributes[name]) for one in some for name in one.attributes}
        notes = dict.fromkeys(note for one in some for note in one.notes)
        return cls(labels, attributes, sum((one.counters for one in some), Counter[str]()), tuple(notes))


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
    covariates = sample.others([])
    names = [*trail, *time, *(name for name in covariates if name not in nodes), *described, *nodes]
    rows = replace(rows, sample=replace(sample, keep=covariates))
    tables = rows.tables(names, lambda table: keys_in(*combined_labels(table, trail)))

    def new_log(day_first: bool | None) -> Log:
        return Log(
            rule,
            trail,
            TimeColumn(time, gap, time_unit, time_format, day_first),
            attribute_columns(rule, described),
        )

    log = new_log(day_first)
    shards, found = _read(tables, partial(_read_log, log))
    if len(orders := [order for order in (True, False, None) if found.counters[f"day first: {order}"]]) > 1:
        # What the dates of one shard settle holds for all.
        shards, found = _read(tables, partial(_read_log, new_log(orders[0])))

    empty = rows.sample.without_rows()
    log.label_index.add(found.labels)
    log.counters, log.parts = found.counters, [Cells(no_steps(Steps(()), len(found.labels))[0])]
    log.notes = list(found.notes)
    log.names = log.covariate_names(empty)
    for name, attribute in found.attributes.items():
        log.attribute_rows.add(name, attribute.members.rows, attribute.levels.take(attribute.members.columns))
    outline = log.network(empty)
    if not found.counters["steps"]:
        check_steps(outline, "Check trail= and gap=.")
    if not rows.ordered:
        notes = (
            Note("ties_by_columns", events=n.values["events"]) if n.code == "ties_in_file_order" else n
            for n in outline.notes
        )
        outline = replace(outline, notes=tuple(notes))
    return SparkNetwork(outline, Stored(outline, shards.map(partial(_log_shard, found.counters, empty))))


def _read_log(new_log: Log, table: Table) -> tuple[Log, _Summary]:
    log = deepcopy(new_log)
    log.parts.append(log.read(table))
    labels = log.label_index.labels
    counters = log.counters + Counter({"steps": log.parts[0].size, f"day first: {log.time.day_first}": 1})
    summary = _Summary(labels, log.attribute_rows.attributes(len(labels), table), counters, tuple(log.notes))
    return replace(log, attribute_rows=AttributeRows()), summary


def _log_shard(counters: Counter[str], empty: Table, read: tuple[Log, _Summary]) -> Shard:
    """The counters of the whole log say how trails are labelled."""
    log = replace(read[0], counters=counters)
    mapping, labels = log.label_index.in_order()
    return Shard(labels, log.steps(log.parts, empty, mapping))


def read_edges(
    data: DataFrame,
    source: Any,
    target: Any,
    count: Name | None,
    directed: bool | None,
    attributes: Mapping[str, Sequence[Name | None]] | None,
    table: Mapping[str, Any],
    **timing: Any,
) -> SparkNetwork:
    if given := [option for option, value in timing.items() if value is not None]:
        raise refusal(f"read_edges with {given[0]}=", "Read timed edges from frame.toArrow()")
    rows = _rows(data, table)
    sample = rows.sample
    source, target, notes = find_ends(sample, source, target)
    if directed is None:
        both_ways = declared_undirected(sample)
        if both_ways.any() and not both_ways.all():
            raise refusal(
                "A mix of directed and undirected edges", "Give directed=, after adding the reverse rows"
            )
        directed = not both_ways.any()
    rules = _by_name(source, "source", sample), _by_name(target, "target", sample)
    ends = [sample.name(column) for rule in rules for column in rule.columns]
    chosen: list[Note] = []
    if count is None:
        count, chosen = find_count(sample, ends, [rule.find(sample).codes for rule in rules])
    counts = [] if count is None or count is False else [sample.name(count)]
    described = {
        name: [None if column is None else sample.name(column) for column in pair]
        for name, pair in edges.checked_attributes(attributes).items()
    }
    covariates = sample.others([])
    names = [
        *ends,
        *counts,
        *(column for pair in described.values() for column in pair if column),
        *covariates,
    ]
    read = partial(edges.read_edges, source=rules[0], target=rules[1], count=counts[0] if counts else False)
    read = partial(read, directed=directed, attributes=described, keep=covariates)
    tables = rows.tables(names, partial(_pair_keys, rules))
    shards, found = _read(tables, partial(_read_edges, rules, read))

    counters = found.counters
    if not counters["rows"]:
        raise TrailwiseError("Every row of the Spark DataFrame has an empty end. Check source= and target=.")
    if counters["dropped"]:
        notes.append(Note("edges_dropped", edges=counters["dropped"]))
    used = [*counts, *(name for rule in rules for name in label_column(rule, sample))]
    columns, renamed = step_names(sample.others(used), EDGE_COLUMNS)
    notes += [*chosen, *renamed, *rules[0].notes]
    notes += node_notes(len(found.labels), 2 * counters["rows"], found.attributes)
    notes += edges.repeat_notes(counters["counted"], counters["edges"], directed)
    outline = Network(
        found.labels,
        *no_steps(Steps((), (*EDGE_COLUMNS, *columns.values())), len(found.labels)),
        attributes=found.attributes,
        directed=directed,
    ).with_files(*rules[0].files, *rules[1].files)
    return SparkNetwork(outline.with_notes(*notes), Stored(outline, shards.map(lambda pair: pair[0])))


def _pair_keys(rules: Sequence[Locator], table: Table) -> Offsets:
    """The same either way round, so that one shard has all the rows of an edge."""
    sources, targets = (keys_in(found.codes, found.labels) for found in (rule.find(table) for rule in rules))
    return sources + targets


def _read_edges(
    rules: Sequence[Locator], read: Callable[[Table], Network], table: Table
) -> tuple[Shard | None, _Summary]:
    whole = np.all([rule.find(table).codes >= 0 for rule in rules], axis=0)
    counters = Counter({"rows": int(whole.sum()), "dropped": int((~whole).sum())})
    if not whole.any():
        return None, _Summary(pa.array([], pa.int64()), {}, counters, ())
    network = read(table)
    ways = 1 if network.directed else 2
    counters["counted"] = sum(int(np.count_nonzero(counts_in(p))) for p in network.stored_steps.parts) // ways
    counters["edges"] = edges.edges_in(network)
    summary = _Summary(network.labels, network.attributes, counters, ())
    return Shard(network.labels, network.stored_steps), summary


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
    for option in ("where", "missing", "table", "query"):
        if getattr(request, option):
            raise refusal(
                f"{option}=", "Choose the rows and values in the DataFrame, as with frame.where(...)"
            )
    return Rows.of(data, request)


def _by_name(node: Any, option: str, sample: Table) -> Locator:
    """Workers get only some of the columns, so positions would shift."""
    rule = locator(node, option)
    return replace(rule, columns=[sample.name(column) for column in rule.columns])
