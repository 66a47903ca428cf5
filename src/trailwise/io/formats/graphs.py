"""NetworkX graphs and graph files, as a table of nodes and a table of edges."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from trailwise.core.columns import text_of
from trailwise.core.errors import TrailwiseError, examples
from trailwise.core.input_file import InputFile
from trailwise.core.notes import Note
from trailwise.io.files import (
    TextFile,
    format_of,
    names_files,
    one_file,
    opened,
    parsing,
    suffix_of,
)
from trailwise.io.formats.records import from_records
from trailwise.io.table import Request, Table

_XML = (".graphml", ".gexf")


def is_graph(data: Any) -> bool:
    return hasattr(data, "is_directed") and hasattr(data, "is_multigraph")


def graph_tables(data: Any) -> tuple[Table, Table, bool]:
    """The nodes with their label first, the edges with their ends first, and whether these are directed."""
    path = one_file(data, "A graph") if names_files(data) else None
    files = (InputFile(path),) if path else ()
    graph, notes = (data, ()) if path is None else _read(path)
    if not is_graph(graph):
        raise TrailwiseError(f"Give a NetworkX graph or a graph file, not this {type(data).__name__}.")
    texts = {node: text_of(node) for node in graph}
    if len(set(texts.values()) - {None}) < len(texts):
        raise TrailwiseError(
            'Two nodes of the graph read the same, as 7 and "7" do, or one is empty. Rename them.'
        )

    def table(ends: dict[str, list[Any]], records: list[Any]) -> Table:
        rest = from_records(records)
        columns = [*(pa.array(labels, pa.string()) for labels in ends.values()), *rest.columns]
        named = pa.table(columns, Request().named([*ends, *rest.column_names]))
        if path is None:
            return Table(named)
        return Table(named, ((path.name, len(records)),), files=files, notes=notes)

    edges = list(graph.edges(data=True))
    ends = {"source": [texts[edge[0]] for edge in edges], "target": [texts[edge[1]] for edge in edges]}
    return (
        table({"\0label": list(texts.values())}, [values for _, values in graph.nodes(data=True)]),
        table(ends, [edge[2] for edge in edges]),
        graph.is_directed(),
    )


def _read(path: Path) -> tuple[Any, tuple[Note, ...]]:
    import networkx as nx

    if format_of(path) != "graph":
        kinds = examples([".graphml", ".gml", ".gexf", ".net"], 4)
        raise TrailwiseError(f"{path.name!r} is none of {kinds}. Read a list of edges with read_edges.")
    suffix = suffix_of(path)
    with parsing(path, Exception):  # on a bad file these parsers raise nearly anything
        if suffix in _XML:
            with opened(path) as file:
                graph = (nx.read_graphml if suffix == ".graphml" else nx.read_gexf)(io.BytesIO(file.read()))
            for name, value in graph.graph.get("edge_default", {}).items():
                for *_, values in graph.edges(data=True):
                    values.setdefault(name, value)
            for _, values in graph.nodes(data=True):
                values.update(graph.graph.get("node_default", {}) | values)
            return graph, ()
        text = TextFile(path)
        return (_gml if suffix == ".gml" else _pajek)(text.read()), text.notes


def _gml(text: str) -> Any:
    """Labels name the nodes where each has its own. Edges may repeat, though the file does not say so."""
    import networkx as nx

    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label="id")
    labels = nx.get_node_attributes(graph, "label")
    return nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def _pajek(text: str) -> Any:
    """NetworkX stops at a second section of lines, so each is parsed with the vertices alone."""
    import networkx as nx

    lines = "\n".join(line.strip() for line in text.splitlines() if line.strip() and line[0] != "%")
    sections = re.split(r"\n(?=\*)", lines)
    vertices = next((section for section in sections if section.lower().startswith("*vertices")), None)
    if vertices is None:
        raise ValueError("it has no line *Vertices")
    count, *listed = vertices.splitlines()
    given = {line.split()[0]: line for line in listed if len(line.split()) > 1}
    size = int(count.split()[1])
    if size > 10_000_000:
        raise ValueError(f"it declares {size:,} vertices")
    vertices = "\n".join([f"*vertices {size}", *(given.get(str(n), f"{n} {n}") for n in range(1, size + 1))])
    graphs = []
    for section in sections:
        kind, *rows = section.splitlines()
        if re.match(r"\*(arcs|edges)list", kind, re.I):
            rows = [f"{row.split()[0]} {end}" for row in rows for end in row.split()[1:]]
        if rows and re.match(r"\*(arcs|edges|matrix)", kind, re.I):
            graphs.append(nx.parse_pajek("\n".join([vertices, kind, *rows])))
    whole: Any = nx.MultiDiGraph() if any(graph.is_directed() for graph in graphs) else nx.MultiGraph()
    for graph in graphs:
        if len(graph) != size:
            raise ValueError("its vertices do not each have a label of their own")
        whole.add_nodes_from(graph.nodes(data=True))
        edges = [(a, b, {"weight": 1.0} | values) for a, b, values in graph.edges(data=True)]
        whole.add_edges_from(edges)
        if whole.is_directed() and not graph.is_directed():
            whole.add_edges_from((b, a, values) for a, b, values in edges)
    return whole
