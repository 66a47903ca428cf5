"""NetworkX graphs and graph files, as a table of nodes and a table of edges."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from trailwise.core.columns import text_of
from trailwise.core.errors import TrailwiseError, examples, unknown
from trailwise.core.input_file import InputFile
from trailwise.core.notes import Note
from trailwise.io.files import TextFile, format_of, names_files, one_file, opened, parsing, suffix_of
from trailwise.io.formats.gexf import parse_gexf
from trailwise.io.formats.records import from_records
from trailwise.io.nested import without_structs
from trailwise.io.table import Name, Request, Table, find_name

_BARE_VERTICES = 100_000  # that a Pajek file may declare, beyond ten for each number in it


def is_graph(data: Any) -> bool:
    return hasattr(data, "is_directed") and hasattr(data, "is_multigraph")


def graph_tables(data: Any, which: Name | None = None) -> tuple[Table, Table, bool]:
    """The nodes with their label first, the edges with their ends first, and whether these are directed."""
    path = one_file(data, "A graph") if names_files(data) else None
    files = (InputFile(path),) if path else ()
    graph, notes = (data, ()) if path is None else _read(path, which)
    if not is_graph(graph):
        raise TrailwiseError(f"Give a NetworkX graph or a graph file, not this {type(data).__name__}.")
    texts = {node: text_of(node) for node in graph}
    if len(set(texts.values()) - {None}) < len(texts):
        raise TrailwiseError(
            'Two nodes of the graph read the same, as 7 and "7" do, or one is empty. Rename them.'
        )

    def table(ends: dict[str, list[Any]], records: list[Any]) -> Table:
        rest = without_structs(from_records(records))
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


def _read(path: Path, which: Name | None) -> tuple[Any, tuple[Note, ...]]:
    if format_of(path) != "graph":
        kinds = examples([".graphml", ".gml", ".gexf", ".net"], 4)
        raise TrailwiseError(f"{path.name!r} is none of {kinds}. Read a list of edges with read_edges.")
    suffix = suffix_of(path)
    with parsing(path, Exception):  # on a bad file these parsers raise nearly anything
        if suffix in (".graphml", ".gexf"):
            with opened(path) as file:
                root = ElementTree.parse(file).getroot()
            return _graphml(root, which) if suffix == ".graphml" else _joined(*parse_gexf(root)), ()
        text = TextFile(path)
        return _gml(text.read()) if suffix == ".gml" else _pajek(text.read(), which), text.notes


def _chosen(names: list[str], which: Name | None) -> int:
    """The place of a graph among those in one file."""
    if which is None and len(names) > 1:
        raise TrailwiseError(
            f"The file holds {len(names)} graphs: {examples(names, 25)}. "
            "Choose one with graph=, by name or by position from 0."
        )
    found = find_name(which or 0, names)
    if found is None:
        raise unknown("graph", which, names)
    return which if isinstance(which, int) and abs(which) < len(names) else names.index(found)


def _joined(nodes: list[Any], one_way: list[Any], both_ways: list[Any]) -> Any:
    """Beside directed edges, an undirected one is an edge each way."""
    import networkx as nx

    graph: Any = nx.MultiDiGraph() if one_way else nx.MultiGraph()
    graph.add_nodes_from(nodes)
    back = [(b, a, values) for a, b, values in both_ways] if one_way else []
    graph.add_edges_from((a, b, None, values) for a, b, values in (*one_way, *both_ways, *back))
    return graph


def _graphml(root: ElementTree.Element, which: Name | None) -> Any:
    import networkx as nx

    graphs = root.findall("{*}graph")
    if not graphs:
        raise ValueError("it has no <graph>")
    chosen = graphs[_chosen([one.get("id", str(place)) for place, one in enumerate(graphs)], which)]
    root[:] = [child for child in root if child is chosen or child not in graphs]
    for key in root.iterfind("{*}key"):  # NetworkX leaves defaults to its caller, and drops those for "all"
        default = key.findtext("{*}default")
        for kind in (one for one in ("node", "edge") if default and key.get("for", "all") in (one, "all")):
            for element in chosen.findall(f".//{{*}}{kind}"):
                if all(data.get("key") != key.get("id") for data in element.iterfind("{*}data")):
                    tag = element.tag.removesuffix(kind) + "data"
                    ElementTree.SubElement(element, tag, key=key.attrib["id"]).text = default
    default = "true" if chosen.get("edgedefault") == "directed" else "false"
    one_way = {e: e.attrib.pop("directed", default) in ("true", "1") for e in chosen.iterfind(".//{*}edge")}
    chosen.set("edgedefault", "directed" if any(one_way.values()) else "undirected")
    for edge in [e for e in one_way if not one_way[e]] if any(one_way.values()) else ():  # as in `_joined`
        back = {"source": edge.attrib["target"], "target": edge.attrib["source"]}
        ElementTree.SubElement(chosen, edge.tag, back).extend(edge)
    for element in root.iter():  # it needs this namespace, which some writers leave out
        if not element.tag.startswith("{") or element.tag.startswith("{http://graphml.graphdrawing.org"):
            element.tag = "{http://graphml.graphdrawing.org/xmlns}" + element.tag.rpartition("}")[2]
    return nx.parse_graphml(ElementTree.tostring(root, "unicode"), force_multigraph=True)


def _gml(text: str) -> Any:
    """Labels name the nodes where each has its own. Edges may repeat, though the file does not say so."""
    import networkx as nx

    def mended(found: re.Match[str]) -> str:
        """NetworkX needs a point before an exponent, and NAN and INF in capitals."""
        return found[1] or (f"{found[2]}.0" if found[2] else found[0].upper())

    text = re.sub(r'("[^"]*")|(?<![\w.])(\d+)(?=[eE][-+]?\d)|\b(?:NaN|Inf)\b', mended, text)
    directions = set(re.findall(r'"[^"]*"|\bdirected\s+(\d)', text)) - {""}  # some writers mark each edge
    start = "graph [ multigraph 1 directed 1 " if directions == {"1"} else "graph [ multigraph 1 "
    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", start, text, count=1), label="id")
    labels = nx.get_node_attributes(graph, "label")
    return nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def _pajek(text: str, which: Name | None) -> Any:
    """NetworkX stops at a second section of lines, so each is parsed by itself."""
    import networkx as nx

    text = text.replace("\xa0", " ")
    lines = "\n".join(line.strip() for line in text.splitlines() if line.strip() and line[0] != "%")
    # In a project, partitions and vectors have a line *Vertices too.
    blocks = re.split(r"(?im)^(?=\*(?:network|partition|vector|permutation|cluster|hierarchy))", lines)
    blocks = [b for b in blocks if re.match(r"(?is)(\*network|(?!\*)|(?=\*vertices)).*?^\*vertices", b, re.M)]
    if not blocks:
        raise ValueError("it has no line *Vertices")
    names = [re.sub(r"(?i)^\*network\s*", "", block.partition("\n")[0]) for block in blocks]
    sections = re.split(r"\n(?=\*)", blocks[_chosen(names, which)].strip())
    declared = [section for section in sections if section.lower().startswith("*vertices")]
    if len(declared) > 1:
        raise ValueError("it has several lines *Vertices, without a line *Network above each")
    count, *listed = declared[0].splitlines()
    size = int(count.split()[1])
    if size > _BARE_VERTICES + 10 * len(lines.split()):
        raise ValueError(f"it declares {size:,} vertices, and uses hardly any")
    given = {line.split()[0]: line for line in listed if len(line.split()) > 1}
    vertices = [f"*vertices {size}", *(given.pop(str(n), f"{n} {n}") for n in range(1, size + 1))]
    if given:
        raise ValueError(f"it lists a vertex {min(given)!r}, but declares 1 to {size}")
    rows: dict[tuple[str, str], list[str]] = {("*arcs", ""): []}
    relations = dict(re.findall(r'(?m)^\*\w+\s*:(\d+) +"?([^"\n]+)', "\n".join(sections)))
    for kind, *own in map(str.splitlines, sections):
        relation = "".join(re.findall(r"^\*\w+\s*:(\d+)", kind))
        if re.match(r"\*(arcs|edges)list", kind, re.I):
            own = [f"{row.split()[0]} {end}" for row in own for end in row.split()[1:]]
        elif kind.lower().startswith("*matrix"):
            first = 1 + (int(count.split()[2]) if len(count.split()) > 2 else 0)  # two modes: a block of it
            cells = ((a, b, x) for a, row in enumerate(own, 1) for b, x in enumerate(row.split(), first))
            kind, own = "*arcs", [f"{a} {b} {x}" for a, b, x in cells if float(x)]
        if found := re.match(r"\*(arcs|edges)", kind.lower()):
            for row in own:  # a line may name its own relation, as in `2: 1 3`
                number, line = row.split(":", 1) if re.match(r"\d+:", row) else (relation, row)
                rows.setdefault((found[0], number), []).append(line)
    edges: dict[str, list[Any]] = {"*arcs": [], "*edges": []}
    for (kind, number), own in rows.items():
        graph = nx.parse_pajek([*vertices, kind, *own])
        if len(graph) != size:
            raise ValueError("its vertices do not each have a label of their own, or an edge names another")
        shared = {"weight": 1.0} | ({"relation": relations.get(number, number)} if number else {})
        edges[kind] += [(a, b, shared | values) for a, b, values in graph.edges(data=True)]
    return _joined(list(graph.nodes(data=True)), *edges.values())
