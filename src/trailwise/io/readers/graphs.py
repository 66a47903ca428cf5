"""NetworkX graphs and graph files."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pyarrow.compute as pc

from trailwise.core.columns import as_text, is_number
from trailwise.core.errors import TrailwiseError
from trailwise.core.notes import Note
from trailwise.io.formats.graphs import graph_tables
from trailwise.io.readers.edges import read_edges
from trailwise.io.table import find_name
from trailwise.network.attribute import Attribute
from trailwise.network.labels import encode
from trailwise.network.network import Network


def read_graph(data: Any, *, count: str | bool | None = None) -> Network:
    """Read a NetworkX graph or a GraphML, GML, GEXF or Pajek file, with its node attributes.

    `count` names the edge attribute with the number of steps. By default that is the one called weight, count
    or the like, and an edge without it counts once; `count=False` counts every edge once.
    """
    nodes, edges, directed = graph_tables(data)
    if not edges.size:
        raise TrailwiseError("The graph has no edges, and so no steps.")
    weight = find_name(count or "weight", edges.names)
    if weight is not None and count is not False and is_number(edges[weight]):
        filled = pc.fill_null(edges[weight], 1)
        edges = replace(edges, columns=edges.columns.set_column(edges.names.index(weight), weight, filled))
    codes, labels = encode(nodes[0])
    network, places = read_edges(edges, source=0, target=1, count=count, directed=directed).with_labels(
        labels
    )
    attributes = {}
    for name in nodes.names[1:]:
        if name.casefold() != "label" or not as_text(nodes[name]).equals(as_text(nodes[0])):
            title = "input_label" if name.casefold() == "label" else name
            attributes[title] = Attribute.from_rows(places[codes], nodes[name], network.size)
    renamed = [Note("labels_renamed")] if "input_label" in attributes else []
    return replace(network, attributes=attributes, complete=True).with_notes(*renamed)
