"""Where a network's steps go."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Csr, Floats, Index, ratio
from trailwise.core.errors import counted
from trailwise.network.names import node_names
from trailwise.network.network import Network
from trailwise.output.cells import printable
from trailwise.output.charts import grid, style
from trailwise.output.charts.style import GREY, INK, LINE, MUTED, PALETTE, Figure, Spec, layer

_TITLE = "Where the steps go"
_BAR, _GAP = 7, 6  # pixels
_FEW = 5  # steps; a ratio of fewer is mostly noise
_BEND = np.linspace(0, 1, 21)


def flows(network: Network, width: int, top: int, label: str | None, loops: bool | None) -> Figure:
    """Ribbons from sources on the left to targets on the right, for the heaviest edges."""
    counts, left_out = _counts(network, loops)
    counts = network.distinct_edges(counts)
    edges = heaviest(counts, top)
    codes = np.union1d(edges["source"], edges["target"])
    names = dict(zip(codes.tolist(), node_names(network, codes, label), strict=True))
    wrapped = {code: style.wrap(name, 0.25 * width) for code, name in names.items()}
    scale = min(12 * len(edges) + 60, 300) / edges["count"].sum()

    sources = edges.groupby("source")["count"].sum().sort_values(ascending=False, kind="stable")
    edges["from"] = sources.index.get_indexer(pd.Index(edges["source"]))
    # A target stands level with the mean of its sources, which spares most crossings.
    totals = edges.assign(level=edges["from"] * edges["count"]).groupby("target")[["level", "count"]].sum()
    totals["level"] /= totals["count"]
    targets = totals.sort_values(["level", "count"], ascending=[True, False])["count"]
    edges["to"] = targets.index.get_indexer(pd.Index(edges["target"]))

    sides = (sources, targets)
    slots = [
        np.maximum(side.to_numpy() * scale, [LINE * len(wrapped[code]) for code in side.index])
        for side in sides
    ]
    down = max(slot.sum() + _GAP * (len(slot) - 1) for slot in slots)
    across = max(60, width - 36 - sum(style.widest(wrapped[code] for code in side.index) for side in sides))
    colours = [*PALETTE, *[GREY] * len(sources)]
    bars, words = list[Spec](), (list[Spec](), list[Spec]())
    for right, (own, other) in enumerate([("from", "to"), ("to", "from")]):
        side, slot = sides[right], slots[right]
        gap = (down - slot.sum()) / (len(slot) - 1) if len(slot) > 1 else 0
        centres = np.cumsum(slot + gap) - gap - slot / 2 if len(slot) > 1 else np.array([down / 2])
        tops = centres - side.to_numpy() * scale / 2
        ordered = edges.sort_values([own, other])
        above = ordered.groupby(own)["count"].cumsum() - ordered["count"]
        edges[f"{own}_top"] = tops[ordered[own]] + above * scale
        for place, (code, total) in enumerate(zip(side.index, side, strict=True)):
            x = across - _BAR if right else 0
            bar = {"x": x, "x2": x + _BAR, "y": tops[place], "y2": tops[place] + max(1, total * scale)}
            bars.append({**bar, "color": INK if right else colours[place]})
            words[right].extend(style.text_rows(wrapped[code], across + 7 if right else -7, centres[place]))

    ribbons = []
    for number, edge in enumerate(edges.to_dict("records")):
        ends = names[edge["source"]], names[edge["target"]]
        tip = f"{joiner(network.directed).join(ends)}: {counted(edge['count'], 'step')}"
        ribbon = {"detail": number, "color": colours[edge["from"]], "tooltip": printable(tip)}
        for t in _BEND:
            x = _BAR + t * (across - 2 * _BAR)
            y = edge["from_top"] + (edge["to_top"] - edge["from_top"]) * t**2 * (3 - 2 * t)  # smoothstep
            ribbons.append({**ribbon, "x": x, "y": y, "y2": y + max(0.8, edge["count"] * scale)})
    first, second = ("from", "to") if network.directed else ("between", "and")
    widest = f"The widest is {counted(edges['count'].max(), 'step')}"
    layers = [
        layer("area", ribbons, opacity=0.4, orient="vertical"),
        layer("rect", bars),
        layer("text", words[0], align="right"),
        layer("text", words[1]),
        layer("text", [{"x": _BAR, "y": -13, "text": first}], align="right", color=MUTED),
        layer("text", [{"x": across - _BAR, "y": -13, "text": second}], color=MUTED),
        layer("text", [{"x": across / 2, "y": down + 18, "text": widest}], align="center", color=MUTED),
    ]
    caption = f"{coverage(edges, counts)} A ribbon is as wide as its steps.{left_out}".lstrip()
    return Figure(_TITLE, caption, style.panel(layers, across, down))


def matrix(network: Network, width: int, top: int, label: str | None, loops: bool | None) -> Figure:
    """The steps among the busiest nodes."""
    counts, left_out = _counts(network, loops)
    busiest, steps, caption = _among_busiest(network, counts, top)
    values = np.where(steps > 0, steps, np.nan)
    view = _grid(network, busiest, label, values, "Steps", width, kind="sqrt")
    return Figure(_TITLE, caption + left_out, view)


def lift(network: Network, width: int, top: int, label: str | None, loops: bool | None) -> Figure:
    """The same as a multiple of what the nodes' totals alone would give."""
    counts, left_out = _counts(network, loops)
    busiest, steps, caption = _among_busiest(network, counts, top)
    expected = _independent(counts, busiest)
    telling = (np.maximum(steps, expected) >= _FEW) & (expected > 0)
    values = np.divide(steps, expected, out=np.full(steps.shape, np.nan), where=telling)
    view = _grid(network, busiest, label, values, "Observed over expected", width, kind="log", limit=4)
    caption += (
        " Expected are the steps if every source chose its targets by their popularity alone. A dot has "
        f"under {_FEW} steps, both observed and expected."
    )
    return Figure("Steps, observed over expected", caption + left_out, view)


