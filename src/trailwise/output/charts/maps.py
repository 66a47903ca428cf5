"""Edges between nodes that have coordinates. There is no base map, so nothing is fetched."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats, Index, Mask
from trailwise.core.errors import TrailwiseError, counted
from trailwise.methods.fit.result import Fit
from trailwise.methods.residuals import once_a_pair
from trailwise.network.geography import EARTH_KM, coordinate_names, kilometres
from trailwise.network.labels import locate
from trailwise.network.names import node_names
from trailwise.network.network import Network
from trailwise.output.cells import printable
from trailwise.output.charts import flows, style
from trailwise.output.charts.style import BLUE, GREY, INK, LINE, MUTED, RED, Figure, Key, Range, Spec, layer
from trailwise.stats.permutation import LEVEL

RESIDUALS = 20  # edges in the map of a fit
_MOST_DOTS, _MOST_LABELS = 1000, 14
_STRAY = 5  # times the distance from the middle within which three quarters of the nodes lie
_THICKEST, _AXIS_ROOM, _MARGIN = 7, 56, 22  # pixels
_ALONG = np.linspace(0, 1, 13)
_KM_A_DEGREE = EARTH_KM * np.pi / 180
_DEGREE = "\N{DEGREE SIGN}"


def of_flows(network: Network, width: int, top: int, label: str | None, loops: bool | None) -> Figure:
    """The heaviest moves between nodes that have a place."""
    places = _need_places(network)
    counts = network.distinct_edges(network.counts.without_loops())
    placed = ~np.isnan(places[:, 0])
    moves = counts.select(placed[counts.rows] & placed[counts.columns])
    if not moves.size:
        raise TrailwiseError("No step joins two nodes that have coordinates, so there is no map to draw.")
    edges = flows.heaviest(moves, top)
    texts = [counted(count, "step") for count in edges["count"]]
    edges = edges.assign(weight=edges["count"], color=BLUE, text=texts)
    caption = f"{flows.coverage(edges, counts)} Self-steps are not drawn or counted.".lstrip()
    if moves.size < counts.size:
        caption += f" {counted(counts.size - moves.size, 'edge')} cannot be drawn, for lack of coordinates."
    ends = edges["count"].max(), edges["count"].min()
    key = [Key(counted(n, "step"), BLUE, "line", size=_thickness(n / ends[0])) for n in dict.fromkeys(ends)]
    view, remark = _view(network, places, edges, key, label, width)
    return Figure("Where the steps go", f"{caption} {remark}", view)


def has_map(result: Fit) -> bool:
    return "residuals" in result.deferred and result.outline is not None and len(_residuals(result)) > 0


def of_residuals(result: Fit, width: int) -> Figure:
    """The edges that a fit explains worst."""
    edges, network = _residuals(result), result.outline
    assert network is not None
    places = _need_places(network)
    if edges.empty:
        raise TrailwiseError("No residual joins two nodes that have coordinates, so there is no map to draw.")
    texts = [
        f"{counted(count, 'step')}, against {expected:,.1f} expected"
        for count, expected in zip(edges["count"], edges["expected"], strict=True)
    ]
    colors = np.where(edges["z"] > 0, BLUE, RED)
    edges = edges.assign(weight=edges["z"].abs(), color=colors, text=texts, dashed=~(edges["q"] < LEVEL))
    key = [
        Key("more steps than expected", BLUE, "line"),
        Key("fewer", RED, "line"),
        Key("may be chance", MUTED, "dashed"),
    ]
    view, remark = _view(network, places, edges, key, None, width)
    caption = (
        f"The {counted(len(edges), 'edge')} furthest from the fitted model. A solid line is clear at a false "
        f"discovery rate of {LEVEL:.0%}, and as wide as its residual z. {remark}"
    )
    return Figure("Where the model misses", caption, view)


def _residuals(result: Fit) -> pd.DataFrame:
    """The worst of those that can be drawn, between nodes by their code."""
    table, network = result.residuals, result.outline
    assert network is not None
    if (places := _places(network)) is None or table.empty:
        return table.iloc[:0]
    table = table if network.directed else once_a_pair(table)
    source, target = (locate(table[end].tolist(), network.labels) for end in ("source", "target"))
    placed = ~np.isnan(places[:, 0])
    drawn: Mask = placed[source] & placed[target] & (source != target)
    return table.assign(source=source, target=target).loc[drawn].head(RESIDUALS)


def _places(network: Network) -> Floats | None:
    """Each node's latitude and longitude, or NaN. None if they are missing, or are not in degrees."""
    if (names := coordinate_names(network.attributes)) is None:
        return None
    places = np.column_stack([network.attribute(name).numbers for name in names])
    places[~np.all(np.abs(places) <= [90, 360], axis=1)] = np.nan
    return None if np.isnan(places).all() else places


def _need_places(network: Network) -> Floats:
    if (places := _places(network)) is None:
        raise TrailwiseError(
            "A map needs one latitude and one longitude of the nodes, in degrees, with names such as lat and "
            "lon. Attach them with with_nodes."
        )
    return places


