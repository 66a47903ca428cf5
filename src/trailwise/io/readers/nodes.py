"""Which node each row names, and what the rows say about their nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Mask
from trailwise.core.columns import Column, as_arrow, as_text
from trailwise.core.distinct import distinct
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.io.attach import set_notes
from trailwise.io.ends import labels_in
from trailwise.io.table import Name, Table, common_schema, conform, listed
from trailwise.io.typed import facts
from trailwise.network.attribute import Attribute
from trailwise.network.labels import encode, locate


class Locator:
    """A rule that turns columns into nodes."""

    notes: tuple[Note, ...] = ()
    files: tuple[str, ...] = ()

    @property
    def columns(self) -> Sequence[Name]:
        raise NotImplementedError

    def find(self, table: Table) -> Found:
        raise NotImplementedError

    def describe(self, labels: pa.Array) -> dict[str, Attribute]:
        """The attributes that follow from the labels themselves."""
        return {}


NodeColumns = Name | Sequence[Name] | Locator


@dataclass(frozen=True)
class Found:
    codes: Codes  # -1 where a row names no node
    labels: pa.Array
    outside: Mask | None = None  # rows that are at no place, and so no visit


@dataclass(frozen=True)
class _Columns(Locator):
    names: Sequence[Name]

    @property
    def columns(self) -> Sequence[Name]:
        return self.names

    def find(self, table: Table) -> Found:
        return Found(*combined(table, self.names))


def locator(node: Any, option: str) -> Locator:
    if isinstance(node, Locator):
        return node
    if not listed(node):
        raise TrailwiseError(f"Name the column of nodes with {option}=.")
    return _Columns(listed(node))


def combined(table: Table, columns: Sequence[Name]) -> tuple[Codes, pa.Array]:
    """One label for each combination of values: "Queen | Innuendo". None if a value is missing."""
    codes, labels = labels_in(table, columns[0])
    for place, column in enumerate(columns[1:]):
        more, theirs = labels_in(table, column)
        width = max(len(theirs), 1)
        pairs = pa.array(codes.astype(np.int64) * width + more, mask=(codes < 0) | (more < 0))
        first, found = distinct(pairs)
        left, right = np.divmod(found.to_numpy(), width)
        parts = (labels if place else _escaped(labels)).take(left), _escaped(theirs).take(right)
        moves, labels = encode(pc.binary_join_element_wise(*parts, pa.scalar(" | ", pa.large_string())))
        codes = np.append(moves, np.int32(-1))[first]
    return codes, labels


def _escaped(labels: pa.Array) -> pa.Array:
    return pc.replace_substring(as_text(labels), "|", "||")


@dataclass
class Descriptions:
    """Collects attributes from the rows, a batch at a time."""

    pairs: dict[str, list[pa.Table]] = field(default_factory=dict)

    def add(self, name: str, codes: Codes, values: Column) -> None:
        """`values[r]` describes node `codes[r]`. Only distinct pairs are held."""
        if pa.types.is_nested(values.type):
            rows = np.unique(codes, return_index=True)[1]
            pairs = {"node": codes[rows], "value": values.take(rows)}
        else:
            levels, found = distinct(values)
            width = max(len(found), 1)
            keys = pa.array(codes.astype(np.int64) * width + levels, mask=(codes < 0) | (levels < 0))
            nodes, places = np.divmod(distinct(keys)[1].to_numpy(), width)
            pairs = {"node": nodes.astype(np.int32), "value": found.take(places)}
        self.pairs.setdefault("input_label" if name.casefold() == "label" else name, []).append(
            pa.table(pairs)
        )

    def attributes(self, size: int, table: Table, moves: Codes | None = None) -> dict[str, Attribute]:
        found = {}
        for name, parts in self.pairs.items():
            schema = common_schema(part.schema for part in parts)
            pairs = pa.concat_tables(conform(part, schema) for part in parts)
            nodes = as_arrow(pairs["node"]).to_numpy()
            nodes = nodes if moves is None else np.append(moves, np.int32(-1))[nodes]
            found[name] = Attribute.from_rows(nodes, facts(pairs["value"], table, name), size)
        return found


def describing(node: Locator, attributes: Any) -> list[Name]:
    """The columns that become attributes: those asked for, and the parts of a node made of several."""
    parts = node.columns if isinstance(node, _Columns) and len(node.columns) > 1 else []
    return [*parts, *listed(attributes)]


def naming(node: Locator, table: Table) -> list[str]:
    """The column that does nothing but name the node, and so is not carried along."""
    return [table.name(node.columns[0])] if len(node.columns) == 1 else []


def node_notes(nodes: int, rows: int, attributes: Mapping[str, Attribute]) -> list[Note]:
    notes = set_notes(attributes)
    if rows >= 20 and nodes > 0.9 * rows:
        notes.append(Note("nodes_seen_once", nodes=nodes, mentions=rows))
    return notes


class Seen:
    """The labels of all batches so far, in the order of their coming, so that earlier codes hold."""

    def __init__(self) -> None:
        self.labels: pa.Array = None
        self.grown = False

    def in_order(self) -> tuple[Codes, pa.Array]:
        """Where each code moves to among the sorted labels."""
        return (
            encode(self.labels) if self.grown else (np.arange(len(self.labels), dtype=np.int32), self.labels)
        )

    def add(self, labels: pa.Array) -> Codes:
        if self.labels is None:
            self.labels = labels
            return np.arange(len(labels), dtype=np.int32)
        codes = locate(labels, self.labels)
        new, self.grown = codes < 0, True
        codes[new] = len(self.labels) + np.arange(np.count_nonzero(new))
        both = [self.labels, labels.filter(new)]
        self.labels = pa.concat_arrays(
            both if labels.type == self.labels.type else [as_text(x) for x in both]
        )
        return codes
