"""Which node each row names, and what the rows say about their nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Index, Mask
from trailwise.core.columns import Column, as_arrow, as_text
from trailwise.core.distinct import distinct
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.io.attach import set_notes
from trailwise.io.table import Name, Table, concatenated, listed
from trailwise.io.typed import attribute_name, attribute_of, labels_in
from trailwise.network.attribute import Attribute
from trailwise.network.labels import encode, locate, recoded


@dataclass(frozen=True, eq=False)
class Locator:
    """Turns columns into nodes: by their values or, in a subclass, by place."""

    columns: Sequence[Name]
    notes: tuple[Note, ...] = field(default=(), kw_only=True)
    files: tuple[str, ...] = field(default=(), kw_only=True)

    def find(self, table: Table) -> NodeCodes:
        return NodeCodes(*combined_labels(table, self.columns))

    def describe(self, labels: pa.Array) -> dict[str, Attribute]:
        """The attributes that follow from the labels themselves."""
        return {}


NodeColumns = Name | Sequence[Name] | Locator


@dataclass(frozen=True)
class NodeCodes:
    codes: Codes  # -1 where a row names no node
    labels: pa.Array
    outside: Mask | None = None  # rows that are at no place, and so no visit


def locator(node: Any, option: str) -> Locator:
    if isinstance(node, Locator):
        return node
    if not listed(node):
        raise TrailwiseError(f"Name the column of nodes with {option}=.")
    return Locator(listed(node))


def columns_of(node: Any) -> Sequence[Name]:
    return node.columns if isinstance(node, Locator) else listed(node)


def combined_labels(table: Table, columns: Sequence[Name]) -> tuple[Codes, pa.Array]:
    """One label for each combination of values: "Queen | Innuendo". -1 if a value is missing."""
    codes, labels = labels_in(table, columns[0]) if columns else encode(np.zeros(table.size, np.int8))
    for place, column in enumerate(columns[1:]):
        more, theirs = labels_in(table, column)
        first, left, right = _distinct_pairs(codes, more)
        parts = (labels if place else _escaped(labels)).take(left), _escaped(theirs).take(right)
        mapping, labels = encode(pc.binary_join_element_wise(*parts, pa.scalar(" | ", pa.large_string())))
        codes = recoded(first, mapping)
    return codes, labels


def _distinct_pairs(left: Codes, right: Codes) -> tuple[Codes, Index, Index]:
    """Each row's pair, or -1 if a half is missing, and the halves of the distinct pairs."""
    width = int(right.max(initial=0)) + 1
    codes, pairs = distinct(pa.array(left.astype(np.int64) * width + right, mask=(left < 0) | (right < 0)))
    return codes, pairs.to_numpy() // width, pairs.to_numpy() % width


def _escaped(labels: pa.Array) -> pa.Array:
    return pc.replace_substring(as_text(labels), "|", "||")


@dataclass
class AttributeRows:
    """Collects attributes from the rows, a batch at a time."""

    pairs: dict[str, list[pa.Table]] = field(default_factory=dict)

    def add(self, name: str, codes: Codes, values: Column) -> None:
        """`values[r]` describes node `codes[r]`. Only distinct pairs are held."""
        if pa.types.is_nested(values.type):
            rows = np.unique(codes, return_index=True)[1]
            pairs = {"node": codes[rows], "value": values.take(rows)}
        else:
            levels, found = distinct(values)
            _, nodes, places = _distinct_pairs(codes, levels)
            pairs = {"node": nodes.astype(np.int32), "value": found.take(places)}
        self.pairs.setdefault(attribute_name(name), []).append(pa.table(pairs))

    def attributes(self, size: int, table: Table, mapping: Codes | None = None) -> dict[str, Attribute]:
        found = {}
        for name, parts in self.pairs.items():
            pairs = concatenated(parts)
            nodes = as_arrow(pairs["node"]).to_numpy()
            nodes = nodes if mapping is None else recoded(nodes, mapping)
            found[name] = attribute_of(nodes, pairs["value"], size, table, name)
        return found


def attribute_columns(node: Locator, attributes: Any) -> list[Name]:
    """The columns that become attributes: those asked for, and the parts of a node made of several."""
    parts = node.columns if type(node) is Locator and len(node.columns) > 1 else []
    return [*parts, *listed(attributes)]


def label_column(node: Locator, table: Table) -> list[str]:
    """The column that does nothing but name the node, and so is no covariate."""
    return [table.name(node.columns[0])] if len(node.columns) == 1 else []


def node_notes(nodes: int, rows: int, attributes: Mapping[str, Attribute]) -> list[Note]:
    notes = set_notes(attributes)
    if rows >= 20 and nodes > 0.9 * rows:
        notes.append(Note("nodes_seen_once", nodes=nodes, mentions=rows))
    return notes


class LabelIndex:
    """The labels of all batches so far, in order of first appearance, so that earlier codes stay valid."""

    def __init__(self) -> None:
        self.labels: pa.Array = None
        self.grown = False

    def in_order(self) -> tuple[Codes, pa.Array]:
        """Where each code moves to among the sorted labels."""
        if self.grown:
            return encode(self.labels)
        return np.arange(len(self.labels), dtype=np.int32), self.labels

    def add(self, labels: pa.Array) -> Codes:
        if self.labels is None:
            self.labels = labels
            return np.arange(len(labels), dtype=np.int32)
        codes = locate(labels, self.labels)
        new = codes < 0
        self.grown = True
        codes[new] = len(self.labels) + np.arange(np.count_nonzero(new))
        both = [self.labels, labels.filter(new)]
        self.labels = pa.concat_arrays(
            both if labels.type == self.labels.type else [as_text(x) for x in both]
        )
        return codes