@dataclass(frozen=True)
class _Frame:
    """An equirectangular projection that is true to scale at its middle latitude."""

    lats: Range
    lons: Range  # they run on past 180 degrees, so that the date line cuts nothing
    across: float
    down: float

    @classmethod
    def around(cls, places: Floats, across: float) -> _Frame:
        lons = _unbroken(places[:, 1])
        lat, lon = (places[:, 0].min() + places[:, 0].max()) / 2, (lons.min() + lons.max()) / 2
        shrink = max(np.cos(np.radians(lat)), 0.01)
        tall, wide = np.ptp(places[:, 0]), np.ptp(lons) * shrink
        highest = min(1.25 * across, 540)
        pixels = 1 / max(wide / (across - 2 * _MARGIN), tall / (highest - 2 * _MARGIN), 1e-7)  # a degree
        down = max(tall * pixels + 2 * _MARGIN, 0.45 * across)
        north, east = down / 2 / pixels, across / 2 / pixels / shrink
        return cls((lat - north, lat + north), (lon - east, lon + east), across, down)

    def pixels(self, places: Floats) -> Floats:
        """From the top left corner."""
        east = (places[:, 1] - np.mean(self.lons) + 180) % 360 - 180
        x = self.across * (0.5 + east / np.ptp(self.lons))
        return np.column_stack([x, self.down * (self.lats[1] - places[:, 0]) / np.ptp(self.lats)])

    def overshoot(self, points: Floats) -> Floats:
        """How far points lie from the middle, with 1 just inside the edge."""
        half = np.array([self.across, self.down]) / 2
        return np.asarray((np.abs(points - half) / (half - 6)).max(axis=1))

    def pinned(self, points: Floats) -> Floats:
        """Points outside move toward the middle, as far as the edge."""
        half = np.array([self.across, self.down]) / 2
        return np.asarray(half + (points - half) / np.maximum(1, self.overshoot(points))[:, None])

    def axes(self) -> Spec:
        lon = "((datum.value % 360 + 540) % 360 - 180)"
        x_axis = {"labelExpr": f"format(abs({lon}), '.6~f') + ({lon} < 0 ? '{_DEGREE}W' : '{_DEGREE}E')"}
        lat = f"format(abs(datum.value), '.6~f') + (datum.value < 0 ? '{_DEGREE}S' : '{_DEGREE}N')"
        y_axis = {"labelExpr": f"abs(datum.value) > 90 ? '' : {lat}"}
        return style.axes(
            self.lons,
            self.lats,
            {"title": None, "tickCount": max(2, self.across // 130), "labelBound": True, **x_axis},
            {"title": None, "tickCount": max(2, self.down // 110), **y_axis},
        )

    def scale_bar(self) -> Iterator[Spec]:
        """A round length, above the map, where it hides nothing."""
        km_a_pixel = _KM_A_DEGREE * np.ptp(self.lats) / self.down
        most = km_a_pixel * self.across / 4
        power = 10 ** np.floor(np.log10(most))
        km = max(lead * power for lead in (1, 2, 5) if lead * power <= most * (1 + 1e-9))
        text = f"{km:,.0f} km" if km >= 1 else f"{1000 * km:.3g} m"
        if np.ptp(self.lats) > 10:  # the scale from east to west changes with the latitude
            middle = np.mean(self.lats)
            text += f" at {abs(middle):.0f}{_DEGREE}{'S' if middle < 0 else 'N'}"
        bar = {"x": 0, "x2": km / km_a_pixel, "y": -10, "tooltip": f"Scale: {text}"}
        yield layer("rule", [bar], color=INK, strokeWidth=2)
        yield layer("text", [{"x": km / km_a_pixel + 6, "y": -10, "text": text}], fontSize=11)


def _unbroken(lons: Floats) -> Floats:
    """Longitudes that are cut at their widest gap, wherever that is, and not at the date line."""
    ring = np.sort(lons % 360)
    west = ring[np.diff(ring, prepend=ring[-1] - 360).argmax()]
    return np.asarray(west + (lons % 360 - west) % 360)


def _view(
    network: Network, places: Floats, edges: pd.DataFrame, key: list[Key], label: str | None, width: int
) -> tuple[Spec, str]:
    """The map of `edges`, which have a source, target, weight, color and text, and a word for its caption."""
    weights = pd.concat([edges.groupby(end)["weight"].sum() for end in ("source", "target")])
    codes = weights.groupby(level=0).sum().sort_values(ascending=False, kind="stable").index.to_numpy()
    km = _from_middle(places[codes])
    usual = np.quantile(km, 0.75, method="lower")
    frame = _Frame.around(places[codes[km <= _STRAY * usual] if usual else codes], width - 16 - _AXIS_ROOM)
    points = frame.pixels(places[codes])
    nodes = pd.DataFrame(frame.pinned(points), codes, ["x", "y"])
    nodes["name"] = [printable(name) for name in node_names(network, codes, label)]
    far = frame.overshoot(points) > 1
    away = [f" ({distance:,.0f} km away)" if out else "" for distance, out in zip(km, far, strict=True)]
    nodes["tooltip"] = nodes["name"] + away
    nodes["fill"] = np.where(far, "white", INK)
    others = _others(frame, places, codes)
    outline = {"x": 0, "x2": frame.across, "y": 0, "y2": frame.down}
    layers = [
        frame.axes(),
        layer("rect", [outline], filled=False, stroke=GREY, strokeWidth=0.5),
        layer("point", others, color=GREY, size=9),
        *_arcs(edges, nodes, network.directed),
        layer("point", nodes[["x", "y", "fill", "tooltip"]], stroke=INK, strokeWidth=1, size=26),
        *_labels(pd.concat([nodes[far], nodes[~far]]), frame),
        *frame.scale_bar(),
    ]
    if far.any():
        key = [*key, Key("far off the map", INK, hollow=True)]
    remark = "An arrowhead points to the target." if network.directed else "Each pair stands once."
    if len(others):
        remark += " Grey dots are other nodes."
    view = style.panel(layers, frame.across, frame.down)
    return style.with_key(view, key, width, _AXIS_ROOM - 12), remark


def _from_middle(places: Floats) -> Floats:
    """Each place's kilometres from the one with the least distance to all others."""
    size = len(places)
    km = kilometres(places[:, 0], places[:, 1], *np.divmod(np.arange(size**2), size)).reshape(size, size)
    return np.asarray(km[km.sum(axis=1).argmin()])


def _others(frame: _Frame, places: Floats, drawn: Index) -> pd.DataFrame:
    """They give the map its shape."""
    points = frame.pixels(np.delete(places, drawn, axis=0))
    inside = np.unique(points[frame.overshoot(points) <= 1].round(), axis=0)
    return pd.DataFrame(inside[:: 1 + len(inside) // _MOST_DOTS], columns=["x", "y"])


def _thickness(share: float) -> float:
    return max(0.8, _THICKEST * share)


def _arcs(edges: pd.DataFrame, nodes: pd.DataFrame, directed: bool) -> Iterator[Spec]:
    """The heaviest lies on top. A directed edge bends to its right, so that the way back shows beside it."""
    solid, dashed, heads = list[Spec](), list[Spec](), list[Spec]()
    spots = (nodes["x"] + 1j * nodes["y"]).to_dict()
    for number, edge in enumerate(edges.iloc[::-1].to_dict("records")):
        start, end = spots[edge["source"]], spots[edge["target"]]
        bulge = min(0.1, (_MARGIN - 4) / max(abs(end - start), 1)) if directed else 0  # over the length
        bend = 4j * bulge * _ALONG * (1 - _ALONG)
        path = start + (end - start) * (_ALONG + bend)
        ends = (nodes["name"][edge[side]] for side in ("source", "target"))
        tip = f"{flows.joiner(directed).join(ends)}: {edge['text']}"
        thickness = 1.2 if edge.get("dashed") else _thickness(edge["weight"] / edges["weight"].max())
        line = {"detail": number, "color": edge["color"], "size": thickness, "tooltip": tip}
        points = [{**line, "order": n, "x": at.real, "y": at.imag} for n, at in enumerate(path.round(1))]
        (dashed if edge.get("dashed") else solid).extend(points)
        if directed and abs(end - start) > 16:
            head = {"x": path[7].real, "y": path[7].imag, "angle": np.angle(path[8] - path[6], deg=True) + 90}
            heads.append({**head, "color": edge["color"], "size": (5 + 1.5 * thickness) ** 2})
    yield layer("line", dashed, opacity=0.7, strokeDash=[5, 3])
    yield layer("line", solid, opacity=0.6, strokeCap="round")
    yield layer("point", heads, shape="triangle", opacity=0.85)


def _labels(nodes: pd.DataFrame, frame: _Frame) -> Iterator[Spec]:
    """For the first nodes whose names find a free place beside them, on a white halo."""
    boxes, words = [(x - 3, x + 3, y - 3, y + 3) for x, y in nodes[["x", "y"]].to_numpy()], list[Spec]()
    for x, y, name in nodes[["x", "y", "tooltip"]].itertuples(index=False):
        (text,) = style.wrap(name, 0.5 * frame.across, 1)
        wide = style.text_width(text) * 11 / style.SIZE
        for left, middle in [(x + 7, y), (x - 7 - wide, y), (x - wide / 2, y - 12), (x - wide / 2, y + 12)]:
            right, top, bottom = left + wide, middle - LINE / 2, middle + LINE / 2
            inside = left >= 0 and right <= frame.across and top >= -2 and bottom <= frame.down + 2
            if inside and not any(
                left < r and right > le and top < b and bottom > t for le, r, t, b in boxes
            ):
                boxes.append((left, right, top, bottom))
                words.append({"x": left + wide / 2, "y": middle, "text": text})
                break
    look: Spec = {"align": "center", "fontSize": 11}
    yield layer("text", words[:_MOST_LABELS], stroke="white", strokeWidth=3, strokeJoin="round", **look)
    yield layer("text", words[:_MOST_LABELS], **look)
