"""Where a network's steps go."""

from __future__ import annotations

import numpy as np
import pandas as pd

from trailwise.core.arrays import Csr, Index
from trailwise.core.errors import counted
from trailwise.network.network import Network
from trailwise.output.cells import printable
from trailwise.output.charts import grid, style
from trailwise.output.charts.style import GREY, INK, LINE, MUTED, PALETTE, Figure, Spec, layer

_TITLE = "Where the steps go"
_BAR, _GAP = 7, 6  # pixels
_BEND = np.linspace(0, 1, 21)


def flows(network: Network, width: int, top: int, label: str, loops: bool | None) -> Figure:
    """Ribbons from sources on the left to targets on the right, for the heaviest edges."""
    counts, left_out = _counts(network, loops)
    chosen = pd.Series(counts.values).nlargest(top).index.to_numpy()
    edges = pd.DataFrame({"source": counts.rows[chosen], "target": counts.columns[chosen]})
    edges["count"] = counts.values[chosen]
    names = names_by(network, label, np.union1d(edges["source"], edges["target"]))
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
        tip = f"{names[edge['source']]} to {names[edge['target']]}: {counted(edge['count'], 'step')}"
        ribbon = {"detail": number, "color": colours[edge["from"]], "tooltip": printable(tip)}
        for t in _BEND:
            x = _BAR + t * (across - 2 * _BAR)
            y = edge["from_top"] + (edge["to_top"] - edge["from_top"]) * t**2 * (3 - 2 * t)  # smoothstep
            ribbons.append({**ribbon, "x": x, "y": y, "y2": y + max(0.8, edge["count"] * scale)})
    layers = [
        layer("area", ribbons, opacity=0.4, orient="vertical"),
        layer("rect", bars),
        layer("text", words[0], align="right"),
        layer("text", words[1]),
        layer("text", [{"x": _BAR, "y": -13, "text": "from"}], align="right", color=MUTED),
        layer("text", [{"x": across - _BAR, "y": -13, "text": "to"}], color=MUTED),
    ]
    caption = f"The widest ribbon is {counted(edges['count'].max(), 'step')}."
    if len(edges) < counts.size:
        heaviest = f"The {len(edges):,} heaviest of {counted(counts.size, 'edge')}"
        caption = f"{heaviest}, with {_share(edges['count'].sum(), counts)} of the steps. {caption}"
    return Figure(_TITLE, caption + left_out, style.panel(layers, across, down))


def matrix(network: Network, width: int, top: int, label: str, loops: bool | None) -> Figure:
    """The steps among the busiest nodes."""
    counts, left_out = _counts(network, loops)
    traffic = pd.Series(counts.row_sums() + counts.column_sums())
    busiest = traffic[traffic > 0].nlargest(min(top, grid.MAX_SIDE)).index.to_numpy()
    values = counts.to_scipy()[busiest][:, busiest].toarray()
    names = list(names_by(network, label, busiest).values())
    view = grid.grid_view(names, names, np.where(values > 0, values, np.nan), "Steps", width, counts=True)
    caption = "From the row to the column."
    if len(busiest) < network.size:
        caption += f" These are the {len(busiest)} busiest of {counted(network.size, 'node')}, "
        caption += f"with {_share(values.sum(), counts)} of the steps."
    return Figure(_TITLE, caption + left_out, view)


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


def names_by(network: Network, label: str, codes: Index) -> dict[int, str]:
    """Each node's value of the attribute, or its label where it has none."""
    values = network.attribute(label).take(codes).to_series()
    names = {}
    for code, value, own in zip(codes.tolist(), values, network.labels.take(codes).to_pylist(), strict=True):
        several = isinstance(value, list | tuple | set | frozenset | np.ndarray)
        text = ", ".join(map(str, value)) if several else "" if pd.isna(value) else str(value)
        names[code] = text or str(own)
    return names
