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
from trailwise.io.typed import attribute_name
from trailwise.network.attribute import Attribute
from trailwise.network.labels import encode
from trailwise.network.network import Network


def read_graph(data: Any, *, count: str | bool | None = None, graph: str | int | None = None) -> Network:
    """Read a graph, with its direction and its node attributes.

    Parameters
    ----------
    data : NetworkX graph or file name
        A file is GraphML, GML, GEXF or Pajek.
    count : str or False, optional
        The edge attribute with the number of steps. By default the one called weight, count or the like;
        an edge without a weight counts once. False counts every edge once.
    graph : str or int, optional
        Which one, by name or position, where a GraphML file or a Pajek project holds several.

    Returns
    -------
    Network

    Notes
    -----
    Nested attributes get names such as `graphics.x` and `viz.position.x`. A GEXF edge with weights by period
    has a row of steps for each, with its `start` and `end`. Beside directed edges, an undirected one is an
    edge each way. Pajek's relations are the step column `relation`. A Pajek file may have 100,000 vertices,
    and 10 more for each number in it.

    Examples
    --------
    >>> import networkx as nx
    >>> tw.read_graph(nx.DiGraph([("a", "b", {"weight": 3}), ("b", "c")]))
    <Network: 3 nodes, 2 edges, 4 steps>
    """
    nodes, edges, directed = graph_tables(data, graph)
    if not edges.size:
        raise TrailwiseError("The graph has no edges, and so no steps.")
    weight = find_name(count or "weight", edges.names)
    if weight is not None and count is not False and is_number(edges[weight]):
        filled = pc.fill_null(edges[weight], 1)
        edges = replace(edges, columns=edges.columns.set_column(edges.names.index(weight), weight, filled))
    codes, labels = encode(nodes[0])
    network = read_edges(edges, source=0, target=1, count=count, directed=directed)
    network, places = network.with_labels(labels)
    attributes = {}
    for name in nodes.names[1:]:
        if name.casefold() != "label" or not as_text(nodes[name]).equals(as_text(nodes[0])):
            attributes[attribute_name(name)] = Attribute.from_rows(places[codes], nodes[name], network.size)
    renamed = [Note("labels_renamed")] if "input_label" in attributes else []
    return replace(network, attributes=attributes, complete=True).with_notes(*renamed)
