"""A heat map, for what has too many rows to draw one by one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from trailwise.core.arrays import Floats, Mask
from trailwise.output.cells import printable
from trailwise.output.charts import style
from trailwise.output.charts.style import BLUE, INK, MUTED, RED, Spec, layer

MAX_SIDE = 60
_DIVERGING = [RED, "#f7f7f7", BLUE]
_LEGEND = {
    "orient": "bottom",
    "gradientLength": 200,
    "gradientThickness": 8,
    "titleLimit": 0,
    "titleFontWeight": "normal",
    "titleFontSize": style.SIZE,
    "titleColor": INK,
    "labelColor": MUTED,
    "tickCount": 4,
}


def grid_view(
    rows: Sequence[object],
    columns: Sequence[object],
    values: Floats,
    measure: str,
    width: int,
    *,
    legend: str = "",
    joiner: str = ", ",
    kind: Literal["linear", "sqrt", "log"] = "linear",
    limit: float | None = None,
    blank: Mask | None = None,
) -> Spec:
    """A `limit` gives two colours: around 0 or, on a log scale, around 1. `blank` cells are left out."""
    rows, columns, values = rows[:MAX_SIDE], columns[:MAX_SIDE], values[:MAX_SIDE, :MAX_SIDE]
    names = [style.wrap(row, 0.26 * width, 1) for row in rows]
    across = float(np.clip((width - 70 - style.widest(names)) / len(columns), 12, 64))
    down = 22 if len(rows) <= 20 else 16
    known = np.isfinite(values)
    written = np.reshape(style.typeset(values.ravel()), values.shape)
    key = {"title": style.wrap(legend or measure, 0.65 * width, 3), **_LEGEND}
    scale: Spec = {"type": kind, "interpolate": "lab"}
    if limit and kind == "log":
        written = np.reshape([f"{x:.1f}" if x < 10 else f"{x:,.0f}" for x in values.ravel()], values.shape)
        values = values.clip(1 / limit, limit)
        scale |= {"domain": [1 / limit, 1, limit], "range": _DIVERGING}
        key |= {"values": [1 / limit, limit**-0.5, 1, limit**0.5, limit], "format": ".3~g"}
        strengths = np.abs(np.log(values)) / np.log(limit)
    elif limit:
        scale |= {"domain": [-limit, 0, limit], "range": _DIVERGING, "clamp": True}
        strengths = np.abs(values) / limit
    else:
        low, high = (0, np.max(values[known], initial=1e-9)) if kind == "sqrt" else style.span(values, 0)
        scale |= {"domain": [low, high], "range": ["#eaf2f8", BLUE]}
        strengths = ((values - low) / (high - low)) ** (0.5 if kind == "sqrt" else 1)
    cells, gaps, numbers = list[Spec](), list[Spec](), list[Spec]()
    for (row, column), value in np.ndenumerate(values):
        if blank is not None and blank[row, column]:
            continue
        x, y = column * across, row * down
        text = str(written[row, column])
        middle = {"x": x + across / 2, "y": y + down / 2}
        if not known[row, column]:
            gaps.append({**middle, "text": "\N{MIDDLE DOT}"})
            continue
        tip = printable(f"{rows[row]}{joiner}{columns[column]}. {measure}: {text}")
        box = {"x": x, "x2": x + across - 1, "y": y, "y2": y + down - 1}
        cells.append({**box, "fill": value, "tooltip": tip})
        numbers.append({**middle, "text": text, "color": "white" if strengths[row, column] > 0.7 else INK})
    fits = 0.85 * style.widest([number["text"]] for number in numbers) < across - 3
    titles = [style.wrap(name, 150, 1) for name in columns]
    heads = [{"x": (place + 0.5) * across, "y": -6, "text": text} for place, (text,) in enumerate(titles)]
    labels = [{"x": -8, "y": (place + 0.5) * down, "text": text} for place, (text,) in enumerate(names)]
    slant: Spec = {"angle": 270 if across < 18 else 305}
    if style.widest(titles) < across - 4:
        slant = {"align": "center", "dy": -4}
    heat = layer("rect", cells)
    heat["encoding"]["fill"] = {"field": "fill", "type": "quantitative", "scale": scale, "legend": key}
    layers = [
        heat,
        layer("text", gaps, align="center", color=style.GREY),
        layer("text", numbers if fits else [], align="center", fontSize=10),
        layer("text", labels, align="right"),
        layer("text", heads, **slant),
    ]
    return style.panel(layers, across * len(columns), down * len(rows))
