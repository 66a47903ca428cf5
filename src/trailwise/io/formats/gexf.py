"""GEXF of any version, as Gephi writes it."""

from __future__ import annotations

from typing import Any
from xml.etree.ElementTree import Element

_NUMBERS: dict[str, Any] = dict.fromkeys(["integer", "long", "short", "byte", "biginteger"], int)
_NUMBERS |= dict.fromkeys(["float", "double", "bigdecimal"], float)
_PERIOD = ("start", "end", "timestamp")


def parse_gexf(root: Element) -> tuple[list[Any], list[Any], list[Any]]:
    """The nodes, the directed edges and the others. An edge is there once for each period with a weight."""
    if (element := root.find("{*}graph")) is None:
        raise ValueError("it has no <graph>")
    declared: dict[str, dict[str, Element]] = {"node": {}, "edge": {}}
    for group in element.iterfind("{*}attributes"):
        for one in group.iterfind("{*}attribute"):
            declared[group.get("class", "node")][one.attrib["id"]] = one
    nodes = []
    one_way: list[Any] = []
    both_ways: list[Any] = []
    for node in element.iterfind(".//{*}node"):
        values: dict[str, list[Any]] = {}
        for name, value, _ in _values(node, declared["node"]):
            values.setdefault(name, []).append(value)
        own = {name: found[0] if len(found) == 1 else found for name, found in values.items()}
        nodes.append((node.attrib["id"], _plain(node) | own))
    for edge in element.iterfind(".//{*}edge"):
        given = _values(edge, declared["edge"])
        fixed = _plain(edge) | {name: value for name, value, _ in given if name.casefold() != "weight"}
        weights = [{"weight": value} | period for name, value, period in given if name.casefold() == "weight"]
        source, target = edge.attrib["source"], edge.attrib["target"]
        edges = one_way if edge.get("type", element.get("defaultedgetype")) == "directed" else both_ways
        edges += [(source, target, fixed | weight) for weight in weights or [{}]]
    return nodes, one_way, both_ways


def _plain(element: Element) -> dict[str, Any]:
    """Its label, weight and period, and how it is drawn."""
    found: dict[str, Any] = {k: v for k, v in element.items() if k in ("label", "kind", "pid", *_PERIOD)}
    if "weight" in element.attrib:
        found["weight"] = float(element.attrib["weight"])
    for child in element:
        if (tag := child.tag.rpartition("}")[2]) in ("position", "size", "color", "thickness"):
            for key, text in child.items():
                name = f"viz.{tag}" if key == "value" else f"viz.{tag}.{key}"
                found[name] = text if key in ("hex", *_PERIOD) else float(text)
    return found


def _values(element: Element, declared: dict[str, Element]) -> list[tuple[str, Any, dict[str, str]]]:
    """The name, the value and the period of each attribute, with the defaults of those that it lacks."""
    given = [(x.get("for") or x.attrib["id"], x.get("value"), x) for x in element.iterfind("{*}attvalues/*")]
    lacking = declared.keys() - {key for key, *_ in given}
    given += [(key, one.findtext("{*}default"), one) for key, one in declared.items() if key in lacking]
    found = []
    for key, text, one in given:
        if text:
            about = declared.get(key, Element("attribute", type="double" if key == "weight" else "string"))
            kind = about.get("type", "string")
            value = text.lower() in ("true", "1") if kind == "boolean" else _NUMBERS.get(kind, str)(text)
            found.append((about.get("title", key), value, {k: v for k, v in one.items() if k in _PERIOD}))
    return found
