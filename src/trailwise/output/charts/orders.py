"""Evidence against the order of the chain."""

from __future__ import annotations

import pandas as pd

from trailwise.methods.select_order.result import OrderSelection
from trailwise.output.charts import style
from trailwise.output.charts.curves import evidence_axes
from trailwise.output.charts.style import BLUE, GREY, MUTED, Figure, Spec, layer

_EMPHASIS: Spec = {"align": "center", "fontWeight": "bold", "color": BLUE}


def evidence(result: OrderSelection, width: int) -> Figure:
    table = result.table
    narrow = width < style.NARROW
    xs = table["order"].min() - 0.5, table["order"].max() + 0.5
    ys = style.span(table["log_evidence"].to_numpy(), 0.16)
    across = min(width - (84 if narrow else 100), 130 * max(3, len(table)))
    points = pd.DataFrame({"x": table["order"], "y": table["log_evidence"]})
    points["tooltip"] = (
        "Order " + table["order"].astype(str) + ". Log evidence: " + style.typeset(table["log_evidence"])
    )
    best = table["order"] == result.best
    tests = [
        {"x": order, "text": "p < 0.001" if p < 0.001 else f"p = {p:.3f}"}
        for order, p in table[["order", "p"]].dropna().itertuples(index=False)
        if across / len(table) > 50
    ]
    title = ["Order: how many of the last", "nodes a step depends on"]
    x_axis = {"title": title if across < 320 else " ".join(title), "values": table["order"].tolist()}
    layers = [
        evidence_axes(xs, ys, {**x_axis, "format": "d"}, "Log evidence", narrow),
        layer("line", points[["x", "y"]], xs, ys, color=GREY),
        layer("point", points.assign(color=best.map({True: BLUE, False: GREY})), xs, ys, size=110),
        layer("text", points[best], xs, ys, text="best", dy=-15, **_EMPHASIS),
        layer("text", tests, xs, y=-10, align="center", color=MUTED, fontSize=11),
    ]
    caption = (
        "p tests an order against the one below. The best has the highest evidence among order 1 and "
        "those that pass, less what it gains from how trails begin. An order that only shows a mix of units "
        "does not pass."
    )
    return Figure("Evidence for each order", caption, style.panel(layers, across, 250))
