"""Node tables and link tables, matched to a network."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Csr, Mask
from trailwise.core.columns import as_mask, as_text, decoded, is_number, is_text
from trailwise.core.errors import TrailwiseError, counted, examples
from trailwise.core.notes import Note
from trailwise.io.files import find_files, format_of, names_files
from trailwise.io.formats.graphs import graph_tables, is_graph
from trailwise.io.formats.matrices import holds_matrix, read_bare_matrix
from trailwise.io.roles import data_columns, declared_undirected, find_ends
from trailwise.io.sources import read_table
from trailwise.io.table import Name, Request, Table, listed, name_key
from trailwise.io.typed import attribute_name, attribute_of, labels_in, with_common_labels
from trailwise.io.words import WEIGHTS
from trailwise.network.attribute import Attribute
from trailwise.network.labels import encode, locate, only_used, recoded
from trailwise.network.network import Network

_ZERO = r"^0([.,]0*)?$"


def with_nodes(
    network: Network, data: Any, *, id: Name | None, on: str, complete: bool, missing: Any, **options: Any
) -> Network:
    by_label = name_key(str(on)) == "label" and "label" not in network.attributes
    if complete and not by_label:
        raise TrailwiseError(
            f"complete=True makes each row a node, but these rows describe values of {on!r}."
        )
    key = network.attribute(on)
    if key.is_vector:
        raise TrailwiseError(f"The attribute {on!r} holds vectors, which cannot be matched. Choose another.")
    value_codes, values = encode(key.levels)
    if isinstance(data, Mapping) and all(one is None or np.isscalar(one) for one in data.values()):
        data = {"id": list(data), "value": list(data.values())}
    place = id if isinstance(id, int) else 0
    names_a_node = _names_one_of(values, slice(place, place + 1 or None))
    table = read_table(data, Request.of(options, [id], is_data=names_a_node))
    name = _id_column(table, values) if id is None else table.name(id)
    rows, ids = labels_in(table, name)
    occurs = np.zeros(len(values) + 1, bool)
    occurs[value_codes[key.members.columns]] = True
    present = values.filter(occurs[:-1])
    matched = (locate(values, ids) >= 0)[occurs[:-1]]
    if not matched.any():
        better = [other for other in table.names if (locate(values, encode(table[other])[1]) >= 0).any()]
        fix = f"Try id={better[0]!r}." if better else "Name the column of ids with id=."
        raise _no_match(f"column {name!r} of {table.title}", ids, values, " ".join([*table.notes, fix]))
    notes = [*table.notes, *_match_notes(matched, present, table.title, None if by_label else on)]
    if id is None and name not in (*table.index, *_usual_id_columns(table)):
        notes.append(Note("ids_chosen", column=name, title=table.title))
    if nameless := np.count_nonzero(rows < 0):
        notes.append(Note("rows_without_id", rows=nameless, title=table.title))
        table = table.filter(rows >= 0)
        rows = rows[rows >= 0]

    if complete:
        network = replace(network.with_labels(ids)[0], complete=True)
        key = network.attribute(on)
    elif unmatched := len(ids) - np.count_nonzero(matched):
        if by_label:
            notes.append(Note("ids_are_no_nodes", ids=unmatched, title=table.title))
        else:
            notes.append(Note("ids_are_no_values", ids=unmatched, title=table.title))
    id_of_level = locate(key.levels, ids)
    attributes = dict(network.attributes)
    for column in table.others([name, *(set(table.names) - set(data_columns(table)))]):
        of_ids = attribute_of(rows, table[column], len(ids), table, column, listed(missing))
        title = attribute_name(column)
        if title != column:
            notes.append(Note("attribute_renamed", column=column, attribute=title))
        for old in [known for known in attributes if known.casefold() == title.casefold()]:
            notes.append(Note("attribute_replaced", attribute=old, title=table.title))
            del attributes[old]
        attributes[title] = _by_level(key, of_ids.take(id_of_level))
    notes += set_notes({n: a for n, a in attributes.items() if a is not network.attributes.get(n)})
    return replace(network, attributes=attributes).with_files(*table.files).with_notes(*notes)


def set_notes(attributes: Mapping[str, Attribute]) -> list[Note]:
    several = {name: np.count_nonzero(one.members.lengths > 1) for name, one in attributes.items()}
    sets = [Note("attribute_and_nodes", attribute=name, nodes=n) for name, n in several.items() if n]
    return [Note("set_attributes", attributes=sets[:8])] if sets else []


def _by_level(key: Attribute, of_levels: Attribute) -> Attribute:
    """Each node gets the values of all its levels of `key`."""
    if not key.is_set:
        return of_levels.take(key.codes)
    members = Csr.from_matrix(key.members.to_scipy() @ of_levels.members.to_scipy())
    return replace(of_levels, members=members.with_values(np.ones(members.size)))


def _usual_id_columns(table: Table) -> list[str]:
    names = [*table.index[:1], *table.called(["id"]), data_columns(table)[0], table.filled[0]]
    return list(dict.fromkeys(names))


def _id_column(table: Table, values: pa.Array) -> str:
    """The best match among the usual columns or, if none matches, the only one that names most nodes."""

    def matches(name: str) -> int:
        return int(np.count_nonzero(locate(labels_in(table, name)[1], values) >= 0))

    choices = _usual_id_columns(table)
    best = choices[0] if len(choices) == 1 else max(choices, key=matches)
    if is_text(values) and not matches(best):  # any column of numbers might match numbered nodes
        fitting = [name for name in table.filled if 2 * matches(name) > min(len(values), table.size)]
        return fitting[0] if len(fitting) == 1 else best
    return best


def with_links(
    network: Network,
    data: Any,
    *,
    directed: bool | None,
    source: Name | None = None,
    target: Name | None = None,
    **options: Any,
) -> Network:
    Request.of(options)
    notes: list[Note] = []
    square = isinstance(data, np.ndarray) and data.shape == (len(data), len(data)) != (2, 2)
    if isinstance(data, Network):
        sources, targets, labels, files = data.counts.rows, data.counts.columns, data.labels, data.files
        title = "the network of links"
    elif holds_matrix(data) or square:
        cells, files = read_bare_matrix(data)
        sources, targets, labels = cells.rows, cells.columns, pa.array(np.arange(cells.height))
        title = "the link matrix"
    else:
        if is_graph(data) or (names_files(data) and format_of(find_files(data)[0]) == "graph"):
            _, table, one_way = graph_tables(data)
            directed = directed is not False and one_way
        else:
            known = _names_one_of(network.labels, slice(0, 2), otherwise=None)
            table = read_table(data, Request.of(options, [source, target], is_data=known))
            if directed is None and declared_undirected(table).all():
                directed = False
        (sources, targets), labels, notes = _link_rows(table, source, target)
        title, files = table.title, table.files

    matched = locate(network.labels, labels) >= 0
    if not matched.any():
        fix = "Check the ids, or name the columns with source= and target=."
        raise _no_match(title, labels, network.labels, fix)
    notes += _match_notes(matched, network.labels, title, None)
    if added := len(labels) - np.count_nonzero(matched):
        notes.append(Note("links_add_nodes", nodes=added))
    network, codes = network.with_labels(labels)
    sources, targets = recoded(sources, codes), recoded(targets, codes)
    if directed is False:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    links = Csr.from_pairs(sources, targets, None, network.counts.shape)
    if repeats := len(sources) - links.size:
        notes.append(Note("links_repeated", links=repeats, title=title))
    links = links + links.transpose() if directed is False else links
    notes += unlinked_notes(network, links)
    links = links.with_values(np.ones(links.size))
    return replace(network, links=links).with_files(*files).with_notes(*notes)


def unlinked_notes(network: Network, links: Csr) -> list[Note]:
    unlinked = network.counts.values[links.find(network.counts.rows, network.counts.columns) < 0].sum()
    return [Note("steps_unlinked", steps=float(unlinked), total=network.total)] if unlinked else []


def _link_rows(
    table: Table, source: Name | None, target: Name | None
) -> tuple[list[Codes], pa.Array, list[Note]]:
    source, target, chosen = find_ends(table, source, target)
    notes = [*table.notes, *chosen]
    for name in set(table.called(WEIGHTS)) - {table.name(source), table.name(target)}:
        cells = decoded(table[name])
        zero = pc.equal(cells, 0) if is_number(cells) else pc.match_substring_regex(as_text(cells), _ZERO)
        absent = as_mask(zero)
        if absent.any():
            notes.append(Note("links_of_zero", links=np.count_nonzero(absent), column=name))
            table = table.filter(~absent)
    ends, labels = with_common_labels([encode(table[source]), encode(table[target])], table)
    whole = (ends[0] >= 0) & (ends[1] >= 0)
    if not whole.all():
        notes.append(Note("links_dropped", links=np.count_nonzero(~whole)))
        ends, labels = only_used([end[whole] for end in ends], labels)
    return ends, labels, notes


def _names_one_of(
    labels: pa.Array, cells: slice, otherwise: bool | None = False
) -> Callable[[list[str]], bool | None]:
    """A first row that names a node is no header."""
    return lambda row: bool((locate(row[cells] or [""], labels) >= 0).any()) or otherwise


def _match_notes(matched: Mask, labels: pa.Array, title: str, on: str | None) -> list[Note]:
    if matched.all():
        return []
    found = np.count_nonzero(matched)
    absent = labels.filter(~matched)[:4].to_pylist()
    total = (
        counted(len(labels), "node") if on is None else Note("values_of", values=len(labels), attribute=on)
    )
    share = np.floor(1000 * matched.mean()) / 10  # rounded down, so never 100%
    return [Note("ids_found", found=found, total=total, share=share, title=title, absent=absent)]


def _no_match(place: str, theirs: pa.Array, ours: pa.Array, fix: str) -> TrailwiseError:
    return TrailwiseError(
        f"No id in {place} matches the network. It has {examples(theirs[:4].to_pylist()) or 'none'}; "
        f"the network has {examples(ours[:4].to_pylist())}. {fix}"
    )