def _independent(counts: Csr, codes: Index) -> Floats:
    """The expected steps a_i b_j among these nodes that keep the total of every row and column.

    Without self-steps the diagonal is ruled out (quasi-independence), and a and b are fitted in turn.
    """
    leaving, arriving = counts.row_sums(), counts.column_sums()
    a, b = leaving / leaving.sum(), arriving
    if (counts.rows == counts.columns).any():
        return np.outer(a[codes], b[codes])
    for _ in range(1000):
        a, before = ratio(leaving, b.sum() - b), b
        b = ratio(arriving, a.sum() - a)
        if np.allclose(b, before, rtol=1e-6, atol=0):
            break
    return np.asarray(np.outer(a[codes], b[codes]) * (1 - np.eye(len(codes))))


def _among_busiest(network: Network, counts: Csr, top: int) -> tuple[Index, Floats, str]:
    """The busiest nodes, the steps among them, and a caption."""
    traffic = pd.Series(counts.row_sums() + counts.column_sums())
    busiest = traffic[traffic > 0].nlargest(min(top, grid.MAX_SIDE)).index.to_numpy()
    steps = counts.to_scipy()[busiest][:, busiest].toarray()
    caption = "From the row to the column." if network.directed else "Each pair stands once."
    if len(busiest) < network.size:
        caption += f" These are the {len(busiest)} busiest of {counted(network.size, 'node')}, "
        caption += f"with {_share(steps.sum(), counts)} of the steps."
    return busiest, steps, caption


def _grid(
    network: Network, codes: Index, label: str | None, values: Floats, measure: str, width: int, **scale: Any
) -> Spec:
    names = node_names(network, codes, label)
    blank = None if network.directed else np.tri(len(codes), k=-1, dtype=bool)
    return grid.grid_view(
        names, names, values, measure, width, joiner=joiner(network.directed), blank=blank, **scale
    )


def joiner(directed: bool) -> str:
    return " to " if directed else " and "


def heaviest(counts: Csr, top: int) -> pd.DataFrame:
    chosen = pd.Series(counts.values).nlargest(top).index.to_numpy()
    return pd.DataFrame(
        {"source": counts.rows[chosen], "target": counts.columns[chosen], "count": counts.values[chosen]}
    )


def coverage(edges: pd.DataFrame, counts: Csr) -> str:
    """A sentence for the caption, if not all edges are drawn."""
    if len(edges) == counts.size:
        return ""
    share = _share(edges["count"].sum(), counts)
    return f"The {len(edges):,} heaviest of {counted(counts.size, 'edge')}, with {share} of the steps."


def _counts(network: Network, loops: bool | None) -> tuple[Csr, str]:
    """Self-steps would often hide every move, so by default only a network of categories shows them."""
    counts = network.counts
    moves = counts.rows != counts.columns
    if moves.all() or not moves.any() or (network.abstracted if loops is None else loops):
        return counts, ""
    return counts.select(moves), f" This leaves out {counted(counts.values[~moves].sum(), 'self-step')}."


def _share(steps: float, counts: Csr) -> str:
    share = steps / counts.values.sum()
    return "under 1%" if share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
