"""Evidence against the order of the chain."""

from __future__ import annotations

import numpy as np

from trailwise.methods.select_order.result import OrderSelection
from trailwise.output.charts import style
from trailwise.output.charts.curves import evidence_axes
from trailwise.output.charts.style import BLUE, GREY, MUTED, Figure, layer, scaled


def evidence(result: OrderSelection, width: int) -> Figure:
    table, narrow = result.table, width < style.NARROW
    xs, ys = (
        (table["order"].min() - 0.5, table["order"].max() + 0.5),
        style.span(table["log_evidence"].to_numpy(), 0.16),
    )
    across = min(width - (84 if narrow else 100), 130 * max(3, len(table)))
    rows = [
        {
            "at": order,
            "value": value,
            "colour": BLUE if order == result.best else GREY,
            "tip": f"Order {order}: {text}",
        }
        for order, value, text in zip(
            table["order"], table["log_evidence"], style.typeset(table["log_evidence"]), strict=True
        )
    ]
    tests = [
        {"at": order, "text": "p < 0.001" if p < 0.001 else f"p = {p:.3f}"}
        for order, p in zip(table["order"], table["p"].astype(float), strict=True)
        if np.isfinite(p) and across / len(table) > 50
    ]
    x_axis = {
        "title": "Order: how many of the last nodes a step depends on",
        "values": table["order"].tolist(),
        "format": "d",
        "grid": False,
        "domain": True,
        "domainColor": GREY,
    }
    x_axis["title"] = (
        ["Order: how many of the last", "nodes a step depends on"] if across < 320 else x_axis["title"]
    )
    x, y = scaled("at", xs), scaled("value", ys)
    layers = [
        evidence_axes(xs, ys, x_axis, "Log evidence", narrow),
        layer("line", [{"at": row["at"], "value": row["value"]} for row in rows], {"color": GREY}, x=x, y=y),
        layer("point", rows, {"size": 110}, x=x, y=y, color="colour"),
        layer(
            "text",
            [row for row in rows if row["at"] == result.best],
            {"text": "best", "dy": -15, "align": "center", "fontWeight": "bold", "color": BLUE},
            x=x,
            y=y,
        ),
        layer("text", tests, {"y": -10, "align": "center", "color": MUTED, "fontSize": 11}, x=x, text="text"),
    ]
    caption = (
        "p tests an order against the one below. The best has the highest evidence among order 1 and "
        "those that pass, less what it gains from how trails begin."
    )
    return Figure("Evidence for each order", caption, style.panel(layers, across, 250))
